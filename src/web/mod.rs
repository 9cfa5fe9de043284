//! The local service: pages for people and JSON for scripts, over the same jobs and history.

mod api;
mod assets;
mod explain;
mod guard;
mod listen;
mod options;
mod pages;
mod problem;

use std::future::IntoFuture;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderValue, header};
use axum::routing::{get, post};
use axum::{Router, middleware};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::set_header::SetResponseHeaderLayer;

use crate::doctor::{Doctor, Job, Jobs, LARGEST_REPORT, Request};
use crate::logs::LARGEST_LOG;

use problem::Problem;

const LARGEST_OPTIONS: usize = 64 << 10;
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(3);
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

#[derive(Clone)]
struct Service {
    jobs: Arc<Jobs>,
    /// The environment and the Python that a request probes unless it asks for others.
    usual: Request,
}

impl Service {
    /// Work that blocks, such as a query, on a thread where it may.
    async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Doctor) -> Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        let doctor = Arc::clone(&self.jobs.doctor);
        Ok(tokio::task::spawn_blocking(move || work(&doctor)).await??)
    }

    fn job(&self, id: &str) -> Result<Arc<Job>, Problem> {
        self.jobs.find(id).ok_or_else(|| Problem::not_found("there is no such job; finished runs are in the history"))
    }
}

/// Serves until Ctrl-C or SIGTERM.
pub fn serve(doctor: Doctor, address: &str, usual: Request) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let service = Service { jobs: Arc::new(Jobs::new(doctor)), usual };
    runtime.block_on(async {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let (listeners, url) = listen::bind(address).await?;
        println!("cudoctor is serving at {url} (Ctrl-C stops it)");

        let stop = watch::Sender::new(());
        let mut servers = JoinSet::new();
        for listener in listeners {
            let mut stop = stop.subscribe();
            let stopped = async move { stop.changed().await.unwrap_or_default() };
            servers.spawn(axum::serve(listener, router(service.clone())).with_graceful_shutdown(stopped).into_future());
        }
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        stop.send_replace(());
        // A client that holds its connection open does not get to hold the service too.
        let _ = tokio::time::timeout(SHUTDOWN_PATIENCE, async {
            tokio::join!(service.jobs.cancel_all(), servers.join_all())
        })
        .await;
        anyhow::Ok(())
    })?;
    runtime.shutdown_background();
    Ok(())
}

fn router(service: Service) -> Router {
    let always = |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    Router::new()
        .route("/", get(pages::report::fresh))
        .route("/probe", post(pages::job::probe))
        .route("/bench", post(pages::job::bench))
        .route(
            "/explain",
            get(pages::explain::form).post(pages::explain::answer).layer(DefaultBodyLimit::max(LARGEST_LOG)),
        )
        .route("/jobs/{id}", get(pages::job::follow))
        .route("/jobs/{id}/cancel", post(pages::job::cancel))
        .route("/runs", get(pages::history::list))
        .route("/runs/{id}", get(pages::report::stored).post(pages::report::annotate))
        .route("/runs/{id}/accept", post(pages::report::accept))
        .route("/diff", get(pages::history::diff))
        .route("/benchmarks", get(pages::history::benchmarks))
        .route(
            "/import",
            get(pages::import::form)
                .post(pages::import::store)
                .layer(DefaultBodyLimit::max(LARGEST_REPORT + LARGEST_OPTIONS)),
        )
        .route("/api", get(pages::reference::page))
        .route("/causes", get(pages::causes::list))
        .route("/causes/{id}", get(pages::causes::one))
        .route("/static/{name}", get(assets::serve))
        .merge(api::routes())
        .fallback(async || Problem::not_found("there is nothing at this address"))
        .layer(DefaultBodyLimit::max(LARGEST_OPTIONS))
        .layer(CatchPanicLayer::new())
        .layer(middleware::from_fn(guard::admit))
        .layer(middleware::from_fn(problem::present))
        .layer(always(header::CONTENT_SECURITY_POLICY, CONTENT_POLICY))
        .layer(always(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(always(header::REFERRER_POLICY, "same-origin"))
        .layer(always(header::CACHE_CONTROL, "no-store"))
        .with_state(service)
}
