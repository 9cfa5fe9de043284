//! Proves fixes: repeats what failed with the fix applied, and combines fixes where one fault hides another.

mod laboratory;

use anyhow::Result;

use crate::causes::{self, Change, Claim, Machine};
use crate::gpu::Supervisor;
use crate::report::{Fault, Severity, Step, StepId, Trial};
pub use laboratory::changed;
use laboratory::{Laboratory, Outcome};

/// How many faults may hide behind one another.
const MOST_LAYERS: usize = 4;

/// A remedy's place: the index of its claim, and its index there.
type Place = (usize, usize);

pub fn try_fixes(supervisor: Supervisor, machine: &Machine, claims: &mut Vec<Claim>) -> Result<()> {
    let mut trials = Trials { laboratory: Laboratory::new(supervisor, machine), machine, claims, applied: Vec::new() };
    let lesser = trials.triable(|claim| claim.severity != Severity::Error && !claim.routine);
    // Where no step failed, a probe that passes would prove nothing.
    let lesser = lesser.into_iter().filter(|&(claim, remedy)| {
        !trials.claims[claim].explains.is_empty() || trials.claims[claim].remedies[remedy].program.is_some()
    });
    let lesser: Vec<_> = lesser.collect();
    // While CUDA is down, a lesser fix would fail for a reason that is not its own.
    let is_up = machine.first_failure().is_none() || trials.mend_errors()?;
    for place in lesser {
        if is_up || trials.claims[place.0].remedies[place.1].program.is_some() {
            trials.attempt(place)?;
        }
    }
    Ok(())
}

struct Trials<'a> {
    laboratory: Laboratory<'a>,
    machine: &'a Machine,
    claims: &'a mut Vec<Claim>,
    /// The fixes that every further trial builds on.
    applied: Vec<Place>,
}

