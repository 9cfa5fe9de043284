//! Windows, by itself and as WSL's other side.

mod debugger_interface_disabled;
mod gpu_in_tcc_mode;
mod gpu_switched_off;
mod sli_hides_gpus;
mod tdr_timeout;
mod vc_runtime_missing;
mod windows_build_unsupported;
mod windows_commit_limit;
mod windows_driver_broken;
mod windows_driver_missing;
mod windows_driver_replaced;
mod windows_too_old_for_build;

crate::check::cause::family! {
    "windows", "The Windows side";
    windows_build_unsupported,
    gpu_switched_off,
    windows_driver_missing,
    windows_driver_broken,
    windows_driver_replaced,
    gpu_in_tcc_mode,
    sli_hides_gpus,
    debugger_interface_disabled,
    tdr_timeout,
    windows_commit_limit,
    vc_runtime_missing,
    windows_too_old_for_build,
}
