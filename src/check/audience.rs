//! A cause words its fix for a shell. This sends the fix to where the examined program really gets its variables.

use super::claim::Claim;
use super::machine::Machine;
use crate::facts::startup_files::Syntax;
use crate::fix::action::{Action, Change, DropIn, Line, Remedy};
use crate::target::{Launch, Unit};

pub fn address(mut claim: Claim, machine: &Machine) -> Claim {
    match &machine.facts.environment.launch {
        Launch::Shell => {}
        Launch::Running => {
            for remedy in claim.remedies.iter_mut().filter(|remedy| remedy.changes().is_some()) {
                remedy.place = Some("In the shell or the launcher that starts the program".to_owned());
                remedy.side_effects.push("The process keeps its variables until it is started again.".to_owned());
            }
        }
        launch @ Launch::Program { .. } => claim.remedies.iter_mut().for_each(|remedy| to_program(remedy, launch)),
        Launch::Service { unit } => {
            // No service reads a shell's start-up file.
            let is_for_shells = |action: &Action| matches!(action, Action::AddLine { line: Line::Making(_), .. });
            claim.remedies.retain(|remedy| !remedy.actions.iter().any(is_for_shells));
            claim.remedies.iter_mut().for_each(|remedy| to_service(remedy, unit, machine));
        }
    }
    claim
}

/// A command for the user's shell does nothing about a variable that the program or its launcher sets.
fn to_program(remedy: &mut Remedy, launch: &Launch) {
    for action in &mut remedy.actions {
        if let Action::Variable(change) = action
            && change.variable().is_some_and(|name| launch.sets(name))
        {
            remedy.place = Some("Where the program or its launcher sets it".to_owned());
            *action = Action::ProgramVariable(change.clone());
        }
    }
}

fn to_service(remedy: &mut Remedy, unit: &Unit, machine: &Machine) {
    for action in &mut remedy.actions {
        let Action::Variable(change) = action else { continue };
        // A unit cannot add to a list, so it gets the whole list.
        let change = match change.clone() {
            Change::Prepend { name, folder } => Change::set(
                &name,
                &[vec![folder.as_str()], machine.facts.environment.entries(&name)].concat().join(":"),
            ),
            other => other,
        };
        if matches!(&change, Change::Set { name, .. } if is_from_an_environment_file(machine, name)) {
            *action = Action::ProgramVariable(change);
            remedy.place = Some("In the service's environment file".to_owned());
            continue;
        }
        *action = Action::DropIn(DropIn { unit: unit.clone(), change });
        remedy.place = Some(format!("For {}", unit.name));
    }
}

/// Such a file overrides every `Environment=`, a drop-in's too.
fn is_from_an_environment_file(machine: &Machine, variable: &str) -> bool {
    let assignments = machine.facts.startup_files.list("the unit's files").unwrap_or_default();
    assignments.iter().any(|it| it.variable == variable && it.syntax == Syntax::List)
}
