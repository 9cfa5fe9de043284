//! Workers that the kernel would not let die. While one lives no other starts, in any cudoctor
//! process, because each would only join it inside the driver.

use std::fs;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::child::Child;
use crate::data_dir::DataDir;
use crate::os::start_time_if_alive;
use crate::report::{Failure, Fault, Step, StepId};

const FILE: &str = "stuck-workers";
pub(super) const TIME_TO_EXIT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct StuckWorkers {
    folder: Option<DataDir>,
    /// Remembered here as well, for when there is no data folder.
    own: Arc<Mutex<Vec<Stuck>>>,
    /// A thread for each worker that has done its work, and that the driver is still taking down.
    leaving: Arc<Mutex<Vec<JoinHandle<()>>>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Stuck {
    pid: u32,
    /// Tells the worker from a later process with the same id.
    start_time: String,
    step: StepId,
    call: String,
}

impl StuckWorkers {
    pub fn new(folder: Option<DataDir>) -> Self {
        Self { folder, own: Arc::default(), leaving: Arc::default() }
    }

    #[cfg(unix)]
    pub fn folder(&self) -> Option<&DataDir> {
        self.folder.as_ref()
    }

    pub(super) fn record(&self, pid: u32, step: StepId, call: &str) {
        let Some(start_time) = start_time_if_alive(pid) else { return };
        let mut own = self.own.lock().unwrap_or_else(PoisonError::into_inner);
        own.push(Stuck { pid, start_time, step, call: call.to_owned() });
        if let (Some(folder), Ok(json)) = (&self.folder, serde_json::to_vec(&*own)) {
            // The report names the worker whether or not this note reaches the disk.
            let _ = folder.replace(FILE, &json);
        }
    }

    /// Taking a context down takes a tenth of a second, which only the next worker has to wait for.
    pub(super) fn see_off(&self, mut worker: Child) {
        let stuck = self.clone();
        let waiting = thread::Builder::new().spawn(move || {
            worker.exits_by(Instant::now() + TIME_TO_EXIT);
            if worker.stop().is_none() {
                stuck.record(worker.id(), StepId::Init, "the end of the worker");
            }
        });
        self.leaving.lock().unwrap_or_else(PoisonError::into_inner).extend(waiting);
    }

    pub fn wait_for_the_leaving(&self) {
        let leaving = std::mem::take(&mut *self.leaving.lock().unwrap_or_else(PoisonError::into_inner));
        leaving.into_iter().for_each(|thread| drop(thread.join()));
    }

    /// The failed step that stands in for any new work, while a stuck worker lives.
    pub(super) fn living(&self) -> Option<Step> {
        let noted = self.folder.as_ref().and_then(|folder| fs::read(folder.path(FILE)).ok());
        let mut known: Vec<Stuck> = noted.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        known.extend_from_slice(&self.own.lock().unwrap_or_else(PoisonError::into_inner));
        let stuck =
            known.into_iter().find(|stuck| start_time_if_alive(stuck.pid).as_ref() == Some(&stuck.start_time))?;
        let message = format!(
            "has not returned since an earlier run; its process ({}) cannot be killed, so no new probe was started",
            stuck.pid
        );
        Some(Step::failed(stuck.step.min(StepId::Init), None, Failure::new(Fault::Hang, stuck.call, message)))
    }
}
