//! The Windows side of WSL.

mod debugger_interface_disabled;
mod gpu_in_tcc_mode;
mod gpu_switched_off;
mod sli_hides_gpus;
mod windows_build_unsupported;
mod windows_driver_broken;
mod windows_driver_missing;
mod windows_driver_replaced;

super::family! {
    "windows", "The Windows side":
    windows_build_unsupported,
    gpu_switched_off,
    windows_driver_missing,
    windows_driver_broken,
    windows_driver_replaced,
    gpu_in_tcc_mode,
    sli_hides_gpus,
    debugger_interface_disabled,
}
