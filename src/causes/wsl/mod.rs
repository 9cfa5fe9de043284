//! The distro and WSL's own settings.

use super::prelude::*;
use super::remedies::windows::Switch;

crate::check::family! {
    "wsl", "WSL and the distro";
    wsl1_distro,
    wsl_gpu_disabled,
    custom_kernel_without_gpu,
    linux_driver_in_wsl,
    distro_too_old,
    wsl_kernel_too_old,
    wsl_memory_limit,
    wsl_config_ignored,
    windows_drive_slow_io,
    elevated_session_mismatch,
    windows_binary_in_wsl,
}

/// Each of the settings that can turn the GPU off, where it does.
fn gpu_switches(machine: &Machine) -> [Answer<Option<Switch<'_>>>; 3] {
    [
        Switch::set_to(machine.wsl_conf(), "gpu.enabled", false),
        Switch::set_to(machine.wslconfig(), "wsl2.gpuSupport", false),
        Switch::set_to(machine.wslconfig(), "wsl2.safeMode", true),
    ]
}
