//! What the rules' tests assert with.

mod changes;
mod healthy;

pub use healthy::*;

use super::signs::Platforms;
use super::{Answer, Cause, Claim, Machine};
pub use crate::gpu::Library;
use crate::program::{Image, Program};
pub use crate::report::{Fact, Failure, Fault, Severity, Standing, Status, Step, StepId};

/// Asserts that this file's cause fires, and keeps a snapshot of what the user reads.
macro_rules! assert_fires {
    ($machine:expr) => {
        insta::with_settings!({omit_expression => true}, {
            insta::assert_snapshot!($crate::causes::testing::rendered(&CAUSE, &$machine))
        })
    };
}
pub(super) use assert_fires;

pub fn rendered(cause: &Cause, machine: &Machine) -> String {
    crate::cli::plain_finding(&super::conclusion::finding(Some(machine), claim(cause, machine)))
}

fn scanned(log: &str) -> crate::logs::Log {
    crate::logs::scan(&super::DICTIONARY, log.as_bytes()).unwrap()
}

/// Asserts that the log alone puts this cause first.
#[track_caller]
pub fn assert_leads(cause: &Cause, platform: Platforms, log: &str) {
    let ranked: Vec<_> =
        super::suspects_on(platform, &scanned(log)).iter().map(|it| (it.claim.cause, it.weight)).collect();
    assert_eq!(ranked.first().map(|first| first.0), Some(cause.id), "{ranked:?}");
}

pub fn explained(machine: &Machine, log: &str) -> Vec<(&'static str, Standing)> {
    let claims = super::settle(machine, super::judge(machine));
    let suspects = super::suspects_here(machine, &claims, super::Case { log: &scanned(log), program: None });
    suspects.iter().map(|suspect| (suspect.claim.cause, suspect.status)).collect()
}

#[track_caller]
pub fn standing(cause: &Cause, machine: &Machine, log: &str) -> Standing {
    explained(machine, log).into_iter().find(|(id, _)| *id == cause.id).expect("it is a candidate").1
}

/// What the cause makes of a program with this GPU code.
pub fn inspected(cause: &Cause, machine: &Machine, images: &[(u32, Option<(u32, u32)>)]) -> Option<Standing> {
    let images =
        images.iter().map(|&(architecture, ptx_version)| Image { architecture, suffix: None, ptx_version }).collect();
    cause.inspect?(machine, &Program { images, ..Program::default() }).map(|answer| match answer {
        Answer::Confirmed(_) => Standing::Confirmed,
        Answer::Possible(_) => Standing::Possible,
        Answer::RuledOut(_) => Standing::RuledOut,
    })
}

#[track_caller]
pub fn claim(cause: &Cause, machine: &Machine) -> Claim {
    cause.judge(machine).expect("the cause fires")
}

#[track_caller]
pub fn assert_silent(cause: &Cause, machine: &Machine) {
    assert_eq!(cause.judge(machine).map(|claim| claim.evidence), None);
}
