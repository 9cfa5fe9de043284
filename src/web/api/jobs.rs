//! Starting, following and cancelling probes and benchmarks.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::diagnose::{INTERRUPTED, Job, JobState};
use crate::report::{Kind, Report};
use crate::request::Request;
use crate::web::options::Options;
use crate::web::{Problem, Service, input};

#[derive(Serialize, ToSchema)]
pub struct JobView {
    id: String,
    kind: Kind,
    /// `running`, `done`, `failed` or `cancelled`.
    state: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    progress: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    report: Option<Report>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

/// Probes now. The status is 200 whatever the verdict.
#[utoipa::path(get, path = "/api/probe", params(Options), responses(
    (status = 200, description = "The report", body = Report), (status = 202, description = "With wait=false, the job", body = JobView)))]
pub async fn probe_now(service: State<Service>, query: Query<Options>) -> Result<Response, Problem> {
    probe(service, query, Bytes::new()).await
}

/// Probes now, with options in the query or the body.
#[utoipa::path(post, path = "/api/probe", params(Options), request_body = Option<Options>, responses(
    (status = 200, description = "The report", body = Report), (status = 202, description = "With wait=false, the job", body = JobView)))]
pub async fn probe(
    State(service): State<Service>,
    Query(query): Query<Options>,
    body: Bytes,
) -> Result<Response, Problem> {
    let options = input::options(query, &body)?;
    start(&service, options.waits(), options.probe(&service).await?).await
}

/// Probes, then measures.
#[utoipa::path(post, path = "/api/bench", params(Options), request_body = Option<Options>, responses(
    (status = 200, description = "The report", body = Report), (status = 202, description = "With wait=false, the job", body = JobView)))]
pub async fn bench(
    State(service): State<Service>,
    Query(query): Query<Options>,
    body: Bytes,
) -> Result<Response, Problem> {
    let options = input::options(query, &body)?;
    start(&service, options.waits(), options.bench(&service).await?).await
}

/// A job's progress, or its outcome.
#[utoipa::path(get, path = "/api/jobs/{id}", responses((status = 200, description = "The job", body = JobView)))]
pub async fn job(State(service): State<Service>, Path(id): Path<String>) -> Result<Json<JobView>, Problem> {
    Ok(describe(&*service.job(id).await?))
}

/// Cancels a job.
#[utoipa::path(delete, path = "/api/jobs/{id}", responses((status = 200, description = "The job, ended", body = JobView)))]
pub async fn cancel(State(service): State<Service>, Path(id): Path<String>) -> Result<Json<JobView>, Problem> {
    let job = service.job(id).await?;
    job.cancel();
    job.ended().await;
    Ok(describe(&job))
}

async fn start(service: &Service, waits: bool, request: Request) -> Result<Response, Problem> {
    let job = service.jobs.start(request, false)?;
    if !waits {
        let location = [(header::LOCATION, format!("/api/jobs/{}", job.id))];
        return Ok((StatusCode::ACCEPTED, location, describe(&job)).into_response());
    }
    match job.ended().await {
        JobState::Done(report) => Ok(Json(&*report).into_response()),
        JobState::Failed(error) => Err(Problem::of(&error)),
        JobState::Interrupted => Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, INTERRUPTED)),
        JobState::Cancelled | JobState::Running(_) => Err(Problem::cancelled()),
    }
}

fn describe(job: &Job) -> Json<JobView> {
    let view = |state| JobView { id: job.id.clone(), kind: job.kind, state, progress: None, report: None, error: None };
    Json(match job.state() {
        JobState::Running(progress) => JobView { progress: Some(progress), ..view("running") },
        JobState::Done(report) => JobView { report: Some((*report).clone()), ..view("done") },
        JobState::Failed(error) => JobView { error: Some(format!("{error:#}")), ..view("failed") },
        JobState::Interrupted => JobView { error: Some(INTERRUPTED.to_owned()), ..view("failed") },
        JobState::Cancelled => view("cancelled"),
    })
}
