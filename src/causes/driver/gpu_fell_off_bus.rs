use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};
use crate::report::StepId;

pub static CAUSE: Cause = Cause {
    id: "gpu-fell-off-bus",
    title: "The GPU has dropped off the PCIe bus",
    explanation: "The driver lost contact with the card. Power, seating, heat or the firmware's power saving are the \
        usual reasons.",
    not_this: "A laptop GPU that merely sleeps. Xid 13, 31 and 43 are nearly always a program's own fault.",
    fix: "Power the machine off and on. If it returns, check the power cables, the slot, the cooling and the \
        firmware.",
    avoid: &["Reinstalling CUDA cannot help."],
    signs: &[
        sign(95, Any(&[Nvml(15), Says(&["fallen off the bus"]), Near(&["Xid"], r"xid \([^)]*\): 79,")])),
        sign(80, Says(&["Unable to determine the device handle"])).on(LINUX | CONTAINER),
        sign(42, Any(&[Cuda(999), Cuda(719), SMI_SEES_NOTHING])).on(LINUX | CONTAINER),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    machine.failures().next().filter(|_| !machine.on_wsl2())?;
    let lost = machine.failure_at(StepId::Nvml).filter(|step| step.code() == Some(15)).map(|step| step.detail.clone());
    let evidence = machine.kernel_logged("fallen off the bus").or_else(|| machine.kernel_logged("): 79,")).or(lost)?;
    match machine.first_failure() {
        Some(_) => Some(Claim::beneath(machine, StepId::Device, evidence)),
        None => machine.failure_at(StepId::Nvml).map(|step| Claim::failure(step).evidence(evidence)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn fires() {
        assert_fires!(linux().failing_at_init(999).logging("NVRM: GPU 0000:01:00.0: GPU has fallen off the bus."));
    }

    #[test]
    fn a_programs_xid_is_not_this() {
        assert_silent(&CAUSE, &linux().failing_at_init(999).logging("NVRM: Xid (PCI:0000:01:00): 31, pid=7"));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "NVRM: Xid (PCI:0000:01:00): 79, pid=1");
    }
}
