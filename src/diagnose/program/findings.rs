//! Probes a program's own world, and names the causes of what it did.

use anyhow::Result;

use super::watched::Watched;
use crate::diagnose::{Diagnosis, Doctor};
use crate::examine::lookups::look_for_what_is_missing;
use crate::job_control::JobControl;
use crate::judge::{Case, Suspect};
use crate::logs::Log;
use crate::program::{Process, Program, Sightings};
use crate::report::{EnvironmentSource, Explanation, Note, ProgramRun, Quote, Report, Severity, Standing, Verdict};
use crate::request::Request;

/// The suspects of a program, with the probe that they were checked against.
pub struct Findings {
    pub suspects: Vec<Suspect>,
    pub(super) diagnosis: Diagnosis,
    run: ProgramRun,
    unseen: Vec<String>,
}

impl Doctor {
    /// None when the program gives no reason for a remark. That takes no probe, unless it clears an earlier finding.
    pub fn explain_end(
        &self,
        watched: &mut Watched,
        own: &Request,
        control: &dyn JobControl,
    ) -> Result<Option<Findings>> {
        watched.complete_the_log()?;
        let program = watched.program(&own.target);
        let run = watched.describe(&own.target.environment);
        let clears_a_finding =
            || watched.used_the_gpu() && !run.has_failed && self.history.has_standing(&run.subject());
        if !watched.is_suspicious(&program) && !clears_a_finding() {
            return Ok(None);
        }
        let request =
            Request { target: watched.target(&own.target), environment: EnvironmentSource::Caller, ..own.clone() };
        let mut findings = self.diagnose_program(watched, run.clone(), program, &request, control)?;
        let stands = |suspect: &Suspect| {
            suspect.is_serious() && (watched.printed_an_error() || suspect.status == Standing::Confirmed)
        };
        if findings.suspects.iter().any(stands) {
            return Ok(Some(findings));
        }
        if clears_a_finding() {
            findings.suspects.clear();
            self.close(findings);
        }
        Ok(None)
    }

    /// A process that is running gets a report in any case. It is not stored yet.
    pub fn examine_running(&self, process: Process, request: &Request, control: &dyn JobControl) -> Result<Diagnosis> {
        let (words, file) = (process.arguments.clone(), process.file.clone());
        let sightings = Sightings { saw_the_program: true, processes: vec![process], ..Sightings::default() };
        let watched = Watched { words, file, status: None, log: Log::default(), sightings };
        let run = watched.describe(&request.target.environment);
        let mut findings = self.diagnose_program(&watched, run, watched.program(&request.target), request, control)?;
        findings.suspects.retain(|suspect| suspect.status == Standing::Confirmed);
        let mut claims: Vec<_> = findings.suspects.iter().map(|suspect| suspect.claim.clone()).collect();
        crate::fix::offer::offer_fixes(&mut claims, &request.target);
        findings.suspects.iter_mut().zip(&claims).for_each(|(suspect, offered)| suspect.claim = offered.clone());
        let mut diagnosis = findings.diagnosis.clone();
        diagnosis.claims.retain(|own| claims.iter().all(|claim| claim.cause != own.cause));
        diagnosis.claims.splice(..0, claims);
        Ok(Diagnosis { report: findings.conclude().1, ..diagnosis })
    }

    /// Stores the program's run, and returns what to tell the user.
    pub fn close(&self, findings: Findings) -> Explanation {
        let (mut explanation, mut report) = findings.conclude();
        self.history.keep(&mut report);
        explanation.run = report.was_stored().then_some(report.id);
        explanation
    }

    fn diagnose_program(
        &self,
        watched: &Watched,
        run: ProgramRun,
        mut program: Program,
        request: &Request,
        control: &dyn JobControl,
    ) -> Result<Findings> {
        let mut diagnosis = self.diagnose(request, control)?;
        look_for_what_is_missing(&mut diagnosis.machine, &watched.log, Some(&program), &request.target.environment);
        if !watched.used_the_gpu() || watched.status.is_some() {
            program.code = watched.code_at_fault(&diagnosis.machine);
        }
        let case = Case { log: &watched.log, program: Some(&program) };
        let suspects = crate::examine::origins::suspects(
            &mut diagnosis.machine,
            &diagnosis.target,
            &diagnosis.claims,
            case,
            control,
        );
        Ok(Findings { suspects, diagnosis, run, unseen: watched.sightings.unseen.clone() })
    }
}

impl Findings {
    /// The program's causes lead the report, and the probe's other findings follow.
    fn conclude(self) -> (Explanation, Report) {
        let Diagnosis { mut report, machine, .. } = self.diagnosis;
        let candidates = self.suspects.into_iter().map(|suspect| suspect.into_candidate(Some(&machine))).collect();
        let mut explanation =
            Explanation { candidates, unseen: self.unseen, python: report.python(), ..Explanation::default() };
        let mut run = self.run;
        let quotes = explanation.candidates.iter().flat_map(|candidate| &candidate.lines);
        for Quote { text, .. } in quotes {
            if !run.lines.contains(text) {
                run.lines.push(text.clone());
            }
        }

        let mut leading: Vec<_> =
            explanation.candidates[..explanation.leading()].iter().map(|it| it.finding.clone()).collect();
        leading.retain(|finding| finding.severity != Severity::Info);
        report.summary = match leading.first() {
            Some(first) => {
                format!("{} {}{}.", run.headline(), if first.possible { "Possible cause: " } else { "" }, first.title)
            }
            None => format!("{} {}", run.headline(), report.summary),
        };
        if report.verdict == Verdict::Ok && (run.has_failed || !leading.is_empty()) {
            // The machine works, and a lab must not show it as broken for one program's fault.
            report.verdict = Verdict::Warning;
        }
        report.findings.retain(|finding| leading.iter().all(|lead| lead.cause != finding.cause));
        report.findings.splice(..0, leading);
        report.unchecked.extend(explanation.unseen.iter().map(|sentence| Note::new("The program", sentence)));
        (explanation.program, report.program) = (Some(run.clone()), Some(run));
        (explanation, report)
    }
}
