//! Whether a plan has done what it was made for, in a rehearsal or for real.

use anyhow::{Result, bail};

use super::planner::Item;
use super::world::World;
use crate::causes::{self, Claim, Machine};
use crate::doctor::{Diagnosis, Doctor};
use crate::facts::python::package_name;
use crate::fixes::Action;
use crate::report::{Severity, Status, StepId};
use crate::tools::{self, Setting};
use crate::watcher::Watcher;

impl Doctor {
    /// Probes again. The error says why the fix must go.
    pub(super) fn check(
        &self,
        world: &World,
        items: &[Item],
        before: &Diagnosis,
        watcher: &dyn Watcher,
    ) -> Result<Diagnosis> {
        let mut after = self.look(world, items, watcher)?;
        // While one error waits for a restart, it hides what became of the others.
        let an_error_waits = items.iter().any(|item| is_error(&item.claim) && !world.can_show(item));
        let shown: Vec<_> =
            items.iter().filter(|item| world.can_show(item) && !(an_error_waits && is_error(&item.claim))).collect();
        if let Some((_, reason)) = shortfall(&shown, before, &after.machine, &after.claims) {
            bail!(reason);
        }
        // The Python of a service that runs as another user is not root's to start.
        if after.report.environment.user == world.own.target.owner.user {
            self.run_changed_frameworks(world, items, &mut after, watcher)?;
        }
        Ok(after)
    }

    fn run_changed_frameworks(
        &self,
        world: &World,
        items: &[Item],
        after: &mut Diagnosis,
        watcher: &dyn Watcher,
    ) -> Result<()> {
        let _lock = self.lock(&world.own, watcher, &mut Vec::new())?;
        let Machine { facts, readings, steps, .. } = &after.machine;
        for id in changed_frameworks(items, &after.machine) {
            for checked in
                tools::check(Setting { facts, readings, steps, watcher }, &after.target.environment, Some(id))?
            {
                let (label, step) = (id.label(), checked.step);
                match step.status {
                    Status::Failed => bail!("{label} fails with it: {}", step.detail),
                    Status::Passed => {
                        let report = &mut after.report;
                        let before = causes::not_run(&report.frameworks_not_run);
                        report.frameworks_not_run.retain(|name| name != label);
                        let rest = causes::not_run(&report.frameworks_not_run);
                        report.summary =
                            format!("{} {label} ran on the GPU.{rest}", report.summary.replace(&before, ""));
                    }
                    _ => after.report.summary += &format!(" {label} was not run: {}.", step.detail),
                }
                after.report.steps.push(step);
            }
        }
        Ok(())
    }
}

/// The claims whose fixes fell short, and a clause that says how.
pub fn shortfall<'a>(
    items: &[&'a Item],
    before: &Diagnosis,
    after: &Machine,
    claims: &[Claim],
) -> Option<(Vec<&'a Claim>, String)> {
    let planned = || items.iter().map(|item| &item.claim);
    let errors: Vec<_> = planned().filter(|claim| is_error(claim)).collect();
    if !errors.is_empty()
        && let Some(error) = claims.iter().find(|claim| is_error(claim))
    {
        let seen = after.first_failure().map_or_else(|_| error.evidence.join("; "), |step| step.detail.clone());
        return Some((errors, format!("CUDA still failed: {seen} [{}].", error.cause)));
    }
    if let Some(claim) = planned().find(|claim| claim.persists_in(claims)) {
        return Some((vec![claim], format!("the fault remained [{}].", claim.cause)));
    }
    let loss = before.machine.loss_in(after).filter(|_| !items.is_empty())?;
    Some((planned().collect(), format!("{loss}.")))
}

fn is_error(claim: &Claim) -> bool {
    claim.severity == Severity::Error
}

/// A package such as one of NVIDIA's wheels is no framework's own, and then all of them are run.
fn changed_frameworks(items: &[Item], machine: &Machine) -> Vec<StepId> {
    let mut packages = Vec::new();
    for action in items.iter().flat_map(|item| &item.remedy.actions) {
        if let Action::Python(change) = action {
            packages.extend(change.install.iter().map(|requirement| package_name(requirement)));
        }
    }
    let Some(python) = machine.python().ok().filter(|_| !packages.is_empty()) else { return Vec::new() };
    let is_changed = |starts: &[String]| packages.iter().any(|name| starts.iter().any(|start| name.starts_with(start)));
    let own: Vec<_> = StepId::frameworks().filter(|(_, it)| is_changed(&it.recorded)).map(|(id, _)| id).collect();
    if own.is_empty() { python.frameworks().collect() } else { own }
}
