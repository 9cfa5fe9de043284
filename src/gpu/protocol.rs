//! What a supervisor and its worker say to each other: lines of JSON.
//!
//! The worker's events share one pipe with whatever the driver prints, so that stray output is
//! pinned on the call that made it. A marker sets the events apart.

use serde::{Deserialize, Serialize};

use super::bench::{BenchEvent, BenchTask};
use super::monitor::Occupancy;
use super::{Gpu, Telemetry};
use crate::report::{Fact, Step, StepId};

pub const MARKER: &str = "\u{1}cudoctor-event\u{1}";

#[derive(Debug, Serialize, Deserialize)]
pub enum Task {
    /// Every step from loading `libcuda.so.1` to managed memory, on every GPU.
    Ladder,
    /// Load `libcuda.so`, and start the driver through it if asked.
    Unversioned {
        start: bool,
    },
    Nvml,
    /// Say who uses each GPU: once, or until the worker is stopped.
    Occupancy {
        repeats: bool,
    },
    /// Touch managed memory while a kernel runs. Under Windows this worker is meant to die.
    ConcurrentManaged {
        device: u32,
    },
    /// Offer device memory to another process, and check what that process wrote.
    ShareMemory {
        device: u32,
    },
    OpenSharedMemory {
        device: u32,
        handle: Vec<u8>,
    },
    Bench(Box<BenchTask>),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    /// The calls that follow belong to this step.
    Within(StepId, Option<u32>),
    Calling(String),
    Finished(Step),
    /// The file that the loader picked.
    Loaded(String),
    /// The driver's files in the worker's memory.
    Mapped(Vec<String>),
    Version(Fact<String>),
    Found(Box<Gpu>),
    Sampled(Box<Telemetry>),
    Occupied(Vec<Occupancy>),
    /// The worker waits for a list of [`Spared`] GPUs before it makes a context.
    AskWhichToSpare,
    /// The worker waits for a line that says whether the other process used this memory.
    Shared(Vec<u8>),
    Bench(BenchEvent),
    Done,
}

/// A GPU that the probe must leave alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spared {
    pub uuid: Fact<String>,
    pub reason: String,
}
