//! Finds the change that broke CUDA by taking changes back in a child. Only a variable can be taken back there.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::check::Machine;
use crate::gpu::{self, Supervisor};
use crate::judge;
use crate::report::{Diff, Fault, Report, variables};

const TIME: Duration = Duration::from_secs(3);

/// What changed since the working run, with the culprit first and proved where that can be done.
pub fn since(working: &Report, broken: &Report, supervisor: Supervisor) -> Result<Diff> {
    let mut diff = judge::compare(working, broken);
    let mut suspects: Vec<(usize, &str)> = Vec::new();
    for (index, change) in diff.changes.iter().enumerate() {
        let Some(name) = change.variable() else { continue };
        if variables::is_known(name) && suspects.iter().all(|(_, other)| *other != name) {
            suspects.push((index, name));
        }
    }
    let failures: Vec<_> =
        broken.steps.iter().filter(|step| step.id.is_essential()).filter_map(|step| step.fault()).collect();
    // The user has waited out a hang already.
    if suspects.is_empty() || failures.is_empty() || failures.contains(&Fault::Hang) {
        return Ok(diff);
    }

    supervisor.control.progress("Taking back what has changed");
    let supervisor = Supervisor { give_up_at: Some(Instant::now() + TIME), ..supervisor };
    if suspects.len() > 1 && !works_as_before(&suspects, working, supervisor)? {
        return Ok(diff);
    }
    for (index, name) in suspects {
        if works_as_before(&[(index, name)], working, supervisor)? {
            diff.prove(index, "This was the one: in a trial with the variable as it was, CUDA worked.".to_owned());
            break;
        }
    }
    Ok(diff)
}

fn works_as_before(suspects: &[(usize, &str)], working: &Report, supervisor: Supervisor) -> Result<bool> {
    if supervisor.give_up_at.is_some_and(|deadline| Instant::now() >= deadline) {
        return Ok(false);
    }
    let mut environment = supervisor.environment.clone();
    for (_, name) in suspects {
        match working.facts["environment"]["variables"][name].as_str() {
            Some(value) => environment.set(name, value),
            None => environment.unset(name),
        }
    }
    let probe = gpu::probe(Supervisor { environment: &environment, ..supervisor })?;
    Ok(Machine { steps: probe.steps, ..Machine::default() }.works())
}
