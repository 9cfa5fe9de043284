//! Probes a program's own world, and names the causes of what it did.

use std::time::Duration;

use anyhow::Result;

use super::unattended::Invocation;
use super::watched::Watched;
use crate::causes::{self, MEMORY_FIGURES};
use crate::check::{Machine, Nature};
use crate::diagnose::{Diagnosis, Doctor};
use crate::examine::{lookups, origins};
use crate::facts::spot::{Document, Spot};
use crate::fix::action::Change;
use crate::fix::offer;
use crate::gpu::monitor;
use crate::job_control::JobControl;
use crate::judge::{Case, Suspect};
use crate::logs::{Clue, Log};
use crate::program::usage::{self, Sampler};
use crate::program::{Process, Program, Sightings};
use crate::report::{
    EnvironmentSource, Explanation, Lossy, Note, ProgramRun, Quote, Report, Severity, Standing, Verdict, codes,
};
use crate::request::Request;

const TIME_TO_SAMPLE: Duration = Duration::from_secs(3);

/// The suspects of a program, with the probe that they were checked against.
pub struct Findings {
    pub suspects: Vec<Suspect>,
    diagnosis: Diagnosis,
    run: ProgramRun,
    unseen: Vec<String>,
    is_pythons: bool,
}

impl Doctor {
    /// None when the program gives no reason for a remark. That takes no probe, unless it clears an earlier finding.
    /// A run whose usage is wanted is always a reason.
    pub fn explain_end(
        &self,
        watched: &mut Watched,
        wants_usage: bool,
        own: &Request,
        control: &dyn JobControl,
    ) -> Result<Option<Findings>> {
        let (mut run, program) = read(watched, own, control)?;
        let clears_a_finding = watched.used_the_gpu() && !run.has_failed && self.history.has_standing(&run.subject());
        let has_a_last_resort = watched.quoted_variable().is_some()
            || watched.error_on_the_gpu().is_some()
            || watched.on_the_processor().is_some();
        if !(watched.is_suspicious(&program) || has_a_last_resort || clears_a_finding || wants_usage) {
            return Ok(None);
        }
        run.usage = wants_usage.then(|| watched.sightings.usage.clone());
        let mut findings = self.diagnose_program(watched, run, program, &in_its_world(watched, own), control)?;
        if findings.suspects.iter().any(|suspect| stands(suspect, watched)) {
            return Ok(Some(findings));
        }
        findings.suspects.clear();
        if wants_usage {
            return Ok(Some(findings));
        } else if clears_a_finding {
            self.close(findings, &[]);
        }
        Ok(None)
    }

    /// For `fix`: runs the program, and has only its confirmed causes as claims. The report is not stored yet.
    pub fn examine_by_running(
        &self,
        invocation: &Invocation,
        own: &Request,
        control: &dyn JobControl,
    ) -> Result<Diagnosis> {
        control.progress("Running the program");
        let mut watched = self.run_unattended(invocation, &own.target, true, control)?;
        let (mut run, program) = read(&mut watched, own, control)?;
        if watched.ended_badly() {
            run.lines.extend(watched.log.tail.trim_end().lines().last().map(crate::report::secrets::quote));
        }
        let mut findings = self.diagnose_program(&watched, run, program, &in_its_world(&watched, own), control)?;
        findings.suspects.retain(|suspect| stands(suspect, &watched));
        let confirmed = findings.suspects.iter().filter(|suspect| suspect.status == Standing::Confirmed);
        let claims = confirmed.map(|suspect| suspect.claim.clone().into_warning()).collect();
        let diagnosis = Diagnosis { claims, ..findings.diagnosis.clone() };
        Ok(Diagnosis { report: findings.conclude().1, ..diagnosis })
    }

