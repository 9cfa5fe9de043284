//! The distro and WSL's own settings.

mod custom_kernel_without_gpu;
mod distro_too_old;
mod elevated_session_mismatch;
mod linux_driver_in_wsl;
mod windows_drive_slow_io;
mod wsl1_distro;
mod wsl_config_ignored;
mod wsl_gpu_disabled;
mod wsl_kernel_too_old;
mod wsl_memory_limit;

super::family! {
    "wsl", "WSL and the distro", super::Machine::probe_outcome;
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
}
