use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("cuda-malloc-async-unsupported"),
    title: "This GPU refuses the stream-ordered allocator",
    explanation: "ComfyUI turns on cudaMallocAsync, which Maxwell cards and some virtual GPUs do not have.",
    not_this: "\"operation not supported\" from sharing memory between processes has another cause.",
    fix: "Start ComfyUI with --disable-cuda-malloc, or take backend:cudaMallocAsync out of the allocator's \
        variable.",
    avoid: &["Reinstalling does not help, and neither does CUDA_LAUNCH_BLOCKING."],
    signs: &[
        sign(Decisive, Cuda(801)).with(Says(&["cudaMallocAsync", "*ComfyUI*", "KSampler"])),
        sign(Strong, Says(&["probably does not support cuda-malloc"])),
    ],
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {

    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(
            native_windows(),
            "Device: cuda:0 GeForce 940MX : cudaMallocAsync\nCUDA error: operation not supported",
            Possible,
        )]
    }
}
