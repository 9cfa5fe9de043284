//! Runs the user's own tools, names the causes of their failures, and tries the fixes on them.

use anyhow::Result;

use super::trials::changed;
use crate::causes::{self, Claim, Machine};
use crate::gpu::Supervisor;
use crate::logs::Scanner;
use crate::report::{Note, Status, Trial};
use crate::tools::{self, Checked, Setting};

pub fn try_tools(
    supervisor: Supervisor,
    machine: &mut Machine,
    claims: &mut Vec<Claim>,
    unchecked: &mut Vec<Note>,
) -> Result<()> {
    let setting = Setting {
        facts: &machine.facts,
        readings: &machine.readings,
        cuda_works: machine.works(),
        watcher: supervisor.watcher,
    };
    let mut checked = tools::check(setting, supervisor.environment, |_| true)?;
    for Checked { step, output } in checked.iter_mut().filter(|it| it.step.status == Status::Failed) {
        let mut scanner = Scanner::new(&causes::DICTIONARY);
        scanner.feed(output.as_bytes());
        let log = scanner.finish();
        let Some(mut claim) = causes::blame_for_tool(machine, claims, step, &log) else {
            if let Some(failure) = step.failure.take_if(|it| log.first_error().is_none() && is_pythons_own(&it.message))
            {
                let reason = format!("it is broken for a reason that is not CUDA's: {}", failure.message);
                unchecked.push(Note::new(step.label(), &reason));
                (step.status, step.detail) = (Status::Skipped, reason);
            }
            continue;
        };

        // One rerun for each cause: a tool can take many seconds.
        if let Some(remedy) =
            claim.remedies.iter_mut().find(|it| !it.changes.is_empty()).filter(|it| it.fix.trial == Trial::Untried)
        {
            let again = tools::check(setting, &changed(supervisor.environment, &remedy.changes), |id| id == step.id)?;
            (remedy.fix.trial, remedy.fix.trial_detail) = match again
                .first()
                .map(|it| (it.step.status, &it.step.detail))
            {
                Some((Status::Passed, _)) => {
                    (Trial::Proved, format!("With this change, the step \"{}\" passes.", step.label()))
                }
                Some((Status::Failed, detail)) => (Trial::Failed, format!("With this change it still fails: {detail}")),
                _ => (Trial::Untried, "The second try did not finish.".to_owned()),
            };
        }
        match claims.iter_mut().find(|known| known.cause == claim.cause) {
            Some(known) => *known = claim,
            None => claims.push(claim),
        }
    }
    machine.steps.extend(checked.into_iter().map(|it| it.step));
    Ok(())
}

/// Packages that do not fit each other, such as a framework and a newer NumPy.
fn is_pythons_own(error: &str) -> bool {
    ["AttributeError", "ModuleNotFoundError", "ImportError: cannot import", "TypeError"]
        .iter()
        .any(|kind| error.starts_with(kind))
}
