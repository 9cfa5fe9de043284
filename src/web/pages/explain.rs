use askama::Template;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::response::IntoResponse;
use clap::ValueEnum;
use serde::Deserialize;

use super::shelf::Shelf;
use super::{PageResult, go_to, show};
use crate::diagnose::Origin;
use crate::report::{EnvironmentSource, Explanation, Standing, Trial, wire_name};
use crate::views::{Offer, Site};
use crate::web::explain::{self, Choices};
use crate::web::{Problem, Service};

static ANSWERS: Shelf<(Pasted, Explanation)> = Shelf::new();

#[derive(Template)]
#[template(path = "explanation.html")]
struct ExplanationPage<'a> {
    site: Site,
    offer: Offer,
    pasted: &'a Pasted,
    explanation: Option<&'a Explanation>,
    error: Option<&'a str>,
}

#[derive(Default, Deserialize)]
struct Pasted {
    log: String,
    /// Empty for this machine, and `run:ID` for what a stored run looked at.
    #[serde(default)]
    platform: String,
    /// Without these, it is checked as the pages probe.
    environment: Option<EnvironmentSource>,
    python: Option<String>,
}

impl Pasted {
    async fn offer(&self, service: &Service) -> Result<Offer, Problem> {
        let usual = service.offer().await?;
        let environment = self.environment.unwrap_or(usual.environment);
        Ok(Offer { environment, python: self.python.clone().unwrap_or(usual.python), ..usual })
    }

    async fn page(&self, service: &Service, site: Site, outcome: Result<Option<&Explanation>, &str>) -> PageResult {
        let (offer, explanation) = (self.offer(service).await?, outcome.unwrap_or_default());
        show(&ExplanationPage { site, offer, pasted: self, explanation, error: outcome.err() })
    }
}

pub async fn form(State(service): State<Service>, site: Site) -> PageResult {
    Pasted::default().page(&service, site, Ok(None)).await
}

/// Whatever comes of it, the page still has the log.
pub async fn answer(State(service): State<Service>, site: Site, form: Bytes) -> PageResult {
    let pasted: Pasted =
        serde_urlencoded::from_bytes(&form).map_err(|error| Problem::bad_request(error.to_string()))?;
    drop(form);
    let Offer { environment, python, .. } = pasted.offer(&service).await?;
    let choices = Choices {
        run: pasted.platform.strip_prefix("run:").map(str::to_owned),
        platform: Origin::from_str(&pasted.platform, true).ok(),
        environment: Some(environment),
        python: Some(python),
    };
    let bytes = pasted.log.len();
    match explain::explain(&service, choices, pasted.log.clone().into()).await {
        Ok(explanation) => go_to(&format!("/explain/{}", ANSWERS.put((pasted, explanation), bytes))),
        Err(Problem { status, detail }) => {
            Ok((status, pasted.page(&service, site, Err(&detail)).await?).into_response())
        }
    }
}

pub async fn kept(State(service): State<Service>, site: Site, Path(id): Path<String>) -> PageResult {
    match ANSWERS.get(&id) {
        Some(answer) => answer.0.page(&service, site, Ok(Some(&answer.1))).await,
        None => Pasted::default().page(&service, site, Err("that answer is no longer kept; paste the log again")).await,
    }
}
