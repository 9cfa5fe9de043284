use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("nccl-not-on-windows"),
    title: "PyTorch for Windows has no NCCL",
    explanation: "NCCL exists only for Linux, and the script asks for it.",
    not_this: "On Linux the same message means a CPU build of PyTorch.",
    fix: "Turn distributed training off, or use the gloo back end.",
    avoid: &["NCCL cannot be installed on Windows, and reinstalling CUDA does not help."],
    signs: &[sign(
        Specific,
        Says(&["Distributed package doesn't have NCCL built in", "PyTorch is not compiled with NCCL support"]),
    )
    .on(WINDOWS)
    .survivable()],
    occurs_on: WINDOWS,
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {

    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(native_windows(), "RuntimeError: Distributed package doesn't have NCCL built in", Possible)]
    }
}
