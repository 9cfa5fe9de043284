use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("nccl-nvls-fails-on-wsl"),
    title: "NCCL fails in an optional transport under WSL",
    explanation: "With several GPUs under WSL, NCCL can fail while it sets up NVLS, which these GPUs do not need. \
        This rests on one report.",
    not_this: "An NCCL before 2.10 does not run under WSL at all.",
    fix: "Set NCCL_NVLS_ENABLE=0.",
    avoid: &["Changing the way that processes start does not help, and neither does reinstalling the driver."],
    signs: &[
        sign(Decisive, Says(&["transport/nvls.cc"])).on(WSL),
        sign(Common, Says(&["ncclUnhandledCudaError", "unhandled cuda error"])).on(WSL),
    ],
    occurs_on: WSL,
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {

    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(wsl(), "transport/nvls.cc:244 NCCL WARN Cuda failure 'unknown error'", Possible)]
    }
}
