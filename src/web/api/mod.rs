//! The JSON routes. One registration serves both the router and the OpenAPI document.

mod agents;
mod hosts;
mod jobs;
mod metrics;
mod runs;

use std::sync::LazyLock;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Query, State};
use axum::{Json, Router, middleware};
use serde::Serialize;
use serde_json::Value;
use utoipa::{OpenApi, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::bodies::{self, LOGS, REPORTS};
use super::explain::Choices;
use super::problem::ProblemBody;
use super::{Problem, Service, allowance};
use crate::report::Explanation;

type Reply<T> = Result<Json<T>, Problem>;

pub static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
    let mut document = serde_json::to_value(api().into_openapi()).unwrap_or_default();
    // Every route fails in the same form, so it is said once here and not at each of them.
    let problem = serde_json::json!({"description": "An error", "content": {"application/problem+json": {"schema": {"$ref": "#/components/schemas/ProblemBody"}}}});
    let paths = document["paths"].as_object_mut().into_iter().flat_map(|paths| paths.values_mut());
    for operation in paths.filter_map(Value::as_object_mut).flat_map(|methods| methods.values_mut()) {
        operation["responses"]["default"] = problem.clone();
    }
    // The empty alternative is for loopback, which asks for no token unless it is told to.
    document["components"]["securitySchemes"] = serde_json::json!({"token": {"type": "http", "scheme": "bearer"}});
    document["security"] = serde_json::json!([{"token": []}, {}]);
    document["info"].as_object_mut().and_then(|info| info.remove("license"));
    document
});

#[derive(OpenApi)]
#[openapi(info(title = "cudoctor"), components(schemas(ProblemBody, crate::views::Format, crate::diagnose::Origin)))]
struct Root;

pub fn routes() -> Router<Service> {
    api().into()
}

fn api() -> OpenApiRouter<Service> {
    let large = |routes, room| {
        let layers = (DefaultBodyLimit::disable(), middleware::from_fn_with_state(room, bodies::admit));
        OpenApiRouter::new().routes(routes).route_layer(layers)
    };
    OpenApiRouter::with_openapi(Root::openapi())
        .routes(routes!(jobs::probe_now, jobs::probe))
        .routes(routes!(jobs::bench))
        .routes(routes!(jobs::job, jobs::cancel))
        .merge(large(routes!(explain), &LOGS))
        .merge(large(routes!(runs::list, runs::import), &REPORTS))
        .routes(routes!(runs::run, runs::annotate))
        .routes(routes!(runs::export))
        .routes(routes!(runs::accept, runs::stop_accepting))
        .routes(routes!(runs::forget))
        .routes(routes!(runs::diff))
        .routes(routes!(hosts::list_hosts))
        .routes(routes!(hosts::host, hosts::label, hosts::remove))
        .routes(routes!(hosts::revoke))
        .routes(routes!(hosts::probe_host))
        .routes(routes!(hosts::bench_host))
        .routes(routes!(hosts::request))
        .routes(routes!(hosts::invitations, hosts::invite))
        .routes(routes!(hosts::revoke_invitation))
        .routes(routes!(hosts::let_back))
        .routes(routes!(agents::join))
        .routes(routes!(agents::check_in))
        .routes(routes!(agents::start))
        .routes(routes!(agents::leave))
        .merge(large(routes!(agents::upload), &REPORTS).route_layer(middleware::from_fn(allowance::admit)))
        .routes(routes!(metrics::metrics))
        .routes(routes!(causes))
        .routes(routes!(openapi))
        .routes(routes!(health))
}

/// Names the causes of a log, checked against this machine. The body is the log, under any content type.
#[utoipa::path(post, path = "/api/explain", params(Choices), request_body(content = Option<String>, content_type = "text/plain"),
    responses((status = 200, description = "The candidates, best first", body = Explanation)))]
async fn explain(
    State(service): State<Service>,
    Query(choices): Query<Choices>,
    log: Bytes,
) -> Result<Json<Explanation>, Problem> {
    super::explain::explain(&service, choices, log).await.map(Json)
}

#[derive(Serialize, ToSchema)]
struct Causes {
    causes: Vec<CauseText>,
}

#[derive(Serialize, ToSchema)]
struct CauseText {
    id: &'static str,
    family: &'static str,
    title: &'static str,
    explanation: &'static str,
    not_this: &'static str,
    fix: &'static str,
    avoid: Vec<&'static str>,
    /// The error messages that point at it.
    messages: Vec<String>,
}

/// The text of every cause.
#[utoipa::path(get, path = "/api/causes", responses((status = 200, description = "The causes", body = Causes)))]
async fn causes() -> Json<Causes> {
    let mut causes = Vec::new();
    for family in crate::causes::FAMILIES {
        for &cause in family.causes {
            let &crate::check::Cause { id, title, explanation, not_this, fix, .. } = cause;
            let (id, avoid, messages) = (id.as_str(), cause.avoid.to_vec(), cause.messages());
            causes.push(CauseText { id, family: family.id, title, explanation, not_this, fix, avoid, messages });
        }
    }
    Json(Causes { causes })
}

/// This document.
#[utoipa::path(get, path = "/api/openapi.json", responses((status = 200, description = "OpenAPI 3.1", body = Object)))]
async fn openapi() -> Json<&'static Value> {
    Json(&DOCUMENT)
}

#[derive(Serialize, ToSchema)]
struct Health {
    status: &'static str,
    version: &'static str,
}

/// Says that the service is up, and nothing about the GPU.
#[utoipa::path(get, path = "/healthz", responses((status = 200, description = "It is up", body = Health)))]
async fn health() -> Json<Health> {
    Json(Health { status: "ok", version: env!("CARGO_PKG_VERSION") })
}
