//! Every error, as `application/problem+json` for scripts and as a page for browsers.

use askama::Template;
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use super::access::sessions::{self, SignInPage};
use super::{Service, pages};
use crate::gpu::StillHeld;
use crate::logs::Refusal;
use crate::request::BadRequest;

#[derive(Clone)]
pub struct Problem {
    pub status: StatusCode,
    pub detail: String,
}

#[derive(Serialize, ToSchema)]
pub struct ProblemBody {
    r#type: &'static str,
    title: &'static str,
    status: u16,
    detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into() }
    }

    pub fn not_found(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail)
    }

    pub fn bad_request(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn forbidden(detail: &str) -> Self {
        Self::new(StatusCode::FORBIDDEN, detail)
    }

    pub fn cancelled() -> Self {
        Self::new(StatusCode::CONFLICT, "the run was cancelled, and nothing was stored")
    }

    pub fn of(error: &anyhow::Error) -> Self {
        let status = match error {
            _ if error.is::<BadRequest>() => StatusCode::BAD_REQUEST,
            _ if matches!(error.downcast_ref(), Some(Refusal::TooLarge)) => StatusCode::PAYLOAD_TOO_LARGE,
            _ if error.is::<Refusal>() => StatusCode::BAD_REQUEST,
            _ if error.is::<crate::lab::Banned>() => StatusCode::FORBIDDEN,
            _ if error.is::<crate::store::NotFound>() => StatusCode::NOT_FOUND,
            _ if error.is::<crate::store::TooMany>() => StatusCode::TOO_MANY_REQUESTS,
            _ if error.is::<StillHeld>() => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, format!("{error:#}"))
    }

    pub fn title(&self) -> &'static str {
        self.status.canonical_reason().unwrap_or("Error")
    }
}

impl<E: Into<anyhow::Error>> From<E> for Problem {
    fn from(error: E) -> Self {
        Self::of(&error.into())
    }
}

/// Plain text, like the errors that axum makes itself. [`present`] gives both their final form.
impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, self.detail).into_response()
    }
}

pub async fn present(State(service): State<Service>, request: Request, next: Next) -> Response {
    let accepts_html = request
        .headers()
        .get(header::ACCEPT)
        .and_then(|it| it.to_str().ok())
        .is_some_and(|it| it.contains("text/html"));
    let wants_page = accepts_html && !request.uri().path().starts_with("/api/");
    let asked_for =
        if request.method().is_safe() { request.uri().path_and_query().map(ToString::to_string) } else { None };
    let mut response = next.run(request).await;
    if response.status() == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    let is_page =
        response.headers().get(header::CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(b"text/html"));
    if is_page || response.status() < StatusCode::BAD_REQUEST {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let text = to_bytes(body, 64 << 10).await.unwrap_or_default();
    // A body that stalled or broke off is worth sending again, unlike one that was wrong.
    if parts.status == StatusCode::BAD_REQUEST && text.starts_with(b"Failed to buffer") {
        parts.status = StatusCode::REQUEST_TIMEOUT;
    }
    let problem = Problem::new(
        parts.status,
        match parts.status {
            StatusCode::METHOD_NOT_ALLOWED => "this address does not take that method".into(),
            StatusCode::PAYLOAD_TOO_LARGE if text.starts_with(b"Failed to buffer") => {
                "the request's body is over the limit for this address".into()
            }
            _ => String::from_utf8_lossy(&text),
        },
    );
    parts.headers.remove(header::CONTENT_LENGTH);
    parts.headers.remove(header::CONTENT_TYPE);
    if wants_page && problem.status == StatusCode::UNAUTHORIZED {
        let page = SignInPage { next: sessions::local_path(asked_for.as_deref().unwrap_or_default()), error: None };
        return (parts, Html(page.render().unwrap_or_default())).into_response();
    } else if wants_page {
        let site = service.site(parts.extensions.get()).await;
        return (parts, Html(pages::problem(site, &problem))).into_response();
    }
    let body = ProblemBody {
        r#type: "about:blank",
        title: problem.title(),
        status: problem.status.as_u16(),
        detail: problem.detail,
    };
    (parts, [(header::CONTENT_TYPE, "application/problem+json")], axum::Json(body)).into_response()
}
