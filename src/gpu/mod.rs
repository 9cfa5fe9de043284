//! Everything that touches the driver.
//!
//! A driver may hang, crash or print, so only a worker process loads it: `worker` and
//! `bench::worker` run there, and the rest of this module watches them from outside.

pub mod bench;
pub mod deep;
mod device;
mod lock;
pub mod monitor;
mod probe;
mod protocol;
mod stuck;
mod supervisor;
mod worker;

pub use device::{Attributes, Board, Gpu, Telemetry};
pub use lock::{GpuLock, StillHeld};
pub use probe::{Driver, Library, Probe, probe};
pub use stuck::StuckWorkers;
pub use supervisor::{DriverOutput, Supervisor};
pub use worker::{WORKER, work};
