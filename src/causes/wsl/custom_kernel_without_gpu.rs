use crate::causes::advice::windows;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};
use crate::report::{Fact, StepId};

pub static CAUSE: Cause = Cause {
    id: "custom-kernel-without-gpu",
    title: "The custom WSL kernel has no GPU driver",
    explanation: "WSL reaches the GPU through Microsoft's dxgkrnl driver, which is not part of mainline Linux. A \
        kernel built without it has no /dev/dxg.",
    not_this: "A custom kernel that has /dev/dxg. A missing /dev/dri does not affect CUDA.",
    fix: "Remove kernel= from .wslconfig, or build the kernel from Microsoft's sources with \
        CONFIG_DXGKRNL=y.",
    avoid: &["NVIDIA's Linux kernel module is no substitute: the virtual machine has no PCI GPU for it to \
        drive."],
    signs: &[
        sign(48, Nvml(17)).on(WSL),
        sign(50, Says(&["/dev/dxg: No such file", "cannot access '/dev/dxg'", "cannot open /dev/dxg"])),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    machine.start_failure().filter(|_| !machine.platform().has_dxg())?;
    let has_driver = machine.wsl()?.kernel_has_dxgkrnl.as_ref().and_then(Fact::value);
    let chosen = machine.wslconfig().and_then(|config| Some((config, config.setting("wsl2.kernel")?)));
    let has_foreign_name = !machine.platform().release().to_lowercase().contains("microsoft");
    let is_switched_off = machine.wslconfig().is_some_and(|config| {
        config.flag_set_to("wsl2.gpuSupport", false).or(config.flag_set_to("wsl2.safeMode", true)).is_some()
    });
    if has_driver == Some(true) || (chosen.is_none() && !has_foreign_name) || (has_driver.is_none() && is_switched_off)
    {
        return None;
    }
    let evidence = format!("There is no /dev/dxg under the kernel {}", machine.platform().release());
    Some(
        Claim::beneath(machine, StepId::Device, evidence)
            .evidence_from(chosen.map(|(config, setting)| windows::describe_setting(config, "wsl2.kernel", setting)))
            .evidence_from(has_driver.map(|_| "/proc/config.gz has no CONFIG_DXGKRNL".to_owned()))
            .fixes(chosen.map(|(config, setting)| windows::remove_setting(machine, config, setting.line))),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn custom() -> Machine {
        wsl().on_kernel("6.12.1-mine").with_wslconfig("[wsl2]\nkernel=C:\\\\kernels\\\\bzImage")
    }

    #[test]
    fn fires() {
        assert_fires!(custom().without_dxg().failing_at_init(100));
    }

    #[test]
    fn a_custom_kernel_with_the_device_is_not_the_cause() {
        assert_silent(&CAUSE, &custom().failing_at_init(100));
    }

    #[test]
    fn the_stock_kernel_silences_it() {
        assert_silent(&CAUSE, &wsl().with_wslconfig("[wsl2]\n# kernel=x").without_dxg().failing_at_init(100));
    }
}
