use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine, Remedy};
use crate::report::{StepId, units};

pub static CAUSE: Cause = Cause {
    id: "wsl-kernel-too-old",
    title: "WSL's kernel is too old for CUDA",
    explanation: "Microsoft asks for kernel 5.10.43.3 or later for GPU work, and NVIDIA for at least 4.19.121. The \
        kernel comes with WSL, not with the distro.",
    not_this: "An older kernel on which the probe passes is fine.",
    fix: "Run wsl --update, then wsl --shutdown.",
    avoid: &["A kernel package from the distro has no effect: WSL never boots it."],
    signs: &[sign(48, NO_DRIVER).on(WSL), sign(38, DRIVER_NEVER_ANSWERS).on(WSL), sign(34, SMI_FAILS).on(WSL)],
    check: Some(check),
    ..Cause::BLANK
};

const MICROSOFTS_MINIMUM: [u64; 4] = [5, 10, 43, 3];
const NVIDIAS_MINIMUM: [u64; 3] = [4, 19, 121];

fn check(machine: &Machine) -> Option<Claim> {
    let failure =
        machine.first_failure().filter(|step| step.id <= StepId::Context && machine.platform().is_wsl2_distro())?;
    let version = units::version_fields(machine.platform().release());
    if version.is_empty() || version[..] >= MICROSOFTS_MINIMUM[..] {
        return None;
    }
    let evidence = format!("The kernel is {}", machine.platform().release());
    let claim = if version[..] < NVIDIAS_MINIMUM[..] {
        Claim::beneath(machine, StepId::Platform, evidence)
    } else {
        Claim::failure(failure).evidence(evidence).possible_if(true)
    };
    Some(claim.fix(Remedy::new("Update WSL and restart it.").powershell("wsl --update").restart_wsl()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn broken() -> Machine {
        wsl().on_kernel("4.19.104-microsoft-standard").without_dxg().failing_at_init(100)
    }

    #[test]
    fn fires() {
        assert_fires!(broken());
    }

    #[test]
    fn between_the_two_minimums_it_is_only_possible() {
        assert!(claim(&CAUSE, &broken().on_kernel("5.4.72-microsoft-standard-WSL2")).possible);
    }

    #[test]
    fn an_old_kernel_that_works_is_fine() {
        assert_silent(&CAUSE, &wsl().on_kernel("5.10.16.3-microsoft-standard-WSL2"));
    }

    #[test]
    fn the_update_silences_it() {
        assert_silent(&CAUSE, &broken().on_kernel("5.10.102.1-microsoft-standard-WSL2"));
    }
}
