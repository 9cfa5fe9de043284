use crate::causes::advice::windows::then_restart_wsl;
use crate::causes::remedy::ps;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};
use crate::report::StepId;

pub static CAUSE: Cause = Cause {
    id: "gpu-switched-off",
    title: "The NVIDIA GPU is switched off",
    explanation: "Windows has the driver but the GPU is disabled or gone. Laptops cut its power in their \
        battery-saving mode, often called Eco or iGPU only, and an external GPU vanishes with its cable.",
    not_this: "A laptop GPU that merely sleeps is still listed, and wakes when a program needs it.",
    fix: "Plug the laptop in, choose the hybrid or standard GPU mode in its maker's app or enable the GPU \
        in Device Manager, then run wsl --shutdown.",
    avoid: &["Reinstalling the driver cannot bring back a GPU that has no power, and the installer will refuse \
        to run."],
    signs: &[
        sign(
            42,
            Any(&[
                SMI_SEES_NOTHING,
                Nvml(15),
                Says(&["no adapters were found", "you do not have suffient permissions"]),
            ]),
        )
        .on(WSL | WINDOWS),
        sign(34, NO_DEVICE).on(WSL | WINDOWS),
    ],
    check: Some(check),
    knows_windows: true,
    ..Cause::BLANK
};

const DISABLED: u32 = 22;
const NOT_CONNECTED: u32 = 45;

fn check(machine: &Machine) -> Option<Claim> {
    machine.start_failure()?;
    let windows = machine.windows().filter(|windows| windows.gpus().is_empty())?;
    let has_driver = windows.has_nvcuda.value() == Some(true) || machine.has_windows_library();
    let claim = |evidence: String| Claim::beneath(machine, StepId::WindowsDriver, evidence);
    let switch_on = then_restart_wsl(
        machine,
        "Plug in and choose the hybrid or standard GPU mode in the laptop maker's app",
        |it| it,
    );

    Some(match (windows.nvidia_adapter(), windows.known_adapters()) {
        (Some(adapter), _) if adapter.problem == Some(DISABLED) => {
            let find = format!("Get-PnpDevice -Class Display -PresentOnly -FriendlyName {}", ps(&adapter.name));
            let enable =
                then_restart_wsl(machine, "Enable it", |it| it.administrator(format!("{find} | Enable-PnpDevice")));
            claim(format!("{} is disabled in Device Manager", adapter.name)).fix(enable)
        }
        (Some(adapter), _) if adapter.problem == Some(NOT_CONNECTED) => {
            claim(format!("Device Manager shows {} as not connected", adapter.name)).fix(switch_on)
        }
        (None, Some(present)) if has_driver => {
            let names: Vec<_> = present.iter().map(|adapter| adapter.name.as_str()).collect();
            claim(format!("NVIDIA's driver is installed, but Windows now sees only {}", names.join(", ")))
                .possible_if(!machine.platform().has_battery)
                .fix(switch_on)
        }
        (None, None) => {
            let error =
                windows.smi_error().filter(|error| error.contains("No devices") || error.contains("permissions"))?;
            claim(format!("nvidia-smi on Windows says: {error}")).possible_if(true).fix(switch_on)
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn laptop(adapters: &[(&str, Option<u32>)]) -> Machine {
        wsl()
            .with(|it| it.facts.platform.has_battery = true)
            .with_smi_error("No devices were found")
            .with_adapters(adapters)
            .failing_at_init(100)
    }

    #[test]
    fn fires() {
        assert_fires!(laptop(&[("Intel(R) UHD Graphics", None)]));
    }

    #[test]
    fn a_disabled_gpu_is_enabled_by_name() {
        assert_fires!(laptop(&[("NVIDIA GeForce RTX 4060 Laptop GPU", Some(22))]));
    }

    #[test]
    fn a_gpu_that_windows_stopped_is_a_broken_driver() {
        assert_silent(&CAUSE, &laptop(&[("NVIDIA GeForce RTX 4060", Some(43))]));
    }

    #[test]
    fn switching_it_on_silences_it() {
        assert_silent(&CAUSE, &wsl().with(|it| it.facts.platform.has_battery = true));
    }
}
