use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("onnxruntime-discovery-warning"),
    title: "ONNX Runtime's warning about GPU device discovery is harmless",
    explanation: "It looks for GPUs under /sys/class/drm, which WSL and many containers lack. Its CUDA provider \
        does not use that list.",
    not_this: "A CUDA provider that fails to load says so in another message.",
    fix: "Ignore it.",
    signs: &[sign(Rare, Says(&["GPU device discovery failed"]))],
    nature: Nature::Harmless,
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(
            container_on_wsl(),
            "[W:onnxruntime] GPU device discovery failed: no /sys/class/drm/card0",
            Possible,
        )]
    }
}
