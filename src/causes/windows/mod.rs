//! Windows, by itself and as WSL's other side.

mod debugger_interface_disabled;
mod gpu_in_tcc_mode;
mod gpu_switched_off;
mod sli_hides_gpus;
mod tdr_timeout;
mod windows_build_unsupported;
mod windows_commit_limit;
mod windows_driver_broken;
mod windows_driver_missing;
mod windows_driver_replaced;

super::family! {
    "windows", "The Windows side", all_clear;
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
}

fn all_clear(machine: &super::Machine) -> Result<String, String> {
    match machine.windows().is_some_and(|windows| windows.build.is_present()) {
        false if !machine.works() || !machine.on_wsl2() => Err("Windows could not be asked from here.".to_owned()),
        _ => machine.probe_outcome(),
    }
}
