//! Reruns a user's program with each candidate fix. Only `run --try-fixes` comes here.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::unattended::Invocation;
use super::watched::{Watched, has_failed};
use crate::child::{self, Environment};
use crate::diagnose::Doctor;
use crate::fix::action::{self, Change, Dialect, Outcome};
use crate::job_control::JobControl;
use crate::judge::Suspect;
use crate::program::Process;
use crate::report::text::pattern;
use crate::report::{Standing, Trial, variables};
use crate::target::Target;

const MOST_RERUNS: usize = 5;
/// One would be fooled by a program that fails every other time.
const CONTROL_RUNS: usize = 2;
const PASSES_ANYWAY: &str = "The program also ran to a clean end without this change, so that proves nothing.";
const NO_CONTROL: &str =
    "With this change the program ran to a clean end. Without it, it came to no end, so that proves nothing.";
const SETS_IT_ITSELF: &str =
    "The program sets that variable itself, so no rerun can change it. Change it where it is set.";

static OPTION: LazyLock<Regex> = LazyLock::new(|| pattern("^(-[A-Za-z]|--[a-z][a-z_-]*)$"));

pub struct Rerun<'a> {
    pub doctor: &'a Doctor,
    pub first: &'a Watched,
    /// As they were given, which need not be text.
    pub words: &'a [OsString],
    /// The user's own.
    pub environment: &'a Environment,
    pub limit: Duration,
    pub control: &'a dyn JobControl,
}

struct Start {
    file: PathBuf,
    words: Vec<OsString>,
    environment: Environment,
}

