//! The routes that agents call.

use std::time::{Duration, Instant};

use anyhow::anyhow;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures_util::stream;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Reply;
use crate::history::{LONGEST_NAME, check_id};
use crate::lab::agent::protocol::{
    Answer, CheckIn, HEARTBEAT_PATIENCE_SECONDS, Joining, LONGEST_WAIT_SECONDS, Offer, PROTOCOL, Starting,
};
use crate::lab::{Applicant, Contact, HostRequest, Standing, Visit};
use crate::report::Report;
use crate::web::access::Caller;
use crate::web::presence::TIME_TO_RETURN;
use crate::web::{Problem, Service, allowance, input};

const SHORTEST_SECRET: usize = 32;

/// For agents: trades an enrolment token for the host's own. A repeat is harmless.
#[utoipa::path(post, path = "/api/agent/join", request_body = Joining, responses((status = 200, description = "It has joined", body = Object)))]
pub async fn join(State(service): State<Service>, Extension(caller): Extension<Caller>, body: Bytes) -> Reply<Value> {
    let Joining { host, token, former_token, .. } = message(&body)?;
    check_id(&host.id).map_err(Problem::bad_request)?;
    check(&token, &[&host.name])?;
    let admitted = service.ask(move |doctor| {
        doctor.history.lab().admit(Applicant {
            host: &host,
            token: &token,
            former_token: former_token.as_deref(),
            enrolment: &caller.token_id,
        })
    });
    admitted.await?;
    Ok(Json(json!({"joined": true})))
}

/// For agents: says that the host is there, and waits for a request.
#[utoipa::path(post, path = "/api/agent/check-in", request_body = CheckIn, responses((status = 200, description = "What to do", body = Answer)))]
pub async fn check_in(
    State(service): State<Service>,
    Extension(caller): Extension<Caller>,
    body: Bytes,
) -> Result<Response, Problem> {
    let check_in: CheckIn = message(&body)?;
    check(&check_in.nonce, &[&check_in.name, &check_in.agent_version, &check_in.process])?;
    let patience = Duration::from_secs(check_in.wait_seconds.min(LONGEST_WAIT_SECONDS).into());
    let (process, stays) = (check_in.process.clone(), !check_in.only_visits && check_in.silent_after_seconds > 0);
    let is_working = check_in.working_on.is_some();
    if !check_in.insists {
        give_way_to_the_connected(&service, &caller.host, &check_in).await?;
    }
    let (mut bell, host) = (service.presence.listen(&caller.host), caller.host.clone());
    let noted = service.ask(move |doctor| {
        let CheckIn {
            ref name, ref agent_version, turn, ref nonce, silent_after_seconds, only_visits, insists, ..
        } = check_in;
        let contact = Contact { name, agent_version, turn, nonce, silent_after_seconds, only_visits, insists };
        let visit = check_in.working_on.as_deref().map_or(Visit::Idle(check_in.outcome.as_ref()), Visit::Working);
        doctor.history.lab().check_in(&host, &contact, visit)
    });
    let (standing, request) = noted.await?;
    if standing == Standing::Superseded {
        return Err(Problem::new(StatusCode::CONFLICT, "a later check-in has come with this token"));
    }
    let clone = standing == Standing::Clone;
    let is_answered_now = clone || request.is_some() || patience.is_zero();
    if !clone {
        service.presence.note(&caller.host, &process, is_answered_now && (stays || is_working || request.is_some()));
    }
    if is_answered_now {
        return Ok(Json(answer(clone, request)).into_response());
    }
    // The headers go at once and only the body waits, which frees all that the request held: half a connection's memory.
    let later = stream::once(async move {
        let rung = tokio::time::timeout(patience, bell.changed()).await;
        service.presence.note(&caller.host, &process, true);
        let request = match rung {
            Ok(_) => service.ask(move |doctor| doctor.history.lab().next_request(&caller.host)).await,
            Err(_) => Ok(None),
        };
        let request = request.map_err(|_| anyhow!("the host's next request cannot be read"))?;
        anyhow::Ok(serde_json::to_vec(&answer(false, request))?)
    });
    Ok(([(header::CONTENT_TYPE, "application/json")], Body::from_stream(later)).into_response())
}

