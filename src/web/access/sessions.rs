//! Signing in: a person pastes a token once, and the browser gets a secret of its own.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use askama::Template;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use cookie::{Cookie, SameSite};
use serde::Deserialize;

use crate::lab::Role;
use crate::web::connections::Peer;
use crate::web::{Problem, Service};

pub const UNKNOWN_TOKEN: &str = "this token is wrong, has expired, or has been revoked";

const COOKIE: &str = "cudoctor_session";
const SESSION_SECONDS: i64 = 14 * 24 * 60 * 60;
const MOST_FAILURES: usize = 10;
const FAILURES_COUNT_FOR: Duration = Duration::from_secs(60);

#[derive(Template)]
#[template(path = "sign_in.html")]
pub struct SignInPage<'a> {
    /// Where to go afterwards.
    pub next: &'a str,
    pub error: Option<&'a str>,
}

#[derive(Deserialize)]
pub struct Attempt {
    token: String,
    #[serde(default)]
    next: String,
}

/// When each address made its recent attempts that have not succeeded.
#[derive(Default)]
pub struct Failures(Mutex<HashMap<IpAddr, Vec<Instant>>>);

impl Failures {
    /// An attempt counts before it is checked, so that many at once do not slip through. False if it is one too many.
    fn count(&self, peer: IpAddr, now: Instant) -> bool {
        let mut failures = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        failures.retain(|_, times| {
            times.retain(|&time| now - time < FAILURES_COUNT_FOR);
            !times.is_empty()
        });
        let times = failures.entry(peer).or_default();
        (times.len() < MOST_FAILURES).then(|| times.push(now)).is_some()
    }

    fn take_back(&self, peer: IpAddr) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get_mut(&peer).and_then(Vec::pop);
    }
}

pub async fn form() -> Result<Html<String>, Problem> {
    Ok(Html(SignInPage { next: "/", error: None }.render()?))
}

pub async fn sign_in(
    State(service): State<Service>,
    Extension(peer): Extension<Peer>,
    headers: HeaderMap,
    Form(Attempt { token, next }): Form<Attempt>,
) -> Result<Response, Problem> {
    service.refuse_other_sites(&headers)?;
    let next = local_path(&next);
    let again = |status, error| Ok((status, Html(SignInPage { next, error: Some(error) }.render()?)).into_response());
    if !service.failed_sign_ins.count(peer.address, Instant::now()) {
        return again(StatusCode::TOO_MANY_REQUESTS, "too many sign-ins have failed; try again in a minute");
    }
    let holder = match service.ask(move |doctor| doctor.history.lab().holder(&token)).await? {
        Some(holder) if matches!(holder.role, Role::Admin | Role::Read) => holder,
        Some(holder) => return again(StatusCode::FORBIDDEN, super::why_not(holder.role)),
        None => return again(StatusCode::UNAUTHORIZED, UNKNOWN_TOKEN),
    };
    service.failed_sign_ins.take_back(peer.address);
    let secret = service.ask(move |doctor| doctor.history.lab().open_session(&holder, SESSION_SECONDS)).await?;
    Ok(with_cookie(&service, &headers, secret, SESSION_SECONDS, next))
}

pub async fn sign_out(State(service): State<Service>, headers: HeaderMap) -> Result<Response, Problem> {
    let secret = secret(&headers).unwrap_or_default();
    service.ask(move |doctor| doctor.history.lab().close_session(&secret)).await?;
    Ok(with_cookie(&service, &headers, String::new(), 0, "/sign-in"))
}

pub fn secret(headers: &HeaderMap) -> Option<String> {
    let header = String::from_utf8_lossy(headers.get(header::COOKIE)?.as_bytes());
    let named = |name: &str| Cookie::split_parse(&*header).flatten().find(|cookie| cookie.name() == name);
    Some(named(&cookie_name(headers)).or_else(|| named(COOKIE))?.value().to_owned())
}

/// A browser keeps one cookie of a name for all the ports of an address.
fn cookie_name(headers: &HeaderMap) -> String {
    match super::host(headers).and_then(|host| host.port_u16()) {
        Some(port) => format!("{COOKIE}_{port}"),
        None => COOKIE.to_owned(),
    }
}

/// Anything else could lead to another site.
pub fn local_path(path: &str) -> &str {
    let is_plain = path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && path.starts_with('/') && !path.starts_with("//") { path } else { "/" }
}

fn with_cookie(service: &Service, headers: &HeaderMap, secret: String, seconds: i64, next: &str) -> Response {
    // Strict, since a GET can probe, and over plain HTTP a browser does not say where a link was.
    let cookie = Cookie::build((cookie_name(headers), secret)).path("/").http_only(true).same_site(SameSite::Strict);
    let cookie = cookie.secure(service.settings.is_encrypted()).max_age(cookie::time::Duration::seconds(seconds));
    ([(header::SET_COOKIE, cookie.to_string())], Redirect::to(next)).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_count_against_one_address_for_one_minute() {
        let (failures, now) = (Failures::default(), Instant::now());
        let [one, other] = [[10, 0, 0, 1], [10, 0, 0, 2]].map(IpAddr::from);
        assert_eq!((0..20).filter(|_| failures.count(one, now)).count(), MOST_FAILURES);
        assert!(failures.count(other, now) && failures.count(one, now + FAILURES_COUNT_FOR));
    }

    #[test]
    fn signing_in_never_leads_to_another_site() {
        assert_eq!(local_path("/diff?from=a&to=b"), "/diff?from=a&to=b");
        for path in ["//example.org", "/\\example.org", "/\t/example.org", "https://example.org", ""] {
            assert_eq!(local_path(path), "/");
        }
    }
}
