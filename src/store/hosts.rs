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
use crate::report::profile::{self, Profile};
use crate::report::standing::{Card, Ledger};
use crate::report::{SLOWER_THAN_BEFORE, StandingFinding, SubjectKind};

#[derive(Clone, Default, Serialize, ToSchema)]
pub struct HostState {
    pub id: String,
    pub name: String,
    pub label: Option<String>,
    /// That of its shell's last run, unless something worse stands. `unknown` until its first run arrives.
    pub verdict: String,
    /// The cause that the verdict rests on.
    pub cause: Option<String>,
    /// The errors and warnings that no later check has cleared, the worst first.
    #[schema(value_type = Vec<StandingFinding>)]
    pub standing: Arc<[StandingFinding]>,
    /// The id of the run that shows the cause, or else of `present`.
    #[serde(skip)]
    pub telling_run: Option<String>,
    /// Its newest run of a shell, or else its newest.
    #[serde(skip)]
    pub present: Option<Arc<RunSummary>>,
    /// Its newest run of any subject. Null until the first arrives.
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
    /// The main facts of its shell's last run, by their labels.
    #[schema(value_type = Object)]
    pub facts: Arc<Profile>,
    /// Equal for hosts whose facts are alike.
    #[serde(skip)]
    pub likeness: u64,
    /// The measures whose last figure was slower than the GPU's level, as in `GPU 0: copy`.
    pub slowdowns: BTreeMap<String, Slowdown>,
    /// Why its last benchmark measured nothing, if so.
    pub unmeasured: Option<String>,
    /// Those that have been measured and are still there.
    #[serde(skip)]
    pub gpus: Arc<[MeasuredGpu]>,
    /// What it is called beside hosts of the same name.
    #[serde(skip)]
    pub distinct_title: Option<String>,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct Slowdown {
    pub percent: u32,
    /// The id of the run that showed it.
    pub run: String,
}

pub struct MeasuredGpu {
    pub model: String,
    pub device: u32,
    /// In the order of [`MEASURES`]. A page of a large lab looks up a few hundred thousand of them.
    pub figures: Box<[Option<f64>]>,
    /// When each was taken, where that is known.
    pub times: Box<[Option<Timestamp>]>,
}

impl MeasuredGpu {
    pub fn of(card: &Card) -> Self {
        let all = || MEASURES.iter().map(|measure| card.figures.get(measure.name));
        Self {
            model: card.model.clone(),
            device: card.number,
            figures: all().map(|figure| Some(figure?.0)).collect(),
            times: all().map(|figure| figure?.1.map(super::moment)).collect(),
        }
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

    /// Takes all that follows from what stands. `present` must be set.
    pub(super) fn sum_up(&mut self, ledger: &Ledger) {
        self.standing = ledger.standing().into();
        self.gpus = ledger.cards.iter().filter(|card| !card.figures.is_empty()).map(MeasuredGpu::of).collect();
        for finding in self.standing.iter().filter(|finding| finding.cause == SLOWER_THAN_BEFORE) {
            for (measure, percent) in finding.measures() {
                let slowdown = Slowdown { percent: percent.unwrap_or_default(), run: finding.run.clone() };
                self.slowdowns.insert(format!("{}: {measure}", finding.subject.name), slowdown);
            }
        }
        let Some(run) = &self.present else { return "unknown".clone_into(&mut self.verdict) };
        let elsewhere = self.standing.iter().find(|finding| finding.run != run.id);
        let (verdict, cause, telling_run) = match (run.verdict.as_str(), elsewhere) {
            (own, Some(it)) if own != "broken" && ledger.breaks_the_host(it) => ("broken", Some(&it.cause), &it.run),
            (own, Some(it)) if own != "broken" && own != "warning" => ("warning", Some(&it.cause), &it.run),
            (own, _) => (own, run.cause.as_ref(), &run.id),
        };
        (self.verdict, self.cause, self.telling_run) = (verdict.to_owned(), cause.cloned(), Some(telling_run.clone()));
    }

    /// Whether a reader takes this run for the host's state.
    pub fn is_shown_by(&self, run: &str) -> bool {
        [&self.present, &self.latest].into_iter().flatten().any(|it| it.id == run)
    }

    /// What stands, and the given run does not show.
    pub fn standing_beside(&self, run: &str) -> Vec<StandingFinding> {
        self.standing.iter().filter(|finding| finding.run != run).cloned().collect()
    }

    pub fn has_a_faulty_gpu(&self) -> bool {
        self.standing.iter().any(|finding| finding.subject.kind == SubjectKind::Gpu)
    }

    pub fn works(&self) -> bool {
        matches!(self.verdict.as_str(), "ok" | "warning")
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
