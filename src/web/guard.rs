//! Loopback needs no token, so it must be sure that a request comes from this machine's own user:
//! not from a web page that they have open, and not through a proxy.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::Response;

use super::Problem;

pub async fn admit(request: Request, next: Next) -> Result<Response, Problem> {
    // A refusal is a page too, and needs its style sheet.
    match objection(request.headers()).filter(|_| !request.uri().path().starts_with("/static/")) {
        Some(reason) => Err(Problem::new(StatusCode::FORBIDDEN, reason)),
        None => Ok(next.run(request).await),
    }
}

fn objection(headers: &HeaderMap) -> Option<&'static str> {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    // A foreign name that resolves to loopback would make a foreign page same-origin.
    let Some(host) = text("host").and_then(|host| host.parse::<Authority>().ok()).filter(is_own) else {
        return Some("this service answers only to localhost and to loopback addresses");
    };
    let is_proxy_header = |name: &header::HeaderName| {
        name.as_str().starts_with("x-forwarded-") || ["forwarded", "via", "x-real-ip"].contains(&name.as_str())
    };
    if headers.keys().any(is_proxy_header) {
        return Some("this request came through a proxy, and the service has no login to protect it from there");
    }
    let is_foreign = |url: &str| url.parse::<Uri>().ok().is_none_or(|url| url.authority() != Some(&host));
    let from_elsewhere = match text("sec-fetch-site") {
        Some(site) => !["same-origin", "none"].contains(&site),
        None => text("referer").is_some_and(is_foreign),
    };
    (from_elsewhere || text("origin").is_some_and(is_foreign))
        .then_some("this request was sent by another web site; open the service's address yourself")
}

fn is_own(host: &Authority) -> bool {
    let name = host.host().trim_matches(['[', ']']);
    let is_loopback = name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback());
    is_loopback && !host.as_str().contains('@')
}
