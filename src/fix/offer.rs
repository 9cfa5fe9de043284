//! Tells a report which of its fixes `cudoctor fix` would apply, and with what words.

use super::action::{Action, Remedy, Words, words};
use crate::check::Claim;
use crate::facts::files;
use crate::os;
use crate::report::{EnvironmentSource, Severity, Trial};
use crate::target::{Launch, Target};

pub fn offer_fixes(claims: &mut [Claim], target: &Target) {
    for remedy in claims.iter_mut().flat_map(|claim| &mut claim.remedies) {
        let mut files = remedy.actions.iter().flat_map(Action::files);
        remedy.changes_files_of_others = !files.all(|file| os::may_replace(&files::resolved(file)));
    }
    let Some(options) = options_for(target) else { return };
    let is_promising = |remedy: &&Remedy| remedy.outcome.trial != Trial::Failed && !remedy.outcome.misses_its_target;
    for claim in claims {
        let Some(chosen) = claim.mendings().into_iter().find(is_promising).cloned() else { continue };
        let mut command = words(&[&own_name(target), "fix"]);
        if claim.severity == Severity::Info || claim.possible || chosen.changes_system_packages() {
            command.push(claim.cause.to_string());
        }
        if let Some(remedy) = claim.remedies.iter_mut().find(|remedy| remedy.actions == chosen.actions) {
            remedy.applied_by = Some([command, options.clone()].concat());
        }
    }
}

/// A word that starts this very program in the target's shell.
pub fn own_name(target: &Target) -> String {
    let Ok(this) = std::env::current_exe() else { return "cudoctor".to_owned() };
    let on_path = target.environment.find_program("cudoctor");
    let is_on_path = on_path.is_some_and(|file| same_file::is_same_file(file, &this).unwrap_or(false));
    if is_on_path || !this.exists() { "cudoctor".to_owned() } else { files::show(files::resolved(this)) }
}

/// None for a target that `fix` cannot probe again.
fn options_for(target: &Target) -> Option<Words> {
    let name = target.owner.name.as_deref().unwrap_or_default();
    match (&target.launch, target.owner.source) {
        (_, EnvironmentSource::Process) => Some(words(&["--pid", name])),
        (_, EnvironmentSource::Service) => Some(words(&["--service", name])),
        (Launch::Program { changed }, _)
            if changed.iter().any(|name| !["PATH", "VIRTUAL_ENV"].contains(&name.as_str())) =>
        {
            None
        }
        _ => Some(target.python.iter().flat_map(|python| words(&["--python", &python.to_string_lossy()])).collect()),
    }
}
