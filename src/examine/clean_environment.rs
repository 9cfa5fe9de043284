//! After a crash, a hang or a failure that no cause explains, finds out whether the environment is to blame, before the driver is.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::narrowing::fewest;
use crate::causes;
use crate::check::{Claim, Machine};
use crate::child::Environment;
use crate::facts::loader::Source;
use crate::facts::variables::{Part, entries};
use crate::gpu::{self, Library, Supervisor};
use crate::report::Fault;

const TIME: Duration = Duration::from_secs(4);

/// The fewest settings without which CUDA works. Empty if it crashes without any, and None if that was not seen.
pub fn works_without(supervisor: Supervisor, machine: &Machine) -> Result<Option<Vec<Part>>> {
    let suspects = suspects(machine);
    let is_unexplained = || !causes::claims(machine).iter().any(Claim::is_confirmed_error);
    let is_worth_it = match fault_of(machine) {
        Some(Fault::Crash | Fault::Hang) => true,
        Some(Fault::ErrorCode | Fault::WrongResult) => is_unexplained(),
        _ => false,
    };
    if suspects.is_empty() || !is_worth_it {
        return Ok(None);
    }
    supervisor.control.progress("Trying a clean environment");
    let started = Instant::now();
    let end = supervisor.give_up_at.map_or(started + TIME, |given| given.min(started + TIME));
    let clean = probe_without(&suspects, supervisor, end)?;
    if !clean.works() {
        return Ok((fault_of(&clean) == Some(Fault::Crash)).then(Vec::new));
    }
    // A probe that takes this much longer than the clean one hangs.
    let patience = started.elapsed() * 3 + Duration::from_millis(300);
    let works = |parts: &[Part]| {
        Ok(Instant::now() < end && probe_without(parts, supervisor, Instant::now() + patience)?.works())
    };
    fewest(&suspects, works).map(Some)
}

fn fault_of(machine: &Machine) -> Option<Fault> {
    machine.first_failure().ok()?.fault()
}

/// All that the driver or the loader reads, but for the folder in which the driver itself is found.
fn suspects(machine: &Machine) -> Vec<Part> {
    let variables = &machine.facts.environment;
    let names = variables.variables.keys().filter(|name| name.starts_with("CUDA_") || name.starts_with("NVIDIA_"));
    let mut parts: Vec<_> = names.map(|name| Part { variable: name.clone(), entry: None }).collect();
    let of_the_driver = machine.winner(Library::Cuda).ok().map(|winner| &winner.source);
    for variable in ["LD_PRELOAD", "LD_LIBRARY_PATH"] {
        for entry in variables.entries(variable) {
            let source = Source::Variable { variable: variable.to_owned(), entry: entry.to_owned() };
            let part = Part { variable: variable.to_owned(), entry: Some(entry.to_owned()) };
            if of_the_driver != Some(&source) && !parts.contains(&part) {
                parts.push(part);
            }
        }
    }
    parts
}

fn probe_without(parts: &[Part], supervisor: Supervisor, deadline: Instant) -> Result<Machine> {
    let mut environment = supervisor.environment.clone();
    parts.iter().for_each(|part| take_out(part, &mut environment));
    let probe = gpu::probe(Supervisor { environment: &environment, give_up_at: Some(deadline), ..supervisor })?;
    Ok(Machine { steps: probe.steps, ..Machine::default() })
}

fn take_out(Part { variable, entry }: &Part, environment: &mut Environment) {
    let Some(entry) = entry else { return environment.unset(variable) };
    let value = environment.get(variable).unwrap_or_default();
    let mut rest = entries(variable, &value);
    rest.retain(|other| other != entry);
    environment.set(variable, rest.join(":"));
}
