//! Chooses a lasting fix for each fault, and rehearses them together to find those that hide behind them.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::Order;
use super::check::shortfall;
use super::world::World;
use crate::causes::{self, Claim, Machine};
use crate::doctor::collateral::{NoWay, ShellJudge, Way};
use crate::doctor::rehearsal::rehearse;
use crate::doctor::trials::{MOST_LAYERS, UNREAD_LINE, not_rehearsed};
use crate::doctor::{Diagnosis, Doctor, Surroundings};
use crate::fixes::{Action, Change, Outcome, Remedy};
use crate::mending::Draft;
use crate::report::{LeftAlone, PlannedFix, Severity, Trial};
use crate::watcher::Watcher;

/// The user has asked for it, so it may take longer than a probe's trials.
const REHEARSAL_TIME: Duration = Duration::from_secs(40);

pub struct Item {
    pub claim: Claim,
    pub remedy: Remedy,
    pub shown: PlannedFix,
}

pub struct Planner {
    order: Order,
    pub draft: Draft,
    pub items: Vec<Item>,
    pub left: Vec<LeftAlone>,
    /// The causes that were left because only a change of system packages mends them.
    pub need_packages: Vec<String>,
    pub rehearsal: Outcome,
}

impl Doctor {
    /// A fix that fails its rehearsal is left out, and the plan is made again without it.
    pub(super) fn plan(
        &self,
        order: &Order,
        world: &World,
        first: &Diagnosis,
        before: &Diagnosis,
        watcher: &dyn Watcher,
    ) -> Result<Planner> {
        let mut left = Vec::new();
        loop {
            let draft = Draft::new(&world.own.target.environment);
            let (items, need_packages, rehearsal) = Default::default();
            let mut planner = Planner { order: order.clone(), draft, items, left, need_packages, rehearsal };
            let mut candidates = candidates(world, first, before);
            candidates.sort_by_key(|(claim, _)| (!planner.is_named(claim), claim.severity));
            for (claim, machine) in candidates {
                planner.consider(claim, machine, world, watcher);
            }
            let Some((failed, reason)) = self.rehearse_in_layers(&mut planner, world, before, watcher)? else {
                return Ok(planner);
            };
            left = planner.left;
            left.extend(failed.iter().map(|claim| left_alone(claim, format!("In a rehearsal of its fix, {reason}"))));
        }
    }

    /// Returns the claims whose fixes did not do, and why.
    fn rehearse_in_layers(
        &self,
        planner: &mut Planner,
        world: &World,
        before: &Diagnosis,
        watcher: &dyn Watcher,
    ) -> Result<Option<(Vec<Claim>, String)>> {
        for layer in 0..=MOST_LAYERS {
            if let Some(reason) = planner.why_no_rehearsal(world, before) {
                planner.rehearsal = Outcome::untried(reason);
                return Ok(None);
            }
            let _lock = self.lock(&world.own, watcher, &mut Vec::new())?;
            let target = world.target_with(&planner.items);
            let supervisor = self.supervisor(&target.environment, false, watcher);
            let deadline = Instant::now() + REHEARSAL_TIME;
            let mut after = match rehearse(supervisor, &planner.draft.overlay, &target, &world.surroundings, deadline) {
                Ok(after) => after,
                Err(error) if watcher.is_cancelled() => return Err(error),
                Err(error) => {
                    planner.rehearsal = Outcome::untried(not_rehearsed(&error));
                    return Ok(None);
                }
            };
            planner.items.iter().for_each(|item| after.forget_removed_packages(&item.remedy.actions));
            let mut claims = causes::settle(&after, causes::judge(&after));
            self.quieten_accepted(&before.report.host.id, &mut claims);
            if layer < MOST_LAYERS && planner.take_uncovered(&claims, &after, world, watcher) {
                continue;
            }
            let staged: Vec<_> = planner.items.iter().filter(|item| item.is_staged()).collect();
            if let Some((failed, reason)) = shortfall(&staged, before, &after, &claims) {
                return Ok(Some((failed.into_iter().cloned().collect(), reason)));
            }
            planner.credit(&after);
            break;
        }
        Ok(None)
    }
}

