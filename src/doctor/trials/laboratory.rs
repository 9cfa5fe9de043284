//! Probes and programs run with changes to the environment, all within one time limit.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::causes::Machine;
use crate::child::{self, Environment};
use crate::doctor::Surroundings;
use crate::doctor::collateral::{NoWay, ShellJudge};
use crate::doctor::rehearsal::rehearse;
use crate::facts::{self, variables};
use crate::fixes::{Action, Change, Dialect, Outcome, Proof, Remedy};
use crate::gpu::{self, Supervisor};
use crate::mending::Draft;
use crate::report::{Fault, StepId, secrets};
use crate::target::Target;

/// With the time to stop the last worker, all trials stay within five seconds.
const TIME: Duration = Duration::from_millis(4500);
/// The user has waited out a hang already.
const TIME_AFTER_A_HANG: Duration = Duration::from_millis(1500);
/// Rehearsals have time of their own, since each starts a login shell or reads the whole machine again.
const REHEARSAL_TIME: Duration = Duration::from_secs(10);
pub const UNREAD_LINE: &str = "A new terminal does not get the setting from there, so it cannot show what this does.";
const OUT_OF_TIME: &str = "The time for trials ran out.";
const HARD_LIMIT: &str = "The limit is a hard one, which only a new login can lift.";

pub struct Laboratory<'a> {
    supervisor: Supervisor<'a>,
    target: &'a Target,
    machine: &'a Machine,
    deadline: Instant,
    /// Several causes can call for the same change.
    known: Vec<Probed>,
    rehearsal_time: Duration,
    /// What a new terminal gets with no file changed.
    fresh: Option<Environment>,
}

struct Probed {
    changes: Vec<Change>,
    is_deep: bool,
    after: Machine,
}

impl<'a> Laboratory<'a> {
    pub fn new(supervisor: Supervisor<'a>, target: &'a Target, machine: &'a Machine) -> Self {
        let hung = machine.steps.iter().any(|step| step.fault() == Some(Fault::Hang));
        let deadline = Instant::now() + if hung { TIME_AFTER_A_HANG } else { TIME };
        let rehearsal_time = if hung { Duration::ZERO } else { REHEARSAL_TIME };
        Self { supervisor, target, machine, deadline, known: Vec::new(), rehearsal_time, fresh: None }
    }

    /// The machine as a probe finds it under `changes`, or why there was no probe. A deep one also repeats the
    /// managed-memory race.
    pub fn probe(&mut self, changes: &[Change], is_deep: bool) -> Result<Result<Machine, String>> {
        if let Some(known) = self.known.iter().find(|known| known.changes == changes && known.is_deep == is_deep) {
            return Ok(Ok(known.after.clone()));
        }
        if self.is_out_of_time() {
            return Ok(Err(OUT_OF_TIME.to_owned()));
        }
        if changes.contains(&Change::LimitAddressSpace(None)) && !may_lift_address_space_limit() {
            return Ok(Err(HARD_LIMIT.to_owned()));
        }
        self.supervisor.watcher.progress("Trying a fix");
        let target = Target { environment: self.changed(changes), ..self.target.clone() };
        let supervisor =
            Supervisor { environment: &target.environment, give_up_at: Some(self.deadline), ..self.supervisor };
        let probe = gpu::probe(supervisor)?;
        let mut after = Machine { steps: probe.steps.clone(), benchmarks: Vec::new(), ..self.machine.clone() };
        if is_deep {
            after.steps.extend(gpu::deep::probe(supervisor, &probe, &[StepId::ConcurrentManaged])?);
        }
        facts::renew(&mut after.facts, &mut after.readings, &target, &probe, self.deadline);
        if self.is_out_of_time() {
            return Ok(Err(OUT_OF_TIME.to_owned()));
        }
        self.known.push(Probed { changes: changes.to_vec(), is_deep, after: after.clone() });
        Ok(Ok(after))
    }

    /// The way of a remedy that changes nothing else in a new terminal, or what a trial must say instead.
    pub fn harmless_way(&mut self, remedy: &Remedy) -> (Remedy, Option<Outcome>) {
        let started = Instant::now();
        let judge = ShellJudge {
            target: self.target,
            deadline: started + self.rehearsal_time,
            watcher: self.supervisor.watcher,
        };
        let way = judge.first_harmless(remedy, &Draft::new(&self.target.environment), &self.machine.reader());
        self.deadline += started.elapsed();
        self.rehearsal_time = self.rehearsal_time.saturating_sub(started.elapsed());
        let outcome = match way {
            Ok(way) => return (way.remedy, way.unjudged.map(|error| Outcome::untried(not_rehearsed(&error)))),
            Err(NoWay::Harm(harm)) => Outcome::failed(format!("In a rehearsal with this change, {harm}.")),
            Err(NoWay::Impossible(error)) => Outcome::untried(not_rehearsed(&error)),
            Err(NoWay::Unread | NoWay::Overlap) => Outcome::untried(UNREAD_LINE),
        };
        (remedy.clone(), Some(outcome))
    }

