//! Proves fixes: repeats what failed with the fix applied, and combines fixes where one fault hides another.

mod laboratory;

use anyhow::Result;

use crate::causes::{self, Claim, Machine};
use crate::fixes::{Action, Outcome, Proof, Remedy};
use crate::gpu::Supervisor;
use crate::report::{Severity, Step, StepId, Trial};
use crate::target::Target;
use laboratory::Laboratory;
pub use laboratory::{UNREAD_LINE, may_lift_address_space_limit, not_rehearsed};

/// How many faults may hide behind one another.
pub const MOST_LAYERS: usize = 4;
const READ_BY_THE_PROGRAM: &str = "That line takes effect when the program starts, which a rehearsal does not do.";

/// Where a remedy is among the claims.
#[derive(Clone, Copy, PartialEq)]
struct Place {
    claim: usize,
    remedy: usize,
}

struct Trials<'a> {
    laboratory: Laboratory<'a>,
    machine: &'a Machine,
    claims: &'a mut Vec<Claim>,
    /// The fixes that every further trial builds on.
    applied: Vec<Place>,
}

/// What came of trying each fix of one layer.
enum Layer {
    Cured(Place),
    /// This fix removed its own fault, and the machine then showed another.
    Advanced(Place, Box<Machine>),
    Stuck,
}

pub fn try_fixes(supervisor: Supervisor, target: &Target, machine: &Machine, claims: &mut Vec<Claim>) -> Result<()> {
    let laboratory = Laboratory::new(supervisor, target, machine);
    let mut trials = Trials { laboratory, machine, claims, applied: Vec::new() };
    let lesser_fixes = trials.triable(|claim| claim.severity != Severity::Error && !claim.routine);
    let cuda_is_up = machine.first_failure().is_err() || trials.mend_errors()?;
    for place in lesser_fixes {
        // A probe proves nothing where no step failed, or while CUDA is down for another reason.
        let a_probe_would_tell = cuda_is_up && !trials.claims[place.claim].explains.is_empty();
        if a_probe_would_tell || trials.remedy(place).proof != Proof::Probe {
            trials.attempt(place)?;
        }
    }
    trials.rehearse_lasting_fixes(cuda_is_up)
}

