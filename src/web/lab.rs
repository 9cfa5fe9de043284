//! What the lab's pages and its API both do.

use std::sync::Arc;

use axum::http::HeaderMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::access::{self, loopback};
use super::options::Names;
use super::{Problem, Service};
use crate::lab::agent::protocol::RemoteJob;
use crate::lab::{ENROLMENT_SECONDS, HostRequest, Lab, Role};
use crate::store::HostState;

const LONGEST_EXPIRY_SECONDS: u32 = 24 * 60 * 60;

#[derive(Default, Serialize, Deserialize, ToSchema, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RemoteOptions {
    /// For a probe: also use the compilers, debuggers and frameworks.
    deep: Option<bool>,
    /// For a benchmark: names, with commas between them. The suite by default.
    #[param(value_type = Option<String>)]
    measures: Option<Names>,
    /// For a benchmark: one GPU.
    device: Option<u32>,
    /// How many seconds the request waits for its host. By default 300, or until the next visit of one that runs with `--once`.
    #[param(minimum = 1, maximum = 86400)]
    #[schema(minimum = 1, maximum = 86400)]
    expires_in: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub struct Invitation {
    /// The line to paste on each host.
    pub command: String,
    pub token: String,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
    /// The address in it works only on this machine.
    pub is_local: bool,
    /// The line names `ca.pem`, the certificate of the lab's own authority, which each host must be given.
    pub needs_ca: bool,
}

impl RemoteOptions {
    pub fn probe(&self) -> Result<RemoteJob, Problem> {
        match self.measures.is_some() || self.device.is_some() {
            true => Err(Problem::bad_request("a probe takes only the options deep and expires_in")),
            false => Ok(RemoteJob::Probe { deep: self.deep.unwrap_or_default() }),
        }
    }

    pub fn bench(&self) -> Result<RemoteJob, Problem> {
        match self.deep {
            Some(_) => Err(Problem::bad_request(super::options::DEEP_IS_FOR_PROBES)),
            None => Ok(RemoteJob::Bench { measures: Names::list(self.measures.clone()), device: self.device }),
        }
    }
}

impl Service {
    pub async fn hosts(&self) -> Result<Vec<Arc<HostState>>, Problem> {
        let is_viewer = self.settings.needs_credentials();
        self.ask(move |doctor| doctor.history.lab().hosts(is_viewer)).await
    }

    /// Asks one host, or `all`.
    pub async fn request(
        &self,
        host: String,
        job: RemoteJob,
        options: &RemoteOptions,
    ) -> Result<Vec<HostRequest>, Problem> {
        job.work()?;
        let expiry = options.expires_in;
        if expiry.is_some_and(|seconds| !(1..=LONGEST_EXPIRY_SECONDS).contains(&seconds)) {
            return Err(Problem::bad_request(format!("expires_in must be from 1 to {LONGEST_EXPIRY_SECONDS} seconds")));
        }
        let job = serde_json::to_value(job)?;
        let requests = self.ask(move |doctor| doctor.history.lab().request(&host, &job, expiry)).await?;
        requests.iter().for_each(|request| self.presence.ring(&request.host.id));
        Ok(requests)
    }

    /// Revokes a host and its clones, or with `remove` deletes it and its runs. Their agents hear of it at once.
    pub async fn dismiss(&self, name: String, remove: bool) -> Result<String, Problem> {
        let dismiss = move |lab: Lab| if remove { Ok(vec![lab.remove_host(&name)?]) } else { lab.revoke_host(&name) };
        let mut hosts = self.ask(move |doctor| dismiss(doctor.history.lab())).await?;
        hosts.iter().for_each(|host| self.presence.send_away(host));
        Ok(hosts.swap_remove(0))
    }

    pub async fn invite(&self, headers: &HeaderMap) -> Result<Invitation, Problem> {
        let host = access::host(headers).ok_or_else(|| Problem::bad_request("the request names no host"))?;
        let url = self.settings.public_url.clone().unwrap_or_else(|| format!("{}://{host}", self.settings.scheme()));
        let (made, token) = self
            .ask(|doctor| doctor.history.lab().create_token("a line to join", Role::Enrol, Some(ENROLMENT_SECONDS)))
            .await?;
        let ca = if self.has_private_certificate { " --ca ca.pem" } else { "" };
        Ok(Invitation {
            command: format!("cudoctor agent --viewer {}{ca} --token {token}", shlex::try_quote(&url)?),
            needs_ca: self.has_private_certificate,
            token,
            expires_at: made.expires_at.unwrap_or(Timestamp::MAX),
            is_local: self.settings.public_url.is_none() && loopback::is_loopback(&host),
        })
    }
}
