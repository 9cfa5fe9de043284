use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("other-driver-owns-gpu"),
    title: "Another kernel driver has claimed the GPU",
    explanation: "nouveau, nova or vfio-pci took the GPU before NVIDIA's module could.",
    not_this: "nouveau merely being on disk does no harm, and vfio-pci may hold the GPU on purpose, for a virtual \
        machine.",
    fix: "Blacklist that driver in /etc/modprobe.d, rebuild the initramfs, and restart.",
    avoid: &["A blacklist has no effect until the initramfs is rebuilt. Do not unload nouveau under a running \
        desktop."],
    signs: &[
        sign(Usual, MODULE_NOT_LOADED).on(LINUX),
        sign(
            Specific,
            Says(&[
                "NVIDIA probe routine was not called",
                "obtained ownership of the NVIDIA device",
                "is already bound to nouveau",
                "is already bound to vfio",
                "is already bound to Nova",
                "Nouveau kernel driver is currently in use",
            ]),
        ),
        sign(Strong, Says(&["Kernel driver in use: nouveau", "Kernel driver in use: vfio-pci"])),
        sign(Usual, Any(&[SMI_FAILS, Says(&["could not insert 'nvidia': No such device"])])).on(LINUX),
    ],
    check: Some(check),
    occurs_on: LINUX,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    require(!machine.platform().is_wsl(), "WSL has no GPU on its PCI bus.")?;
    machine.start_failure()?;
    machine.outside_container()?;
    let gpus = machine.platform().pci_gpus.need("the PCI bus")?;
    require(gpus.iter().all(|gpu| gpu.driver.as_deref() != Some("nvidia")), "NVIDIA's driver has the GPU.")?;
    let claimed = gpus.iter().find_map(|gpu| Some((gpu, gpu.driver.as_ref()?)));
    let (gpu, owner) = claimed.or_no("No kernel driver has claimed an NVIDIA GPU.")?;
    if machine.library_missing().is_ok() {
        return cannot_tell("NVIDIA's driver is not installed, so it has not tried to take the GPU.");
    }
    Ok(machine.fault_beneath(StepId::Device, format!("The GPU at PCI {} is bound to {owner}", gpu.address)))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn bound_to(driver: &str) -> Machine {
        let gpu = crate::facts::platform::PciGpu {
            address: "0000:01:00.0".into(),
            driver: Some(driver.into()),
            ..Default::default()
        };
        linux().without_module().with(|it| it.facts.platform.pci_gpus = Fact::present(vec![gpu]))
    }

    pub fn examples() -> Vec<Example> {
        vec![probed(bound_to("nouveau"))]
    }

    #[test]
    fn nvidias_own_driver_silences_it() {
        assert_silent(&CAUSE, &bound_to("nvidia"));
    }
}
