//! Whether a plan that has been applied has done what it was made for.

use anyhow::{Result, bail};

use super::world::World;
use super::{Fixer, Order};
use crate::check::{Claim, Machine};
use crate::diagnose::Diagnosis;
use crate::facts::python::package_name;
use crate::fix::action::Action;
use crate::fix::verify::{Link, shortfall};
use crate::job_control::JobControl;
use crate::judge;
use crate::report::{Report, Severity, Status, StepId};
use crate::tools::{self, Setting};

impl Fixer<'_> {
    /// Probes again. The error says why the fix must go.
    pub(super) fn check(
        &self,
        order: &Order,
        world: &World,
        links: &[Link],
        before: &Diagnosis,
        control: &dyn JobControl,
    ) -> Result<Diagnosis> {
        let mut after = self.look(world, links, control)?;
        order.add_causes_of_its_message(&mut after, control);
        // While one error waits for a restart, it hides what became of the others.
        let an_error_waits = links.iter().any(|link| is_error(&link.claim) && !world.can_show(link));
        let shown = links.iter().filter(|link| world.can_show(link) && !(an_error_waits && is_error(&link.claim)));
        if let Some(shortfall) =
            shortfall(&Vec::from_iter(shown.map(|link| &link.claim)), &before.seen(), &after.seen())
        {
            bail!("{shortfall}");
        }
        // The Python of a service that runs as another user is not root's to start.
        if after.report.environment.user == world.own.target.owner.user {
            self.run_changed_frameworks(world, links, &mut after, control)?;
        }
        Ok(after)
    }

    fn run_changed_frameworks(
        &self,
        world: &World,
        links: &[Link],
        after: &mut Diagnosis,
        control: &dyn JobControl,
    ) -> Result<()> {
        let _lock = self.doctor.lock(&world.own, control, &mut Vec::new())?;
        let Machine { facts, readings, steps, .. } = &after.machine;
        let mut results = String::new();
        for id in changed_frameworks(links, &after.machine) {
            for checked in
                tools::check(Setting { facts, readings, steps, control }, &after.target.environment, Some(id))?
            {
                let (label, step) = (id.label(), checked.step);
                match step.status {
                    Status::Failed => bail!("{label} fails with it: {}", step.detail),
                    Status::Passed => {
                        after.report.frameworks_not_run.retain(|name| name != label);
                        results += &format!(" {label} ran on the GPU.");
                    }
                    _ => results += &format!(" {label} was not run: {}.", step.detail),
                }
                after.report.steps.push(step);
            }
        }
        if !results.is_empty() {
            let Report { verdict, findings, frameworks_not_run, summary, .. } = &mut after.report;
            *summary =
                judge::summary(&after.machine, *verdict, findings) + &results + &judge::not_run(frameworks_not_run);
        }
        Ok(())
    }
}

fn is_error(claim: &Claim) -> bool {
    claim.severity == Severity::Error
}

/// A package such as one of NVIDIA's wheels is no framework's own, and then all of them are run.
fn changed_frameworks(links: &[Link], machine: &Machine) -> Vec<StepId> {
    let mut packages = Vec::new();
    for action in links.iter().flat_map(|link| &link.remedy.actions) {
        if let Action::Python(change) = action {
            packages.extend(change.install.iter().map(|requirement| package_name(requirement)));
        }
    }
    let Some(python) = machine.python().ok().filter(|_| !packages.is_empty()) else { return Vec::new() };
    let is_changed = |starts: &[String]| packages.iter().any(|name| starts.iter().any(|start| name.starts_with(start)));
    let own: Vec<_> = StepId::frameworks().filter(|(_, it)| is_changed(&it.recorded)).map(|(id, _)| id).collect();
    if own.is_empty() { python.frameworks().collect() } else { own }
}
