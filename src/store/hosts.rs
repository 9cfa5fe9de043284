//! Every host that has runs here or has joined: its state, its label, and its removal.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde::Serialize;
use utoipa::ToSchema;

use super::listing::resolve_host;
use super::{NotFound, RunSummary, Store, roster, upkeep};
use crate::gpu::bench::MEASURES;
use crate::report::SLOWER_THAN_BEFORE;
use crate::report::profile::{self, Figures, Profile, Slowdown};

#[derive(Clone, Default, Serialize, ToSchema)]
pub struct HostState {
    pub id: String,
    pub name: String,
    pub label: Option<String>,
    /// Null until its first run arrives.
    #[schema(value_type = Option<RunSummary>)]
    pub latest: Option<Arc<RunSummary>>,
    /// Null for a host that has not joined: this machine, or one whose runs were imported.
    pub agent_version: Option<String>,
    /// By the viewer's clock.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub last_contact: Option<Timestamp>,
    /// Its agent is overdue.
    pub silent: bool,
    pub revoked: bool,
    /// The id of the host whose token it came with.
    pub clone_of: Option<String>,
    /// The main facts of its latest run, by their labels.
    #[schema(value_type = Object)]
    pub facts: Arc<Profile>,
    /// Equal for hosts whose facts are alike.
    #[serde(skip)]
    pub likeness: u64,
    /// The measures whose last figure was slower than the GPU's level, as in `GPU 0: copy`. A probe does not end that.
    pub slowdowns: BTreeMap<String, Slowdown>,
    /// Why its last benchmark measured nothing, if so.
    pub unmeasured: Option<String>,
    /// Those that have been measured and are still there.
    #[serde(skip)]
    pub gpus: Arc<[MeasuredGpu]>,
    /// As JSON, the second at which each of their figures was taken. Few of them are ever shown.
    #[serde(skip)]
    pub figure_times: Arc<str>,
    /// What it is called beside hosts of the same name.
    #[serde(skip)]
    pub distinct_title: Option<String>,
}

pub struct MeasuredGpu {
    pub model: String,
    pub device: u32,
    /// In the order of [`MEASURES`]. A page of a large lab looks up a few hundred thousand of them.
    pub figures: Box<[Option<f64>]>,
}

impl MeasuredGpu {
    /// `listed` is the host's fact about its GPUs.
    pub fn all(figures: &Figures, listed: &str) -> Arc<[Self]> {
        let mut all = Vec::new();
        for (model, gpus) in figures.iter().filter(|(model, _)| listed.split(", ").any(|it| it.ends_with(*model))) {
            for (&device, by_name) in gpus {
                let figures = MEASURES.iter().map(|measure| by_name.get(measure.name).copied()).collect();
                all.push(Self { model: model.clone(), device, figures });
            }
        }
        all.into()
    }
}

impl HostState {
    pub fn title(&self) -> &str {
        self.distinct_title.as_deref().unwrap_or(self.plain_title())
    }

    pub fn plain_title(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.name)
    }

    pub fn fact(&self, label: &str) -> &str {
        self.facts.get(label).map_or("", String::as_str)
    }

    pub fn distro(&self) -> &str {
        self.facts.get(profile::WSL_NAME).map_or_else(|| self.fact(profile::DISTRO), String::as_str)
    }

    pub fn verdict(&self) -> &str {
        match &self.latest {
            Some(run) if run.verdict == "ok" && !self.slowdowns.is_empty() => "warning",
            Some(run) => &run.verdict,
            None => "unknown",
        }
    }

    pub fn cause(&self) -> Option<&str> {
        self.latest.as_ref()?.cause.as_deref().or(self.slowdowns.values().next().and(Some(SLOWER_THAN_BEFORE)))
    }

    /// The id of the run that shows its cause.
    pub fn telling_run(&self) -> Option<&str> {
        let latest = self.latest.as_ref()?;
        match self.slowdowns.values().next() {
            Some(slowdown) if latest.cause.is_none() => Some(&slowdown.run),
            _ => Some(&latest.id),
        }
    }

    pub fn works(&self) -> bool {
        matches!(self.verdict(), "ok" | "warning")
    }

    pub fn takes_requests(&self) -> bool {
        self.agent_version.is_some() && !self.revoked
    }
}

impl Store {
    /// By their plain titles, whatever the letter case.
    pub fn hosts(&self) -> Result<Vec<Arc<HostState>>> {
        self.with_handle(|handle| handle.roster.all(&*handle.connection.transaction()?))
    }

    pub fn host(&self, name: &str) -> Result<HostState> {
        let host = self.with(|connection| roster::one(connection, &resolve_host(connection, name)?))?;
        Ok(host.ok_or_else(|| NotFound(format!("there is no host {name:?}")))?)
    }

    /// For measures whose slower figures the user has accepted.
    pub fn end_slowdowns(&self, host: &str, subjects: &[String]) -> Result<()> {
        let ended: BTreeMap<_, _> = subjects.iter().map(|subject| (subject, ())).collect();
        let update = "UPDATE hosts SET slowdowns = json_patch(slowdowns, ?) WHERE id = ?";
        self.execute(update, params![serde_json::to_string(&ended)?, host])
    }

    pub fn set_label(&self, host: &str, label: Option<&str>) -> Result<()> {
        self.execute("UPDATE hosts SET label = ? WHERE id = ?", params![label, host])
    }
}

/// With all its runs.
pub fn delete_host(connection: &Connection, host: &str) -> Result<()> {
    connection.execute("DELETE FROM outbox WHERE seq IN (SELECT seq FROM runs WHERE host_id = ?)", [host])?;
    for table in ["runs", "streaks", "accepted_warnings"] {
        connection.execute(&format!("DELETE FROM {table} WHERE host_id = ?"), [host])?;
    }
    connection.execute("DELETE FROM hosts WHERE id = ?", [host])?;
    Ok(connection.execute_batch(upkeep::DROP_UNUSED_PARTS)?)
}
