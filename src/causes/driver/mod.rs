//! The GPU and its driver.

mod driver_crashes;
mod driver_hangs;
mod driver_not_installed;
mod driver_prints_output;
mod gpu_busy;
mod no_nvidia_gpu;
mod unexplained_failure;
mod wrong_results;

pub use unexplained_failure::complete as unexplained;

use super::advice::windows;
use super::{Machine, Remedy};
use crate::report::Need;

pub const BUSY: &str = "gpu-busy";
pub const UNEXPLAINED: &str = "unexplained-failure";

super::family! {
    "driver", "The GPU and its driver":
    no_nvidia_gpu,
    driver_not_installed,
    driver_hangs,
    driver_crashes,
    wrong_results,
    gpu_busy,
    driver_prints_output,
    unexplained_failure,
}

fn restart_then_reinstall(machine: &Machine) -> Vec<Remedy> {
    let summary = "If it returns, install another version of the driver.";
    if machine.on_wsl2() {
        vec![windows::restart_wsl(), windows::install_driver(summary)]
    } else {
        vec![Remedy::new("Restart the machine.").needs(Need::Reboot), Remedy::new(summary)]
    }
}
