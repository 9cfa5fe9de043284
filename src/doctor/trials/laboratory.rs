//! Probes and programs run with changes to the environment, all within one time limit.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::causes::{Change, Machine};
use crate::child::{self, Environment};
use crate::facts::{self, variables};
use crate::gpu::{self, Supervisor};
use crate::report::{Fault, StepId, Trial, secrets};

/// With the time to stop the last worker, all trials stay within five seconds.
const TIME: Duration = Duration::from_millis(4500);
/// The user has waited out a hang already.
const TIME_AFTER_A_HANG: Duration = Duration::from_millis(1500);
const OUT_OF_TIME: &str = "The time for trials ran out.";

pub struct Laboratory<'a> {
    supervisor: Supervisor<'a>,
    machine: &'a Machine,
    deadline: Instant,
    /// Several causes can call for the same change.
    known: Vec<(Vec<Change>, bool, Outcome)>,
}

#[derive(Clone)]
pub enum Outcome {
    Tried(Box<Machine>),
    Untried(String),
}

impl<'a> Laboratory<'a> {
    pub fn new(supervisor: Supervisor<'a>, machine: &'a Machine) -> Self {
        let hung = machine.steps.iter().any(|step| step.fault() == Some(Fault::Hang));
        let deadline = Instant::now() + if hung { TIME_AFTER_A_HANG } else { TIME };
        Self { supervisor, machine, deadline, known: Vec::new() }
    }

    /// The machine as a probe finds it under `changes`. `deep` also repeats the managed-memory race.
    pub fn probe(&mut self, changes: &[Change], deep: bool) -> Result<Outcome> {
        if let Some((.., outcome)) = self.known.iter().find(|known| known.0 == changes && known.1 == deep) {
            return Ok(outcome.clone());
        } else if Instant::now() >= self.deadline {
            return Ok(Outcome::Untried(OUT_OF_TIME.to_owned()));
        } else if changes.contains(&Change::LiftAddressSpaceLimit) && !may_lift_address_space_limit() {
            return Ok(Outcome::Untried("The limit is a hard one, which only a new login can lift.".to_owned()));
        }
        self.supervisor.watcher.progress("Trying a fix");
        let environment = self.changed(changes);
        let supervisor = Supervisor { environment: &environment, give_up_at: Some(self.deadline), ..self.supervisor };
        let probe = gpu::probe(supervisor)?;
        let mut after = Machine { steps: probe.steps.clone(), benchmarks: Vec::new(), ..self.machine.clone() };
        if deep {
            after.steps.extend(gpu::deep::probe(supervisor, &probe, &[StepId::ConcurrentManaged])?);
        }
        facts::renew(&mut after.facts, &mut after.readings, &environment, &probe, self.deadline);

        let in_time = Instant::now() < self.deadline;
        let outcome = if in_time { Outcome::Tried(Box::new(after)) } else { Outcome::Untried(OUT_OF_TIME.to_owned()) };
        self.known.push((changes.to_vec(), deep, outcome.clone()));
        Ok(outcome)
    }

    /// A fix is proved by a program that fails without it and succeeds with it.
    pub fn run_program(&self, changes: &[Change], program: &[String]) -> (Trial, String) {
        let shown = shlex::try_join(program.iter().map(String::as_str)).unwrap_or_default();
        let shown = program.last().filter(|_| program[0] == "/bin/sh").unwrap_or(&shown);
        let (before, after) = (self.run(&self.changed(&[]), program), self.run(&self.changed(changes), program));
        match (before, after) {
            _ if Instant::now() >= self.deadline => (Trial::Untried, OUT_OF_TIME.to_owned()),
            (Ok(()), _) => (Trial::Untried, format!("{shown} works without it, so a trial shows nothing.")),
            (Err(_), Ok(())) => (Trial::Proved, format!("{shown} fails without this change and works with it.")),
            (Err(_), Err(why)) => (Trial::Failed, format!("With this change, {shown} still fails: {why}.")),
        }
    }

    fn run(&self, environment: &Environment, program: &[String]) -> Result<(), String> {
        let name = &program[0];
        let file = if name.contains('/') { Some(PathBuf::from(name)) } else { environment.find_program(name) };
        let mut command = child::command(file.ok_or("it is not found")?, environment);
        let output = child::output(command.args(&program[1..]), self.deadline).map_err(|error| error.to_string())?;
        let complaint = || secrets::quote(output.text().lines().next().unwrap_or(&child::describe_end(output.status)));
        if output.status.success() { Ok(()) } else { Err(complaint()) }
    }

    fn changed(&self, changes: &[Change]) -> Environment {
        changed(self.supervisor.environment, changes)
    }
}

pub fn changed(environment: &Environment, changes: &[Change]) -> Environment {
    let mut environment = environment.clone();
    for change in changes {
        match change {
            Change::Set(name, value) => environment.set(name, value),
            Change::Unset(name) => environment.unset(name),
            Change::Prepend(name, folder) => environment.prepend(name, Path::new(folder)),
            Change::Remove(name, entry) => {
                let value = environment.get(name).unwrap_or_default();
                let rest: Vec<_> = variables::entries(name, &value).into_iter().filter(|it| it != entry).collect();
                if rest.is_empty() {
                    environment.unset(name)
                } else {
                    environment.set(name, rest.join(crate::os::LIST_SEPARATOR))
                }
            }
            Change::LiftAddressSpaceLimit => environment.address_space_limit = None,
        }
    }
    environment
}

/// Raising a hard limit takes a privilege that even root lacks in a container, so it is tried and not assumed.
fn may_lift_address_space_limit() -> bool {
    let [_, hard_limit] = crate::os::address_space_limits();
    let mut unlimited = child::command("/bin/true", &Environment::default());
    hard_limit.is_none() || child::output(&mut unlimited, Instant::now() + Duration::from_secs(1)).is_ok()
}