/// The world's own faults, and those of the first probe that no start-up file can bring into that world.
fn candidates<'a>(world: &World, first: &'a Diagnosis, before: &'a Diagnosis) -> Vec<(&'a Claim, &'a Machine)> {
    // A new terminal may have another Python than the one that the user means.
    let of_the_world = before.claims.iter().filter(|claim| !is_about_python(claim));
    let is_only_here = |claim: &Claim| {
        world.surroundings == Surroundings::NewTerminal
            && before.claims.iter().all(|other| other.cause != claim.cause)
            && claim.mendings().iter().any(|remedy| !remedy.needs_a_new_shell())
    };
    let of_the_first = first.claims.iter().filter(|claim| is_about_python(claim) || is_only_here(claim));
    of_the_world
        .map(|claim| (claim, &before.machine))
        .chain(of_the_first.map(|claim| (claim, &first.machine)))
        .collect()
}

fn is_about_python(claim: &Claim) -> bool {
    claim.remedies.iter().flat_map(|remedy| &remedy.actions).any(|action| matches!(action, Action::Python(_)))
}

impl Planner {
    fn consider(&mut self, claim: &Claim, machine: &Machine, world: &World, watcher: &dyn Watcher) {
        let is_left = self.left.iter().any(|left| left.cause == claim.cause.as_str());
        if is_left || !self.wants(claim) {
            return;
        }
        let added = match claim.possible && !self.is_named(claim) {
            true => Err(format!(
                "It is only a possible cause. `cudoctor fix {}` applies its fix all the same.",
                claim.cause
            )),
            false => self.add(claim, machine, world, watcher),
        };
        if let Err(reason) = added {
            self.left.push(left_alone(claim, reason));
        }
    }

    /// Whether it has added any. The next rehearsal settles a possible error.
    fn take_uncovered(&mut self, claims: &[Claim], machine: &Machine, world: &World, watcher: &dyn Watcher) -> bool {
        let count = self.items.len();
        for claim in claims.iter().filter(|claim| !is_about_python(claim)) {
            let is_left = self.left.iter().any(|left| left.cause == claim.cause.as_str());
            if !is_left && self.wants(claim) && (!claim.possible || claim.severity == Severity::Error) {
                // What cannot be mended shows in the rehearsal's outcome.
                let _ = self.add(claim, machine, world, watcher);
            }
        }
        self.items.len() > count
    }

    /// A named error is mended only together with the others, since nothing else would show that it is gone.
    fn wants(&self, claim: &Claim) -> bool {
        match claim.severity {
            _ if self.is_named(claim) => true,
            Severity::Error => {
                self.order.causes.is_empty() || self.items.iter().any(|item| item.claim.severity == Severity::Error)
            }
            Severity::Warning => self.order.causes.is_empty(),
            Severity::Info => false,
        }
    }

    fn is_named(&self, claim: &Claim) -> bool {
        self.order.causes.iter().any(|cause| cause == claim.cause.as_str())
    }

    /// Takes the best of its fixes that can be made, or says why none can.
    fn add(&mut self, claim: &Claim, machine: &Machine, world: &World, watcher: &dyn Watcher) -> Result<(), String> {
        let mut refusal = world.refusal(&[]).map(str::to_owned);
        for remedy in claim.mendings() {
            match self.try_to_add(claim, remedy, machine, world, watcher) {
                Ok(()) => return Ok(()),
                Err(reason) => refusal = refusal.or(Some(reason)),
            }
        }
        let in_words =
            |remedy: &Remedy| [std::slice::from_ref(&remedy.summary), &remedy.side_effects[..]].concat().join(" ");
        let advice = claim.remedies.first().map_or_else(|| causes::get(claim.cause).fix.to_owned(), in_words);
        if claim.remedies.first().is_some_and(|remedy| remedy.changes().is_some()) {
            let variable = "cudoctor found no line that it can change, so make this change where the variable is set";
            refusal = refusal.or(Some(format!("{variable}: {}", advice.replace(" in this shell", ""))));
        }
        Err(refusal.unwrap_or_else(|| format!("Its fix is yours to make: {advice}")))
    }

