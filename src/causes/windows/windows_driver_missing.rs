use crate::causes::advice::windows;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};
use crate::facts::wsl;
use crate::report::StepId;

pub static CAUSE: Cause = Cause {
    id: "windows-driver-missing",
    title: "The NVIDIA driver for Windows is missing, or has no CUDA library",
    explanation: "Programs on Windows and in WSL both get their CUDA library from NVIDIA's Windows driver. Windows' \
        own display driver has none. WSL needs driver 495 or later, and looks for the files only when it starts.",
    not_this: "With no NVIDIA GPU at all the cause is no-nvidia-gpu, and with nothing mounted at all it is \
        wsl-gpu-disabled.",
    fix: "Install NVIDIA's current driver on Windows, then run wsl --shutdown.",
    avoid: &["Do not install a driver inside WSL, and never download nvcuda.dll by itself."],
    signs: &[
        sign(
            86,
            Near(
                &["nvcuda.dll"],
                r"nvcuda\.dll['`\x22]? [;:,]? (?:was not found|not found|is missing|dlerror)|(?:not|cannot|failed to|unable to) (?:find|load|locate|open) .{0,24}nvcuda\.dll",
            ),
        ),
        sign(60, Says(&["nvcuda.dll"])).on(WINDOWS),
        sign(58, Any(&[NO_DRIVER, NO_SMI])).on(WINDOWS),
        sign(47, Any(&[NO_LIBCUDA, NO_NVML])).on(WSL),
        sign(45, Any(&[NO_DRIVER, Cuda(35)])).on(WSL | WINDOWS),
        sign(46, Says(&["no adapters were found"])),
        sign(35, Any(&[NO_SMI, GPU_UNUSED])).on(WSL),
    ],
    check: Some(check),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    machine.start_failure().filter(|_| !machine.has_windows_library())?;
    let lack = match machine.on_windows() {
        true => "Windows finds no nvcuda.dll".to_owned(),
        false if machine.wsl()?.libcuda_is_empty => format!("{}/libcuda.so.1 is an empty file", wsl::LIB),
        false => {
            let lent = machine.wsl()?.libraries.get().filter(|files| !files.is_empty())?;
            format!("{} has no libcuda, only {}", wsl::LIB, lent.join(", "))
        }
    };
    let windows = machine.windows();
    let has_driver = windows.is_some_and(|windows| !windows.gpus().is_empty());
    let adapter = windows.and_then(|windows| windows.nvidia_adapter());
    let has_no_gpu = windows.is_some_and(|it| it.has_seen_nvidia().map_or(it.known_adapters().is_some(), |seen| !seen));
    if has_no_gpu && adapter.is_none() && !has_driver {
        return None;
    }
    let lacks_nvcuda =
        !machine.on_windows() && windows.is_some_and(|windows| windows.has_nvcuda.value() == Some(false));
    Some(
        Claim::beneath(machine, StepId::WindowsDriver, lack)
            .possible_if(adapter.is_none() && !has_driver)
            .evidence_from(adapter.map(|adapter| format!("Windows has an NVIDIA GPU: {}", adapter.name)))
            .evidence_from(lacks_nvcuda.then(|| "Windows has no System32\\nvcuda.dll".to_owned()))
            .evidence_from(windows::describe_driver(machine))
            .fixes(machine.wsl().filter(|_| has_driver).map(|_| windows::restart_wsl()))
            .fix(windows::install_driver("Install NVIDIA's current driver on Windows.")),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn with_only(adapter: &str) -> Machine {
        let bare = wsl().lending(&["libd3d12.so", "libdxcore.so"]).without_libcuda().with_adapters(&[(adapter, None)]);
        bare.in_windows(|it| {
            (it.nvidia_smi, it.has_nvcuda, it.driver_installed_at) = (Fact::Absent, Fact::present(false), None)
        })
    }

    #[test]
    fn fires() {
        assert_fires!(with_only("NVIDIA GeForce RTX 4070"));
    }

    #[test]
    fn a_pc_without_the_gpu_lacks_no_driver() {
        assert_silent(&CAUSE, &with_only("AMD Radeon RX 7800 XT"));
    }

    #[test]
    fn installing_it_silences_it() {
        assert_silent(&CAUSE, &with_only("NVIDIA GeForce RTX 4070").lending(&["libcuda.so.1"]));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WINDOWS, "ImportError: Could not find 'nvcuda.dll'.");
    }
}
