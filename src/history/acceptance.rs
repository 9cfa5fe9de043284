//! Warnings that the user has accepted. One stays quiet until it is about something new.

use anyhow::{Result, bail, ensure};

use super::History;
use crate::check::{Claim, subjects_of_evidence};
use crate::report::{SLOWER_THAN_BEFORE, Severity, StandingFinding};
use crate::request::BadRequest;

impl History {
    /// Without a run, it is the newest that shows the cause. Stored runs are never judged again.
    pub fn accept(&self, run: Option<&str>, cause: &str, is_accepted: bool) -> Result<()> {
        let (store, cause) = (self.store()?, cause.trim().to_lowercase());
        let standing = store.ledger(&self.host().id)?.findings;
        let shown_in = standing.iter().find(|finding| finding.cause == cause).map(|finding| finding.run.as_str());
        let run = store.find(run.or(shown_in).unwrap_or("latest"))?;
        let refusal = "this run came from another machine; accept the warning there";
        ensure!(!run.entry.imported, BadRequest(refusal.to_owned()));

        let host = &run.report.host.id;
        let finding = run.report.findings.iter().find(|finding| finding.cause == cause);
        match (finding, is_accepted) {
            (_, false) if cause == SLOWER_THAN_BEFORE => {
                ensure!(store.take_back_the_last_level(host)?, BadRequest("no level has been accepted".to_owned()));
                store.stop_accepting(host, &cause)?;
            }
            (None, _) => bail!(BadRequest(format!("run {} has no finding {cause:?}", run.entry.short_id()))),
            (Some(_), false) => store.stop_accepting(host, &cause)?,
            (Some(_), true) if cause == SLOWER_THAN_BEFORE => {
                let stands = standing.iter().any(|it| it.cause == cause && it.run == run.entry.id && !it.accepted);
                let refusal = "that slowdown no longer stands, so its figures are not the GPU's level. Measure again";
                ensure!(stands, BadRequest(refusal.to_owned()));
                // Silencing it would hide the next slowdown too.
                let slower = run.report.benchmarks.iter().filter(|it| it.slowdown().is_some());
                store.accept_level(host, &Vec::from_iter(slower.cloned()))?;
            }
            (Some(finding), true) => {
                let refusal = format!("only a warning can be accepted, and {cause} is not one");
                ensure!(finding.severity == Severity::Warning || finding.accepted, BadRequest(refusal));
                let subjects = if finding.subjects.is_empty() { &finding.evidence } else { &finding.subjects };
                store.accept(host, &cause, subjects)?;
            }
        }
        store.change_ledger(host, |ledger| {
            let is_meant = |it: &&mut StandingFinding| it.cause == cause && (!is_accepted || it.run == run.entry.id);
            ledger.findings.iter_mut().filter(is_meant).for_each(|finding| finding.accepted = is_accepted);
        })
    }

    /// Whether a GPU of this host is judged against figures that the user has accepted.
    pub fn has_accepted_level(&self, host: &str) -> bool {
        self.store().and_then(|store| store.accepted_levels(host)).is_ok_and(|levels| !levels.is_empty())
    }

    /// Turns each accepted warning into a note. Without a history, none is accepted.
    pub fn quieten_accepted(&self, host: &str, claims: &mut [Claim]) {
        let Ok(store) = self.store() else { return };
        for claim in claims.iter_mut().filter(|claim| claim.severity == Severity::Warning) {
            if is_covered(claim, &store.accepted(host, claim.cause.as_str()).unwrap_or_default()) {
                (claim.accepted, claim.severity) = (true, Severity::Info);
            }
        }
    }
}

/// What was accepted is a list of subjects, or the evidence of a run that had none.
fn is_covered(claim: &Claim, accepted: &[String]) -> bool {
    let accepted = subjects_of_evidence(accepted);
    let are_all_accepted =
        |subjects: Vec<String>| !subjects.is_empty() && subjects.iter().all(|it| accepted.contains(it));
    are_all_accepted(claim.subjects()) || are_all_accepted(subjects_of_evidence(&claim.evidence))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warning_is_covered_until_it_has_a_new_subject() {
        let slower = |figure: &str| Claim::warning(format!("copy on GPU 0: {figure} GB/s")).about("copy on GPU 0");
        let accepted = slower("400").subjects();
        assert!(is_covered(&slower("404"), &accepted));
        assert!(!is_covered(&slower("404").about("triad on GPU 0"), &accepted));
        assert!(!is_covered(&slower("404"), &[]));
    }

    #[test]
    fn evidence_that_an_earlier_release_accepted_still_covers_after_its_line_has_moved() {
        let accepted =
            ["CUDA_HOME is /opt/gone".to_owned(), "Set at /home/u/.bashrc:7: export CUDA_HOME=/opt/gone".to_owned()];
        let now = |folder: &str| {
            Claim::warning(format!("CUDA_HOME is {folder}"))
                .evidence(format!("Set at /home/u/.bashrc:8: CUDA_HOME={folder}"))
        };
        assert!(is_covered(&now("/opt/gone"), &accepted));
        assert!(!is_covered(&now("/opt/other"), &accepted));
    }
}
