//! What stands from earlier runs, and the events among them.

use std::path::Path;

use anyhow::{Result, ensure};

use super::History;
use crate::report::standing::Ledger;
use crate::report::{FixEvent, StandingFinding, Subject, SubjectKind};
use crate::request::BadRequest;

impl History {
    pub fn ledger(&self, host: &str) -> Result<Ledger> {
        self.store()?.ledger(host)
    }

    /// What stands on a host, and this run does not show.
    pub fn standing_beside(&self, host: &str, run: &str) -> Vec<StandingFinding> {
        self.store().and_then(|store| store.host(host)).map(|host| host.standing_beside(run)).unwrap_or_default()
    }

    /// On this machine. Asking makes no history where there is none.
    pub fn has_standing(&self, subject: &Subject) -> bool {
        let Some(store) = self.store().ok().filter(|store| store.exists()) else { return false };
        store.ledger(&self.host().id).is_ok_and(|ledger| ledger.findings.iter().any(|it| it.subject == *subject))
    }

    /// A run says so itself, so that a viewer hears of it too.
    pub(super) fn files_that_are_gone(&self, host: &str) -> Vec<String> {
        let ledger = self.ledger(host).unwrap_or_default();
        let files = ledger.findings.iter().filter_map(StandingFinding::file);
        files.filter(|file| matches!(Path::new(file).try_exists(), Ok(false))).map(str::to_owned).collect()
    }

    /// Takes the user's word that what a run found fault with is gone. Returns the titles of those subjects.
    pub fn forget(&self, name: &str) -> Result<Vec<String>> {
        let (store, mut subjects) = (self.store()?, Vec::new());
        let run = store.summary(name)?;
        store.change_ledger(&run.host.id, |ledger| {
            // A probe shows whether a GPU is gone, so a fault of one is never merely waved away.
            let of_run = ledger.findings.iter().filter(|it| it.run == run.id && it.subject.kind != SubjectKind::Gpu);
            subjects = of_run.map(|finding| finding.subject.clone()).collect();
            ledger.findings.retain(|finding| !subjects.contains(&finding.subject));
        })?;
        let refusal = format!("nothing of a shell, program, service or container stands from run {}", run.short_id());
        ensure!(!subjects.is_empty(), BadRequest(refusal));
        subjects.dedup();
        Ok(subjects.iter().map(Subject::title).collect())
    }

    /// A run that could not be stored has said so already.
    pub fn note_fix(&self, run: &str, event: &FixEvent) {
        let _ = self.store().and_then(|store| store.set_fix(run, event));
    }

    pub fn withdraw_undo(&self, fix: u32) {
        let _ = self.store().and_then(|store| store.withdraw_undo(fix));
    }
}
