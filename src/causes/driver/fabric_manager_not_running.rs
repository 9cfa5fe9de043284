use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("fabric-manager-not-running"),
    title: "NVIDIA's Fabric Manager is not running",
    explanation: "On a server whose GPUs are joined by NVSwitches, CUDA waits for the Fabric Manager service, which \
        must have exactly the driver's version.",
    not_this: "PCIe and GeForce cards do not need the service, and it cannot start there.",
    fix: "On the host, install the nvidia-fabricmanager of the driver's exact version, and enable its \
        service.",
    avoid: &["Installing it on a machine without NVSwitches only adds a failing service."],
    signs: &[
        sign(Specific, Cuda(802)),
        sign(
            Decisive,
            Says(&["fabric manager NVIDIA GPU driver interface version", "nvidia-fabricmanager.service: Failed"]),
        ),
    ],
    check: Some(check),
    occurs_on: LINUX | CONTAINER,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    require(!machine.on_wsl2(), "WSL has no Fabric Manager.")?;
    let failure = machine.init_failure(802)?;
    let has_nvswitch = machine.kernel_modules().is_ok_and(|modules| modules.has_nvswitch);
    let start = Action::System(SystemStep::EnableService("nvidia-fabricmanager"));
    let mut claim = Claim::failure(failure).possible_if(!has_nvswitch);
    if let Ok(version) = machine.platform().kernel_module.need("the kernel module") {
        claim = claim.evidence(format!("The driver is {version}"));
    }
    Ok(claim.fix(Remedy::new("On the host, start the service. Its version must be the driver's.", [start])))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![probed(linux().with_modules(|it| it.has_nvswitch = true).failing_at_init(802))]
    }

    #[test]
    fn a_server_that_starts_has_it_running() {
        assert_silent(&CAUSE, &linux().with_modules(|it| it.has_nvswitch = true));
    }
}
