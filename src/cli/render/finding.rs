//! A finding in two parts: the answer, which fits a small terminal, and the rest.

use super::page::{BOLD, DIM, PLAIN, Page, colour_of};
use crate::report::{Command, Finding, Fix, Trial, wire_name};

const EVIDENCE_IN_THE_ANSWER: usize = 4;
const DIFF_IN_THE_ANSWER: usize = 8;

pub struct Shown<'a> {
    finding: &'a Finding,
    evidence: Vec<String>,
    /// Also the commands that take each fix back.
    all: bool,
}

impl<'a> Shown<'a> {
    /// `seen` comes before the finding's own evidence.
    pub fn new(finding: &'a Finding, seen: &[String], all: bool) -> Self {
        Self { finding, evidence: [seen, &finding.evidence].concat(), all }
    }

    /// For a finding that no headline has named.
    pub fn whole(&self, page: &mut Page) {
        let severity = wire_name(self.finding.severity);
        page.gap();
        page.text(
            0,
            colour_of(&severity).bold(),
            &format!("{severity}: {} [{}]", self.finding.heading(), self.finding.cause),
        );
        page.text(2, PLAIN, &self.finding.explanation);
        self.answer(page);
        self.alternatives(page);
    }

    /// What was seen, and the one thing to do.
    pub fn answer(&self, page: &mut Page) {
        page.list(2, self.evidence.iter().take(EVIDENCE_IN_THE_ANSWER));
        self.fix(page, None);
    }

    /// `command` applies it, for a fix whose own command could not be stored.
    pub fn fix(&self, page: &mut Page, command: Option<&String>) {
        let lasting = command.and_then(|_| self.finding.fixes.iter().find(|fix| !fix.diff.is_empty()));
        let Some(fix) = self.finding.applicable_fix().or(lasting).or(self.finding.best_fix()) else { return };
        let mut fix = fix.clone();
        if command.is_some() {
            // That command tries it on the program, so why nothing else has is of no interest.
            fix.apply_with = command.cloned();
            fix.trial_detail.retain(|_| fix.trial != Trial::Untried);
        }
        describe(page, &fix, "Fix");
        self.what_to_do(page, &fix);
    }

    /// What goes with an answer that has been given.
    pub fn rest(&self, page: &mut Page) {
        page.heading(&format!("About this cause [{}]", self.finding.cause));
        page.text(2, PLAIN, &self.finding.explanation);
        self.alternatives(page);
    }

    fn alternatives(&self, page: &mut Page) {
        if self.evidence.len() > EVIDENCE_IN_THE_ANSWER {
            page.gap();
            page.text(2, BOLD, "More evidence");
            page.list(2, &self.evidence[EVIDENCE_IN_THE_ANSWER..]);
        }
        for fix in self.finding.other_fixes() {
            describe(page, fix, "Or instead");
            self.what_to_do(page, fix);
        }
        if !self.finding.avoid.is_empty() {
            page.gap();
            page.text(2, BOLD, "Avoid");
            page.list(2, &self.finding.avoid);
        }
        if let Some(provenance) = self.finding.provenance() {
            page.gap();
            page.text(2, DIM, provenance);
        }
    }

    fn what_to_do(&self, page: &mut Page, fix: &Fix) {
        let changes = fix.changes_to_show();
        let shown = if self.all { changes.len() } else { changes.len().min(DIFF_IN_THE_ANSWER) };
        if fix.apply_with.is_none() && !changes.is_empty() {
            page.text(4, DIM, "Make this change:");
        }
        page.diff(6, &changes[..shown]);
        if changes.len() > shown {
            page.text(6, DIM, &format!("and {} more lines, which --all shows", changes.len() - shown));
        }
        if let Some(command) = &fix.apply_with {
            page.text(4, DIM, "This asks first, checks the result, and can be undone:");
            return page.code(6, command);
        }
        scripts(page, "In", &fix.scripts());
        if self.all {
            scripts(page, "To undo this fix, in", &fix.undo_scripts());
        }
    }
}

fn describe(page: &mut Page, fix: &Fix, name: &str) {
    let colour = colour_of(&wire_name(fix.trial));
    page.gap();
    page.text(2, colour.bold(), &trial_heading(name, fix));
    page.text(4, colour, &fix.trial_detail);
    page.text(4, PLAIN, &fix.cautions().join(" "));
}

pub fn trial_heading(name: &str, fix: &Fix) -> String {
    let outcome = match fix.trial {
        Trial::Proved => " (proved)",
        Trial::Failed => " (tried, and not enough)",
        Trial::Untried => "",
    };
    format!("{name}{outcome}: {}", fix.summary)
}

pub fn scripts(page: &mut Page, lead: &str, scripts: &[Command]) {
    for script in scripts {
        page.text(4, DIM, &format!("{lead} {}:", script.shell.label()));
        page.code(6, &script.text);
    }
}