impl Trials<'_> {
    /// Whether some fix, or chain of fixes, made CUDA work. That chain is then left applied.
    fn mend_errors(&mut self) -> Result<bool> {
        let mut open = self.triable(|claim| claim.severity == Severity::Error);
        // A change of files is slower to try, and is needed to get further only where no variable can help.
        let has_only_lasting_fixes = |claim: &Claim| claim.remedies.iter().all(|remedy| remedy.changes().is_none());
        open.extend(self.lasting(|claim| claim.severity == Severity::Error && has_only_lasting_fixes(claim)));
        for _ in 0..MOST_LAYERS {
            match self.try_layer(open)? {
                Layer::Cured(place) => {
                    self.credit_chain(place);
                    return Ok(true);
                }
                Layer::Advanced(place, after) => {
                    self.applied.push(place);
                    open = self.uncover(&after);
                }
                Layer::Stuck => break,
            }
        }
        self.applied.clear();
        Ok(false)
    }

    /// Each by its own effect: the same cause's fix for one shell is left out, and the other causes' fixes stay.
    fn rehearse_lasting_fixes(&mut self, cuda_is_up: bool) -> Result<()> {
        let chain = self.applied.clone();
        let would_tell = |claim: &Claim| match claim.severity {
            Severity::Error => true,
            Severity::Warning => cuda_is_up || claim.explains.is_empty(),
            Severity::Info => false,
        };
        for place in self.lasting(would_tell) {
            if self.remedy(place).outcome.detail.is_empty() {
                let own: Vec<_> =
                    self.claims[place.claim].remedies.iter().flat_map(Remedy::changes_to_variables).collect();
                let masks_it =
                    |other: &Place| self.remedy(*other).changes_to_variables().iter().any(|it| own.contains(it));
                self.applied =
                    chain.iter().filter(|other| other.claim != place.claim && !masks_it(other)).copied().collect();
                self.attempt(place)?;
            }
        }
        Ok(())
    }

    /// Tries them all, so that each gets its own outcome.
    fn try_layer(&mut self, places: Vec<Place>) -> Result<Layer> {
        let mut best = Layer::Stuck;
        for place in places {
            let Some(after) = self.attempt(place)? else { continue };
            let is_proved = self.remedy(place).outcome.trial == Trial::Proved;
            match best {
                Layer::Stuck | Layer::Advanced(..) if is_proved => best = Layer::Cured(place),
                Layer::Stuck if !self.is_still_called_for(place, &after) => {
                    best = Layer::Advanced(place, Box::new(after))
                }
                _ => {}
            }
        }
        Ok(best)
    }

    /// The fixes that change only variables.
    fn triable(&self, is_wanted: fn(&Claim) -> bool) -> Vec<Place> {
        self.places(|claim, remedy| is_wanted(claim) && remedy.changes().is_some())
    }

    /// The fixes that change files.
    fn lasting(&self, is_wanted: impl Fn(&Claim) -> bool) -> Vec<Place> {
        self.places(|claim, remedy| is_wanted(claim) && remedy.can_be_rehearsed())
    }

    fn places(&self, is_wanted: impl Fn(&Claim, &Remedy) -> bool) -> Vec<Place> {
        let mut places = Vec::new();
        for (claim_index, claim) in self.claims.iter().enumerate() {
            for (remedy_index, remedy) in claim.remedies.iter().enumerate() {
                if is_wanted(claim, remedy) {
                    places.push(Place { claim: claim_index, remedy: remedy_index });
                }
            }
        }
        places
    }

    fn remedy(&self, place: Place) -> &Remedy {
        &self.claims[place.claim].remedies[place.remedy]
    }

    fn record(&mut self, place: Place, outcome: Outcome) {
        tracing::debug!(cause = %self.claims[place.claim].cause, ?outcome, "tried a fix");
        self.claims[place.claim].remedies[place.remedy].outcome = outcome;
    }

    /// Tries one fix on top of those applied, and returns the machine as a probe then found it.
    fn attempt(&mut self, place: Place) -> Result<Option<Machine>> {
        if self.edits_a_programs_setting(self.remedy(place)) {
            self.record(place, Outcome::untried(READ_BY_THE_PROGRAM));
            return Ok(None);
        }
        if self.remedy(place).intent.is_some() {
            let (way, instead) = self.laboratory.harmless_way(&self.claims[place.claim].remedies[place.remedy]);
            self.claims[place.claim].remedies[place.remedy] = way;
            if let Some(outcome) = instead {
                self.record(place, outcome);
                return Ok(None);
            }
        }
        let own = self.remedy(place).changes_to_variables();
        if let Some(outcome) = self.laboratory.run_program(&self.remedy(place).proof, &own) {
            self.record(place, outcome);
            return Ok(None);
        }
        let mut others = self.applied.clone();
        others.retain(|&other| self.remedy(other).actions != self.remedy(place).actions);
        let lead = if others.is_empty() { "With this change".to_owned() } else { self.together_with(&others) };
        let remedies: Vec<_> = others.into_iter().chain([place]).map(|place| self.remedy(place)).collect();
        let changes: Vec<_> = remedies.iter().flat_map(|remedy| remedy.changes_to_variables()).collect();
        let on_files: Vec<_> = remedies.iter().flat_map(|remedy| remedy.changes_to_files()).collect();

        let lead = if on_files.is_empty() { lead } else { lead.replacen("With", "In a rehearsal with", 1) };

        let is_deep = self.claims[place.claim].explains.iter().any(|(id, _)| *id == StepId::ConcurrentManaged);
        let in_a_new_shell = remedies.iter().any(|remedy| remedy.can_be_applied() && remedy.needs_a_new_shell());
        let after = match on_files.is_empty() {
            true => self.laboratory.probe(&changes, is_deep)?,
            false => self.laboratory.rehearse(&changes, &on_files, in_a_new_shell),
        };
        let outcome = after.as_ref().map_or_else(Outcome::untried, |after| self.outcome(place, &lead, after));
        self.record(place, outcome);
        Ok(after.ok())
    }

    /// A rehearsal would keep the variable that a launcher or a `.env` file has set, and so fail a fix that is right.
    fn edits_a_programs_setting(&self, remedy: &Remedy) -> bool {
        let assignments = self.machine.facts.startup_files.list("the start-up files").unwrap_or_default();
        let sets_variables = |file: &str| assignments.iter().any(|assignment| assignment.file == file);
        !remedy.needs_a_new_shell()
            && remedy.actions.iter().any(|action| matches!(action, Action::Edit(edit) if sets_variables(&edit.file)))
    }

    fn outcome(&self, place: Place, lead: &str, after: &Machine) -> Outcome {
        let (claim, is_lasting) = (&self.claims[place.claim], self.remedy(place).can_be_rehearsed());
        let shows_in_a_step = claim.severity == Severity::Error || !claim.explains.is_empty();
        if let Some(step) = self.remaining_failure(claim, after).filter(|_| shows_in_a_step) {
            Outcome::failed(format!("{lead}, CUDA still fails: {}.", step.detail))
        } else if let Some(loss) = self.machine.loss_in(after) {
            Outcome::failed(format!("{lead}, {loss}."))
        } else if is_lasting && claim.persists_in(&causes::judge(after)) {
            Outcome::failed(format!("{lead}, the fault remains."))
        } else if !shows_in_a_step {
            Outcome::proved(format!("{lead}, the fault is gone."))
        } else if after.passed(StepId::Init) {
            Outcome::proved(format!("{lead}, {}.", success(claim, after)))
        } else {
            Outcome::untried("The trial did not get as far as starting the driver.")
        }
    }

    fn remaining_failure<'m>(&self, claim: &Claim, after: &'m Machine) -> Option<&'m Step> {
        if let Ok(failure) = after.first_failure() {
            let is_excused = causes::judge(after).iter().any(|other| other.excuses && other.covers(failure));
            if !is_excused {
                return Some(failure);
            }
        }
        if claim.severity == Severity::Error {
            return None;
        }
        after.steps.iter().find(|step| claim.covers(step) && !step.passed())
    }

    fn is_still_called_for(&self, place: Place, after: &Machine) -> bool {
        let cause = self.claims[place.claim].cause;
        let Some(again) = causes::judge(after).into_iter().find(|claim| claim.cause == cause) else { return false };
        again.remedies.iter().any(|remedy| remedy.actions == self.remedy(place).actions)
    }

    /// Adds the errors that show once the applied fixes are in place, and returns the fixes to try next.
    fn uncover(&mut self, after: &Machine) -> Vec<Place> {
        let mut found = causes::judge(after);
        // A failure that outlives a guess is the same failure, and is reported with the others.
        if self.applied.iter().all(|place| !self.claims[place.claim].possible) {
            found.extend(causes::unexplained(after, &found));
        }
        found.retain(|claim| claim.severity == Severity::Error);

        let mut open = Vec::new();
        for mut hidden in found {
            let remedies = std::mem::take(&mut hidden.remedies);
            let claim = self.adopt_claim(hidden);
            for remedy in remedies {
                let place = self.adopt_remedy(claim, remedy);
                if self.remedy(place).changes().is_some() && !self.applied.contains(&place) {
                    open.push(place);
                }
            }
        }
        open
    }

    fn adopt_claim(&mut self, hidden: Claim) -> usize {
        if let Some(known) = self.claims.iter().position(|known| known.cause == hidden.cause) {
            return known;
        }
        self.claims.push(hidden.evidence("This shows only once the fault above is out of the way"));
        self.claims.len() - 1
    }

    fn adopt_remedy(&mut self, claim: usize, new: Remedy) -> Place {
        let known = &mut self.claims[claim].remedies;
        if let Some(remedy) = known.iter().position(|it| it.actions == new.actions && it.summary == new.summary) {
            return Place { claim, remedy };
        }
        known.push(new);
        Place { claim, remedy: known.len() - 1 }
    }

    /// The fixes under the one that worked were needed too.
    fn credit_chain(&mut self, last: Place) {
        let lower = self.applied.clone();
        self.applied.push(last);
        for place in lower {
            let mut others = self.applied.clone();
            others.retain(|other| *other != place);
            let detail = format!("{}, CUDA works. Alone it is not enough.", self.together_with(&others));
            self.record(place, Outcome::proved(detail));
        }
    }

    fn together_with(&self, others: &[Place]) -> String {
        let mut names: Vec<_> = others.iter().map(|place| self.claims[place.claim].cause.as_str()).collect();
        names.dedup();
        let fixes = if names.len() > 1 { "fixes" } else { "fix" };
        format!("With this change and the {fixes} for {}", names.join(", "))
    }
}

fn success(claim: &Claim, after: &Machine) -> String {
    let Some(id) = claim.step else { return "the failure is gone".to_owned() };
    if id.is_essential() && after.works() {
        return format!("the step \"{}\" passes and a kernel's output is right", id.label());
    }
    match id {
        _ if !after.passed(id) => "the failure is gone".to_owned(),
        StepId::LibraryUnversioned => "libcuda.so leads to a driver library that works".to_owned(),
        _ => format!("the step \"{}\" passes", id.label()),
    }
}
