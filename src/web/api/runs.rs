//! Stored runs.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::Reply;
use crate::report::{Diff, Report};
use crate::store::{Filter, Page, RunSummary};
use crate::views::Format;
use crate::web::input::{self, Ends};
use crate::web::{Problem, Service};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Annotation {
    /// An empty note removes the note.
    #[schema(max_length = 2000)]
    note: Option<String>,
    pinned: Option<bool>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Export {
    /// `markdown` by default, `json`, `html`, or `csv` for the host's benchmark figures.
    format: Option<Format>,
    /// Leaves names, home paths and GPU UUIDs in.
    keep_private: Option<bool>,
}

/// Lists runs, newest first by arrival.
#[utoipa::path(get, path = "/api/runs", params(Filter), responses((status = 200, description = "One page", body = Page)))]
pub async fn list(State(service): State<Service>, Query(filter): Query<Filter>) -> Reply<Page> {
    let filter = input::checked(filter)?;
    service.ask(move |doctor| doctor.history.runs(&filter)).await.map(Json)
}

/// Stores a report made elsewhere. A repeat is harmless.
#[utoipa::path(post, path = "/api/runs", request_body = Report, responses(
    (status = 201, description = "It was stored", body = RunSummary), (status = 200, description = "It was here already", body = RunSummary)))]
pub async fn import(State(service): State<Service>, body: Bytes) -> Result<impl IntoResponse, Problem> {
    let (run, is_new) = service.ask(move |doctor| doctor.history.import(&body, None)).await?;
    let location = [(header::LOCATION, format!("/api/runs/{}", run.id))];
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, location, Json(run)))
}

/// One report, as it was stored. `latest` and the start of an id also name a run.
#[utoipa::path(get, path = "/api/runs/{id}", responses((status = 200, description = "The report", body = Report)))]
pub async fn run(State(service): State<Service>, Path(id): Path<String>) -> Reply<Value> {
    service.ask(move |doctor| Ok(doctor.history.stored_run(&id)?.json)).await.map(Json)
}

/// Sets a run's note, or pins it as its host's baseline.
#[utoipa::path(patch, path = "/api/runs/{id}", request_body = Annotation, responses((status = 200, description = "The run", body = RunSummary)))]
pub async fn annotate(State(service): State<Service>, Path(id): Path<String>, body: Bytes) -> Reply<RunSummary> {
    let Annotation { note, pinned } = input::json_object(&body)?;
    service.ask(move |doctor| doctor.history.annotate(&id, note.as_deref(), pinned)).await.map(Json)
}

/// A run as a file to share.
#[utoipa::path(get, path = "/api/runs/{id}/export", params(Export), responses((status = 200, description = "The file",
    content((String = "text/markdown"), (Report = "application/json"), (String = "text/html"), (String = "text/csv")))))]
pub async fn export(
    State(service): State<Service>,
    Path(id): Path<String>,
    Query(export): Query<Export>,
) -> Result<impl IntoResponse, Problem> {
    let format = export.format.unwrap_or_default();
    let (name, text) = service
        .ask(move |doctor| {
            let run = doctor.history.stored_run(&id)?;
            Ok((run.entry.short_id(), doctor.history.export(run, format, export.keep_private.unwrap_or_default())?))
        })
        .await?;
    let (extension, media_type) = format.extension_and_media_type();
    let attachment = format!("attachment; filename=\"cudoctor-{name}.{extension}\"");
    Ok(([(header::CONTENT_TYPE, media_type.to_owned()), (header::CONTENT_DISPOSITION, attachment)], text))
}

/// Accepts one of this run's warnings in later runs, until it is about something else.
#[utoipa::path(put, path = "/api/runs/{id}/accepted/{cause}", responses((status = 204, description = "It is accepted")))]
pub async fn accept(
    State(service): State<Service>,
    Path((id, cause)): Path<(String, String)>,
) -> Result<StatusCode, Problem> {
    service.ask(move |doctor| doctor.history.accept(Some(&id), &cause, true)).await.map(|()| StatusCode::NO_CONTENT)
}

/// Makes it a warning again.
#[utoipa::path(delete, path = "/api/runs/{id}/accepted/{cause}", responses((status = 204, description = "It is not accepted")))]
pub async fn stop_accepting(
    State(service): State<Service>,
    Path((id, cause)): Path<(String, String)>,
) -> Result<StatusCode, Problem> {
    service.ask(move |doctor| doctor.history.accept(Some(&id), &cause, false)).await.map(|()| StatusCode::NO_CONTENT)
}

/// Says that the shell, program, service or container of this run is gone, so that its findings no longer stand.
#[utoipa::path(post, path = "/api/runs/{id}/forget", responses((status = 204, description = "They no longer stand")))]
pub async fn forget(State(service): State<Service>, Path(id): Path<String>) -> Result<StatusCode, Problem> {
    service.ask(move |doctor| doctor.history.forget(&id)).await.map(|_| StatusCode::NO_CONTENT)
}

/// What changed between two runs, of one host or of two.
#[utoipa::path(get, path = "/api/diff", params(Ends), responses((status = 200, description = "The changes, most relevant first", body = Diff)))]
pub async fn diff(State(service): State<Service>, Query(ends): Query<Ends>) -> Reply<Diff> {
    service.ask(move |doctor| Ok(ends.compare(doctor)?.diff)).await.map(Json)
}
