//! Runs a job: collect, judge, try fixes, store. The command line, the service and the agent all come here.

mod breaking_change;
mod deep;
mod explain;
mod jobs;
mod other_environment;
pub mod other_targets;
mod program;

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

pub use explain::{Against, Origin};
pub use jobs::{INTERRUPTED, Job, JobState, Jobs};
pub use other_environment::Contrast;
pub use other_targets::Subject;
pub use program::{Rerun, Watched};

use crate::advise;
use crate::causes;
use crate::check::{Claim, Machine};
use crate::child::Environment;
use crate::data_dir::DataDir;
use crate::examine::{choose_target, examine};
use crate::facts;
use crate::fix::{offer, verify};
use crate::gpu::{GpuLock, StuckWorkers, Supervisor};
use crate::history::baseline;
use crate::job_control::Watcher;
use crate::judge;
use crate::report::{self, Advice, Host, Report, Verdict, outline, secrets, units};
use crate::request::{Request, Work};
use crate::store::{Keep, Source, Store};
use crate::target::Target;

/// Long enough for a default benchmark of several GPUs to finish first.
const LOCK_PATIENCE: Duration = Duration::from_secs(60);
const PRUNING_PERIOD: Duration = Duration::from_secs(60 * 60);

pub struct Doctor {
    /// A folder that cannot be used costs the history, and never the diagnosis.
    store: Result<Store>,
    stuck: StuckWorkers,
    call_limit: Duration,
    /// Without this, no run is ever deleted unasked.
    retain_days: Option<u32>,
    pruned_at: Mutex<Option<Instant>>,
}

/// A report with what it was made from, which is what a log is checked against.
#[derive(Clone)]
pub struct Diagnosis {
    pub target: Target,
    pub report: Report,
    pub machine: Machine,
    pub claims: Vec<Claim>,
}

impl Diagnosis {
    pub fn seen(&self) -> verify::Seen {
        verify::Seen { machine: self.machine.clone(), claims: self.claims.clone(), has_old_facts: false }
    }
}

impl Doctor {
    pub fn new(data_dir: Option<&Path>, call_limit: Duration, retain_days: Option<u32>) -> Self {
        let folder = DataDir::open(data_dir);
        Self {
            stuck: StuckWorkers::new(folder.as_ref().ok().cloned()),
            store: folder.map(Store::new),
            call_limit,
            retain_days,
            pruned_at: Mutex::default(),
        }
    }

    #[cfg(unix)]
    fn without_history(call_limit: Duration) -> Self {
        let store = Err(anyhow!("this cudoctor keeps no history"));
        Self { store, stuck: StuckWorkers::new(None), call_limit, retain_days: None, pruned_at: Mutex::default() }
    }

