//! What a lab's hosts have in common, and where they differ.

mod grid;
mod models;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;

pub use grid::{Grid, grid};
pub use models::{Model, models};

use crate::store::HostState;

pub struct CauseGroup<'a> {
    pub id: &'a str,
    pub title: &'a str,
    pub verdict: &'a str,
    pub hosts: Vec<&'a HostState>,
}

pub fn headline(hosts: &[&HostState]) -> String {
    let count = |counts: fn(&HostState) -> bool| hosts.iter().filter(|host| counts(host)).count();
    let (broken, silent) = (count(|host| host.verdict() == "broken"), count(|host| host.silent));
    let of_all = |count| format!("{count} of {} host{}", hosts.len(), if hosts.len() == 1 { "" } else { "s" });
    let state = match broken {
        0 => format!("CUDA works on {}", of_all(count(HostState::works))),
        _ => format!("CUDA is broken on {}", of_all(broken)),
    };
    match silent {
        0 => state,
        _ => format!("{state}, and {silent} {} silent", if silent == 1 { "is" } else { "are" }),
    }
}

/// The causes that break the most hosts come first.
pub fn causes<'a>(hosts: &[&'a HostState]) -> Vec<CauseGroup<'a>> {
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    for (cause, &host) in hosts.iter().filter_map(|host| Some((host.cause()?, host))) {
        by_cause.entry((cause, host.verdict())).or_default().push(host);
    }
    let group = |((id, verdict), hosts)| CauseGroup {
        id,
        title: crate::causes::find(id).map_or(id, |cause| cause.title),
        verdict,
        hosts,
    };
    let mut groups: Vec<_> = by_cause.into_iter().map(group).collect();
    groups.sort_by_key(|group| (group.verdict != "broken", Reverse(group.hosts.len())));
    groups
}

pub fn ago(time: &Timestamp) -> String {
    match Timestamp::now().as_second() - time.as_second() {
        ..60 => "just now".to_owned(),
        seconds @ ..7200 => format!("{} min ago", seconds / 60),
        seconds @ ..172_800 => format!("{} h ago", seconds / 3600),
        seconds => format!("{} days ago", seconds / 86_400),
    }
}

#[cfg(test)]
fn host(name: &str, verdict: &str, facts: &[(&str, &str)]) -> HostState {
    let latest = crate::store::RunSummary { verdict: verdict.to_owned(), ..Default::default() };
    let facts = facts.iter().map(|&(label, text)| (label.to_owned(), text.to_owned())).collect();
    HostState { id: name.to_owned(), name: name.to_owned(), latest: Some(latest), facts, ..HostState::default() }
}
