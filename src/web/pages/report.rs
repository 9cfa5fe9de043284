//! A run's page, which for this machine's newest run is the home page.

use std::time::Duration;

use axum::extract::{Path, State};
use axum::{Extension, Form};
use serde::Deserialize;

use super::{PageResult, go_to, job, show};
use crate::diagnose::{Doctor, JobState, OtherEnvironment};
use crate::history::PageSettings;
use crate::report::{EnvironmentSource, Kind, Report, SLOWER_THAN_BEFORE};
use crate::store::RunSummary;
use crate::views::{Notice, Offer, ReportPage, Site, lab};
use crate::web::Service;
use crate::web::access::Caller;
use crate::web::options::Options;

/// After this, the last report is shown until the new one is ready.
const PATIENCE: Duration = Duration::from_secs(2);
/// With no report to show, a slower probe is shown with its progress, instead of a blank tab.
const FIRST_PATIENCE: Duration = Duration::from_secs(6);

#[derive(Deserialize)]
pub struct Annotation {
    note: String,
    /// The note that the page showed.
    seen: String,
    pinned: Option<bool>,
}

#[derive(Deserialize)]
pub struct Acceptance {
    cause: String,
    accepted: bool,
}

/// A viewer opens on its hosts, and any other service on this machine.
pub async fn front(State(service): State<Service>, caller: Extension<Caller>) -> PageResult {
    let has_members = || service.ask(|doctor| doctor.history.lab().has_members());
    if service.settings.needs_credentials() || has_members().await.unwrap_or(false) {
        return go_to("/hosts");
    }
    machine(State(service), caller).await
}

/// Probes anew, unless that would have to wait for the GPU.
pub async fn machine(State(service): State<Service>, Extension(caller): Extension<Caller>) -> PageResult {
    let request = Options::default().following_the_choice(&service).await?.probe(&service).await?;
    let environment = Some(request.environment);
    let known = service.ask(move |doctor| Ok((doctor.history.last_run_in(environment), doctor.would_wait_long())));
    let (last, would_wait) = known.await?;
    let long_job = service.jobs.running().into_iter().find(|job| job.kind != Kind::Quick);
    if would_wait || long_job.is_some() {
        let site = service.site(Some(&caller)).await;
        return match (last.or(service.ask(|doctor| Ok(doctor.history.last_run_in(None))).await?), long_job) {
            (Some(last), _) => show_run(&service, site, last, Freshness::Last).await,
            (None, Some(job)) => job::show_state(&service, site, &job).await,
            (None, None) => go_to("/runs"),
        };
    }

    let job = service.jobs.start(request, true)?;
    let _ = tokio::time::timeout(if last.is_some() { PATIENCE } else { FIRST_PATIENCE }, job.ended()).await;
    let mut site = service.site(Some(&caller)).await;
    match (job.state(), last) {
        (JobState::Done(report), _) if report.was_stored() => {
            show_run(&service, site, report.id.clone(), Freshness::New).await
        }
        (JobState::Running(_), Some(last)) => {
            site.jobs.iter_mut().for_each(|running| running.is_awaited = running.id == job.id);
            show_run(&service, site, last, Freshness::Last).await
        }
        _ => job::show_state(&service, site, &job).await,
    }
}

pub async fn stored(State(service): State<Service>, site: Site, Path(id): Path<String>) -> PageResult {
    show_run(&service, site, id, Freshness::New).await
}

#[derive(PartialEq)]
enum Freshness {
    New,
    /// It stands in for a probe that cannot be had at once.
    Last,
}

async fn show_run(service: &Service, site: Site, id: String, freshness: Freshness) -> PageResult {
    let run = service.ask(move |doctor| doctor.history.recall(&id)).await?;
    let mut notices = Vec::new();
    if freshness == Freshness::Last {
        notices.push(Notice {
            text: format!("This is the last report, made {}.", lab::ago(&run.report.created_at)),
            run: None,
        });
    }
    let entry = run.entry.clone();
    notices.extend(service.ask(move |doctor| Ok(standing_slowdown(doctor, &entry))).await?);
    show_report(service, site, &run.report, Some(&run.entry), notices).await
}

pub async fn show_report(
    service: &Service,
    site: Site,
    report: &Report,
    entry: Option<&RunSummary>,
    mut notices: Vec<Notice>,
) -> PageResult {
    let (PageSettings { environment, python }, pythons) =
        service.ask(|doctor| Ok((doctor.history.page_settings(), doctor.history.pythons()))).await?;
    notices.extend(service.jobs.other_environment_of(&report.id).map(describe_the_other_environment));
    show(&ReportPage::new(report, entry).served(site, Offer { environment, python, pythons }, notices))
}

fn describe_the_other_environment(OtherEnvironment { environment, summary }: OtherEnvironment) -> Notice {
    let text = match environment {
        EnvironmentSource::FreshShell => format!("A fresh login shell gets another verdict: {summary}"),
        _ => format!("The service's own environment, which dates from its start, gets another verdict: {summary}"),
    };
    Notice { text, run: None }
}

/// For a host's newest run, if an earlier one found a slowdown that no benchmark has ended since.
fn standing_slowdown(doctor: &Doctor, run: &RunSummary) -> Option<Notice> {
    let host = doctor
        .history
        .lab()
        .host_named(&run.host.id)
        .ok()
        .filter(|host| host.latest.as_ref().is_some_and(|it| it.id == run.id))?;
    let (subject, slowdown) = host.slowdowns.into_iter().find(|(_, slowdown)| slowdown.run != run.id)?;
    let text = format!("{subject} was {}% slower than its level when it was last measured.", slowdown.percent);
    Some(Notice { text, run: Some(slowdown.run) })
}

pub async fn annotate(
    State(service): State<Service>,
    Path(id): Path<String>,
    Form(Annotation { note, seen, pinned }): Form<Annotation>,
) -> PageResult {
    let run = service.ask(move |doctor| {
        let note = doctor.history.merge_note(&id, &seen, &note)?;
        doctor.history.annotate(&id, note.as_deref(), pinned)
    });
    go_to(&format!("/runs/{}", run.await?.id))
}

/// Probes again, since a stored run is never judged anew.
pub async fn accept(
    State(service): State<Service>,
    Path(id): Path<String>,
    Form(form): Form<Acceptance>,
) -> PageResult {
    let is_of_a_level = form.cause == SLOWER_THAN_BEFORE;
    service.ask(move |doctor| doctor.history.accept(&id, &form.cause, form.accepted)).await?;
    let options = Options::default().following_the_choice(&service).await?;
    job::start(&service, if is_of_a_level { options.bench(&service).await? } else { options.probe(&service).await? })
}
