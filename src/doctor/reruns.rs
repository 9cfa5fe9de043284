//! Reruns a user's program with each candidate fix. Only `run --try-fixes` comes here.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::explain::has_failed;
use super::trials::changed;
use crate::causes::{self, Change, Suspect};
use crate::child::{self, Environment};
use crate::gpu::Watcher;
use crate::logs::Scanner;
use crate::report::{Standing, Trial};

const MOST_RERUNS: usize = 5;

/// Records each outcome on its fix, and returns the first command line that worked.
pub fn try_fixes(
    file: &Path,
    words: &[OsString],
    suspects: &mut [Suspect],
    limit: Duration,
    watcher: &dyn Watcher,
) -> Result<Option<String>> {
    let own = Environment::of_this_process();
    // Faults that hide one another need their fixes together, and the probe has proved those already.
    let proved = suspects.iter().filter(|it| it.status == Standing::Confirmed).flat_map(|it| &it.claim.remedies);
    let base: Vec<_> =
        proved.filter(|remedy| remedy.fix.trial == Trial::Proved).flat_map(|remedy| remedy.changes.clone()).collect();
    let mut tried: Vec<Vec<Change>> = Vec::new();

    for index in 0..suspects.len() {
        let suspect = &mut suspects[index];
        for remedy in suspect.claim.remedies.iter_mut().filter(|remedy| !remedy.changes.is_empty()) {
            let changes: Vec<_> =
                base.iter().chain(remedy.changes.iter().filter(|it| !base.contains(it))).cloned().collect();
            if tried.len() == MOST_RERUNS || tried.contains(&changes) || watcher.is_cancelled() {
                continue;
            }
            let environment = changed(&own, &changes);
            tried.push(changes);
            watcher.progress(&format!("Running the program again with the fix for {}", suspect.claim.cause));
            (remedy.fix.trial, remedy.fix.trial_detail) = rerun(file, words, &environment, limit, watcher);
            if remedy.fix.trial == Trial::Proved {
                suspect.status = Standing::Confirmed;
                suspects[..=index].rotate_right(1);
                return Ok(Some(command_line(words, &own, &environment)?));
            }
        }
    }
    Ok(None)
}

fn rerun(
    file: &Path,
    words: &[OsString],
    environment: &Environment,
    limit: Duration,
    watcher: &dyn Watcher,
) -> (Trial, String) {
    let mut command = child::command(file, environment);
    let output =
        match child::output_unless(command.args(&words[1..]), Instant::now() + limit, &|| watcher.is_cancelled()) {
            Ok(output) => output,
            Err(error) if error.kind() == ErrorKind::TimedOut => {
                return (
                    Trial::Untried,
                    format!(
                        "With this change the program was still running after {:.0} s, and was stopped.",
                        limit.as_secs_f64()
                    ),
                );
            }
            Err(error) => return (Trial::Untried, format!("The program could not be started again: {error}.")),
        };
    let mut scanner = Scanner::new(&causes::DICTIONARY);
    scanner.feed(output.text().as_bytes());
    match (output.status.success(), has_failed(&scanner.finish())) {
        (true, false) => (Trial::Proved, "With this change, the program ran to a clean end.".to_owned()),
        (_, true) => (Trial::Failed, "With this change, the program still printed a CUDA error.".to_owned()),
        (false, _) => {
            (Trial::Failed, format!("With this change, the program ended with {}.", child::describe_end(output.status)))
        }
    }
}

fn command_line(words: &[OsString], before: &Environment, after: &Environment) -> Result<String> {
    let text = |word: &OsString| word.to_string_lossy().into_owned();
    let removed = before.variables().map(|(name, _)| text(name)).filter(|name| after.get(name).is_none());
    let set = after.variables().filter(|(name, value)| before.get(&text(name)) != Some(text(value)));
    if cfg!(windows) {
        let unset = removed.map(|name| Change::Unset(name).in_powershell());
        let set = set.map(|(name, value)| Change::Set(text(name), text(value)).in_powershell());
        let call = words.iter().fold("&".to_owned(), |call, word| format!("{call} {}", causes::ps(&text(word))));
        return Ok(unset.chain(set).flatten().chain([call]).collect::<Vec<_>>().join("; "));
    }
    let mut line = vec!["env".to_owned()];
    line.extend(removed.map(|name| format!("-u {name}")));
    for (name, value) in set {
        line.push(format!("{}={}", text(name), shlex::try_quote(&text(value))?));
    }
    line.push(shlex::try_join(words.iter().map(text).collect::<Vec<_>>().iter().map(String::as_str))?);
    let lifted = before.address_space_limit != after.address_space_limit;
    Ok(if lifted { format!("(ulimit -v unlimited; {})", line.join(" ")) } else { line.join(" ") })
}
