//! Stored runs, and what users do with them.

mod acceptance;
pub mod baseline;
mod browsing;
mod page_settings;
mod records;
mod standing;
mod titles;

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

pub use browsing::{Choosable, HostChoice};
pub use page_settings::PageSettings;
pub use records::{Comparison, LARGEST_REPORT, LONGEST_NAME, check_id};
pub use titles::tell_apart;

use crate::data_dir::DataDir;
use crate::report::{Host, Report};
use crate::store::{Keep, Source, Store};

const PRUNING_PERIOD: Duration = Duration::from_secs(60 * 60);

pub struct History {
    /// A folder that cannot be used costs the history, and never the diagnosis.
    store: Result<Store>,
    /// Without this, no run is ever deleted unasked.
    retain_days: Option<u32>,
    pruned_at: Mutex<Option<Instant>>,
}

impl History {
    pub fn open(data_dir: Option<&Path>, retain_days: Option<u32>) -> Self {
        Self { store: DataDir::open(data_dir).map(Store::new), retain_days, pruned_at: Mutex::default() }
    }

    #[cfg(unix)]
    pub fn none() -> Self {
        Self { store: Err(anyhow!("this cudoctor keeps no history")), retain_days: None, pruned_at: Mutex::default() }
    }

    pub fn store(&self) -> Result<&Store> {
        self.store.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    pub fn folder(&self) -> Result<&DataDir> {
        Ok(&self.store()?.folder)
    }

    pub fn host(&self) -> Host {
        Host {
            id: self.store().and_then(Store::host_id).unwrap_or_else(|_| uuid::Uuid::nil().to_string()),
            name: gethostname::gethostname().to_string_lossy().into_owned(),
        }
    }

    /// Stores a run of this machine. A failure becomes one of its warnings.
    pub fn keep(&self, report: &mut Report) {
        if report.since_it_worked.is_none() {
            report.since_it_worked = self.since_it_worked(report, None).ok().flatten();
        }
        report.gone = self.files_that_are_gone(&report.host.id);
        if let Err(error) =
            serde_json::to_value(&*report).map_err(Into::into).and_then(|json| self.file(json, Source::Local))
        {
            report.warnings.push(format!("This run was not stored: {error:#}"));
            report.has_missed_the_store = true;
        } else if let Err(error) = self.prune_hourly() {
            report.warnings.push(format!("Old runs were not deleted: {error:#}"));
        }
        report.still_standing = self.standing_beside(&report.host.id, &report.id);
    }

    /// A viewer takes many runs a second, and pruning looks at every host.
    fn prune_hourly(&self) -> Result<()> {
        let mut last = self.pruned_at.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(days) = self.retain_days else { return Ok(()) };
        if last.is_some_and(|last| last.elapsed() <= PRUNING_PERIOD) {
            return Ok(());
        }
        *last = Some(Instant::now());
        self.store()?.prune(Keep::Days(days), false).map(drop)
    }
}
