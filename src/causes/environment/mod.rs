//! Variables and limits that programs inherit.

mod address_space_limit;
mod cuda_home_wrong;
mod cuda_variable_invalid;
mod cuda_visible_devices_hides_gpu;
mod environment_breaks_driver;
mod nvidia_smi_not_on_path;
mod ptx_jit_disabled;
mod windows_path_leak;

crate::check::cause::family! {
    "environment", "Variables and limits";
    cuda_visible_devices_hides_gpu,
    cuda_variable_invalid,
    address_space_limit,
    ptx_jit_disabled,
    cuda_home_wrong,
    windows_path_leak,
    nvidia_smi_not_on_path,
    environment_breaks_driver,
}
