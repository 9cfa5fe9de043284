use askama::Template;
use axum::body::Bytes;
use axum::extract::State;
use axum::response::IntoResponse;
use clap::ValueEnum;
use serde::Deserialize;

use super::{PageResult, show};
use crate::diagnose::Origin;
use crate::report::{Explanation, Standing, Trial, wire_name};
use crate::views::Site;
use crate::web::explain::{self, Choices};
use crate::web::{Problem, Service};

#[derive(Default, Template)]
#[template(path = "explanation.html")]
struct ExplanationPage {
    site: Site,
    pasted: Pasted,
    explanation: Option<Explanation>,
    error: Option<String>,
}

#[derive(Default, Deserialize)]
struct Pasted {
    log: String,
    /// Empty for this machine, and `run:ID` for the machine of a stored run.
    #[serde(default)]
    platform: String,
}

pub async fn form(site: Site) -> PageResult {
    show(&ExplanationPage { site, ..ExplanationPage::default() })
}

/// Whatever comes of it, the page still has the log.
pub async fn answer(State(service): State<Service>, site: Site, form: Bytes) -> PageResult {
    let pasted: Pasted =
        serde_urlencoded::from_bytes(&form).map_err(|error| Problem::bad_request(error.to_string()))?;
    drop(form);
    let choice = service.ask(|doctor| Ok(doctor.history.page_settings())).await?;
    let choices = Choices {
        run: pasted.platform.strip_prefix("run:").map(str::to_owned),
        platform: Origin::from_str(&pasted.platform, true).ok(),
        environment: Some(choice.environment),
        python: Some(choice.python),
    };
    let outcome = explain::explain(&service, choices, pasted.log.clone().into()).await;
    let page = ExplanationPage { site, pasted, ..ExplanationPage::default() };
    match outcome {
        Ok(explanation) => show(&ExplanationPage { explanation: Some(explanation), ..page }),
        Err(Problem { status, detail }) => {
            Ok((status, show(&ExplanationPage { error: Some(detail), ..page })?).into_response())
        }
    }
}
