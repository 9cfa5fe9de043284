use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("wrong-results"),
    title: "The GPU computes wrong results",
    explanation: "Every call succeeded and the output is wrong, so programs get bad numbers without any error. An \
        overclock, failing memory or a damaged driver can do this.",
    not_this: "A launch that failed unchecked leaves zeros too, but cudoctor checks every call.",
    fix: "Undo any overclock or undervolt, restart, and reinstall the driver. If it persists, suspect the \
        card.",
    avoid: &["Do not trust what this GPU has computed lately."],
    signs: &[sign(Strong, Says(&["the GPU's result is wrong"]))],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    machine.blame_failures(|step| {
        step.fault() == Some(Fault::WrongResult) && !super::peer_copies_corrupt::is_between_gpus(step)
    })
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![probed(linux().failing_with(
            StepId::Kernel,
            Failure::new(Fault::WrongResult, "cuLaunchKernel", "1 of 524285 results are wrong"),
        ))]
    }

    #[test]
    fn a_launch_that_failed_is_not_a_wrong_result() {
        assert_silent(&CAUSE, &linux().failing(StepId::Kernel, "cuLaunchKernel", 209));
    }
}
