use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("gpu-fell-off-bus"),
    title: "The GPU has dropped off the PCIe bus",
    explanation: "The driver lost contact with the card. Power, seating, heat or the firmware's power saving are the \
        usual reasons.",
    not_this: "A laptop GPU that merely sleeps. Xid 13, 31 and 43 are nearly always a program's own fault.",
    fix: "Power the machine off and on. If it returns, check the power cables, the slot, the cooling and the \
        firmware.",
    avoid: &["Reinstalling CUDA cannot help."],
    signs: &[
        sign(Specific, Any(&[Nvml(15), Says(&["fallen off the bus"]), Near(&["Xid"], r"xid \([^)]*\): 79,")])),
        sign(Strong, Says(&["Unable to determine the device handle"])).on(LINUX | CONTAINER),
        sign(Rare, Any(&[Cuda(999), Cuda(719), SMI_SEES_NOTHING])).on(LINUX | CONTAINER),
    ],
    check: Some(check),
    occurs_on: LINUX | CONTAINER | WINDOWS,
    ..Cause::BLANK
};

const GPU_IS_LOST: i32 = 15;

fn check(machine: &Machine) -> Answer {
    require(!machine.on_wsl2(), "WSL does not see the PCIe bus.")?;
    let nvml = machine.failure_at(StepId::Nvml);
    if nvml.is_err() {
        machine.first_failure()?;
    }
    let evidence = match (machine.kernel_logged(&["fallen off the bus", "): 79,"]), &nvml) {
        (Err(_), Ok(failure)) if failure.code() == Some(GPU_IS_LOST) => failure.detail.clone(),
        (logged, _) => logged?,
    };
    if machine.first_failure().is_ok() && machine.on_windows() {
        // A laptop's GPU that has no power gives the same answer.
        return Ok(machine.fault_beneath(StepId::WindowsDriver, evidence).possible_if(true));
    } else if machine.first_failure().is_ok() {
        return Ok(machine.fault_beneath(StepId::Device, evidence));
    }
    Ok(Claim::failure(nvml?).evidence(evidence))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![probed(linux().failing_at_init(999).logging("NVRM: GPU 0000:01:00.0: GPU has fallen off the bus."))]
    }

    #[test]
    fn a_programs_xid_is_not_this() {
        assert_silent(&CAUSE, &linux().failing_at_init(999).logging("NVRM: Xid (PCI:0000:01:00): 31, pid=7"));
    }
}
