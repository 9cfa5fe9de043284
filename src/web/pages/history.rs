//! The timeline, comparisons and charts.

use askama::Template;
use axum::extract::{Query, State};

use super::{PageResult, show};
use crate::doctor::Comparison;
use crate::report::Change;
use crate::store::{Filter, HostChoice, RunSummary, Store, Streak};
use crate::views::chart::{self, BOTTOM, Chart, LEFT, RIGHT, TOP};
use crate::web::Service;
use crate::web::options::{self, Ends};

const RUNS_CHARTED: u32 = 60;
const RUNS_OFFERED: u32 = 20;

#[derive(Template)]
#[template(path = "history.html")]
struct HistoryPage {
    hosts: Vec<HostChoice>,
    filter: Filter,
    streaks: Vec<Streak>,
    /// The query of the next page.
    older: Option<String>,
}

#[derive(Template)]
#[template(path = "diff.html")]
struct DiffPage<'a> {
    comparison: &'a Comparison,
    relevant: Vec<&'a Change>,
    others: Vec<&'a Change>,
    /// What either end can be changed to.
    choices: Vec<RunSummary>,
}

#[derive(Template)]
#[template(path = "charts.html")]
struct ChartsPage<'a> {
    hosts: Vec<HostChoice>,
    filter: Filter,
    charts: Vec<Chart<'a>>,
}

pub async fn list(State(service): State<Service>, Query(filter): Query<Filter>) -> PageResult {
    let filter = options::checked(filter)?;
    let page = service.ask(move |doctor| {
        let store = doctor.store()?;
        let (hosts, filter) = for_one_host(store, filter)?;
        let (streaks, next) = match filter.streak {
            Some(_) => {
                store.list(&filter).map(|page| (page.runs.into_iter().map(Streak::of_one).collect(), page.next))?
            }
            None => store.timeline(&filter)?,
        };
        let older =
            next.map(|cursor| serde_urlencoded::to_string(Filter { cursor: cursor.parse().ok(), ..filter.clone() }));
        Ok(HistoryPage { hosts, filter, streaks, older: older.transpose()? })
    });
    show(&page.await?)
}

pub async fn diff(State(service): State<Service>, Query(ends): Query<Ends>) -> PageResult {
    let found = service.ask(move |doctor| {
        let (store, comparison) = (doctor.store()?, ends.compare(doctor)?);
        let mut choices = vec![comparison.from.clone(), comparison.to.clone()];
        for host in [None, Some(&comparison.from.host.id), Some(&comparison.to.host.id)] {
            let recent = Filter { host: host.cloned(), limit: Some(RUNS_OFFERED), ..Filter::default() };
            choices.extend(store.timeline(&recent)?.0.into_iter().map(|streak| streak.latest));
        }
        choices.extend(store.hosts()?.into_iter().filter_map(|host| host.latest));
        choices.sort_by_key(|run| -run.seq);
        choices.dedup_by_key(|run| run.seq);
        Ok((comparison, choices))
    });
    let (comparison, choices) = found.await?;
    let (relevant, others) = comparison.diff.changes.iter().partition(|change| change.bears_on_failure);
    show(&DiffPage { comparison: &comparison, relevant, others, choices })
}

pub async fn benchmarks(State(service): State<Service>, Query(filter): Query<Filter>) -> PageResult {
    let found = service.ask(move |doctor| {
        let (hosts, filter) = for_one_host(doctor.store()?, Filter { limit: Some(RUNS_CHARTED), ..filter })?;
        Ok((doctor.store()?.measured(&filter)?.0, hosts, filter))
    });
    let (runs, hosts, filter) = found.await?;
    show(&ChartsPage { hosts, filter, charts: chart::charts(&runs) })
}

/// Without a choice, the host is this machine if it has runs.
fn for_one_host(store: &Store, filter: Filter) -> anyhow::Result<(Vec<HostChoice>, Filter)> {
    let hosts = store.host_choices()?;
    let host = match filter.host.filter(|name| !name.is_empty()) {
        Some(name) => Some(store.host(&name).map_or(name, |host| host.id)),
        None => hosts.first().map(|host| host.id.clone()),
    };
    Ok((hosts, Filter { host, ..filter }))
}
