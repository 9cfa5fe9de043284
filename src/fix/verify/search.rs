//! The one search for faults that hide behind one another: try a fix, look again, and go on from what shows then.

use anyhow::Result;

use super::laboratory::Laboratory;
use super::shell_judge::NoWay;
use super::shortfall::{Seen, Shortfall, shortfall};
use crate::check::{Claim, Machine};
use crate::fix::action::Remedy;
use crate::fix::apply::Draft;
use crate::report::Severity;

/// How many errors may hide behind one another.
const MOST_LAYERS: usize = 5;

/// Fixes, each made on top of those before it.
#[derive(Clone)]
pub struct Chain {
    pub links: Vec<Link>,
    pub draft: Draft,
    /// With every link that could be tried.
    pub seen: Seen,
}

#[derive(Clone)]
pub struct Link {
    pub claim: Claim,
    pub remedy: Remedy,
    /// Why nothing has shown its effect.
    pub untried: Option<String>,
    /// What it adds to the draft, in words.
    pub steps: Vec<String>,
    pub effects: Vec<String>,
}

/// A fix that led nowhere.
pub struct Attempt {
    pub claim: Claim,
    pub remedy: Remedy,
    pub setback: Setback,
}

pub enum Setback {
    FellShort(Shortfall),
    /// It changes something else in a new terminal, which this clause says.
    Harms(String),
    /// No new terminal reads the line.
    Unread,
    Impossible(anyhow::Error),
}

impl Chain {
    /// How it falls short of what its links were made for. An error whose fix is untried hides what became of the others.
    pub fn shortfall(&self, start: &Seen) -> Option<Shortfall> {
        let is_error = |link: &Link| link.claim.severity == Severity::Error;
        let is_blind = self.links.iter().any(|link| is_error(link) && link.untried.is_some());
        let tried = self.links.iter().filter(|link| link.untried.is_none() && !(is_blind && is_error(link)));
        shortfall(&Vec::from_iter(tried.map(|link| &link.claim)), start, &self.seen)
    }

    /// What is still wrong. A cause whose fix is untried still shows, and is left out.
    pub fn open_claims(&self) -> impl Iterator<Item = &Claim> {
        let has_its_fix =
            |claim: &Claim| self.links.iter().any(|it| it.untried.is_some() && it.claim.cause == claim.cause);
        self.seen.claims.iter().filter(move |claim| !has_its_fix(claim))
    }

    pub fn has(&self, remedy: &Remedy) -> bool {
        self.links.iter().any(|link| link.remedy.makes_the_same_change(remedy))
    }

    pub fn last_is_untried(&self) -> bool {
        self.links.last().is_some_and(|link| link.untried.is_some())
    }
}

impl Laboratory<'_> {
    /// Adds fixes for errors until CUDA works or none helps. `choose` gives an error's fixes, the best first.
    pub fn mend_errors(
        &mut self,
        mut chain: Chain,
        choose: &mut dyn FnMut(&Claim) -> Vec<Remedy>,
        setbacks: &mut Vec<Attempt>,
    ) -> Result<Chain> {
        for _ in 0..MOST_LAYERS {
            let mut advanced: Option<Chain> = None;
            for claim in chain.open_claims().filter(|claim| claim.severity == Severity::Error) {
                for remedy in choose(claim).into_iter().filter(|remedy| !chain.has(remedy)) {
                    match self.extend(&chain, claim, &remedy, &chain.seen.machine)? {
                        // A fix that is enough beats a guess that merely went away.
                        Ok(next) if next.seen.error().is_none() => return Ok(next),
                        Ok(next) => {
                            advanced = advanced.or(Some(next));
                            break;
                        }
                        Err(setback) => setbacks.push(Attempt { claim: claim.clone(), remedy, setback }),
                    }
                }
            }
            let Some(next) = advanced else { break };
            chain = next;
        }
        Ok(chain)
    }

    /// Adds one fix, unless it leaves its own fault as it was or loses something. `origin` is where the claim was made.
    pub fn extend(
        &mut self,
        chain: &Chain,
        claim: &Claim,
        remedy: &Remedy,
        origin: &Machine,
    ) -> Result<Result<Chain, Setback>> {
        let way = match self.first_harmless_way(remedy, &chain.draft, &origin.reader()) {
            Ok(way) => way,
            Err(NoWay::Harm(harm)) => return Ok(Err(Setback::Harms(harm))),
            Err(NoWay::Unread) => return Ok(Err(Setback::Unread)),
            Err(NoWay::Impossible(error)) => return Ok(Err(Setback::Impossible(error))),
        };
        let link = Link {
            claim: claim.clone(),
            steps: way.draft.steps[chain.draft.steps.len()..].iter().map(|step| step.operation.describe()).collect(),
            effects: way.draft.effects[chain.draft.effects.len()..].to_vec(),
            remedy: way.remedy,
            untried: way.unjudged.map(|error| super::laboratory::not_rehearsed(&error)),
        };
        let mut next =
            Chain { links: [chain.links.clone(), vec![link]].concat(), draft: way.draft, seen: chain.seen.clone() };
        if next.last_is_untried() {
            return Ok(Ok(next));
        }
        match self.look(&next)? {
            Ok(seen) => next.seen = seen,
            Err(reason) => {
                next.links[chain.links.len()].untried = Some(reason);
                return Ok(Ok(next));
            }
        }
        let is_offered_again = |again: &Claim| {
            again.cause == claim.cause
                && again.severity <= claim.severity
                && again.remedies.iter().any(|it| it.makes_the_same_change(remedy))
        };
        let may_go_on = claim.severity == Severity::Error && !next.seen.claims.iter().any(is_offered_again);
        Ok(match shortfall(&[claim], &chain.seen, &next.seen) {
            Some(Shortfall::StillFails(..)) if may_go_on => Ok(next),
            Some(shortfall) => Err(Setback::FellShort(shortfall)),
            None => Ok(next),
        })
    }
}
