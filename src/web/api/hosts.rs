//! A lab's hosts, and the requests to them. A host is named by its id, its label or its name.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Reply;
use crate::lab::{HostRequest, Token};
use crate::store::HostState;
use crate::web::lab::{Invitation, RemoteOptions};
use crate::web::{Problem, Service, input};

type Accepted = Result<(StatusCode, Json<Requests>), Problem>;

#[derive(Serialize, ToSchema)]
pub struct Hosts {
    #[schema(value_type = Vec<HostState>)]
    hosts: Vec<Arc<HostState>>,
}

#[derive(Serialize, ToSchema)]
pub struct Requests {
    requests: Vec<HostRequest>,
}

#[derive(Serialize, ToSchema)]
pub struct Invitations {
    /// Each with its `id`, `name`, `created_at` and `expires_at`.
    #[schema(value_type = Vec<Object>)]
    invitations: Vec<Token>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Label {
    /// An empty label removes the label.
    #[schema(max_length = 255)]
    pub label: String,
}

/// Every host with what stands on it, the broken first.
#[utoipa::path(get, path = "/api/hosts", responses((status = 200, description = "The hosts", body = Hosts)))]
pub async fn list_hosts(State(service): State<Service>) -> Reply<Hosts> {
    Ok(Json(Hosts { hosts: service.hosts().await? }))
}

/// One host, by its id, its label or its name.
#[utoipa::path(get, path = "/api/hosts/{id}", responses((status = 200, description = "The host", body = HostState)))]
pub async fn host(State(service): State<Service>, Path(id): Path<String>) -> Reply<HostState> {
    service.ask(move |doctor| doctor.history.lab().host_named(&id)).await.map(Json)
}

/// Labels a host.
#[utoipa::path(patch, path = "/api/hosts/{id}", request_body = Label, responses((status = 200, description = "The host", body = HostState)))]
pub async fn label(State(service): State<Service>, Path(id): Path<String>, body: Bytes) -> Reply<HostState> {
    let Label { label } = input::json_object(&body)?;
    service.ask(move |doctor| doctor.history.lab().label_host(&id, &label)).await.map(Json)
}

/// Deletes a host with all its runs.
#[utoipa::path(delete, path = "/api/hosts/{id}", responses((status = 204, description = "It is gone")))]
pub async fn remove(State(service): State<Service>, Path(id): Path<String>) -> Result<StatusCode, Problem> {
    service.dismiss(id, true).await.map(|_| StatusCode::NO_CONTENT)
}

/// Keeps a host and its clones out. Their runs stay.
#[utoipa::path(post, path = "/api/hosts/{id}/revoke", responses((status = 204, description = "It is revoked")))]
pub async fn revoke(State(service): State<Service>, Path(id): Path<String>) -> Result<StatusCode, Problem> {
    service.dismiss(id, false).await.map(|_| StatusCode::NO_CONTENT)
}

/// Lets a revoked host back, with the clones that were revoked along with it.
#[utoipa::path(post, path = "/api/hosts/{id}/let-back", responses((status = 204, description = "Its agent may start again")))]
pub async fn let_back(State(service): State<Service>, Path(id): Path<String>) -> Result<StatusCode, Problem> {
    service.ask(move |doctor| doctor.history.lab().let_back(&id)).await.map(|_| StatusCode::NO_CONTENT)
}

/// Asks a host for a probe, or every host if the id is `all`.
#[utoipa::path(post, path = "/api/hosts/{id}/probe", params(RemoteOptions), request_body = Option<RemoteOptions>,
    responses((status = 202, description = "A request for each host", body = Requests)))]
pub async fn probe_host(
    State(service): State<Service>,
    Path(id): Path<String>,
    Query(query): Query<RemoteOptions>,
    body: Bytes,
) -> Accepted {
    let options = input::options(query, &body)?;
    accepted(service.request(id, options.probe()?, &options).await?)
}

/// Asks a host for a benchmark, or every host if the id is `all`.
#[utoipa::path(post, path = "/api/hosts/{id}/bench", params(RemoteOptions), request_body = Option<RemoteOptions>,
    responses((status = 202, description = "A request for each host", body = Requests)))]
pub async fn bench_host(
    State(service): State<Service>,
    Path(id): Path<String>,
    Query(query): Query<RemoteOptions>,
    body: Bytes,
) -> Accepted {
    let options = input::options(query, &body)?;
    accepted(service.request(id, options.bench()?, &options).await?)
}

/// A request's state, and its run once it is done.
#[utoipa::path(get, path = "/api/requests/{id}", responses((status = 200, description = "The request", body = HostRequest)))]
pub async fn request(State(service): State<Service>, Path(id): Path<String>) -> Reply<HostRequest> {
    service.ask(move |doctor| doctor.history.lab().find_request(&id)).await.map(Json)
}

/// Makes an enrolment token that lasts a day, and the line with which hosts join.
#[utoipa::path(post, path = "/api/invitations", responses((status = 201, description = "The line", body = Invitation)))]
pub async fn invite(
    State(service): State<Service>,
    headers: HeaderMap,
) -> Result<(StatusCode, Json<Invitation>), Problem> {
    Ok((StatusCode::CREATED, Json(service.invite(&headers).await?)))
}

/// The enrolment tokens that hold, without their secrets.
#[utoipa::path(get, path = "/api/invitations", responses((status = 200, description = "The lines", body = Invitations)))]
pub async fn invitations(State(service): State<Service>) -> Reply<Invitations> {
    Ok(Json(Invitations { invitations: service.ask(|doctor| doctor.history.lab().invitations()).await? }))
}

/// Ends an enrolment token. Hosts that have joined with it stay.
#[utoipa::path(delete, path = "/api/invitations/{id}", responses((status = 204, description = "It is revoked")))]
pub async fn revoke_invitation(State(service): State<Service>, Path(id): Path<String>) -> Result<StatusCode, Problem> {
    service.ask(move |doctor| doctor.history.lab().revoke_invitation(&id)).await.map(|()| StatusCode::NO_CONTENT)
}

fn accepted(requests: Vec<HostRequest>) -> Accepted {
    Ok((StatusCode::ACCEPTED, Json(Requests { requests })))
}
