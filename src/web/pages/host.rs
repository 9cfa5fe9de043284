//! One host of a lab, and its buttons.

use std::sync::Arc;

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::{Html, IntoResponse};
use serde::Deserialize;

use super::{PageResult, go_to};
use crate::lab::HostRequest;
use crate::lab::agent::protocol::RemoteJob;
use crate::store::HostState;
use crate::views::Site;
use crate::views::lab::{self, Model, most_alike};
use crate::web::lab::RemoteOptions;
use crate::web::{Problem, Service};

#[derive(Template)]
#[template(path = "host.html")]
struct HostPage<'a> {
    site: Site,
    clones: usize,
    host: &'a HostState,
    original: Option<&'a HostState>,
    alike: Option<&'a HostState>,
    requests: Vec<HostRequest>,
    models: Vec<Model<'a>>,
}

impl HostPage<'_> {
    fn is_this_machine(&self) -> bool {
        self.host.latest.as_ref().is_some_and(|run| !run.imported)
    }
}

#[derive(Deserialize)]
pub struct Label {
    label: String,
}

#[derive(Deserialize)]
pub struct Confirmation {
    #[serde(default)]
    sure: bool,
}

pub async fn page(State(service): State<Service>, site: Site, Path(id): Path<String>) -> PageResult {
    let (host, all) = with_others(&service, id).await?;
    let page = service.ask(move |doctor| {
        let current: Vec<_> =
            all.iter().map(Arc::as_ref).filter(|other| !other.revoked || other.id == host.id).collect();
        let page = HostPage {
            site,
            clones: all.iter().filter(|other| other.clone_of.as_ref() == Some(&host.id)).count(),
            original: all.iter().map(Arc::as_ref).find(|other| Some(&other.id) == host.clone_of.as_ref()),
            alike: most_alike(&host, &all),
            models: lab::models(&current, Some(&host.id)),
            requests: doctor.history.lab().recent_requests(&host.id)?,
            host: &host,
        };
        Ok(page.render()?)
    });
    Ok(Html(page.await?).into_response())
}

pub async fn compare(State(service): State<Service>, Path(id): Path<String>) -> PageResult {
    let (host, all) = with_others(&service, id).await?;
    match most_alike(&host, &all).and_then(|alike| alike.present.as_ref()).zip(host.telling_run.as_ref()) {
        Some((from, to)) => go_to(&format!("/diff?from={}&to={to}", from.id)),
        // The last working host may have gone since the link was shown.
        None => go_to(&format!("/hosts/{}", host.id)),
    }
}

pub async fn probe(
    State(service): State<Service>,
    Path(id): Path<String>,
    Form(options): Form<RemoteOptions>,
) -> PageResult {
    request(&service, id, options.probe()?, &options).await
}

pub async fn bench(
    State(service): State<Service>,
    Path(id): Path<String>,
    Form(options): Form<RemoteOptions>,
) -> PageResult {
    request(&service, id, options.bench()?, &options).await
}

pub async fn label(State(service): State<Service>, Path(id): Path<String>, Form(form): Form<Label>) -> PageResult {
    go_to(&format!("/hosts/{}", service.ask(move |doctor| doctor.history.lab().label_host(&id, &form.label)).await?.id))
}

pub async fn revoke(State(service): State<Service>, Path(id): Path<String>) -> PageResult {
    go_to(&format!("/hosts/{}", service.dismiss(id, false).await?))
}

pub async fn let_back(State(service): State<Service>, Path(id): Path<String>) -> PageResult {
    go_to(&format!("/hosts/{}", service.ask(move |doctor| doctor.history.lab().let_back(&id)).await?))
}

pub async fn remove(
    State(service): State<Service>,
    Path(id): Path<String>,
    Form(form): Form<Confirmation>,
) -> PageResult {
    form.check()?;
    service.dismiss(id, true).await?;
    go_to("/hosts")
}

impl Confirmation {
    fn check(&self) -> Result<(), Problem> {
        if self.sure { Ok(()) } else { Err(Problem::bad_request("this cannot be undone, so tick the box first")) }
    }
}

async fn with_others(service: &Service, id: String) -> Result<(Arc<HostState>, Vec<Arc<HostState>>), Problem> {
    let (host, all) = (service.ask(move |doctor| doctor.history.lab().host_named(&id)).await?, service.hosts().await?);
    // The list has the title that tells it from hosts of the same name.
    Ok((all.iter().find(|listed| listed.id == host.id).cloned().unwrap_or_else(|| host.into()), all))
}

async fn request(service: &Service, id: String, job: RemoteJob, options: &RemoteOptions) -> PageResult {
    let is_for_all = id == "all";
    match service.request(id, job, options).await?.first() {
        Some(request) if !is_for_all => go_to(&format!("/hosts/{}", request.host.id)),
        _ => go_to("/hosts"),
    }
}
