//! What a lab's hosts have in common, and where they differ.

mod alike;
mod grid;
mod models;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;

pub use alike::{is_a_yardstick, most_alike};
pub use grid::{Grid, grid};
pub use models::{Model, models};

use crate::store::HostState;

pub struct CauseGroup<'a> {
    pub id: &'a str,
    pub title: &'a str,
    pub verdict: &'a str,
    pub hosts: Vec<&'a HostState>,
}

/// A silent host is not known to work, but one that was last seen broken counts as that too.
#[derive(Default)]
pub struct Tally {
    all: usize,
    working: usize,
    broken: usize,
    busy: usize,
    silent: usize,
    unknown: usize,
}

impl Tally {
    pub fn of(hosts: &[&HostState]) -> Self {
        let mut tally = Self { all: hosts.len(), ..Self::default() };
        for host in hosts {
            tally.silent += usize::from(host.silent);
            match host.verdict.as_str() {
                "broken" => tally.broken += 1,
                _ if host.silent => {}
                _ if host.works() => tally.working += 1,
                _ if host.cause.as_deref() == Some("gpu-busy") => tally.busy += 1,
                _ => tally.unknown += 1,
            }
        }
        tally
    }

    pub fn headline(&self) -> String {
        let of_all = |count| format!("{count} of {} host{}", self.all, if self.all == 1 { "" } else { "s" });
        let state = match (self.broken, self.working) {
            (0, 0) => "No host is known to be broken".to_owned(),
            (0, working) => format!("CUDA works on {}", of_all(working)),
            (broken, _) => format!("CUDA is broken on {}", of_all(broken)),
        };
        let others = [(self.busy, "busy"), (self.silent, "silent")].into_iter().filter(|(count, _)| *count > 0);
        let others: Vec<_> =
            others.map(|(count, word)| format!("{count} {} {word}", if count == 1 { "is" } else { "are" })).collect();
        match &others[..] {
            [busy, silent] => format!("{state}, {busy}, and {silent}"),
            [one] => format!("{state}, and {one}"),
            _ => state,
        }
    }

    pub fn counts(&self) -> String {
        let Self { working, broken, busy, silent, unknown, .. } = self;
        let rest = if *unknown > 0 { format!(" · {unknown} without a verdict") } else { String::new() };
        format!("{working} working · {broken} broken · {busy} busy · {silent} silent{rest}")
    }
}

/// The causes that break the most hosts come first.
pub fn causes<'a>(hosts: &[&'a HostState]) -> Vec<CauseGroup<'a>> {
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    for (cause, &host) in hosts.iter().filter_map(|host| Some((host.cause.as_deref()?, host))) {
        by_cause.entry((cause, host.verdict.as_str())).or_default().push(host);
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
    let facts: BTreeMap<_, _> = facts.iter().map(|&(label, text)| (label.to_owned(), text.to_owned())).collect();
    let likeness = crate::store::likeness(&facts);
    HostState {
        id: name.to_owned(),
        name: name.to_owned(),
        verdict: verdict.to_owned(),
        latest: Some(latest.into()),
        likeness,
        facts: facts.into(),
        ..HostState::default()
    }
}
