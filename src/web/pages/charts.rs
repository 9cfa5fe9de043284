//! A host's figures over time, and the form that starts a benchmark.

use askama::Template;
use axum::extract::{Query, State};

use super::history::Beside;
use super::{PageResult, show};
use crate::diagnose::Doctor;
use crate::gpu::bench::{MEASURES, Measure};
use crate::history::HostChoice;
use crate::report::{StandingFinding, SubjectKind};
use crate::store::{Filter, RunSummary};
use crate::views::Site;
use crate::views::chart::{self, BOTTOM, Chart, LEFT, RIGHT, TOP};
use crate::web::{Service, input};

const RUNS_CHARTED: u32 = 120;

#[derive(Template)]
#[template(path = "charts.html")]
struct ChartsPage<'a> {
    site: Site,
    hosts: Vec<HostChoice>,
    filter: Filter,
    charts: Vec<Chart<'a>>,
    beside: Beside,
    standing: Vec<StandingFinding>,
    /// A run of this host, if its GPUs are judged against an accepted level.
    accepted_in: Option<&'a str>,
    /// The newest run, if it has no figure.
    unmeasured: Option<&'a RunSummary>,
    /// The number and the name of each of this machine's GPUs.
    gpus: Vec<(u64, String)>,
}

pub async fn page(State(service): State<Service>, site: Site, Query(filter): Query<Filter>) -> PageResult {
    let filter = input::checked(Filter { limit: filter.limit.or(Some(RUNS_CHARTED)), ..filter })?;
    let found = service.ask(move |doctor| {
        let (hosts, filter) = doctor.history.for_one_host(filter)?;
        let (runs, cursors) = doctor.history.measured(&filter)?;
        let before =
            |cursor| doctor.history.measured(&Filter { cursor: Some(cursor), newer_than: None, ..filter.clone() });
        let older = cursors.older.map(before).transpose()?.unwrap_or_default().0;
        let host = filter.host.as_deref().unwrap_or_default();
        let (ledger, has_accepted_level) = (doctor.history.ledger(host)?, doctor.history.has_accepted_level(host));
        Ok((runs, older, cursors, ledger, has_accepted_level, hosts, filter, own_gpus(doctor).unwrap_or_default()))
    });
    let (runs, older, cursors, ledger, has_accepted_level, hosts, filter, gpus) = found.await?;
    let unmeasured =
        runs.first().filter(|it| it.benchmarks.iter().all(|figure| figure.value.is_none())).map(|it| &it.run);
    let beside = Beside::of(&filter, cursors)?;
    let mut standing = ledger.standing();
    standing.retain(|finding| finding.subject.kind == SubjectKind::Gpu);
    let accepted_in = runs.first().filter(|_| has_accepted_level).map(|it| it.run.id.as_str());
    let charts = chart::charts(&runs, &older, &ledger);
    show(&ChartsPage { site, hosts, filter, charts, beside, standing, accepted_in, unmeasured, gpus })
}

fn own_gpus(doctor: &Doctor) -> Option<Vec<(u64, String)>> {
    let run = doctor
        .history
        .stored_run(&doctor.history.last_run_as_chosen().or_else(|| doctor.history.last_run_in(None))?)
        .ok()?;
    let gpus = run.report.facts["gpus"].as_array()?.iter();
    Some(gpus.filter_map(|gpu| Some((gpu["index"].as_u64()?, gpu["name"]["value"].as_str()?.to_owned()))).collect())
}