fn answer(clone: bool, request: Option<HostRequest>) -> Answer {
    Answer { clone, request: request.map(|request| Offer { id: request.id, job: request.job }) }
}

/// Where another process is connected as this host, it gets a moment to move on to a later turn, which shows that this
/// check-in is a copy's.
async fn give_way_to_the_connected(service: &Service, host: &str, check_in: &CheckIn) -> Result<(), Problem> {
    let deadline = Instant::now() + 2 * TIME_TO_RETURN;
    while service.presence.is_held_by_another(host, &check_in.process) && Instant::now() < deadline {
        let id = host.to_owned();
        if service.ask(move |doctor| doctor.history.lab().turn_of(&id)).await? > check_in.turn {
            break;
        }
        service.presence.ring(host);
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}

/// For agents: starts a request, unless it has expired.
#[utoipa::path(post, path = "/api/agent/start", request_body = Starting, responses((status = 200, description = "Go ahead", body = Object)))]
pub async fn start(State(service): State<Service>, Extension(caller): Extension<Caller>, body: Bytes) -> Reply<Value> {
    let Starting { request } = input::json_object(&body)?;
    match service
        .ask(move |doctor| doctor.history.lab().start_request(&caller.host, &request, HEARTBEAT_PATIENCE_SECONDS))
        .await?
    {
        true => Ok(Json(json!({"started": true}))),
        false => Err(Problem::new(StatusCode::CONFLICT, "this request is no longer waiting")),
    }
}

/// For agents: files a run under the token's host. It answers once the run is on disk, and a repeat is harmless.
#[utoipa::path(post, path = "/api/agent/runs", request_body = Report, responses((status = 200, description = "The run's id", body = Object)))]
pub async fn upload(State(service): State<Service>, Extension(caller): Extension<Caller>, body: Bytes) -> Reply<Value> {
    allowance::charge(&caller.host, body.len());
    let (run, _) = service.ask(move |doctor| doctor.history.import(&body, Some(&caller.host))).await?;
    Ok(Json(json!({"id": run.id})))
}

/// For agents: revokes the host's own token.
#[utoipa::path(post, path = "/api/agent/leave", responses((status = 200, description = "It has left", body = Object)))]
pub async fn leave(State(service): State<Service>, Extension(caller): Extension<Caller>) -> Reply<Value> {
    service
        .ask(move |doctor| doctor.history.lab().end_membership(&caller.host))
        .await
        .map(|()| Json(json!({"left": true})))
}

/// The protocol is looked at first, since another one's fields may differ.
fn message<T: DeserializeOwned>(body: &[u8]) -> Result<T, Problem> {
    if let Some(theirs) =
        input::json_object::<Value>(body)?["protocol"].as_u64().filter(|&it| it != u64::from(PROTOCOL))
    {
        let older = if theirs > u64::from(PROTOCOL) { "viewer" } else { "agent" };
        return Err(Problem::bad_request(format!(
            "the agent speaks protocol {theirs}, and the viewer, cudoctor {}, speaks {PROTOCOL}; upgrade the {older}",
            env!("CARGO_PKG_VERSION")
        )));
    }
    input::json_object(body)
}

fn check(secret: &str, names: &[&str]) -> Result<(), Problem> {
    if secret.trim().len() < SHORTEST_SECRET {
        Err(Problem::bad_request(format!("a token or a nonce has at least {SHORTEST_SECRET} characters")))
    } else if names.iter().any(|name| name.chars().count() > LONGEST_NAME) {
        Err(Problem::bad_request(format!("a name or a version has at most {LONGEST_NAME} characters")))
    } else {
        Ok(())
    }
}
