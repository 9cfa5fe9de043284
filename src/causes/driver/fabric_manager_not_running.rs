use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine, Remedy};

pub static CAUSE: Cause = Cause {
    id: "fabric-manager-not-running",
    title: "NVIDIA's Fabric Manager is not running",
    explanation: "On a server whose GPUs are joined by NVSwitches, CUDA waits for the Fabric Manager service, which \
        must have exactly the driver's version.",
    not_this: "PCIe and GeForce cards do not need the service, and it cannot start there.",
    fix: "On the host, install the nvidia-fabricmanager of the driver's exact version, and enable its \
        service.",
    avoid: &["Installing it on a machine without NVSwitches only adds a failing service."],
    signs: &[
        sign(93, Cuda(802)),
        sign(88, Says(&["fabric manager NVIDIA GPU driver interface version", "nvidia-fabricmanager.service: Failed"])),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let failure = machine.init_failure(802).filter(|_| !machine.on_wsl2())?;
    let has_nvswitch = machine.facts.kernel_modules.as_ref().is_some_and(|modules| modules.has_nvswitch);
    let start = Remedy::new("On the host, start the service. Its version must be the driver's.")
        .root("systemctl enable --now nvidia-fabricmanager");
    let version = machine.platform().kernel_module.get().map(|version| format!("The driver is {version}"));
    Some(Claim::failure(failure).possible_if(!has_nvswitch).evidence_from(version).fix(start))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn fires() {
        assert_fires!(linux().with_modules(|it| it.has_nvswitch = true).failing_at_init(802));
    }

    #[test]
    fn a_server_that_starts_has_it_running() {
        assert_silent(&CAUSE, &linux().with_modules(|it| it.has_nvswitch = true));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "CUDA_ERROR_SYSTEM_NOT_READY");
    }
}
