//! The driver's part of a deep probe: features that most programs do without.

use anyhow::Result;

use super::protocol::{Event, Task};
use super::{Probe, Supervisor};
use crate::report::{Status, Step, StepId};

pub use super::worker::deep::HOST_ACCESS;

/// Runs the `wanted` steps on each GPU that the quick probe found able.
pub fn probe(supervisor: Supervisor, quick: &Probe, wanted: &[StepId]) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    for device in quick.gpus.iter().filter_map(|gpu| gpu.index) {
        for &id in wanted {
            let needed = if id == StepId::Ipc { StepId::Kernel } else { StepId::Managed };
            if !quick.passed(needed, Some(device)) {
                let reason = format!("it needs the step \"{}\"", needed.label());
                steps.push(Step::new(id, Some(device), Status::Blocked, reason));
                continue;
            }
            supervisor.control.progress(&format!("GPU {device}: {}", id.label()));
            steps.extend(match id {
                StepId::Ipc => share_memory(supervisor, device)?,
                _ => supervisor.run(&Task::ConcurrentManaged { device }, |_| None)?.steps,
            });
        }
    }
    Ok(steps)
}

fn share_memory(supervisor: Supervisor, device: u32) -> Result<Vec<Step>> {
    let mut opener = Ok(Vec::new());
    let owner = supervisor.run(&Task::ShareMemory { device }, |event| {
        let Event::Shared(handle) = event else { return None };
        opener =
            supervisor.run(&Task::OpenSharedMemory { device, handle }, |_| None).map(|transcript| transcript.steps);
        Some(opener.as_ref().is_ok_and(|steps| steps.iter().all(Step::passed)).to_string())
    })?;
    let opener = opener?;
    Ok(if opener.iter().all(Step::passed) { owner.steps } else { opener })
}
