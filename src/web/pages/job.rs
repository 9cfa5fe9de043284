//! The buttons, and the page that follows a job until it has a report.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect};

use super::{PageResult, report, show};
use crate::doctor::{Job, JobState, Request};
use crate::report::Report;
use crate::web::options::Options;
use crate::web::{Problem, Service};

#[derive(Template)]
#[template(path = "job.html")]
struct JobPage<'a> {
    job: &'a Job,
    /// None once it has been cancelled.
    progress: Option<String>,
}

pub async fn probe(State(service): State<Service>, Form(options): Form<Options>) -> PageResult {
    start(&service, options.probe(&service.usual)?)
}

pub async fn bench(State(service): State<Service>, Form(options): Form<Options>) -> PageResult {
    start(&service, options.bench(&service.usual)?)
}

fn start(service: &Service, request: Request) -> PageResult {
    Ok(Redirect::to(&format!("/jobs/{}", service.jobs.start(request)?.id)).into_response())
}

pub async fn follow(State(service): State<Service>, Path(id): Path<String>) -> PageResult {
    // A run with a warning may not have been stored, and then has no address but this one.
    show_state(&*service.job(&id)?, |done| match done.warnings.is_empty() {
        true => Ok(Redirect::to(&format!("/runs/{}", done.id)).into_response()),
        false => report::page(done),
    })
}

pub async fn cancel(State(service): State<Service>, Path(id): Path<String>) -> PageResult {
    let job = service.job(&id)?;
    job.cancel();
    job.ended().await;
    Ok(Redirect::to(&format!("/jobs/{}", job.id)).into_response())
}

pub fn show_state(job: &Job, when_done: impl FnOnce(&Report) -> PageResult) -> PageResult {
    match job.state() {
        JobState::Running(progress) => show(&JobPage { job, progress: Some(progress) }),
        JobState::Cancelled => show(&JobPage { job, progress: None }),
        JobState::Done(report) => when_done(&report),
        JobState::Failed(error) => Err(Problem::of(&error)),
    }
}
