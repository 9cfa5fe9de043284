//! The host to lay beside one that has a fault.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::models::odd_hosts;
use crate::report::profile;
use crate::store::HostState;

/// It is known to work now, and at its usual speed.
pub fn is_a_yardstick(host: &HostState) -> bool {
    host.works() && !host.silent && !host.revoked && !host.has_a_faulty_gpu()
}

/// The one that has the most in common with this one: the same GPU above all, then its usual speed, and then no warning.
pub fn most_alike<'a>(host: &HostState, hosts: &'a [Arc<HostState>]) -> Option<&'a HostState> {
    let has_its_gpu = |other: &HostState| other.fact(profile::GPU) == host.fact(profile::GPU);
    let (alike, unlike): (Vec<_>, Vec<_>) =
        hosts.iter().map(Arc::as_ref).filter(|other| !other.revoked).partition(|other| has_its_gpu(other));
    best_of(host, &alike).or_else(|| best_of(host, &unlike))
}

fn best_of<'a>(host: &HostState, others: &[&'a HostState]) -> Option<&'a HostState> {
    let missing =
        |of: &BTreeMap<_, _>, from: &BTreeMap<_, _>| of.iter().filter(|&(key, it)| from.get(key) != Some(it)).count();
    let (slow, mut differences) = (odd_hosts(others), HashMap::new());
    let fit = others.iter().copied().filter(|other| is_a_yardstick(other) && other.id != host.id);
    fit.min_by_key(|other| {
        let count = || missing(&host.facts, &other.facts) + missing(&other.facts, &host.facts);
        (
            slow.contains(other.id.as_str()),
            other.verdict != "ok",
            *differences.entry(other.likeness).or_insert_with(count),
        )
    })
}