    fn try_to_add(
        &mut self,
        claim: &Claim,
        remedy: &Remedy,
        machine: &Machine,
        world: &World,
        watcher: &dyn Watcher,
    ) -> Result<(), String> {
        let reader = machine.reader();
        if let Some(reason) = world.refusal(&remedy.actions) {
            return Err(reason.to_owned());
        } else if self.items.iter().any(|item| item.remedy.makes_the_same_change(remedy)) {
            return Err("The fix for another cause makes the same change.".to_owned());
        } else if remedy.outcome.detail == UNREAD_LINE && world.subject.is_none() {
            return Err(UNREAD_LINE.to_owned());
        } else if remedy.changes_system_packages() && !self.is_named(claim) {
            self.need_packages.push(claim.cause.to_string());
            return Err(format!(
                "Only a change of system packages mends it. `cudoctor fix {}` makes that.",
                claim.cause
            ));
        }
        let untried = remedy.ways().into_iter().filter(|way| !self.order.taken_back.contains(&way.actions));
        let remedy = Remedy::first_of(untried, remedy.intent.clone())
            .ok_or("Each way to change the start-up files changed something else too.")?;
        let judge = ShellJudge { target: &world.target, deadline: Instant::now() + REHEARSAL_TIME, watcher };
        let Way { remedy, draft, .. } = match judge.first_harmless(&remedy, &self.draft, &reader) {
            Ok(way) => way,
            // The next rehearsal reads the changed file, and finds the fault again.
            Err(NoWay::Overlap) => return Ok(()),
            Err(NoWay::Unread) => return Err(UNREAD_LINE.to_owned()),
            Err(NoWay::Harm(harm)) => return Err(format!("In a rehearsal of its fix, {harm}. {}", by_hand(claim))),
            Err(NoWay::Impossible(error)) => return Err(format!("Its fix cannot be made: {error:#}.")),
        };
        let mut fix = remedy.to_fix(&reader);
        let steps: Vec<_> =
            draft.steps[self.draft.steps.len()..].iter().map(|step| step.operation.describe()).collect();
        if steps.is_empty() {
            return Err("Its fix is in place already, and does not help.".to_owned());
        }
        fix.side_effects.extend_from_slice(&draft.effects[self.draft.effects.len()..]);
        fix.apply_with = None;
        let shown =
            PlannedFix { cause: claim.cause.to_string(), title: causes::get(claim.cause).title.to_owned(), fix, steps };
        self.items.push(Item { claim: claim.clone(), remedy, shown });
        self.draft = draft;
        Ok(())
    }

    fn why_no_rehearsal(&self, world: &World, before: &Diagnosis) -> Option<&'static str> {
        let waits = |item: &Item| !world.can_show(item) && world.subject.is_none();
        if self.items.is_empty() {
            Some("")
        } else if self.items.iter().any(waits) {
            Some("No rehearsal: nothing that cudoctor can start would show what this does.")
        } else if !self.items.iter().any(Item::is_staged) {
            Some("No rehearsal: a private namespace cannot show this kind of change. It is checked once it is made.")
        } else if before.report.environment.user != world.own.target.owner.user {
            Some("No rehearsal: the service runs as another user.")
        } else {
            None
        }
    }

    /// A fix that failed by itself, for a fault that hid another, has now been seen to work.
    fn credit(&mut self, after: &Machine) {
        let result = if after.works() { "CUDA works" } else { "those causes are gone" };
        let which = if self.items.iter().all(Item::is_staged) { "these changes" } else { "the changes to files" };
        self.rehearsal = Outcome::proved(format!("In a rehearsal of {which}, {result}."));
        for item in self.items.iter_mut().filter(|item| item.is_staged() && item.shown.fix.trial != Trial::Proved) {
            if item.shown.fix.trial == Trial::Failed || item.shown.fix.trial_detail.is_empty() {
                (item.shown.fix.trial, item.shown.fix.trial_detail) = (Trial::Proved, self.rehearsal.detail.clone());
            }
        }
    }
}

impl Item {
    /// Whether a rehearsal has its effect.
    fn is_staged(&self) -> bool {
        self.remedy.can_be_rehearsed() || self.remedy.changes().is_some()
    }

    /// What it is meant to do to the variables, once something has read the changed file.
    pub fn intended_changes(&self) -> Vec<Change> {
        if self.remedy.actions.contains(&Action::RebuildLoaderCache) {
            return Vec::new();
        }
        let for_one_shell = self.claim.remedies.iter().filter(|remedy| remedy.outcome.trial != Trial::Failed);
        [&self.remedy].into_iter().chain(for_one_shell).find_map(Remedy::changes).unwrap_or_default()
    }

    /// The interpreter whose packages it changes.
    pub fn python(&self) -> Option<&str> {
        self.remedy.actions.iter().find_map(|action| match action {
            Action::Python(change) => Some(change.interpreter.as_str()),
            _ => None,
        })
    }
}

fn by_hand(claim: &Claim) -> String {
    let places = claim.remedies.iter().find(|remedy| remedy.intent.is_some()).map(|remedy| remedy.summary.as_str());
    format!("Do it in an editor: {}", places.unwrap_or_default())
}

fn left_alone(claim: &Claim, reason: String) -> LeftAlone {
    LeftAlone { cause: claim.cause.to_string(), title: causes::get(claim.cause).title.to_owned(), reason }
}
