//! What NVML says of the GPUs while someone else's program runs. As ever, only a worker loads it.

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::protocol::{Event, Task};
use super::{StuckWorkers, Supervisor, Telemetry};
use crate::child::Environment;
use crate::job_control::JobControl;

const CALL_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Occupancy {
    pub telemetry: Telemetry,
    /// Each compute process's id, and its memory, which Windows' driver does not tell.
    pub processes: Vec<(u32, Option<u64>)>,
}

/// Its worker ends soon after this is dropped, and nothing waits for that.
pub struct Monitor(Arc<Mutex<Vec<Occupancy>>>);

struct WhileWanted(Weak<Mutex<Vec<Occupancy>>>);

impl Monitor {
    pub fn start(environment: Environment, stuck: StuckWorkers) -> Self {
        let monitor = Self(Arc::default());
        let control = WhileWanted(Arc::downgrade(&monitor.0));
        let _ = thread::Builder::new().spawn(move || {
            let supervisor = Supervisor {
                environment: &environment,
                call_limit: CALL_LIMIT,
                give_up_at: None,
                spares_busy_gpus: true,
                control: &control,
                stuck: &stuck,
            };
            supervisor.run(&Task::Occupancy { repeats: true }, |event| {
                if let (Event::Occupied(gpus), Some(latest)) = (event, control.0.upgrade()) {
                    *latest.lock().unwrap_or_else(PoisonError::into_inner) = gpus;
                }
                None
            })
        });
        monitor
    }

    pub fn latest(&self) -> Vec<Occupancy> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl JobControl for WhileWanted {
    fn progress(&self, _: &str) {}

    fn is_cancelled(&self) -> bool {
        self.0.strong_count() == 0
    }
}

/// Of each GPU, now. Empty where NVML does not answer.
pub fn occupancy(supervisor: Supervisor) -> Vec<Occupancy> {
    let mut found = Vec::new();
    let _ = supervisor.run(&Task::Occupancy { repeats: false }, |event| {
        if let Event::Occupied(gpus) = event {
            found = gpus;
        }
        None
    });
    found
}
