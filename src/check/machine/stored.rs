//! A machine as a stored or imported run holds it.

use serde::Deserialize;

use super::Machine;
use crate::facts::{Facts, Readings};
use crate::report::{Failure, Fault, Report, Skip, Status, Step, StepId};

impl Machine {
    /// What the run does not hold is unreadable in the machine.
    pub fn of_run(report: &Report) -> Result<Self, serde_json::Error> {
        Ok(Self {
            facts: Facts::deserialize(&report.facts)?,
            readings: Readings::deserialize(&report.readings).unwrap_or_default(),
            steps: report.steps.iter().filter_map(as_reported).collect(),
            benchmarks: report.benchmarks.clone(),

            seen_at: report.created_at,
            ..Self::default()
        })
    }
}

/// Undoes what the ladder made of a step. None for one that no worker ran.
fn as_reported(step: &Step) -> Option<Step> {
    if let Some(failure) = &step.failure {
        return Some(Step { elapsed_ms: step.elapsed_ms, ..Step::failed(step.id, step.device, failure.clone()) });
    }
    if step.skip() == Some(Skip::OptionalAndMissing) {
        return Some(Step::failed(step.id, None, Failure::new(Fault::NotFound, "dlopen", "no such file")));
    }
    let was_added = step.id < StepId::Library || step.status == Status::Blocked || step.skip().is_some();
    (!was_added).then(|| step.clone())
}
