//! The buttons, and the page that follows a job until it has a report.

use askama::Template;
use axum::body::Bytes;
use axum::extract::{Path, State};

use super::form::Fields;
use super::{PageResult, go_to, report, show};
use crate::diagnose::{INTERRUPTED, Job, JobState};
use crate::request::Request;
use crate::views::{Around, Site};
use crate::web::options::Options;
use crate::web::{Problem, Service};

#[derive(Template)]
#[template(path = "job.html")]
struct JobPage<'a> {
    site: Site,
    job: &'a Job,
    state: JobState,
}

pub async fn probe(State(service): State<Service>, form: Bytes) -> PageResult {
    let options: Options = Fields::parse(&form)?.read()?;
    start(&service, options.following_the_choice(&service).await?.probe(&service).await?)
}

pub async fn bench(State(service): State<Service>, form: Bytes) -> PageResult {
    let mut fields = Fields::parse(&form)?;
    fields.join("device");
    fields.join("burn_seconds");
    // The form always has a length, whether or not the burn test is ticked.
    if !fields.join("measures").concat().contains("burn") {
        fields.take("burn_seconds");
    }
    let options: Options = fields.read()?;
    start(&service, options.following_the_choice(&service).await?.bench(&service).await?)
}

pub fn start(service: &Service, request: Request) -> PageResult {
    go_to(&format!("/jobs/{}", service.jobs.start(request, true)?.id))
}

pub async fn follow(State(service): State<Service>, site: Site, Path(id): Path<String>) -> PageResult {
    show_state(&service, site, &*service.job(id).await?).await
}

pub async fn cancel(State(service): State<Service>, Path(id): Path<String>) -> PageResult {
    let job = service.job(id).await?;
    job.cancel();
    job.ended().await;
    go_to(&format!("/jobs/{}", job.id))
}

pub async fn show_state(service: &Service, mut site: Site, job: &Job) -> PageResult {
    site.jobs.retain(|other| other.id != job.id);
    match job.state() {
        JobState::Done(report) if report.was_stored() => go_to(&format!("/runs/{}", report.id)),
        // It has no address but this one.
        JobState::Done(report) => report::show_report(service, site, &report, None, Around::default()).await,
        JobState::Failed(error) => Err(Problem::of(&error)),
        state => show(&JobPage { site, job, state }),
    }
}
