//! The GPU and its driver.

pub use gpu_busy::ID as BUSY;
pub use unexplained_failure::complete as unexplained;

use super::prelude::*;
use crate::facts::kernel_modules::KernelModules;

crate::check::family! {
    "driver", "The GPU and its driver";
    no_nvidia_gpu,
    driver_not_installed,
    driver_hangs,
    driver_crashes,
    wrong_results,
    peer_copies_corrupt,
    gpu_busy,
    driver_prints_output,
    unexplained_failure,
    driver_too_old_for_runtime,
    nvidia_smi_crashes,
    driver_library_version_mismatch,
    kernel_module_missing,
    secure_boot_rejects_module,
    other_driver_owns_gpu,
    driver_branch_dropped_gpu,
    wrong_kernel_module_flavour,
    uvm_broken_after_suspend,
    uvm_hmm_init_failure,
    fabric_manager_not_running,
    exclusive_compute_mode,
    device_node_permissions,
    gpu_fell_off_bus,
    uncorrectable_ecc,
    profiling_counters_restricted,
}

fn restart_then_reinstall(machine: &Machine) -> Vec<Remedy> {
    let summary = "If it returns, install another version of the driver.";
    if machine.on_wsl2() {
        vec![windows::restart_wsl(), windows::install_driver(summary)]
    } else {
        vec![Remedy::new("Restart the machine.", [Action::REBOOT]), Remedy::by_hand(summary)]
    }
}

/// On native Linux with the driver's libraries and a GPU that no kernel driver has claimed.
fn unloaded_modules(machine: &Machine) -> Answer<&KernelModules> {
    let (modules, platform) = (machine.kernel_modules()?, machine.platform());
    machine.start_failure()?;
    require(platform.kernel_module.read("the kernel module's version")?.is_none(), "The nvidia module is loaded.")?;
    machine.outside_container()?;
    require(machine.library_missing().is_err(), "The driver is not installed at all.")?;
    let is_unclaimed = platform.pci_gpus.need("the PCI bus")?.iter().any(|gpu| gpu.driver.is_none());
    require(is_unclaimed, "No NVIDIA GPU on the PCI bus is waiting for a driver.")?;
    Ok(modules)
}
