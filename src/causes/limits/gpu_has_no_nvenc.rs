use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("gpu-has-no-nvenc"),
    title: "This GPU has no video encoder for that codec or format",
    explanation: "Compute cards such as the A100 and small ones such as the GT 1030 have no encoder, and only Ada \
        and later ones encode AV1. 4:2:2 needs Blackwell. ffmpeg lists the codecs all the same.",
    not_this: "An encoder that has run out of sessions says \"out of memory\".",
    fix: "Choose a software codec such as libx264, or a codec that this GPU has.",
    avoid: &["Reinstalling the driver does not add an encoder."],
    signs: &[
        sign(
            Decisive,
            Says(&[
                "OpenEncodeSessionEx failed: unsupported device",
                "No NVENC capable devices found",
                "NV_ENC_ERR_UNSUPPORTED_DEVICE",
                "NV_ENC_ERR_NO_ENCODE_DEVICE",
                "10 bit encode not supported",
            ]),
        ),
        sign(
            Strong,
            Says(&[
                "No capable devices found",
                "Codec not supported",
                "Provided device doesn't support required NVENC features",
            ]),
        )
        .with(Says(&["*nvenc*"])),
    ],
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {

    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(linux(), "[hevc_nvenc @ 0x1] OpenEncodeSessionEx failed: unsupported device (2)", Possible)]
    }
}
