//! The worker's line to its supervisor.

use std::fs::File;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use serde::de::DeserializeOwned;

use crate::gpu::protocol::{Event, MARKER};
use crate::report::{Failure, Status, Step, StepId, units};

/// A copy of standard output, which still works if the driver closes or redirects the original.
static EVENTS: Mutex<Option<File>> = Mutex::new(None);

pub fn open() -> Option<()> {
    #[cfg(unix)]
    let copy = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned().ok()?;
    #[cfg(windows)]
    let copy = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned().ok()?;
    *EVENTS.lock().ok()? = Some(copy.into());
    Some(())
}

pub fn receive<T: DeserializeOwned>() -> Option<T> {
    serde_json::from_str(&io::stdin().lines().next()?.ok()?).ok()
}

pub fn send(event: &Event) {
    // SAFETY: a null stream asks C to flush all of its streams. What the driver has printed so far
    // must reach the pipe before the event that follows it.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    let mut events = EVENTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let (Some(pipe), Ok(json)) = (events.as_mut(), serde_json::to_string(event)) {
        // With the supervisor gone, the kernel is about to kill this process.
        let _ = pipe.write_all(format!("\n{MARKER}{json}\n").as_bytes());
    }
}

/// Names a call before making it, so that a hang or a crash is pinned on it.
pub fn calling<T>(name: &str, call: impl FnOnce() -> T) -> T {
    send(&Event::Calling(name.to_owned()));
    call()
}

/// Why a step or a measure did not pass.
pub enum Stop {
    Failed(Failure),
    Skipped(String),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// Runs and reports one step. The body returns a line of detail and whatever later steps need.
pub fn step<T>(id: StepId, device: Option<u32>, body: impl FnOnce() -> Result<(String, T), Stop>) -> Option<T> {
    send(&Event::Within(id, device));
    let started = Instant::now();
    let (step, value) = match body() {
        Ok((detail, value)) => (Step::new(id, device, Status::Passed, detail), Some(value)),
        Err(Stop::Failed(failure)) => (Step::failed(id, device, failure), None),
        Err(Stop::Skipped(reason)) => (Step::new(id, device, Status::Skipped, reason), None),
    };
    send(&Event::Finished(Step { elapsed_ms: Some(units::milliseconds(started.elapsed())), ..step }));
    value
}
