//! Windows, by itself and as WSL's other side.

crate::check::family! {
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

/// A laptop cuts its GPU's power. On a desktop, a driver that nvidia-smi cannot reach is far more often broken.
fn may_be_switched_off(machine: &crate::check::Machine, complaint_of_smi: &str) -> bool {
    machine.platform().has_battery || !complaint_of_smi.contains("communicate with the NVIDIA driver")
}
