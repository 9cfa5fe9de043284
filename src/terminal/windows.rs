//! The environment that a new terminal would have, from the variables that Windows has saved. No profile script runs.

use anyhow::{Result, bail};
use regex::{Captures, Regex};

use super::State;
use crate::child::Environment;
use crate::facts::startup_files::TracedStart;
use crate::facts::windows::native::saved_variables;
use crate::report::variables::bears_on_cuda;

pub fn environment(own: &Environment) -> Result<Environment> {
    let mut fresh = own.clone();
    own.variables()
        .filter_map(|(name, _)| name.to_str())
        .filter(|name| bears_on_cuda(name))
        .for_each(|name| fresh.unset(name));
    let reference = Regex::new("%([^%;]+)%")?;
    let mut saved = saved_variables()?;
    // PATH comes last, since it may refer to the others.
    saved.sort_by_key(|it| (it.name == "PATH", it.is_users, it.value.contains('%')));
    // The machine's key has a USERNAME too, which no session gets.
    for variable in saved.into_iter().filter(|it| it.name != "USERNAME") {
        let value = reference.replace_all(&variable.value, |found: &Captures| {
            fresh.get(&found[1].to_ascii_uppercase()).unwrap_or_else(|| found[0].to_owned())
        });
        let value = match fresh.get("PATH") {
            Some(earlier) if variable.name == "PATH" => format!("{earlier};{value}"),
            _ => value.into_owned(),
        };
        fresh.set(&variable.name, value);
    }
    Ok(fresh)
}

/// The same, with the Python environment that is active in `own`.
pub fn reactivated(own: &Environment) -> Result<Environment> {
    let mut fresh = environment(own)?;
    for name in ["CONDA_PREFIX", "VIRTUAL_ENV"] {
        own.get(name).into_iter().for_each(|prefix| fresh.set(name, prefix));
    }
    Ok(fresh)
}

pub fn state(_: &Environment) -> Result<State> {
    bail!("Windows has no start-up files")
}

pub fn trace(_: &Environment, _: &[String]) -> Result<Vec<TracedStart>> {
    Ok(Vec::new())
}