    /// A process that is running gets a report in any case. It is not stored yet.
    pub fn examine_running(
        &self,
        pid: Option<u32>,
        process: Process,
        request: &Request,
        control: &dyn JobControl,
    ) -> Result<Diagnosis> {
        let usage = pid.filter(|_| process.is_on_gpu).map(|pid| {
            control.progress("Sampling the process");
            let sampler = Sampler::new(&request.target.environment, self.history.folder().ok());
            sampler.follow(pid, TIME_TO_SAMPLE, || control.is_cancelled())
        });
        let (words, file) = (process.arguments.clone(), process.file.clone());
        let sightings = Sightings { saw_the_program: true, processes: vec![process], ..Sightings::default() };
        let watched = Watched { words, file, status: None, was_stopped: false, log: Log::default(), sightings };
        let run = ProgramRun { usage, ..watched.describe(&request.target.environment) };
        let mut findings = self.diagnose_program(&watched, run, watched.program(&request.target), request, control)?;
        findings.suspects.retain(|suspect| suspect.status == Standing::Confirmed);
        let mut claims: Vec<_> = findings.suspects.iter().map(|suspect| suspect.claim.clone()).collect();
        offer::offer_fixes(&mut claims, &request.target);
        findings.suspects.iter_mut().zip(&claims).for_each(|(suspect, offered)| suspect.claim = offered.clone());
        let mut diagnosis = findings.diagnosis.clone();
        diagnosis.claims.retain(|own| claims.iter().all(|claim| claim.cause != own.cause));
        diagnosis.claims.splice(..0, claims);
        Ok(Diagnosis { report: findings.conclude().1, ..diagnosis })
    }

    /// Stores the program's run, and returns what to tell the user. `words` are its whole command, which is not stored.
    pub fn close(&self, mut findings: Findings, words: &[String]) -> Explanation {
        let Diagnosis { target, machine, .. } = &findings.diagnosis;
        let start = findings.run.start.as_ref().filter(|start| !start.has_other_arguments);
        let mut has_a_fix = false;
        for suspect in findings.suspects.iter_mut().filter(|suspect| suspect.status == Standing::Confirmed) {
            has_a_fix |= offer::offer_for_program(&mut suspect.claim, target, start.map(|start| &start.words[..]));
        }
        let fix_with = has_a_fix.then(|| machine.reader().command_text(&offer::fix_command(target, words)));
        let (explanation, mut report) = findings.conclude();
        self.history.keep(&mut report);
        Explanation { fix_with, run: report.was_stored().then_some(report.id), ..explanation }
    }

    fn diagnose_program(
        &self,
        watched: &Watched,
        mut run: ProgramRun,
        mut program: Program,
        request: &Request,
        control: &dyn JobControl,
    ) -> Result<Findings> {
        let (log, environment) = (&watched.log, &request.target.environment);
        // They are read first, since the probe has a context of its own.
        let is_short_of_memory = log.has(Clue::Any(&[MEMORY_FIGURES, Clue::Cuda(codes::OUT_OF_MEMORY)]));
        let occupancy = is_short_of_memory.then(|| monitor::occupancy(self.supervisor(environment, false, control)));
        let mut diagnosis = self.diagnose(request, control)?;
        let Diagnosis { machine, target, claims, .. } = &mut diagnosis;
        machine.memory_holders = usage::holders(&occupancy.unwrap_or_default());
        machine.usage = watched.sightings.usage.clone();
        lookups::look_for_what_is_missing(machine, log, Some(&program), environment);
        if !watched.used_the_gpu() || watched.status.is_some() {
            program.code = watched.code_at_fault(machine);
        }
        if cfg!(unix) && !program.unresolved_libraries.is_empty() {
            // None of its code has run, and its kernels may be in the library that is missing.
            program.has_gpu_code = !std::mem::take(&mut program.code).images.is_empty();
        }
        let mut suspects = origins::suspects(machine, target, claims, Case { log, program: Some(&program) }, control);
        if !suspects.iter().any(|suspect| suspect.status == Standing::Confirmed && suspect.is_serious()) {
            (program.quoted_variable, program.on_the_processor) =
                (watched.quoted_variable(), watched.on_the_processor());
            let has_a_lead =
                |it: &Suspect| it.is_serious() && it.status != Standing::RuledOut && !it.claim.is_unexplained();
            program.unknown_error = watched.error_on_the_gpu().filter(|_| !suspects.iter().any(has_a_lead));
            suspects = origins::suspects(machine, target, claims, Case { log, program: Some(&program) }, control);
        }
        if let Some(first) =
            suspects.first_mut().filter(|it| it.cause.nature == Nature::ProgramBug || it.status == Standing::Possible)
        {
            let after_the_lead = first.claim.evidence.len().min(1);
            first.claim.evidence.splice(after_the_lead..after_the_lead, watched.place_of_failure());
        }
        // Such a cause has no line of the log to quote, and explains the failure all the same.
        let was_seen_to_fail = program.kernel_fault.is_some()
            || program.has_gpu_code
            || [&program.refused_variable, &program.unknown_error].iter().any(|it| it.is_some())
            || program.quoted_variable.as_ref().is_some_and(|it| !it.may_be_right);
        run.lines
            .extend(suspects.first().filter(|_| was_seen_to_fail).and_then(|it| it.claim.evidence.first().cloned()));
        if watched.status.is_some() {
            let launcher = first_line_of_launcher(watched);
            suspects.iter_mut().for_each(|suspect| make_folder_last(suspect, machine, launcher.as_ref()));
        }
        let is_pythons = watched.main_process().map_or(request.target.python.is_some(), |it| it.python().is_some());
        Ok(Findings { suspects, diagnosis, run, unseen: watched.sightings.unseen.clone(), is_pythons })
    }
}

