//! Reruns a user's program with each candidate fix. Only `run --try-fixes` comes here.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::Doctor;
use super::watched::{Watched, has_failed};
use crate::causes::{self, Suspect};
use crate::child::{self, Environment, Pipe};
use crate::fixes::{self, Change, Dialect, Outcome};
use crate::logs::{Log, Scanner};
use crate::program::{Hooks, Process};
use crate::report::{Standing, Trial};
use crate::watcher::Watcher;

const MOST_RERUNS: usize = 5;
const SETS_IT_ITSELF: &str =
    "The program sets that variable itself, so no rerun can change it. Change it where it is set.";

pub struct Rerun<'a> {
    pub doctor: &'a Doctor,
    pub first: &'a Watched,
    /// As they were given, which need not be text.
    pub words: &'a [OsString],
    /// The user's own.
    pub environment: &'a Environment,
    pub limit: Duration,
    pub watcher: &'a dyn Watcher,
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
                if tried.len() == MOST_RERUNS || tried.contains(&changes) || self.watcher.is_cancelled() {
                    continue;
                }
                self.watcher.progress(&format!("Running the program again with the fix for {}", suspect.cause.id));
                let mut start = self.whole_command(&changes);
                remedy.outcome = self.run(&start, &changes);
                if remedy.outcome.detail == SETS_IT_ITSELF
                    && let Some(process) = self.first.main_process()
                {
                    start = without_launcher(process, &changes);
                    remedy.outcome = self.run(&start, &changes);
                }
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

    fn whole_command(&self, changes: &[Change]) -> Start {
        Start {
            file: self.first.file.clone(),
            words: self.words.to_vec(),
            environment: Change::apply_all(changes, self.environment),
        }
    }

    fn run(&self, start: &Start, changes: &[Change]) -> Outcome {
        let hooks = Hooks::prepare(self.doctor.folder(), &start.environment);
        let mut command = child::command(&start.file, &start.environment);
        command.args(&start.words[1..]).envs(hooks.variables.iter().cloned());
        // One scanner for each pipe, since their chunks arrive mixed.
        let (mut stdout, mut stderr) = (Scanner::new(&causes::DICTIONARY), Scanner::new(&causes::DICTIONARY));
        let take = |pipe, bytes: &[u8]| if pipe == Pipe::Stdout { stdout.feed(bytes) } else { stderr.feed(bytes) };
        let status =
            match child::stream(&mut command, Instant::now() + self.limit, &|| self.watcher.is_cancelled(), take) {
                Ok(status) => status,
                Err(error) if error.kind() == ErrorKind::TimedOut => {
                    let seconds = self.limit.as_secs_f64();
                    return Outcome::untried(format!(
                        "With this change the program was still running after {seconds:.0} s, and was stopped."
                    ));
                }
                Err(error) => return Outcome::untried(format!("The program could not be started again: {error}.")),
            };
        let sightings = hooks.finish(!status.success());
        let again = Watched {
            words: Vec::new(),
            file: start.file.clone(),
            status: Some(status),
            log: Log::default(),
            sightings,
        };
        let was_undone =
            |name| again.main_process().is_some_and(|it| it.environment.get(name) != start.environment.get(name));
        let fell_back_at_first =
            self.first.main_process().is_some() && !self.first.used_the_gpu() && !self.first.ended_badly();

        if changes.iter().filter_map(Change::variable).any(was_undone) {
            Outcome::untried(SETS_IT_ITSELF)
        } else if has_failed(&stdout.finish()) || has_failed(&stderr.finish()) {
            Outcome::failed("With this change, the program still printed a CUDA error.")
        } else if let Some(error) = again.driver_errors().first() {
            Outcome::failed(format!("With this change, the driver still logged: {error}."))
        } else if !status.success() {
            Outcome::failed(format!("With this change, the program ended with {}.", child::describe_end(status)))
        } else if again.used_the_gpu() {
            Outcome::proved("With this change, the program used the GPU and ran to a clean end.")
        } else if fell_back_at_first {
            Outcome::untried("With this change and no input, the program met no error, and did not use the GPU either.")
        } else {
            Outcome::proved("With this change, the program ran to a clean end.")
        }
    }

    fn command_line(&self, start: &Start) -> String {
        let shell = Dialect::of_shell(&self.environment.get("SHELL").unwrap_or_default());
        let dialect = if cfg!(windows) { Dialect::PowerShell } else { shell };
        let words: Vec<_> = start.words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        fixes::command_line(dialect, self.environment, &start.environment, &words)
    }
}

/// For a launcher that sets the variable again.
fn without_launcher(process: &Process, changes: &[Change]) -> Start {
    let file = process.program();
    let words = [file.clone().into()].into_iter().chain(process.arguments.iter().skip(1).map(OsString::from)).collect();
    Start { file, words, environment: Change::apply_all(changes, &process.environment) }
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
