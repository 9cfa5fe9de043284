//! The places that set a CUDA variable or the address-space limit.
//!
//! The shell itself says which of its lines do. Lists such as /etc/environment, and a program's launchers, are parsed.

mod assignment;
mod fish;
mod lists;
mod mentions;
mod programs;
mod reader;
mod script;
mod traced;
mod word;

use std::path::PathBuf;

pub use assignment::{ADDRESS_SPACE, Assignment, Guard, Syntax};
#[cfg(unix)]
pub use lists::conda_variables;
pub use lists::{CONDA_UNSET, variable as listed_variable};
pub use reader::Reader;
#[cfg(unix)]
pub use traced::Event;
pub use traced::TracedStart;

use super::{Context, files};
use crate::child::Environment;
use crate::report::Fact;
use crate::target::Launch;

/// PAM reads these at a login, before any shell starts.
const LOGIN_FILES: [&str; 3] = ["environment", "security/limits.conf", "security/limits.d/*.conf"];

pub(super) fn collect(context: &Context, starts: &[TracedStart]) -> Fact<Vec<Assignment>> {
    let environment = &context.target.environment;
    let has_its_value = |it: &Assignment| environment.get(&it.variable).as_ref() == Some(&it.value);
    let mut found = Vec::new();
    if !matches!(context.target.launch, Launch::Service { .. }) {
        let mut lists = Reader::new(environment);
        list_files(environment).iter().for_each(|file| lists.read(file));
        found = lists.finish();
    }
    if context.target.launch.is_shell() && super::wsl::starts_the_shell(&context.platform, environment) {
        // sudo and su do read such a file, so a line still counts if the shell has its very value.
        found.retain(|it| !it.is_read_at_login() || it.variable == ADDRESS_SPACE || has_its_value(it));
    }
    found.extend(traced::assignments(starts));

    for own in programs::assignments(&context.target) {
        if found.iter().all(|known| !known.is_at(&own)) {
            found.push(Assignment { is_the_programs_own: true, ..own });
        }
    }
    Fact::present(found)
}

/// The files that set variables and that no shell runs as a script.
fn list_files(environment: &Environment) -> Vec<PathBuf> {
    let is_fish = environment.get("SHELL").is_some_and(|shell| shell.ends_with("/fish"));
    let places: [(Option<String>, &[&str]); 4] = [
        (Some("/etc".to_owned()), &LOGIN_FILES),
        (environment.get("HOME"), &[".config/environment.d/*.conf", ".pam_environment"]),
        (environment.get("HOME"), if is_fish { &[".config/fish/fish_variables"] } else { &[] }),
        (environment.get("CONDA_PREFIX"), &["etc/conda/env_vars.d/*.json", "conda-meta/state"]),
    ];
    let mut found = Vec::new();
    for (folder, patterns) in places {
        let Some(folder) = folder else { continue };
        found.extend(patterns.iter().flat_map(|pattern| files::matching(&folder, pattern)));
    }
    found
}
