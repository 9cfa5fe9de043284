//! Tries each fix of a probe's claims, and notes on it what happened.

use anyhow::Result;

use super::laboratory::Laboratory;
use super::search::{Attempt, Chain, Link, Setback};
use super::shortfall::Seen;
use crate::check::{Claim, Machine};
use crate::fix::action::{Outcome, Proof, Remedy};
use crate::gpu::Supervisor;
use crate::report::{Severity, StepId, Trial};
use crate::target::Target;

struct Trials<'a> {
    laboratory: Laboratory<'a>,
    start: &'a Seen,
    claims: &'a mut Vec<Claim>,
}

/// `rehearses` also tries the fixes that change files, which takes longer.
pub fn try_fixes(
    supervisor: Supervisor,
    target: &Target,
    machine: &Machine,
    claims: &mut Vec<Claim>,
    rehearses: bool,
) -> Result<()> {
    if claims.iter().all(|claim| claim.routine) {
        return Ok(());
    }
    let start = Seen::of(machine.clone(), false);
    let laboratory = Laboratory::for_trials(supervisor, target, &start);
    let (empty, found) = (laboratory.empty_chain(&target.environment), claims.clone());
    let mut trials = Trials { laboratory, start: &start, claims };
    let for_one_shell = trials.try_all(&found, &empty, None, false)?;
    if rehearses {
        trials.try_all(&found, &empty, for_one_shell, true)?;
    }
    Ok(())
}

impl Trials<'_> {
    /// Tries the lasting fixes, or the others. Returns a chain with which CUDA works, for want of which `working` serves.
    fn try_all(
        &mut self,
        found: &[Claim],
        empty: &Chain,
        working: Option<Chain>,
        are_lasting: bool,
    ) -> Result<Option<Chain>> {
        let (errors, others): (Vec<_>, Vec<_>) = found.iter().partition(|claim| claim.severity == Severity::Error);
        let working = if errors.is_empty() { None } else { self.try_errors(&errors, empty, are_lasting)?.or(working) };
        let base = working.as_ref().unwrap_or(empty);
        for claim in others.into_iter().filter(|claim| !claim.routine) {
            // A probe proves nothing where no step failed, or while CUDA is down for another reason.
            let shows_in_a_probe = base.seen.error().is_none() && !claim.explains.is_empty();
            let shows_in_a_rehearsal =
                claim.severity == Severity::Warning && (shows_in_a_probe || claim.explains.is_empty());
            for remedy in of_kind(claim, are_lasting) {
                if let Some(outcome) = self.laboratory.run_program(&remedy.proof, &remedy.changes_to_variables()) {
                    self.record(claim, remedy, outcome);
                } else if base.has(&remedy) {
                    self.credit_for_the_same_change(claim, remedy);
                } else if claim.persists_in(&base.seen.claims)
                    && if are_lasting { shows_in_a_rehearsal } else { shows_in_a_probe }
                {
                    let next = self.laboratory.extend(base, claim, &remedy, &self.start.machine)?;
                    match next {
                        Ok(chain) => self.record_link(&chain, chain.links.len() - 1),
                        Err(setback) => self.record_setback(Attempt { claim: claim.clone(), remedy, setback }),
                    }
                }
            }
        }
        Ok(working)
    }

    fn try_errors(&mut self, errors: &[&Claim], empty: &Chain, are_lasting: bool) -> Result<Option<Chain>> {
        let mut chains = Vec::new();
        for claim in errors {
            for remedy in of_kind(claim, are_lasting) {
                match self.laboratory.extend(empty, claim, &remedy, &self.start.machine)? {
                    Ok(chain) => chains.push(chain),
                    Err(setback) => self.record_setback(Attempt { claim: (*claim).clone(), remedy, setback }),
                }
            }
        }
        let cause_of = |chain: &Chain| chain.links[0].claim.cause;
        // Where one cause's fix is enough, another's that merely went away was a wrong guess.
        let enough = chains.iter().find(|chain| chain.seen.error().is_none()).map(cause_of);
        let mut working = None;
        for mut chain in chains {
            let mut setbacks = Vec::new();
            if !chain.last_is_untried() && enough.is_none_or(|cause| cause == cause_of(&chain)) {
                // The other kind of fix stands in where a hidden fault has none of this kind.
                let mut choose = |claim: &Claim| [of_kind(claim, are_lasting), of_kind(claim, !are_lasting)].concat();
                chain = self.laboratory.mend_errors(chain, &mut choose, &mut setbacks)?;
                self.adopt_hidden_errors(&chain);
            }
            setbacks.into_iter().for_each(|attempt| self.record_setback(attempt));
            (0..chain.links.len()).for_each(|index| self.record_link(&chain, index));
            if chain.seen.error().is_none() {
                working = working.or(Some(chain));
            }
        }
        Ok(working)
    }

    fn adopt_hidden_errors(&mut self, chain: &Chain) {
        // A failure that outlives a guess is the same failure, and is reported with the others.
        let is_after_a_guess = chain.links.iter().any(|link| link.claim.possible);
        let last = chain
            .seen
            .claims
            .iter()
            .filter(|it| it.severity == Severity::Error && !(is_after_a_guess && it.is_unexplained()));
        for hidden in chain.links.iter().map(|link| &link.claim).chain(last) {
            if self.claims.iter().all(|known| known.cause != hidden.cause) {
                self.claims.push(
                    Claim { is_hidden: true, ..hidden.clone() }
                        .evidence("This shows only once the fault above is out of the way"),
                );
            }
        }
    }

    fn record_link(&mut self, chain: &Chain, index: usize) {
        let Link { claim, remedy, untried, .. } = &chain.links[index];
        let mut others = chain.links.clone();
        others.remove(index);
        let lead = lead(chain, &others);
        let outcome = match (untried, chain.links.iter().find_map(|link| link.untried.as_ref())) {
            (Some(reason), _) => Outcome::untried(reason),
            (None, Some(_)) if claim.severity == Severity::Error => {
                Outcome::untried("Its own fault goes, and the fix for the one behind it could not be tried.")
            }
            _ => match chain.shortfall(self.start) {
                Some(shortfall) => Outcome::failed(format!("{lead}, {shortfall}.")),
                None if index + 1 < chain.links.len() => {
                    Outcome::proved(format!("{lead}, CUDA works. Alone it is not enough."))
                }
                None => success(&lead, claim, &chain.seen.machine),
            },
        };
        self.record(claim, remedy.clone(), outcome);
    }

    fn record_setback(&mut self, Attempt { claim, remedy, setback }: Attempt) {
        let lead = if remedy.can_be_rehearsed() { "In a rehearsal with this change" } else { "With this change" };
        let outcome = match setback {
            Setback::FellShort(shortfall) => Outcome::failed(format!("{lead}, {shortfall}.")),
            Setback::Harms(harm) => Outcome::failed(format!("{lead}, {harm}.")),
            Setback::Unread => Outcome::unread(),
            Setback::Impossible(error) => Outcome::untried(super::laboratory::not_rehearsed(&error)),
        };
        self.record(&claim, remedy, outcome);
    }

    fn credit_for_the_same_change(&mut self, claim: &Claim, remedy: Remedy) {
        let mut tried =
            self.claims.iter().flat_map(|claim| &claim.remedies).filter(|it| it.outcome.trial == Trial::Proved);
        if let Some(outcome) = tried.find(|it| it.makes_the_same_change(&remedy)).map(|it| it.outcome.clone()) {
            self.record(claim, remedy, outcome);
        }
    }

    /// A fix that has been seen to work stays proved, whatever becomes of it in other company.
    fn record(&mut self, claim: &Claim, remedy: Remedy, outcome: Outcome) {
        tracing::debug!(cause = %claim.cause, ?outcome, "tried a fix");
        let Some(known) = self.claims.iter_mut().find(|known| known.cause == claim.cause) else { return };
        match known.remedies.iter_mut().find(|known| known.makes_the_same_change(&remedy)) {
            Some(same) if same.outcome.trial == Trial::Proved => {}
            Some(same) => *same = Remedy { outcome, ..remedy },
            None => known.remedies.push(Remedy { outcome, ..remedy }),
        }
    }
}

