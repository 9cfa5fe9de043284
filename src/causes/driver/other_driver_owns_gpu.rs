use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};
use crate::report::StepId;

pub static CAUSE: Cause = Cause {
    id: "other-driver-owns-gpu",
    title: "Another kernel driver has claimed the GPU",
    explanation: "nouveau, nova or vfio-pci took the GPU before NVIDIA's module could.",
    not_this: "nouveau merely being on disk does no harm, and vfio-pci may hold the GPU on purpose, for a virtual \
        machine.",
    fix: "Blacklist that driver in /etc/modprobe.d, rebuild the initramfs, and restart.",
    avoid: &["A blacklist has no effect until the initramfs is rebuilt. Do not unload nouveau under a running \
        desktop."],
    signs: &[
        sign(58, MODULE_NOT_LOADED).on(LINUX),
        sign(
            94,
            Says(&[
                "NVIDIA probe routine was not called",
                "obtained ownership of the NVIDIA device",
                "is already bound to nouveau",
                "is already bound to vfio",
                "is already bound to Nova",
                "Nouveau kernel driver is currently in use",
            ]),
        ),
        sign(80, Says(&["Kernel driver in use: nouveau", "Kernel driver in use: vfio-pci"])),
        sign(56, Any(&[SMI_FAILS, Says(&["could not insert 'nvidia': No such device"])])).on(LINUX),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    machine.start_failure().filter(|_| machine.platform().is_native_linux() && machine.library_missing().is_none())?;
    let gpus = machine.platform().pci_gpus.items();
    let (gpu, owner) = gpus.iter().find_map(|gpu| Some((gpu, gpu.driver.as_ref()?)))?;
    let is_free_of_nvidia = gpus.iter().all(|gpu| gpu.driver.as_deref() != Some("nvidia"));
    is_free_of_nvidia
        .then(|| Claim::beneath(machine, StepId::Device, format!("The GPU at PCI {} is bound to {owner}", gpu.address)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn bound_to(driver: &str) -> Machine {
        let gpu = crate::facts::platform::PciGpu {
            address: "0000:01:00.0".into(),
            driver: Some(driver.into()),
            ..Default::default()
        };
        linux().without_module().with(|it| it.facts.platform.pci_gpus = Fact::present(vec![gpu]))
    }

    #[test]
    fn fires() {
        assert_fires!(bound_to("nouveau"));
    }

    #[test]
    fn nvidias_own_driver_silences_it() {
        assert_silent(&CAUSE, &bound_to("nvidia"));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "NVRM: GPU 0000:02:00.0 is already bound to vfio-pci.");
    }
}
