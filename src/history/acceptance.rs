//! Warnings that the user has accepted. One stays quiet until it is about something new.

use anyhow::{Result, bail, ensure};

use super::History;
use crate::check::{Claim, subjects_of_evidence};
use crate::report::{SLOWER_THAN_BEFORE, Severity, profile};
use crate::request::BadRequest;

impl History {
    /// Takes effect in later runs. Stored ones are never judged again.
    pub fn accept(&self, name: &str, cause: &str, is_accepted: bool) -> Result<()> {
        let store = self.store()?;
        let run = store.find(name)?;
        ensure!(
            !run.entry.imported,
            BadRequest("this run came from another machine; accept the warning there".to_owned())
        );
        if cause.trim().eq_ignore_ascii_case(SLOWER_THAN_BEFORE) && !is_accepted {
            store.forget_accepted_levels(&run.report.host.id)?;
            return store.stop_accepting(&run.report.host.id, SLOWER_THAN_BEFORE);
        }
        let Some(finding) = run.report.findings.iter().find(|it| it.cause.eq_ignore_ascii_case(cause.trim())) else {
            bail!(BadRequest(format!("run {} has no finding {cause:?}", run.entry.short_id())));
        };
        if finding.cause == SLOWER_THAN_BEFORE {
            // Silencing it would hide the next slowdown too.
            let slower: Vec<_> = run.report.benchmarks.iter().filter(|it| it.slowdown().is_some()).cloned().collect();
            store.accept_level(&run.report.host.id, &slower)?;
            let subjects: Vec<_> = slower.iter().map(|it| profile::subject(&run.report, it)).collect();
            return store.end_slowdowns(&run.report.host.id, &subjects);
        }
        if !is_accepted {
            return store.stop_accepting(&run.report.host.id, &finding.cause);
        }
        ensure!(
            finding.severity == Severity::Warning || finding.accepted,
            BadRequest(format!("only a warning can be accepted, and {} is not one", finding.cause))
        );
        let subjects = if finding.subjects.is_empty() { &finding.evidence } else { &finding.subjects };
        store.accept(&run.report.host.id, &finding.cause, subjects)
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
