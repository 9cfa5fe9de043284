//! Settings that a program keeps: a registry value, or Docker's context. Each is read before it is reset.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::operation::Run;
use crate::child::{self, Environment};
use crate::report::secrets;

const PATIENCE: Duration = Duration::from_secs(15);

/// What a command makes of a setting.
enum Assignment<'a> {
    /// None deletes the value.
    Registry {
        reg: &'a str,
        key: &'a str,
        name: &'a str,
        data: Option<&'a str>,
    },
    DockerContext(&'a str),
}

/// Whether `back` still has to run. Fails if the setting has been changed since `forth` set it.
pub fn is_to_reset(forth: &Run, back: &Run, environment: &Environment) -> Result<bool> {
    let (Some(made), Some(old)) = (Assignment::of(forth), Assignment::of(back)) else { return Ok(true) };
    let now = made.read(environment)?;
    let shown = |value: Option<&str>| value.map_or("not set".to_owned(), secrets::quote);
    let is_now = |value: Option<&str>| now.as_deref().map(in_ascii) == value.map(in_ascii);
    if is_now(old.value()) && !is_now(made.value()) {
        return Ok(false);
    }
    ensure!(
        is_now(made.value()),
        "{} has been changed since the fix.\n  Before the fix: {}\n  After the fix:  {}\n  Now:            {}",
        made.name(),
        shown(old.value()),
        shown(made.value()),
        shown(now.as_deref()),
    );
    Ok(true)
}

impl<'a> Assignment<'a> {
    fn of(run: &'a Run) -> Option<Self> {
        match Vec::from_iter(run.words.iter().map(String::as_str))[..] {
            ["docker", "context", "use", context] => Some(Self::DockerContext(context)),
            [reg, "add", key, "/v", name, "/t", _, "/d", data, "/f"] => {
                Some(Self::Registry { reg, key, name, data: Some(data) })
            }
            [reg, "delete", key, "/v", name, "/f"] => Some(Self::Registry { reg, key, name, data: None }),
            _ => None,
        }
    }

    fn name(&self) -> &str {
        match self {
            Self::Registry { name, .. } => name,
            Self::DockerContext(_) => "Docker's context",
        }
    }

    fn value(&self) -> Option<&str> {
        match self {
            Self::Registry { data, .. } => *data,
            Self::DockerContext(context) => Some(context),
        }
    }

    fn read(&self, environment: &Environment) -> Result<Option<String>> {
        let deadline = Instant::now() + PATIENCE;
        let Self::Registry { reg, key, name, .. } = self else {
            let docker = environment.find_program("docker").context("docker is not on PATH")?;
            // These choose a context for one shell, and would hide the saved one.
            let mut environment = environment.clone();
            ["DOCKER_HOST", "DOCKER_CONTEXT"].iter().for_each(|name| environment.unset(name));
            return Ok(Some(child::text_of(&docker, &["context", "show"], &environment, deadline)?.trim().to_owned()));
        };
        let listing =
            child::output(child::command(reg, environment).args(["query", key, "/v", name]), deadline)?.text();
        let Some((_, typed)) = listing.lines().find_map(|line| line.split_once("    REG_")) else { return Ok(None) };
        let (kind, data) = typed.split_once("    ").unwrap_or((typed, ""));
        Ok(Some(match data.strip_prefix("0x") {
            Some(digits) if kind == "DWORD" => u32::from_str_radix(digits, 16)?.to_string(),
            _ => data.to_owned(),
        }))
    }
}

/// reg.exe prints other letters in the console's code page, or as question marks.
fn in_ascii(value: &str) -> String {
    value.chars().filter(|it| it.is_ascii() && *it != '?').collect()
}
