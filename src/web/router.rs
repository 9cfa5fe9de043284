//! Every page's address, and what surrounds each request.

use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderValue, header};
use axum::routing::{get, post};
use axum::{Router, middleware};
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::set_header::SetResponseHeaderLayer;
use tower_http::timeout::RequestBodyDeadlineLayer;

use super::access::{self, sessions};
use super::bodies::{self, LOGS, REPORTS};
use super::{Problem, Service, api, assets, connections, pages, problem};

const LARGEST_OPTIONS: usize = 64 << 10;
const BODY_PATIENCE: Duration = Duration::from_secs(30);
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub fn router(service: Service) -> Router {
    let always = |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    let large = |room| (DefaultBodyLimit::disable(), middleware::from_fn_with_state(room, bodies::admit));
    Router::new()
        .route("/", get(pages::report::front))
        .route("/machine", get(pages::report::machine))
        .route("/probe", post(pages::job::probe))
        .route("/bench", post(pages::job::bench))
        .route("/explain", get(pages::explain::form).post(pages::explain::answer).layer(large(&LOGS)))
        .route("/explain/{id}", get(pages::explain::kept))
        .route("/jobs/{id}", get(pages::job::follow))
        .route("/jobs/{id}/cancel", post(pages::job::cancel))
        .route("/runs", get(pages::history::list))
        .route("/runs/{id}", get(pages::report::stored).post(pages::report::annotate))
        .route("/runs/{id}/accept", post(pages::report::accept))
        .route("/runs/{id}/forget", post(pages::report::forget))
        .route("/diff", get(pages::history::diff))
        .route("/benchmarks", get(pages::charts::page))
        .route("/import", get(pages::import::form).post(pages::import::store).layer(large(&REPORTS)))
        .route("/hosts", get(pages::lab::overview))
        .route("/invite", post(pages::lab::invite))
        .route("/invite/{id}", get(pages::lab::invitation))
        .route("/invitations/{id}/revoke", post(pages::lab::revoke_invitation))
        .route("/hosts/{id}", get(pages::host::page).post(pages::host::label))
        .route("/hosts/{id}/compare", get(pages::host::compare))
        .route("/hosts/{id}/probe", post(pages::host::probe))
        .route("/hosts/{id}/bench", post(pages::host::bench))
        .route("/hosts/{id}/revoke", post(pages::host::revoke))
        .route("/hosts/{id}/let-back", post(pages::host::let_back))
        .route("/hosts/{id}/remove", post(pages::host::remove))
        .route("/sign-in", get(sessions::form).post(sessions::sign_in))
        .route("/sign-out", post(sessions::sign_out))
        .route("/api", get(pages::reference::page))
        .route("/causes", get(pages::causes::list))
        .route("/causes/{id}", get(pages::causes::one))
        .route("/static/{name}", get(assets::serve))
        .merge(api::routes())
        .fallback(async || Problem::not_found("there is nothing at this address"))
        .layer(DefaultBodyLimit::max(LARGEST_OPTIONS))
        .layer(RequestBodyDeadlineLayer::new(BODY_PATIENCE))
        .layer(CatchPanicLayer::new())
        .layer(middleware::from_fn_with_state(service.clone(), access::admit))
        .layer(middleware::from_fn(connections::limit_headers))
        .layer(middleware::from_fn_with_state(service.clone(), problem::present))
        .layer(always(header::CONTENT_SECURITY_POLICY, CONTENT_POLICY))
        .layer(always(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(always(header::REFERRER_POLICY, "same-origin"))
        .layer(always(header::CACHE_CONTROL, "no-store"))
        .with_state(service)
}
