use std::path::PathBuf;
use std::time::Duration;

use askama::Template;
use axum::extract::{Path, State};
use serde::Deserialize;

use super::{PageResult, job, show};
use crate::facts::python::Interpreter;
use crate::report::outline::{self, Section};
use crate::report::{EnvironmentSource, Finding, Report, Trial, units, wire_name};
use crate::web::Service;

/// A slower probe is shown with its progress, instead of a blank tab.
const PATIENCE: Duration = Duration::from_secs(6);

#[derive(Template)]
#[template(path = "report.html")]
struct ReportPage<'a> {
    report: &'a Report,
    notable: Vec<&'a Finding>,
    routine: Vec<&'a Finding>,
    facts: Vec<Section>,
    readings: Vec<Section>,
    fresh_shell: bool,
    pythons: Vec<Interpreter>,
    picked_python: PathBuf,
}

pub async fn fresh(State(service): State<Service>) -> PageResult {
    let job = service.jobs.start(service.usual.clone())?;
    let _ = tokio::time::timeout(PATIENCE, job.ended()).await;
    job::show_state(&job, page)
}

pub async fn stored(State(service): State<Service>, Path(id): Path<String>) -> PageResult {
    page(&Report::deserialize(service.run(id).await?)?)
}

pub fn page(report: &Report) -> PageResult {
    let (routine, notable) = report.findings.iter().partition(|finding| finding.routine);
    let python = &report.facts["python"]["value"];
    show(&ReportPage {
        pythons: Vec::deserialize(&report.readings["pythons"]).unwrap_or_default(),
        picked_python: python["interpreter"]
            .as_str()
            .filter(|_| python["chosen_by"] == "request")
            .unwrap_or_default()
            .into(),
        report,
        notable,
        routine,
        facts: outline::sections(&report.facts),
        readings: outline::sections(&report.readings),
        fresh_shell: report.environment.source == EnvironmentSource::FreshShell,
    })
}
