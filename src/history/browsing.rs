//! Looking through the history.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::Comparison;
use super::History;
use crate::store::{Cursors, Filter, HostState, Measured, Page, RunSummary, StoredRun, Streak};
use crate::views::{self, Format};

const RUNS_OFFERED: u32 = 30;
/// The others are reached through the lab's page.
const HOSTS_OFFERED: usize = 200;

/// A host as a list offers it.
pub struct HostChoice {
    pub id: String,
    pub title: String,
}

/// A run as a list offers it.
pub struct Choosable {
    pub run: RunSummary,
    /// What its host is called beside the others.
    pub host: String,
}

impl History {
    /// A run exactly as it was stored.
    pub fn stored_run(&self, name: &str) -> Result<StoredRun> {
        self.store()?.find(name)
    }

    pub fn runs(&self, filter: &Filter) -> Result<Page> {
        self.store()?.list(filter).map(|(runs, cursors)| Page::new(runs, cursors))
    }

    /// Identical runs are folded, unless `unfolded` or the filter picks among them.
    pub fn timeline(&self, filter: &Filter, unfolded: bool) -> Result<(Vec<Streak>, Cursors)> {
        if !unfolded && !filter.unfolds() {
            return self.store()?.timeline(filter);
        }
        let (runs, cursors) = self.store()?.list(filter)?;
        Ok((runs.into_iter().map(Streak::of_one).collect(), cursors))
    }

    pub fn pinned_run(&self, host: &str) -> Result<Option<RunSummary>> {
        Ok(self.store()?.pinned(host)?.map(|run| run.entry))
    }

    pub fn measured(&self, filter: &Filter) -> Result<(Vec<Measured>, Cursors)> {
        self.store()?.measured(filter)
    }

    /// The hosts to choose from, and the filter narrowed to one. Without a choice, that is this machine if it has runs.
    pub fn for_one_host(&self, filter: Filter) -> Result<(Vec<HostChoice>, Filter)> {
        let (store, mut hosts) = (self.store()?, self.titled_hosts()?);
        let named = filter.host.clone().filter(|name| !name.is_empty());
        let named = named.map(|name| store.host(&name).map_or(name, |host| host.id));
        hosts.retain(|host| host.latest.is_some());
        let is_remote = |host: &HostState| host.latest.as_ref().is_some_and(|run| run.imported);
        hosts.sort_by_cached_key(|host| is_remote(host));

        let host = named.or_else(|| hosts.first().map(|host| host.id.clone()));
        let offered =
            hosts.iter().enumerate().filter(|(place, it)| *place < HOSTS_OFFERED || Some(&it.id) == host.as_ref());
        let choices = offered.map(|(_, it)| HostChoice { id: it.id.clone(), title: it.title().to_owned() }).collect();
        Ok((choices, Filter { host, ..filter }))
    }

    /// The two ends of a comparison, and the runs that someone may want in their place: their hosts' pinned, noted and
    /// recent ones, and other hosts' latest. Newest first.
    pub fn alternatives(&self, Comparison { from, to, .. }: &Comparison) -> Result<Vec<Choosable>> {
        let (store, hosts) = (self.store()?, self.titled_hosts()?);
        let mut runs = vec![from.clone(), to.clone()];
        for host in BTreeSet::from([&from.host.id, &to.host.id]) {
            let recent = Filter { host: Some(host.clone()), limit: Some(RUNS_OFFERED), ..Filter::default() };
            runs.extend(store.timeline(&recent)?.0.into_iter().flat_map(|streak| [streak.first, streak.latest]));
            runs.extend(store.list(&Filter { noted: Some(true), ..recent })?.0);
            runs.extend(self.pinned_run(host)?);
        }
        let mut latest: Vec<_> = hosts.iter().filter_map(|host| host.present.as_deref()).collect();
        latest.sort_by_key(|run| -run.seq);
        runs.extend(latest.into_iter().take(HOSTS_OFFERED).cloned());
        runs.sort_by_key(|run| -run.seq);
        runs.dedup_by_key(|run| run.seq);

        let titles: HashMap<_, _> = hosts.iter().map(|host| (&host.id, host.title())).collect();
        let title = |run: &RunSummary| titles.get(&run.host.id).copied().unwrap_or(&run.host.name).to_owned();
        Ok(runs.into_iter().map(|run| Choosable { host: title(&run), run }).collect())
    }

    /// Names, home paths and GPU UUIDs are hidden unless `keep_private`.
    pub fn export(&self, run: StoredRun, format: Format, keep_private: bool) -> Result<String> {
        let figures = if format == Format::Csv { self.every_figure(&run.entry.host.id)? } else { Vec::new() };
        views::export(run, &figures, format, keep_private)
    }

    fn every_figure(&self, host: &str) -> Result<Vec<Measured>> {
        let mut filter = Filter { host: Some(host.to_owned()), limit: Some(Filter::LARGEST_PAGE), ..Filter::default() };
        let mut all = Vec::new();
        loop {
            let (runs, cursors) = self.store()?.measured(&filter)?;
            all.extend(runs);
            let Some(cursor) = cursors.older else { return Ok(all) };
            filter.cursor = Some(cursor);
        }
    }
}
