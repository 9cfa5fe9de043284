use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("pinned-memory-limit"),
    title: "Windows limits how much memory CUDA may pin",
    explanation: "Pinned host memory is capped under Windows, on some machines at under a gigabyte. Past the cap \
        programs report \"out of memory\" while both the GPU and the RAM have room.",
    not_this: "A GPU whose own memory is full gives the same message.",
    fix: "Pin less: pin_memory=False in a PyTorch DataLoader, or GGML_CUDA_NO_PINNED=1 for llama.cpp.",
    avoid: &["An unlimited memlock or a privileged container has no effect: the cap is on the Windows side."],
    signs: &[
        sign(Decisive, Cuda(2)).on(WSL | WINDOWS).with(Says(&[
            "pin_memory",
            "pin memory thread",
            "pinned memory",
            "cudaHostAlloc",
            "cudaMallocHost",
            "cuMemHostAlloc",
            "cudaHostRegister",
            "cuMemAllocHost",
        ])),
        sign(
            Strong,
            Says(&[
                "failed to alloc pinned",
                "could not allocate pinned host memory",
                "of pinned memory: out of memory",
            ]),
        )
        .on(WSL | WINDOWS),
        sign(Common, Cuda(2)).on(WSL),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    require(machine.has_windows_driver(), "This is neither WSL2 nor Windows.")?;
    let is_refusal = |step: &Step| step.id == StepId::Pinned && step.code() == Some(codes::OUT_OF_MEMORY);
    if let Ok(refusal) = machine.blame_failures(is_refusal) {
        return Ok(refusal);
    }
    let ceiling = machine.benchmarks.iter().find(|it| it.name == "pinned-ceiling" && it.limit_found);
    let ceiling = ceiling.or_cannot_tell("`cudoctor bench pinned-ceiling` measures how much can be pinned.")?;
    Ok(Claim::info(format!("The driver pinned {} and refused more, with RAM to spare", ceiling.figure())))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![probed(wsl().measuring("pinned-ceiling", 0.5, |it| it.limit_found = true))]
    }

    #[test]
    fn a_refusal_of_two_mebibytes_is_an_error() {
        assert_eq!(claim(&CAUSE, &wsl().failing(StepId::Pinned, "cuMemHostAlloc", 2)).severity, Severity::Error);
    }

    #[test]
    fn reaching_our_own_cap_is_no_limit() {
        assert_silent(&CAUSE, &wsl().measuring("pinned-ceiling", 4.0, |_| ()));
    }
}