    pub fn store(&self) -> Result<&Store> {
        self.store.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    pub fn folder(&self) -> Result<&DataDir> {
        Ok(&self.store()?.folder)
    }

    pub fn run(&self, request: &Request, watcher: &dyn Watcher) -> Result<Report> {
        let mut report = self.diagnose(request, watcher)?.report;
        self.keep(&mut report);
        Ok(report)
    }

    /// `packages` are names from `advise::advisable`.
    pub fn advise(&self, packages: &[&str], request: &Request, watcher: &dyn Watcher) -> Result<Advice> {
        Ok(advise::advise(&self.diagnose(request, watcher)?.machine, packages))
    }

    /// The report is not stored yet.
    pub fn diagnose(&self, request: &Request, watcher: &dyn Watcher) -> Result<Diagnosis> {
        let mut warnings = Vec::new();
        let target = choose_target(request, watcher, &mut warnings);
        let _lock = self.lock(request, watcher, &mut warnings)?;
        let started = Instant::now();
        let supervisor = self.supervisor(&target.environment, request.is_scheduled, watcher);

        let mut machine = examine(supervisor, &target, &request.work)?;
        let host = self.host();
        if let Ok(store) = self.store() {
            // A history that cannot be read shows below, when the run cannot be stored in it.
            let _ = baseline::attach(store, &host.id, &mut machine.benchmarks);
        }
        let mut claims = causes::judge(&machine);
        verify::try_fixes(supervisor, &target, &machine, &mut claims, request.rehearses)?;
        if request.work == Work::Deep {
            deep::try_tools(supervisor, &mut machine, &mut claims)?;
        }
        let mut claims = judge::settle(&machine, claims);
        self.quieten_accepted(&host.id, &mut claims);
        offer::offer_fixes(&mut claims, &target);
        let conclusion = judge::conclude(&machine, claims.clone());

        let (mut facts, readings) = (serde_json::to_value(&machine.facts)?, serde_json::to_value(&machine.readings)?);
        secrets::scrub_facts(&mut facts);
        let mut unchecked = outline::unreadable(&facts);
        unchecked.extend(machine.readings.unreadable_sections());
        let bugs = unchecked.iter().filter(|note| facts::is_bug(&note.reason));
        warnings.extend(bugs.map(|note| format!("This run is incomplete, through {}", note.reason)));
        let mut report = Report {
            schema: report::SCHEMA,
            id: uuid::Uuid::new_v4().to_string(),
            created_at: machine.seen_at,
            host,
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            kind: request.work.kind(),
            environment: target.owner.clone(),
            verdict: conclusion.verdict,
            summary: conclusion.summary,
            elapsed_ms: units::milliseconds(started.elapsed()),
            program: None,
            steps: conclusion.steps,
            findings: conclusion.findings,
            since_it_worked: None,
            benchmarks: machine.benchmarks.clone(),
            unchecked,
            frameworks_not_run: conclusion.frameworks_not_run,
            normal: conclusion.normal,
            warnings,
            facts,
            readings,
        };
        if let Some(reason) = report.why_unmeasured() {
            report.summary = match report.verdict {
                Verdict::Broken => format!("{} Nothing was measured.", report.summary),
                _ => format!("Nothing was measured: {}. {}", reason.trim_end_matches('.'), report.summary),
            };
        }
        if let Ok(Some(working)) = self.last_working_like(&report, None) {
            report.since_it_worked = Some(breaking_change::since(&working, &report, supervisor)?);
        }
        Ok(Diagnosis { target, report, machine, claims })
    }

    pub fn supervisor<'a>(
        &'a self,
        environment: &'a Environment,
        spares_busy_gpus: bool,
        watcher: &'a dyn Watcher,
    ) -> Supervisor<'a> {
        Supervisor {
            environment,
            call_limit: self.call_limit,
            give_up_at: None,
            spares_busy_gpus,
            watcher,
            stuck: &self.stuck,
        }
    }

    pub fn keep(&self, report: &mut Report) {
        if report.since_it_worked.is_none() {
            report.since_it_worked = self.since_it_worked(report, None).ok().flatten();
        }
        if let Err(error) =
            serde_json::to_value(&*report).map_err(Into::into).and_then(|json| self.file(json, Source::Local))
        {
            report.warnings.push(format!("{}: {error:#}", report::NOT_STORED));
        } else if let Err(error) = self.prune_hourly() {
            report.warnings.push(format!("Old runs were not deleted: {error:#}"));
        }
    }

    /// A viewer takes many runs a second, and pruning looks at every host.
    pub fn prune_hourly(&self) -> Result<()> {
        let mut last = self.pruned_at.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(days) = self.retain_days else { return Ok(()) };
        if last.is_some_and(|last| last.elapsed() <= PRUNING_PERIOD) {
            return Ok(());
        }
        *last = Some(Instant::now());
        self.store()?.prune(Keep::Days(days), false).map(drop)
    }

    pub fn lock(
        &self,
        request: &Request,
        watcher: &dyn Watcher,
        warnings: &mut Vec<String>,
    ) -> Result<Option<GpuLock>> {
        let Ok(folder) = self.folder() else { return Ok(None) };
        let lock = GpuLock::acquire(folder, request.work.noun(), LOCK_PATIENCE, watcher)?;
        let warn = |error| warnings.push(format!("Another cudoctor may have used the GPU meanwhile: {error:#}"));
        Ok(lock.map_err(warn).ok())
    }

    /// The job of any cudoctor that has the GPU now.
    pub fn gpu_holder(&self) -> Option<String> {
        GpuLock::holder(self.folder().ok()?)
    }

    pub fn would_wait_long(&self) -> bool {
        self.folder().is_ok_and(GpuLock::is_held_for_long)
    }

    pub fn host(&self) -> Host {
        Host {
            id: self.store().and_then(Store::host_id).unwrap_or_else(|_| uuid::Uuid::nil().to_string()),
            name: gethostname::gethostname().to_string_lossy().into_owned(),
        }
    }
}
