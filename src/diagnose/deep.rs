//! Runs the user's own tools, names the causes of their failures, and tries the fixes on them.

use anyhow::Result;

use crate::causes;
use crate::check::{Claim, Machine};
use crate::child::Environment;
use crate::fix::action::{Change, Outcome};
use crate::gpu::Supervisor;
use crate::judge;
use crate::logs::Scanner;
use crate::report::{Status, Step, StepId, Trial};
use crate::tools::{self, Checked, Setting};

pub fn try_tools(
    supervisor: Supervisor,
    only: Option<StepId>,
    machine: &mut Machine,
    claims: &mut Vec<Claim>,
) -> Result<()> {
    let setting = Setting {
        facts: &machine.facts,
        readings: &machine.readings,
        steps: &machine.steps,
        control: supervisor.control,
    };
    let checked = tools::check(setting, supervisor.environment, only)?;
    for Checked { step, output } in checked.iter().filter(|it| it.step.status == Status::Failed) {
        let mut scanner = Scanner::new(&judge::DICTIONARY);
        scanner.feed(output.as_bytes());
        let log = scanner.finish();
        let mut searched = machine.clone();
        crate::examine::lookups::look_for_what_is_missing(&mut searched, &log, None, supervisor.environment);
        let Some(mut claim) = judge::blame_for_tool(&searched, claims, step, &log) else { continue };
        try_first_fix(setting, supervisor.environment, step, &mut claim)?;
        match claims.iter_mut().find(|known| known.cause == claim.cause) {
            Some(known) => *known = claim,
            None => claims.push(claim),
        }
    }
    machine.steps.extend(checked.into_iter().map(|it| it.step));
    // The checks that look at the tools' steps have something to see only now.
    let mut later = causes::claims(machine);
    later.retain(|new| {
        new.step.is_some_and(|step| step.is_tool())
            && !claims.iter().any(|known| known.explains.iter().any(|it| new.explains.contains(it)))
    });
    claims.extend(later);
    Ok(())
}

/// One rerun for each cause: a tool can take many seconds.
fn try_first_fix(setting: Setting, environment: &Environment, step: &Step, claim: &mut Claim) -> Result<()> {
    let Some(remedy) = claim.remedies.iter_mut().find(|remedy| remedy.changes().is_some()) else { return Ok(()) };
    if remedy.outcome.trial != Trial::Untried {
        return Ok(());
    }
    let changed = Change::apply_all(&remedy.changes().unwrap_or_default(), environment);
    let again = tools::check(setting, &changed, Some(step.id))?;
    remedy.outcome = if let Some(failed) = again.iter().find(|it| it.step.status == Status::Failed) {
        Outcome::failed(format!("With this change it still fails: {}", failed.step.detail))
    } else if again.iter().any(|it| it.step.passed()) {
        Outcome::proved(format!("With this change, the step \"{}\" passes.", step.label()))
    } else {
        Outcome::untried("The second try did not finish.")
    };
    Ok(())
}
