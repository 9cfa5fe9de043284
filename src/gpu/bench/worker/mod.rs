//! The benchmark worker. A measure adds only its workload; the rig does the rest.

pub mod arithmetic;
pub mod blas;
mod buffers;
pub mod burn;
mod formats;
pub mod latency;
pub mod limits;
pub mod memory;
mod monitor;
mod pattern;
pub mod peer;
mod rig;
pub mod tensor;
mod timing;
pub mod transfer;

use rig::Rig;

use super::{BenchEvent, BenchTask, Measure, Reading};
use crate::gpu::protocol::Event;
use crate::gpu::worker::channel::{Stop, send, step};
use crate::report::{StepId, codes};

type Result<T> = std::result::Result<T, Stop>;

pub type Workload = fn(&Rig) -> Result<Reading>;

/// Ends at the first failure, since most errors leave the context unusable.
pub fn work(task: &BenchTask) {
    let tell = |event| send(&Event::Bench(event));
    step(StepId::Bench, task.gpu.index, || {
        let monitor = task.sample.then(|| monitor::Monitor::open(&task.gpu)).flatten();
        if let Some(evidence) = monitor.as_ref().and_then(monitor::Monitor::other_user) {
            tell(BenchEvent::InUse(evidence.clone()));
            if !task.plan.force {
                return Err(Stop::Skipped(format!("the GPU is in use: {evidence}")));
            }
        }
        let rig = Rig::new(task).map_err(skip_if_out_of_memory)?;
        if let Some(monitor) = monitor {
            rig.is_warm.set(monitor.is_at_its_highest_clocks(&task.gpu));
            monitor.sample_in_background();
        }
        for measure in task.plan.measures.iter().filter_map(|name| Measure::named(name)) {
            tell(BenchEvent::Started(measure.name.to_owned()));
            match (measure.workload)(&rig).map_err(skip_if_out_of_memory) {
                Ok(reading) => tell(BenchEvent::Measured(reading)),
                Err(Stop::Skipped(reason)) => tell(BenchEvent::Skipped(reason)),
                Err(failed) => return Err(failed),
            }
        }
        Ok((String::new(), ()))
    });
}

fn is_out_of_memory(stop: &Stop) -> bool {
    matches!(stop, Stop::Failed(failure) if failure.code == Some(codes::OUT_OF_MEMORY))
}

fn skip_if_out_of_memory(stop: Stop) -> Stop {
    match &stop {
        Stop::Failed(failure) if is_out_of_memory(&stop) => Stop::Skipped(format!("too little memory: {failure}")),
        _ => stop,
    }
}