impl Rerun<'_> {
    /// Records each outcome on its fix, and returns the first command line that worked.
    pub fn try_fixes(&self, suspects: &mut [Suspect]) -> Option<String> {
        let proved = proved_changes(suspects);
        let mut tried: Vec<Vec<Change>> = Vec::new();
        for index in 0..suspects.len() {
            let suspect = &mut suspects[index];
            for remedy in &mut suspect.claim.remedies {
                let Some(mut own) = remedy.changes() else { continue };
                own.retain(|change| !proved.contains(change));
                let changes = [proved.clone(), own].concat();
                if tried.len() == MOST_RERUNS || tried.contains(&changes) || self.control.is_cancelled() {
                    continue;
                }
                self.control.progress(&format!("Running the program again with the fix for {}", suspect.cause.id));
                let mut unchanged = self.whole_command();
                remedy.outcome = self.prove(&unchanged, &changes);
                if remedy.outcome.misses_its_target
                    && let Some(process) = self.first.main_process()
                {
                    unchanged = self.without_launcher(process);
                    remedy.outcome = self.prove(&unchanged, &changes);
                }
                let start = unchanged.with(&changes);
                tried.push(changes);
                if remedy.outcome.trial == Trial::Proved {
                    suspect.status = Standing::Confirmed;
                    suspects[..=index].rotate_right(1);
                    return Some(self.command_line(&start));
                }
            }
        }
        None
    }

    fn whole_command(&self) -> Start {
        Start { file: self.first.file.clone(), words: self.words.to_vec(), environment: self.environment.clone() }
    }

    /// For a launcher that sets the variable again. People name secrets like CUDA's variables, so unknown ones stay out.
    fn without_launcher(&self, process: &Process) -> Start {
        let file = process.program();
        let arguments = process.arguments.iter().skip(1).map(OsString::from);
        let words = [file.clone().into()].into_iter().chain(arguments).collect();
        let mut environment = process.environment.clone();
        for (name, _) in self.environment.differences(&process.environment).1 {
            if variables::bears_on_cuda(&name) && !variables::is_known(&name) {
                environment.unset(&name);
            }
        }
        Start { file, words, environment }
    }

    /// A program that fails only now and then passes with any change, so it must also fail again without this one.
    fn prove(&self, unchanged: &Start, changes: &[Change]) -> Outcome {
        let outcome = self.run(&unchanged.with(changes), changes).unwrap_or_else(Outcome::untried);
        if outcome.trial != Trial::Proved {
            return outcome;
        }
        self.control.progress("Running the program again without the fix");
        for _ in 0..CONTROL_RUNS {
            match self.run(unchanged, &[]) {
                Ok(control) if control.trial != Trial::Proved => {}
                Ok(_) => return Outcome::untried(PASSES_ANYWAY),
                Err(_) => return Outcome::untried(NO_CONTROL),
            }
        }
        outcome
    }

    /// An error says why the run came to no end of its own.
    fn run(&self, start: &Start, changes: &[Change]) -> Result<Outcome, String> {
        let invocation = Invocation {
            file: start.file.clone(),
            words: start.words.clone(),
            limit: self.limit,
            least: Duration::ZERO,
        };
        let own = Target { environment: start.environment.clone(), ..Target::default() };
        let again = self.doctor.run_unattended(&invocation, &own, false, self.control);
        let again = again.map_err(|error| format!("The program could not be started again: {error:#}."))?;
        let Some(status) = again.status.filter(|_| !again.was_stopped) else {
            let seconds = self.limit.as_secs_f64();
            return Err(format!(
                "With this change the program was still running after {seconds:.0} s, and was stopped."
            ));
        };
        let was_undone =
            |name| again.main_process().is_some_and(|it| it.environment.get(name) != start.environment.get(name));
        let fell_back_at_first =
            self.first.main_process().is_some() && !self.first.used_the_gpu() && !self.first.ended_badly();

        Ok(if changes.iter().filter_map(Change::variable).any(was_undone) {
            Outcome { misses_its_target: true, ..Outcome::untried(SETS_IT_ITSELF) }
        } else if has_failed(&again.log) {
            Outcome::failed("With this change, the program still printed a CUDA error.")
        } else if let Some(error) = again.driver_errors().first() {
            Outcome::failed(format!("With this change, the driver still logged: {}.", error.text))
        } else if !status.success() {
            Outcome::failed(format!("With this change, the program ended with {}.", child::describe_end(status)))
        } else if again.used_the_gpu() {
            Outcome::proved("With this change, the program used the GPU and ran to a clean end.")
        } else if fell_back_at_first {
            Outcome::untried("With this change and no input, the program met no error, and did not use the GPU either.")
        } else {
            Outcome::proved("With this change, the program ran to a clean end.")
        })
    }

    fn command_line(&self, start: &Start) -> String {
        let shell = Dialect::of_shell(&self.environment.get("SHELL").unwrap_or_default());
        let dialect = if cfg!(windows) { Dialect::PowerShell } else { shell };
        let words: Vec<_> = start.words.iter().map(|word| self.shown(word, &start.environment)).collect();
        action::command_line(dialect, self.environment, &start.environment, &words)
    }

    /// A launcher may pass a secret as an argument, so of its words only files and the names of options are shown.
    fn shown(&self, word: &OsString, environment: &Environment) -> String {
        let text = word.to_string_lossy();
        if self.words.contains(word) || environment.absolute(word).exists() || OPTION.is_match(&text) {
            return text.into_owned();
        }
        match text.split_once('=') {
            Some((option, _)) if OPTION.is_match(option) => format!("{option}=***"),
            _ => "***".to_owned(),
        }
    }
}

impl Start {
    fn with(&self, changes: &[Change]) -> Self {
        let environment = Change::apply_all(changes, &self.environment);
        Self { file: self.file.clone(), words: self.words.clone(), environment }
    }
}

/// Faults that hide one another need their fixes together, and the probe has proved those already.
fn proved_changes(suspects: &[Suspect]) -> Vec<Change> {
    let mut changes = Vec::new();
    for suspect in suspects.iter().filter(|suspect| suspect.status == Standing::Confirmed) {
        for remedy in suspect.claim.remedies.iter().filter(|remedy| remedy.outcome.trial == Trial::Proved) {
            changes.extend(remedy.changes().unwrap_or_default());
        }
    }
    changes
}
