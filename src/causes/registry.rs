//! Every cause that cudoctor knows.

use super::{
    application, containers, driver, environment, frameworks, limits, loader, performance, toolchain, windows, wsl,
};
use crate::check::{Cause, CauseId, Claim, Family, Machine, Miss};

pub static FAMILIES: &[&Family] = &[
    &wsl::FAMILY,
    &windows::FAMILY,
    &loader::FAMILY,
    &containers::FAMILY,
    &environment::FAMILY,
    &driver::FAMILY,
    &toolchain::FAMILY,
    &frameworks::FAMILY,
    &limits::FAMILY,
    &application::FAMILY,
    &performance::FAMILY,
];

pub fn all() -> impl Iterator<Item = &'static Cause> {
    FAMILIES.iter().flat_map(|family| family.causes).copied()
}

/// For an id that a user or a stored run gives.
pub fn find(id: &str) -> Option<&'static Cause> {
    all().find(|cause| cause.id.as_str().eq_ignore_ascii_case(id.trim()))
}

/// Whether only a benchmark's figures can show it.
pub fn is_measured(id: &str) -> bool {
    performance::FAMILY.causes.iter().any(|cause| cause.id.as_str() == id)
}

pub fn get(id: CauseId) -> &'static Cause {
    find(id.as_str()).expect("an id is made only for a cause in the registry")
}

/// Every cause whose check holds, unranked and untried.
pub fn claims(machine: &Machine) -> Vec<Claim> {
    let mut claims = Vec::new();
    for cause in all().filter(|cause| cause.check.is_some()) {
        match cause.checked(machine) {
            Ok(claim) => claims.push(claim),
            Err(miss) => tracing::trace!(cause = %cause.id, ?miss),
        }
    }
    claims
}

/// A sentence for a user who has named a cause that the machine does not show.
pub fn why_not(id: &str, machine: &Machine) -> String {
    match find(id).map(|cause| cause.checked(machine)) {
        Some(Err(Miss::No(reason) | Miss::CannotTell(reason) | Miss::Unreadable(reason))) => {
            format!("The probe did not find {id}. {reason}")
        }
        _ => format!("The probe did not find {id}."),
    }
}