    /// The machine as a probe finds it where a fix changes files. `in_a_new_shell` for a change of a start-up file.
    pub fn rehearse(
        &mut self,
        changes: &[Change],
        actions: &[Action],
        in_a_new_shell: bool,
    ) -> Result<Machine, String> {
        if self.rehearsal_time.is_zero() {
            return Err(OUT_OF_TIME.to_owned());
        }
        let started = Instant::now();
        let target = Target { environment: self.changed(changes), ..self.target.clone() };
        let after = self.stage(&target, actions, in_a_new_shell, started + self.rehearsal_time);
        self.deadline += started.elapsed();
        self.rehearsal_time = self.rehearsal_time.saturating_sub(started.elapsed());

        let mut after = after.map_err(|error| not_rehearsed(&error))?;
        let (given, got) = (variables::collect(&target), &after.facts.environment);
        if in_a_new_shell
            && (&given.variables, given.address_space_limit_bytes) == (&got.variables, got.address_space_limit_bytes)
        {
            let is_held_down = given.address_space_limit_bytes.is_some() && !may_lift_address_space_limit();
            return Err(if is_held_down { HARD_LIMIT } else { UNREAD_LINE }.to_owned());
        }
        after.forget_removed_packages(actions);
        Ok(after)
    }

    fn stage(
        &mut self,
        target: &Target,
        actions: &[Action],
        in_a_new_shell: bool,
        deadline: Instant,
    ) -> Result<Machine> {
        let draft = Draft::new(&self.target.environment).with(actions, &self.machine.reader())?;
        if in_a_new_shell && self.fresh.is_none() {
            self.fresh = Some(Surroundings::NewTerminal.environment(&self.target.environment)?);
        }
        let surroundings =
            self.fresh.clone().filter(|_| in_a_new_shell).map_or(Surroundings::AsGiven, Surroundings::Following);
        rehearse(self.supervisor, &draft.overlay, target, &surroundings, deadline)
    }

    /// A fix is proved by a program that fails without it and succeeds with it. None if the proof is a probe.
    pub fn run_program(&self, proof: &Proof, changes: &[Change]) -> Option<Outcome> {
        let (before, after) = (self.changed(&[]), self.changed(changes));
        let (words_before, words_after) = (proof.program(&before)?, proof.program(&after)?);
        let (without, with) = (self.run(&before, &words_before), self.run(&after, &words_after));
        let shown = match proof {
            Proof::CompilerNamedBy(variable) => format!("the nvcc that {variable} names"),
            _ => Dialect::Bash.join(&words_after),
        };
        Some(match (without, with) {
            _ if self.is_out_of_time() => Outcome::untried(OUT_OF_TIME),
            (Ok(()), _) => Outcome::untried(format!("Even without it {shown} works, so a trial shows nothing.")),
            (Err(_), Ok(())) => Outcome::proved(format!("Without this change {shown} fails, and with it, it works.")),
            (Err(_), Err(why)) => Outcome::failed(format!("With this change, {shown} still fails: {why}.")),
        })
    }

    fn run(&self, environment: &Environment, words: &[String]) -> Result<(), String> {
        let name = &words[0];
        let is_path = name.contains(std::path::is_separator);
        let file = if is_path { Some(PathBuf::from(name)) } else { environment.find_program(name) };
        let mut command = child::command(file.ok_or("it is not found")?, environment);
        let output = child::output(command.args(&words[1..]), self.deadline).map_err(|error| error.to_string())?;
        if output.status.success() {
            return Ok(());
        }
        Err(secrets::quote(output.text().lines().next().unwrap_or(&child::describe_end(output.status))))
    }

    fn changed(&self, changes: &[Change]) -> Environment {
        Change::apply_all(changes, &self.target.environment)
    }

    fn is_out_of_time(&self) -> bool {
        Instant::now() >= self.deadline
    }
}

pub fn not_rehearsed(error: &anyhow::Error) -> String {
    format!("No rehearsal: {error:#}.")
}

/// Raising a hard limit takes a privilege that even root lacks in a container, so it is tried and not assumed.
pub fn may_lift_address_space_limit() -> bool {
    let [_, hard_limit] = crate::os::address_space_limits();
    let mut unlimited = child::command("/bin/true", &Environment::default());
    hard_limit.is_none() || child::output(&mut unlimited, Instant::now() + Duration::from_secs(1)).is_ok()
}
