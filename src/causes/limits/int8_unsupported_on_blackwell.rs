use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("int8-unsupported-on-blackwell"),
    title: "CTranslate2's int8 does not run on this GPU",
    explanation: "faster-whisper and WhisperX choose int8 by default, and older releases of CTranslate2 ask cuBLAS \
        for a form of it that RTX 50 cards do not have.",
    not_this: "On a GPU before Volta it is float16 that is missing.",
    fix: "Set the compute type to float16, or upgrade ctranslate2.",
    avoid: &["A newer driver or toolkit does not help."],
    signs: &[sign(Strong, Says(&["cuBLAS failed with status CUBLAS_STATUS_NOT_SUPPORTED"])).unless(OLDER_THAN_AMPERE)],
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {

    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(native_windows(), "RuntimeError: cuBLAS failed with status CUBLAS_STATUS_NOT_SUPPORTED", Possible)]
    }
}
