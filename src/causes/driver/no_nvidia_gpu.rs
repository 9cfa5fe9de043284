use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};
use crate::facts::platform::Kind;
use crate::report::{Fact, StepId, codes};

pub static CAUSE: Cause = Cause {
    id: "no-nvidia-gpu",
    title: "This machine has no NVIDIA GPU",
    explanation: "CUDA runs only on NVIDIA hardware, and none was found. In a virtual machine, a GPU exists only \
        if it is passed through.",
    not_this: "A GPU whose driver is missing still shows on the PCI bus or in Device Manager. In WSL, lspci \
        never lists the GPU, and /dev/dxg exists for every vendor.",
    fix: "Run on a machine with an NVIDIA GPU, or use the program's CPU mode and drop any GPU request from \
        its container settings.",
    avoid: &["No driver or toolkit can stand in for the hardware."],
    signs: &[
        sign(70, Says(&["no adapters were found"])),
        sign(
            72,
            Says(&[
                "modprobe: ERROR: could not insert 'nvidia': No such device",
                "You do not appear to have an NVIDIA GPU",
                "NVRM: No NVIDIA GPU found",
                "NVRM: No NVIDIA graphics adapter found",
            ]),
        )
        .on(LINUX | CONTAINER),
        sign(44, Any(&[NO_DEVICE, NO_DRIVER, NO_LIBCUDA])).on(LINUX | WINDOWS),
        sign(32, Any(&[NO_DEVICE, NO_DRIVER, NO_LIBCUDA, NO_NVML, Cuda(35), GPU_UNUSED])),
    ],
    check: Some(check),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    machine.start_failure().filter(|_| machine.facts.gpus.is_empty())?;
    if machine.platform().kind == Kind::Linux { on_linux(machine) } else { on_windows(machine) }
}

fn on_linux(machine: &Machine) -> Option<Claim> {
    machine.library_missing().or(machine.init_failure(codes::NO_DEVICE))?;
    let platform = machine.platform();
    // Any libcuda that runs as root creates /dev/nvidiactl, so that file proves nothing.
    let has_node = platform.device_nodes.iter().any(|node| node.path != "/dev/nvidiactl");
    let claim = |evidence| Claim::beneath(machine, StepId::Device, evidence);
    match &platform.pci_gpus {
        _ if has_node => None,
        Fact::Present { value } if value.is_empty() => Some(claim("No NVIDIA display device is on the PCI bus")),
        Fact::Present { .. } => None,
        _ => Some(claim("There is no NVIDIA device file, and no PCI bus to look at").possible_if(true)),
    }
}

fn on_windows(machine: &Machine) -> Option<Claim> {
    let windows =
        machine.windows().filter(|windows| windows.gpus().is_empty() && windows.nvidia_adapter().is_none())?;
    if machine.has_windows_library()
        || windows.has_nvcuda.value() == Some(true)
        || windows.driver_installed_at.is_some() && !windows.build.is_present()
    {
        return None;
    }
    let claim = |evidence: String| Claim::beneath(machine, StepId::WindowsDriver, evidence);
    match (windows.known_adapters(), windows.has_seen_nvidia()) {
        (_, Some(true)) => None,
        (Some(adapters), _) => {
            let names: Vec<_> = adapters.iter().map(|adapter| adapter.name.as_str()).collect();
            Some(claim(format!("The only display adapters in Windows are: {}", names.join(", "))))
        }
        (None, Some(false)) => Some(claim("Windows has never seen an NVIDIA device on its PCI bus".to_owned())),
        (None, None) => {
            Some(claim("No NVIDIA file was found, and Windows could not be asked".to_owned()).possible_if(true))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn bare() -> Machine {
        linux().without_dxg().without_libcuda()
    }

    #[test]
    fn fires() {
        assert_fires!(bare().with(|it| it.facts.platform.pci_gpus = Fact::present(Vec::new())));
    }

    #[test]
    fn fires_on_wsl() {
        let machine =
            wsl().lending(&["libdxcore.so"]).without_libcuda().with_adapters(&[("AMD Radeon RX 7800 XT", None)]);
        assert_fires!(machine.in_windows(|it| (it.nvidia_smi, it.has_nvcuda) = (Fact::Absent, Fact::present(false))));
    }

    #[test]
    fn a_gpu_without_its_driver_is_still_a_gpu() {
        assert_silent(&CAUSE, &bare());
    }

    #[test]
    fn wsls_empty_pci_bus_means_nothing() {
        assert_silent(&CAUSE, &wsl().without_libcuda());
    }
}
