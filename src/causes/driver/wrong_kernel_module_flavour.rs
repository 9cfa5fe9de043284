use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("wrong-kernel-module-flavour"),
    title: "The GPU needs the other flavour of NVIDIA's kernel module",
    explanation: "The open module needs a Turing or later GPU, and Blackwell works only with the open one.",
    not_this: "From Turing to Hopper, either flavour works.",
    fix: "Install the driver package with -open in its name for an RTX 50 card, and the one without for a \
        card before Turing.",
    avoid: &["Reinstalling the same flavour changes nothing."],
    signs: &[
        sign(
            Specific,
            Says(&[
                "is not supported by open",
                "does not include the required GPU",
                "requires use of the NVIDIA open kernel modules",
                "requires the use of the NVIDIA open kernel",
            ]),
        ),
        sign(Strong, Says(&["RmInitAdapter failed! (0x22:0x56"])),
        sign(Usual, Says(&["No devices were found"])).on(LINUX),
    ],
    check: Some(check),
    occurs_on: LINUX,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    machine.start_failure()?;
    let line = machine.kernel_logged(&["not supported by open", "NVIDIA open kernel modules"])?;
    Ok(machine.fault_beneath(StepId::Device, line))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![probed(
            linux()
                .failing_at_init(100)
                .logging("NVRM: installed in this system requires use of the NVIDIA open kernel modules."),
        )]
    }

    #[test]
    fn a_quiet_kernel_log_says_nothing() {
        assert_silent(&CAUSE, &linux().failing_at_init(100));
    }
}