fn read(watched: &mut Watched, own: &Request, control: &dyn JobControl) -> Result<(ProgramRun, Program)> {
    watched.complete_the_log()?;
    let program = Program { refused_variable: watched.refused_variable(control), ..watched.program(&own.target) };
    Ok((watched.describe(&own.target.environment), program))
}

fn in_its_world(watched: &Watched, own: &Request) -> Request {
    Request { target: watched.target(&own.target), environment: EnvironmentSource::Caller, ..own.clone() }
}

fn stands(suspect: &Suspect, watched: &Watched) -> bool {
    suspect.is_serious() && (watched.printed_an_error() || suspect.status == Standing::Confirmed)
}

/// Of a shell script of the user's own that was the command, or the script that a shell was given.
fn first_line_of_launcher(watched: &Watched) -> Option<Spot> {
    let given =
        watched.sightings.sources.scripts.iter().filter(|file| watched.words.iter().any(|word| file.ends_with(word)));
    [&watched.file].into_iter().chain(given).filter(|file| !file.starts_with("/usr")).find_map(|file| {
        let document = Document::read(file).into_option()?;
        let (_, first) = document.lines().next()?;
        let line = &document.text[first.clone()];
        (line.starts_with("#!") && ["/sh", "bash"].iter().any(|shell| line.contains(shell)))
            .then(|| document.spot(first))?
    })
}

/// A library's folder on the loader's path is a fix for one shell, unless something keeps it there.
fn make_folder_last(suspect: &mut Suspect, machine: &Machine, launcher: Option<&Spot>) {
    let claim = &mut suspect.claim;
    let changes = claim.remedies.iter().flat_map(|remedy| remedy.changes().unwrap_or_default()).next();
    if let Some(Change::Prepend { name, folder }) = changes.filter(|_| claim.mendings().is_empty()) {
        claim.remedies.push(causes::prepend_for_the_program(machine, &name, &folder, launcher));
    }
}

impl Findings {
    /// The program's causes lead the report, and the probe's other findings follow.
    fn conclude(self) -> (Explanation, Report) {
        let Diagnosis { mut report, machine, .. } = self.diagnosis;
        let candidates = self.suspects.into_iter().map(|suspect| suspect.into_candidate(Some(&machine))).collect();
        let mut explanation = Explanation {
            candidates,
            unseen: self.unseen,
            python: report.python().filter(|_| self.is_pythons),
            ..Explanation::default()
        };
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