fn of_kind(claim: &Claim, are_lasting: bool) -> Vec<Remedy> {
    let fits = |remedy: &&Remedy| if are_lasting { remedy.can_be_rehearsed() } else { remedy.changes().is_some() };
    claim.remedies.iter().filter(fits).filter(|remedy| !are_lasting || remedy.proof == Proof::Probe).cloned().collect()
}

fn lead(chain: &Chain, others: &[Link]) -> String {
    let is_rehearsed = chain.links.iter().any(|link| link.remedy.can_be_rehearsed());
    let start = if is_rehearsed { "In a rehearsal with" } else { "With" };
    let mut causes: Vec<_> = others.iter().map(|link| link.claim.cause.as_str()).collect();
    causes.dedup();
    match causes[..] {
        [] => format!("{start} this change"),
        [cause] => format!("{start} this change and the fix for {cause}"),
        _ => format!("{start} this change and the fixes for {}", causes.join(", ")),
    }
}

fn success(lead: &str, claim: &Claim, after: &Machine) -> Outcome {
    let result = match claim.step {
        _ if claim.severity != Severity::Error && claim.explains.is_empty() => "the fault is gone".to_owned(),
        _ if !after.passed(StepId::Init) => {
            return Outcome::untried("The trial did not get as far as starting the driver.");
        }
        Some(id) if id.is_essential() && after.works() => {
            format!("the step \"{}\" passes and a kernel's output is right", id.label())
        }
        Some(id @ StepId::LibraryUnversioned) if after.passed(id) => {
            "libcuda.so leads to a driver library that works".to_owned()
        }
        Some(id) if after.passed(id) => format!("the step \"{}\" passes", id.label()),
        _ => "the failure is gone".to_owned(),
    };
    Outcome::proved(format!("{lead}, {result}."))
}