impl Trials<'_> {
    /// Whether some fix, or chain of fixes, made CUDA work. That chain is then left applied.
    fn mend_errors(&mut self) -> Result<bool> {
        let mut open = self.triable(|claim| claim.severity == Severity::Error);
        for _ in 0..MOST_LAYERS {
            let (mut cure, mut progress) = (None, None);
            for place in open {
                let Some(after) = self.attempt(place)? else { continue };
                if self.claims[place.0].remedies[place.1].fix.trial == Trial::Proved {
                    cure.get_or_insert(place);
                } else if progress.is_none() && !self.is_still_called_for(place, &after) {
                    progress = Some((place, after));
                }
            }
            if let Some(place) = cure {
                self.credit_chain(place);
                return Ok(true);
            }
            let Some((place, after)) = progress else { break };
            self.applied.push(place);
            open = self.uncover(&after);
        }
        self.applied.clear();
        Ok(false)
    }

    fn triable(&self, is_wanted: impl Fn(&Claim) -> bool) -> Vec<Place> {
        let claims = self.claims.iter().enumerate().filter(|(_, claim)| is_wanted(claim));
        let places = claims.flat_map(|(index, claim)| (0..claim.remedies.len()).map(move |remedy| (index, remedy)));
        places.filter(|&place| !self.changes(place).is_empty()).collect()
    }

    fn changes(&self, (claim, remedy): Place) -> &[Change] {
        &self.claims[claim].remedies[remedy].changes
    }

    /// Tries one fix on top of those applied, records the outcome, and returns the machine as it then was.
    fn attempt(&mut self, place: Place) -> Result<Option<Machine>> {
        let own = self.changes(place).to_vec();
        let base =
            self.applied.iter().flat_map(|&applied| self.changes(applied)).filter(|change| !own.contains(change));
        let changes: Vec<_> = base.chain(&own).cloned().collect();
        let claim = &self.claims[place.0];
        let lead =
            if changes.len() > own.len() { self.together_with(&self.applied) } else { "With this change".to_owned() };

        let (trial, detail, after) = match &claim.remedies[place.1].program {
            Some(program) => {
                let (trial, detail) = self.laboratory.run_program(&own, program);
                (trial, detail, None)
            }
            None => {
                let deep = claim.explains.iter().any(|(id, _)| *id == StepId::ConcurrentManaged);
                match self.laboratory.probe(&changes, deep)? {
                    Outcome::Untried(reason) => (Trial::Untried, reason, None),
                    Outcome::Tried(after) => match self.remaining_failure(claim, &after) {
                        Some(step) => {
                            (Trial::Failed, format!("{lead}, CUDA still fails: {}.", step.detail), Some(*after))
                        }
                        None => (Trial::Proved, format!("{lead}, {}.", success(claim, &after)), Some(*after)),
                    },
                }
            }
        };
        let fix = &mut self.claims[place.0].remedies[place.1].fix;
        (fix.trial, fix.trial_detail) = (trial, detail);
        Ok(after)
    }

    fn remaining_failure(&self, claim: &Claim, after: &Machine) -> Option<Step> {
        let claims = causes::judge(after);
        let is_excused = |step: &&Step| claims.iter().any(|claim| claim.excuses && claim.covers(step));
        // An optional name that led to a wrong file is mended when it leads nowhere, as it does on stock WSL.
        let was_missing = |id| self.machine.step(id).is_some_and(|step| step.fault() == Some(Fault::NotFound));
        let is_unmended = |step: &&Step| {
            let counts = claim.severity != Severity::Error && claim.covers(step) && !step.passed();
            counts && (step.fault() != Some(Fault::NotFound) || was_missing(step.id))
        };
        after.first_failure().filter(|step| !is_excused(step)).or_else(|| after.steps.iter().find(is_unmended)).cloned()
    }

    fn is_still_called_for(&self, place: Place, after: &Machine) -> bool {
        let again = causes::judge(after).into_iter().filter(|claim| claim.cause == self.claims[place.0].cause);
        again.flat_map(|claim| claim.remedies).any(|remedy| remedy.changes == self.changes(place))
    }

    /// Adds the errors that show once the applied fixes are in place, and returns the fixes to try next.
    fn uncover(&mut self, after: &Machine) -> Vec<Place> {
        let mut found = causes::judge(after);
        // A failure that outlives a guess is the same failure, and is reported with the others.
        if self.applied.iter().all(|&(claim, _)| !self.claims[claim].possible) {
            found.extend(causes::unexplained(after, &found));
        }
        let mut open = Vec::new();
        for mut hidden in found.into_iter().filter(|claim| claim.severity == Severity::Error) {
            let remedies = std::mem::take(&mut hidden.remedies);
            let index = self.claims.iter().position(|known| known.cause == hidden.cause).unwrap_or(self.claims.len());
            if index == self.claims.len() {
                self.claims.push(hidden.evidence("This shows only once the fault above is out of the way"));
            }
            let known = &mut self.claims[index].remedies;
            for remedy in remedies {
                let same = known
                    .iter()
                    .position(|it| (&it.changes, &it.fix.summary) == (&remedy.changes, &remedy.fix.summary));
                let place = (index, same.unwrap_or(known.len()));
                open.extend((!remedy.changes.is_empty() && !self.applied.contains(&place)).then_some(place));
                known.extend(same.is_none().then_some(remedy));
            }
        }
        open
    }

    /// The fixes under the one that worked were needed too.
    fn credit_chain(&mut self, last: Place) {
        let lower = self.applied.clone();
        self.applied.push(last);
        for place in lower {
            let others: Vec<_> = self.applied.iter().copied().filter(|other| *other != place).collect();
            let detail = format!("{}, CUDA works. Alone it is not enough.", self.together_with(&others));
            let fix = &mut self.claims[place.0].remedies[place.1].fix;
            (fix.trial, fix.trial_detail) = (Trial::Proved, detail);
        }
    }

    fn together_with(&self, others: &[Place]) -> String {
        let mut names: Vec<_> = others.iter().map(|&(claim, _)| self.claims[claim].cause).collect();
        names.dedup();
        format!("With this change and the fix{} for {}", if names.len() > 1 { "es" } else { "" }, names.join(", "))
    }
}

fn success(claim: &Claim, after: &Machine) -> String {
    let passes = |id: StepId| format!("the step \"{}\" passes", id.label());
    match claim.step {
        Some(id) if id.is_essential() && after.works() => format!("{} and a kernel's output is right", passes(id)),
        Some(StepId::LibraryUnversioned) if after.passed(StepId::LibraryUnversioned) => {
            "libcuda.so leads to a driver library that works".to_owned()
        }
        Some(id) if after.passed(id) => passes(id),
        _ => "the failure is gone".to_owned(),
    }
}
