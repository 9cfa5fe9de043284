//! A new terminal is a login shell, and then the activation scripts of the caller's Python environments.

mod start;
mod trace;

use std::path::Path;

use anyhow::{Context, Result};

pub use start::{PRINT_ENVIRONMENT, print_environment};

use super::State;
use crate::child::Environment;
use crate::facts::startup_files::{TracedStart, conda_variables};
use crate::facts::{files, platform, wsl};
use crate::fix::action::Dialect;
use crate::report::Lossy;
use start::Start;

/// The variables of a new terminal.
pub fn environment(own: &Environment) -> Result<Environment> {
    through_the_shell(own, &mut |start| start.run("")?.environment())
}

/// The same, once the user has activated the conda and the virtual environment that `own` has.
pub fn reactivated(own: &Environment) -> Result<Environment> {
    through_each_start(own, |start| start.run("")?.environment())
}

/// All that such a terminal then has.
pub fn state(own: &Environment) -> Result<State> {
    let mut state = State::default();
    let environment = through_each_start(own, |start| {
        let printed = start.run(match start.dialect() {
            Dialect::Zsh => include_str!("scripts/state.zsh"),
            Dialect::Fish => include_str!("scripts/state.fish"),
            _ => include_str!("scripts/state.bash"),
        })?;
        state.add_start(&printed.output, &printed.records);
        printed.environment()
    })?;
    state.add_exports(&environment);
    Ok(state)
}

/// Every command of such a terminal that sets the address-space limit or one of these variables.
pub fn trace(own: &Environment, names: &[String]) -> Result<Vec<TracedStart>> {
    let mut starts = Vec::new();
    through_each_start(own, |start| {
        let (traced, environment) = trace::run(start, names)?;
        starts.push(traced);
        // A file that ends the shell, or starts another in its place, has still been seen up to there.
        Ok(environment.unwrap_or_else(|| start.environment.clone()))
    })?;
    Ok(starts)
}

/// A desktop logs in once, and its terminals then start bash with .bashrc, whether or not a login reads that.
fn through_the_shell(own: &Environment, run: &mut impl FnMut(&Start) -> Result<Environment>) -> Result<Environment> {
    let login = Start::login(own);
    let environment = run(&login)?;
    let is_a_login = own.get("SSH_CONNECTION").is_some() || wsl::starts_the_shell(&platform::collect(), own);
    if is_a_login || !login.leaves_bashrc_unread() {
        return Ok(environment);
    }
    run(&Start { options: vec!["-i"], environment, ..login })
}

/// Hands each shell the variables that the one before it left.
fn through_each_start(own: &Environment, mut run: impl FnMut(&Start) -> Result<Environment>) -> Result<Environment> {
    let mut fresh = through_the_shell(own, &mut run)?;
    let not_yet_active =
        |name: &str, fresh: &Environment| own.get(name).filter(|it| fresh.get(name).as_ref() != Some(it));
    if let Some(prefix) = not_yet_active("CONDA_PREFIX", &fresh) {
        fresh.set("CONDA_PREFIX", &prefix);
        fresh.prepend("PATH", &Path::new(&prefix).join("bin"));
        for list in
            ["etc/conda/env_vars.d/*.json", "conda-meta/state"].iter().flat_map(|it| files::matching(&prefix, it))
        {
            let variables = conda_variables(&files::text(list).into_option().unwrap_or_default());
            variables.into_iter().for_each(|(name, value)| fresh.set(&name, value));
        }
        let scripts = files::matching(&prefix, "etc/conda/activate.d/*.sh");
        if !scripts.is_empty() {
            fresh = run(&Start::of_scripts(bash(&fresh)?, scripts, fresh))?;
        }
    }
    if let Some(prefix) = not_yet_active("VIRTUAL_ENV", &fresh) {
        fresh.set("VIRTUAL_ENV", &prefix);
        let own_shell = fresh.get("SHELL").unwrap_or_default();
        let is_fish = Dialect::of_shell(&own_shell) == Dialect::Fish;
        let scripts = files::matching(&prefix, if is_fish { "bin/activate.fish" } else { "bin/activate" });
        if !scripts.is_empty() {
            let shell = if is_fish { own_shell } else { bash(&fresh)? };
            fresh = run(&Start::of_scripts(shell, scripts, fresh))?;
        }
    }
    Ok(fresh)
}

fn bash(environment: &Environment) -> Result<String> {
    Ok(files::show(environment.find_program("bash").or(files::system_program("bash")).context("there is no bash")?))
}
