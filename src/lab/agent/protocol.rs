//! What an agent and its viewer say to each other. Either ignores fields that it does not know, except in a job.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::lab::Outcome;
use crate::report::Host;
use crate::request::{BadRequest, BenchChoices, Work};

/// It goes up only for a change that the other side cannot ignore.
pub const PROTOCOL: u32 = 2;
/// Below the idle limits of common proxies and of NAT.
pub const LONGEST_WAIT_SECONDS: u32 = 25;
/// Covers a wait at the viewer, a wait for the GPU's lock, and a probe of a driver that hangs.
pub const SILENT_AFTER_SECONDS: u32 = 150;
/// How often a host checks in while it works on a request.
pub const HEARTBEAT: Duration = Duration::from_secs(2);
/// After this long without one, the request has failed.
pub const HEARTBEAT_PATIENCE_SECONDS: u32 = 20;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Joining {
    pub protocol: u32,
    pub host: Host,
    /// The token that the host has made for itself.
    #[schema(min_length = 32)]
    pub token: String,
    /// The one that it had when the viewer turned it away.
    #[serde(default)]
    pub former_token: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Starting {
    pub request: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CheckIn {
    pub protocol: u32,
    pub name: String,
    pub agent_version: String,
    /// One more than that of the last check-in that was answered.
    #[schema(minimum = 1)]
    pub turn: u32,
    /// Random, and new with each turn.
    #[schema(min_length = 32)]
    pub nonce: String,
    /// Random, and new with each start of the agent.
    #[serde(default)]
    pub process: String,
    /// How long the viewer may hold the answer back while it has no request.
    pub wait_seconds: u32,
    pub silent_after_seconds: u32,
    pub outcome: Option<Outcome>,
    /// The request that it is working on.
    #[serde(default)]
    pub working_on: Option<String>,
    /// It runs with `--once`.
    #[serde(default)]
    pub only_visits: bool,
    /// Set when the viewer has answered 409 to this very check-in. It then makes the host a clone.
    #[serde(default)]
    pub insists: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Answer {
    /// The host's token is this check-in's nonce from now on.
    pub clone: bool,
    pub request: Option<Offer>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Offer {
    pub id: String,
    /// Read apart, so that a job which this version does not know fails by itself.
    #[schema(value_type = RemoteJob)]
    pub job: Value,
}

/// All that a viewer can ask of a host.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub enum RemoteJob {
    Probe { deep: bool },
    Bench { measures: Vec<String>, device: Option<u32> },
}

impl RemoteJob {
    pub fn work(&self) -> Result<Work, BadRequest> {
        match self {
            Self::Probe { deep } => Ok(Work::probe(*deep)),
            Self::Bench { measures, device } => {
                Work::bench(BenchChoices { measures: measures.clone(), device: *device, ..BenchChoices::default() })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_job_carries_no_command_path_variable_or_force() {
        let work = |job| serde_json::from_value::<RemoteJob>(job).ok().and_then(|job| job.work().ok());
        assert_eq!(work(json!({"kind": "probe", "deep": true})), Some(Work::Deep));
        for job in [
            json!({"kind": "run", "program": "id"}),
            json!({"kind": "probe", "deep": false, "python": "/tmp/x"}),
            json!({"kind": "bench", "measures": [], "force": true}),
            json!({"kind": "bench", "measures": ["../x"]}),
        ] {
            assert_eq!(work(job), None);
        }
    }
}
