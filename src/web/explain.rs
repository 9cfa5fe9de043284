//! Explaining a log, for the API and for the paste box.

use std::sync::{Arc, Weak};

use axum::body::Bytes;
use serde::Deserialize;
use tokio::sync::Semaphore;

use super::{Problem, Service, options};
use crate::diagnose::{Against, Origin};
use crate::job_control::JobControl;
use crate::report::{EnvironmentSource, Explanation};

/// Tidying a log may copy it, and scanning it takes a thread.
static TURNS: Semaphore = Semaphore::const_new(2);

#[derive(Default, Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Choices {
    /// `wsl`, `linux`, `container` or `windows`: the log is from another machine, and this one is not consulted.
    pub platform: Option<Origin>,
    /// A stored or imported run to check the log against, instead of this machine as it is now.
    pub run: Option<String>,
    /// `caller` or `fresh_shell`.
    pub environment: Option<EnvironmentSource>,
    /// An id from a report's `readings.pythons`.
    pub python: Option<String>,
}

pub async fn explain(service: &Service, choices: Choices, log: Bytes) -> Result<Explanation, Problem> {
    let turn = TURNS.acquire().await?;
    let probe = options::request(service, choices.environment, choices.python).await?;
    let against = Against::choose(choices.run, choices.platform, probe)?;
    let waiting = Arc::new(());
    let client = Client(Arc::downgrade(&waiting));
    let explained = service.ask(move |doctor| {
        // The turn lasts as long as the work, also when the client has gone.
        let _turn = turn;
        doctor.explain(&log, &against, &client)
    });
    explained.await
}

/// A client that hangs up drops its request, and with it what this points at.
struct Client(Weak<()>);

impl JobControl for Client {
    fn progress(&self, _: &str) {}

    fn is_cancelled(&self) -> bool {
        self.0.strong_count() == 0
    }
}
