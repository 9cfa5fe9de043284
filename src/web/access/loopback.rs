//! Without tokens, the service must be sure that a request comes from this machine: not from a web page that its user
//! has open, and not through a proxy.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};

use super::{FROM_ANOTHER_SITE, host, is_from_another_site};

pub fn objection(headers: &HeaderMap) -> Option<&'static str> {
    let is_proxy_header = |name: &header::HeaderName| {
        name.as_str().starts_with("x-forwarded-") || ["forwarded", "via", "x-real-ip"].contains(&name.as_str())
    };
    // A foreign name that resolves to loopback would make a foreign page same-origin.
    if !host(headers).is_some_and(|host| is_loopback(&host)) {
        Some("this service answers only to localhost and to loopback addresses")
    } else if headers.keys().any(is_proxy_header) {
        Some("this request came through a proxy; to serve one, start the service with --public-url")
    } else {
        is_from_another_site(headers, None).then_some(FROM_ANOTHER_SITE)
    }
}

pub fn is_loopback(host: &Authority) -> bool {
    let name = host.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}
