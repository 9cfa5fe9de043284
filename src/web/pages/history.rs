//! The timeline, and comparisons.

use askama::Template;
use axum::extract::{Query, RawQuery, State};

use super::form::Fields;
use super::{PageResult, show};
use crate::history::{Choosable, Comparison, HostChoice};
use crate::report::Change;
use crate::store::{Cursors, Filter, RunSummary, Streak};
use crate::views::Site;
use crate::web::Service;
use crate::web::input::{self, Ends};

#[derive(Template)]
#[template(path = "history.html")]
struct HistoryPage {
    site: Site,
    hosts: Vec<HostChoice>,
    filter: Filter,
    streaks: Vec<Streak>,
    pinned: Option<RunSummary>,
    /// The run that the user is choosing another to compare with.
    against: Option<RunSummary>,
    beside: Beside,
}

#[derive(Template)]
#[template(path = "diff.html")]
struct DiffPage<'a> {
    site: Site,
    comparison: &'a Comparison,
    relevant: Vec<&'a Change>,
    others: Vec<&'a Change>,
    /// What either end can be changed to.
    choices: Vec<Choosable>,
}

/// The queries of the pages beside one.
pub struct Beside {
    pub older: Option<String>,
    pub newer: Option<String>,
}

impl Beside {
    pub fn of(filter: &Filter, Cursors { older, newer }: Cursors) -> anyhow::Result<Self> {
        let query = |cursor, newer_than| serde_urlencoded::to_string(Filter { cursor, newer_than, ..filter.clone() });
        Ok(Self { older: older.and(Some(query(older, None)?)), newer: newer.and(Some(query(None, newer)?)) })
    }
}

impl DiffPage<'_> {
    fn host_of<'a>(&'a self, run: &'a RunSummary) -> &'a str {
        self.choices.iter().find(|it| it.run.id == run.id).map_or(&run.host.name, |it| &it.host)
    }
}

pub async fn list(State(service): State<Service>, site: Site, RawQuery(query): RawQuery) -> PageResult {
    let mut fields = Fields::parse(query.unwrap_or_default().as_bytes())?;
    let against = fields.take("against").pop();
    fields.join("since");
    fields.join("until");
    let filter = input::checked(fields.read()?)?;
    let page = service.ask(move |doctor| {
        let against = against.map(|name| doctor.history.stored_run(&name)).transpose()?.map(|run| run.entry);
        let (hosts, filter) = doctor.history.for_one_host(filter)?;
        let (streaks, cursors) = doctor.history.timeline(&filter, against.is_some())?;
        let pinned = doctor.history.pinned_run(filter.host.as_deref().unwrap_or_default())?;
        Ok(HistoryPage { site, hosts, beside: Beside::of(&filter, cursors)?, filter, streaks, pinned, against })
    });
    show(&page.await?)
}

pub async fn diff(State(service): State<Service>, site: Site, Query(ends): Query<Ends>) -> PageResult {
    let found = service.ask(move |doctor| {
        let comparison = ends.or_to(doctor.history.last_run_as_chosen()).compare(doctor)?;
        Ok((doctor.history.alternatives(&comparison)?, comparison))
    });
    let (choices, comparison) = found.await?;
    let (relevant, others) = comparison.diff.changes.iter().partition(|change| change.bears_on_failure);
    show(&DiffPage { site, comparison: &comparison, relevant, others, choices })
}
