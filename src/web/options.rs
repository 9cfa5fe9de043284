//! The options of a probe or a benchmark, from the query, a form or a JSON body.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Problem, Service};
use crate::history::PageSettings;
use crate::report::EnvironmentSource;
use crate::request::{BenchChoices, Request, Work};

pub const DEEP_IS_FOR_PROBES: &str = "deep is an option of a probe, not of a benchmark";

/// Unknown names are refused: a misspelt option must not quietly run something else.
#[derive(Default, Serialize, Deserialize, ToSchema, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Options {
    /// `caller` or `fresh_shell`.
    environment: Option<EnvironmentSource>,
    /// An id from a report's `readings.pythons`.
    python: Option<String>,
    /// False asks for a job to follow instead of the report.
    wait: Option<bool>,
    /// For a probe: also use the compilers, debuggers and frameworks.
    deep: Option<bool>,
    /// For a benchmark: names, with commas between them. The suite by default.
    #[param(value_type = Option<String>)]
    measures: Option<Names>,
    /// For a benchmark: one GPU.
    device: Option<u32>,
    /// For a benchmark: measure even a GPU that is in use.
    force: Option<bool>,
    /// For the burn test: its length.
    #[param(minimum = 1, maximum = 86400)]
    #[schema(minimum = 1, maximum = 86400)]
    burn_seconds: Option<u32>,
    /// For a benchmark: the most that burn, spill and pinned-ceiling may allocate.
    #[param(minimum = 1)]
    #[schema(minimum = 1)]
    cap_mib: Option<u32>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "measures must be a list of names, or names with commas between them")]
pub enum Names {
    List(Vec<String>),
    Joined(String),
}

impl Names {
    pub fn list(names: Option<Self>) -> Vec<String> {
        match names {
            Some(Self::List(names)) => names,
            Some(Self::Joined(names)) => vec![names],
            None => Vec::new(),
        }
    }
}

impl Options {
    /// For a page's button: what it names is remembered, and what it leaves out is as the user chose before.
    pub async fn following_the_choice(self, service: &Service) -> Result<Self, Problem> {
        let before = service.ask(|doctor| Ok(doctor.history.page_settings())).await?;
        let choice = PageSettings {
            environment: self.environment.unwrap_or(before.environment),
            python: self.python.unwrap_or_else(|| before.python.clone()),
        };
        let options = Self { environment: Some(choice.environment), python: Some(choice.python.clone()), ..self };
        if choice != before {
            request(service, options.environment, options.python.clone()).await?;
            // A history that cannot be written costs the memory of it, and not the probe.
            let _ = service.ask(move |doctor| doctor.history.save_page_settings(&choice)).await;
        }
        Ok(options)
    }

    pub fn waits(&self) -> bool {
        self.wait.unwrap_or(true)
    }

    pub async fn probe(self, service: &Service) -> Result<Request, Problem> {
        if self.measures.is_some()
            || self.force.is_some()
            || self.device.or(self.burn_seconds).or(self.cap_mib).is_some()
        {
            return Err(Problem::bad_request("a probe takes only the options deep, environment, python and wait"));
        }
        Ok(Request {
            work: Work::probe(self.deep.unwrap_or_default()),
            ..request(service, self.environment, self.python).await?
        })
    }

    pub async fn bench(self, service: &Service) -> Result<Request, Problem> {
        if self.deep.is_some() {
            return Err(Problem::bad_request(DEEP_IS_FOR_PROBES));
        }
        let measures = Names::list(self.measures);
        let Self { device, burn_seconds, cap_mib, .. } = self;
        let choices = BenchChoices { measures, device, force: self.force.unwrap_or_default(), burn_seconds, cap_mib };
        Ok(Request { work: Work::bench(choices)?, ..request(service, self.environment, self.python).await? })
    }
}

/// A quick probe.
pub async fn request(
    service: &Service,
    environment: Option<EnvironmentSource>,
    python: Option<String>,
) -> Result<Request, Problem> {
    if !matches!(environment, None | Some(EnvironmentSource::Caller | EnvironmentSource::FreshShell)) {
        return Err(Problem::bad_request("environment must be caller or fresh_shell"));
    }
    let usual = service.usual.clone();
    let choice =
        PageSettings { environment: environment.unwrap_or(usual.environment), python: python.unwrap_or_default() };
    service.ask(move |doctor| doctor.history.as_chosen(&usual, &choice)).await
}
