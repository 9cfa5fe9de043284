//! The one place that decides what stands: a finding goes only when a check that could have seen it passes.

mod cards;
mod clearing;
mod sighting;
#[cfg(test)]
mod testing;

use std::cell::OnceCell;

use crate::check::Machine;
use crate::report::standing::{Check, Ledger, PresentRun};
use crate::report::{Report, StandingFinding, Subject, SubjectKind};

/// Past this, the oldest findings of programs go first.
const MOST_STANDING: usize = 100;

/// A run, with what is asked of it more than once.
struct Look<'a> {
    report: &'a Report,
    subject: Subject,
    machine: OnceCell<Option<Machine>>,
}

impl Look<'_> {
    fn machine(&self) -> Option<&Machine> {
        self.machine.get_or_init(|| Machine::of_run(self.report).ok()).as_ref()
    }
}

impl Ledger {
    /// Returns whether the run now speaks for its host.
    pub fn take_in(&mut self, report: &Report) -> bool {
        let look = Look { report, subject: report.subject(), machine: OnceCell::new() };
        self.update_cards(&look);
        let mut sightings = look.sightings(&self.cards);
        let earlier = std::mem::take(&mut self.findings);
        for mut finding in earlier.into_iter().filter(|finding| !self.is_gone(finding, report)) {
            if look.clears(&mut finding, &sightings) {
                continue;
            }
            let is_the_same = |new: &&mut StandingFinding| new.subject == finding.subject && new.cause == finding.cause;
            match (&finding.clears_with, sightings.iter_mut().find(is_the_same).map(|new| &mut new.clears_with)) {
                (Check::Measures { .. }, Some(_)) if finding.accepted => {}
                (Check::Measures { pending }, Some(Check::Measures { pending: all })) => {
                    pending.iter().for_each(|(name, loss)| _ = all.entry(name.clone()).or_insert(*loss));
                }
                _ => sightings.push(finding),
            }
        }
        self.findings = sightings;
        self.follow_the_cards();
        while self.findings.len() > MOST_STANDING {
            let of_a_program = self.findings.iter().rposition(|it| it.subject.kind == SubjectKind::Program);
            self.findings.remove(of_a_program.unwrap_or(MOST_STANDING));
        }
        let is_present = look.subject.is_shell() || self.present.as_ref().is_none_or(|run| !run.subject.is_shell());
        if is_present {
            self.present = Some(PresentRun { id: report.id.clone(), subject: look.subject });
        }
        is_present
    }

    fn is_gone(&self, finding: &StandingFinding, report: &Report) -> bool {
        finding.gpu().is_some_and(|id| self.cards.iter().all(|card| card.id != id))
            || finding.file().is_some_and(|file| report.gone.iter().any(|gone| gone == file))
    }
}

impl StandingFinding {
    fn gpu(&self) -> Option<&str> {
        match &self.clears_with {
            Check::Measures { .. } => Some(&self.subject.id),
            Check::Probe(check) => check.gpu.as_deref(),
            Check::Program => None,
        }
    }

    /// The file on its host without which nothing can look at it again.
    pub fn file(&self) -> Option<&str> {
        match (&self.clears_with, self.subject.kind) {
            (Check::Program, _) => Some(self.subject.id.as_str()).filter(|id| *id != self.subject.name),
            (Check::Probe(check), SubjectKind::Shell | SubjectKind::Service) => check.python.as_deref(),
            _ => None,
        }
    }
}
