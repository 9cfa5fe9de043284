//! Finds where variables are set. That runs the user's start-up files, so it waits until a fault calls for it.

use crate::check::{Claim, Machine};
use crate::fix::action::{Change, Remedy};
use crate::job_control::JobControl;
use crate::judge::{self, Case, Suspect};
use crate::report::Fact;
use crate::target::{Launch, Target};
use crate::{facts, terminal};

/// A log may point at a variable that the probe had no quarrel with.
pub fn suspects(
    machine: &mut Machine,
    target: &Target,
    claims: &[Claim],
    case: Case,
    control: &dyn JobControl,
) -> Vec<Suspect> {
    let suspects = judge::suspects_here(machine, claims, case);
    if find_if_needed(machine, target, suspects.iter().map(|suspect| &suspect.claim), control) {
        return judge::suspects_here(machine, claims, case);
    }
    suspects
}

/// Whether it has looked, so that the claims must be made again.
pub fn find_if_needed<'a>(
    machine: &mut Machine,
    target: &Target,
    claims: impl IntoIterator<Item = &'a Claim>,
    control: &dyn JobControl,
) -> bool {
    let variables = &machine.facts.environment;
    let is_service = matches!(target.launch, Launch::Service { .. });
    let takes_something_away = |change: Change| match &change {
        Change::Set { name, .. } | Change::Unset { name } => variables.get(name).is_some(),
        Change::Prepend { .. } => is_service,
        Change::LimitAddressSpace(_) => true,
    };
    let remedies = claims.into_iter().flat_map(|claim| &claim.remedies);
    let is_needed = remedies.flat_map(Remedy::changes_to_variables).any(takes_something_away);
    if !is_needed || !matches!(machine.facts.startup_files, Fact::Absent) {
        return false;
    }
    control.progress("Asking the shell where its variables are set");
    let is_a_name = |name: &&String| name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    let names: Vec<_> = variables.variables.keys().filter(is_a_name).cloned().collect();
    match if is_service { Ok(Vec::new()) } else { terminal::trace(&target.environment, &names) } {
        Ok(starts) => facts::read_origins(&mut machine.facts, target, starts),
        Err(error) if target.scripts.is_empty() => machine.facts.startup_files = Fact::unreadable(format!("{error:#}")),
        // A launcher may still have the line.
        Err(_) => facts::read_origins(&mut machine.facts, target, Vec::new()),
    }
    true
}
