//! The process that loads the driver. It does one task, reports as it goes, and exits.

pub(super) mod channel;
pub(super) mod deep;
mod describe;
mod driver;
pub(super) mod ladder;
pub(super) mod nvml;
#[cfg_attr(unix, path = "system/linux.rs")]
#[cfg_attr(windows, path = "system/windows.rs")]
mod system;

use std::process::ExitCode;

use super::bench;
use super::protocol::{Event, Task};

/// The hidden first argument that selects the worker.
pub const WORKER: &str = "__worker";

pub fn work() -> ExitCode {
    let Some(task) = channel::open().and_then(|()| channel::receive()) else {
        eprintln!("cudoctor: {WORKER} is for cudoctor's own use");
        return ExitCode::from(2);
    };
    system::begin();
    match task {
        Task::Ladder => ladder::climb(),
        Task::Unversioned { start } => ladder::try_unversioned(start),
        Task::Occupancy { repeats } => nvml::follow_occupancy(repeats),
        Task::Nvml => nvml::survey(),
        Task::ConcurrentManaged { device } => deep::touch_managed_memory_during_a_kernel(device),
        Task::ShareMemory { device } => deep::share_memory(device),
        Task::OpenSharedMemory { device, handle } => deep::open_shared_memory(device, &handle),
        Task::Bench(task) => bench::work(&task),
    }
    channel::send(&Event::Done);
    // The driver's exit handlers may hang or crash after the work is done.
    system::exit_at_once()
}
