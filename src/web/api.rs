//! The JSON routes.

use axum::body::Bytes;
use axum::extract::{self, DefaultBodyLimit, Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::explain::{self, Choices};
use super::options::{self, Options};
use super::{Problem, Service};
use crate::causes;
use crate::doctor::{Job, JobState, Request};
use crate::logs::LARGEST_LOG;
use crate::report::Explanation;
use crate::store::{Filter, Page};

pub fn routes() -> Router<Service> {
    Router::new()
        .route("/api/probe", get(probe).post(probe))
        .route("/api/bench", post(bench))
        .route("/api/explain", post(explain).layer(DefaultBodyLimit::max(LARGEST_LOG)))
        .route("/api/jobs/{id}", get(job).delete(cancel))
        .route("/api/runs", get(runs))
        .route("/api/runs/{id}", get(run))
        .route("/api/causes", get(causes))
        .route("/healthz", get(health))
}

async fn probe(State(service): State<Service>, Query(query): Query<Options>, body: Bytes) -> Result<Response, Problem> {
    let options = query.with_json(&body)?;
    start(&service, options.waits(), options.probe(&service.usual)?).await
}

async fn bench(State(service): State<Service>, Query(query): Query<Options>, body: Bytes) -> Result<Response, Problem> {
    let options = query.with_json(&body)?;
    start(&service, options.waits(), options.bench(&service.usual)?).await
}

async fn explain(
    State(service): State<Service>,
    Query(choices): Query<Choices>,
    request: extract::Request,
) -> Result<Json<Explanation>, Problem> {
    explain::explain(&service, choices, explain::body(request).await?).await.map(Json)
}

async fn start(service: &Service, waits: bool, request: Request) -> Result<Response, Problem> {
    let job = service.jobs.start(request)?;
    if !waits {
        let location = [(header::LOCATION, format!("/api/jobs/{}", job.id))];
        return Ok((StatusCode::ACCEPTED, location, describe(&job)).into_response());
    }
    match job.ended().await {
        JobState::Done(report) => Ok(Json(&*report).into_response()),
        JobState::Failed(error) => Err(Problem::of(&error)),
        JobState::Cancelled | JobState::Running(_) => Err(Problem::cancelled()),
    }
}

async fn job(State(service): State<Service>, Path(id): Path<String>) -> Result<Json<Value>, Problem> {
    Ok(describe(&*service.job(&id)?))
}

async fn cancel(State(service): State<Service>, Path(id): Path<String>) -> Result<Json<Value>, Problem> {
    let job = service.job(&id)?;
    job.cancel();
    job.ended().await;
    Ok(describe(&job))
}

fn describe(job: &Job) -> Json<Value> {
    let mut json = json!({"id": job.id, "kind": job.request.work.kind()});
    match job.state() {
        JobState::Running(progress) => (json["state"], json["progress"]) = (json!("running"), json!(progress)),
        JobState::Done(report) => (json["state"], json["report"]) = (json!("done"), json!(*report)),
        JobState::Failed(error) => (json["state"], json["error"]) = (json!("failed"), json!(format!("{error:#}"))),
        JobState::Cancelled => json["state"] = json!("cancelled"),
    }
    Json(json)
}

async fn runs(State(service): State<Service>, Query(filter): Query<Filter>) -> Result<Json<Page>, Problem> {
    let filter = options::checked(filter)?;
    service.with_store(move |store| store.list(&filter)).await.map(Json)
}

async fn run(State(service): State<Service>, Path(id): Path<String>) -> Result<Json<Value>, Problem> {
    service.run(id).await.map(Json)
}

async fn causes() -> Json<Value> {
    let described = causes::FAMILIES.iter().flat_map(|family| {
        family.causes.iter().map(|cause| {
            json!({"id": cause.id, "family": family.id, "title": cause.title, "explanation": cause.explanation,
                "not_this": cause.not_this, "fix": cause.fix, "avoid": cause.avoid})
        })
    });
    Json(json!({"causes": described.collect::<Vec<_>>()}))
}

/// Says that the service is up, and nothing about the GPU.
async fn health() -> Json<Value> {
    Json(json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")}))
}
