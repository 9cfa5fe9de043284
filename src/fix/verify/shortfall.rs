//! The one judge of a fix, in a trial, in a rehearsal or for real: its fault is gone, and nothing that worked is lost.

use std::fmt;

use crate::causes;
use crate::check::{Claim, Machine};
use crate::judge;
use crate::report::Severity;

/// A machine, with what is wrong on it.
#[derive(Clone)]
pub struct Seen {
    pub machine: Machine,
    pub claims: Vec<Claim>,
    /// A trial of variables runs the probe again, and keeps most facts as they were.
    pub has_old_facts: bool,
}

#[derive(Clone)]
pub enum Shortfall {
    /// With the failure, and its cause.
    StillFails(String, String),
    Remains(String),
    /// As a clause.
    Loses(String),
}

impl Seen {
    pub fn of(machine: Machine, has_old_facts: bool) -> Self {
        // They are not settled, since a guess among them has yet to be tried.
        let mut claims = causes::claims(&machine);
        claims.extend(judge::unexplained(&machine, &claims));
        Self { claims, machine, has_old_facts }
    }

    pub fn error(&self) -> Option<&Claim> {
        self.claims.iter().find(|claim| claim.severity == Severity::Error)
    }
}

/// How the fixes for these claims fell short, if they did.
pub fn shortfall(mended: &[&Claim], before: &Seen, after: &Seen) -> Option<Shortfall> {
    let must_work = before.error().is_none() || mended.iter().any(|claim| claim.severity == Severity::Error);
    if let Some(error) = after.error()
        && must_work
    {
        let failure =
            after.machine.first_failure().map_or_else(|_| error.evidence.join("; "), |step| step.detail.clone());
        return Some(Shortfall::StillFails(failure, error.cause.to_string()));
    } else if let Some(loss) = before.machine.loss_in(&after.machine) {
        return Some(Shortfall::Loses(loss));
    }
    for claim in mended {
        // While CUDA is down for another reason, a step above that says nothing.
        let failure = after.machine.steps.iter().find(|step| claim.covers(step) && !step.passed());
        if let Some(step) = failure
            && after.error().is_none()
            && claim.severity != Severity::Error
        {
            return Some(Shortfall::StillFails(step.detail.clone(), claim.cause.to_string()));
        } else if !after.has_old_facts && claim.persists_in(&after.claims) {
            return Some(Shortfall::Remains(claim.cause.to_string()));
        }
    }
    None
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StillFails(failure, cause) => write!(f, "CUDA still fails: {failure} [{cause}]"),
            Self::Remains(cause) => write!(f, "the fault remains [{cause}]"),
            Self::Loses(loss) => f.write_str(loss),
        }
    }
}
