//! A machine as a trial, a rehearsal or a change of packages leaves it.

use super::Machine;
use crate::fix::action::{Action, PackageChange};
use crate::gpu::Library;
use crate::report::{Fact, Status, StepId};

impl Machine {
    /// What worked here and no longer does, as a clause.
    pub fn loss_in(&self, after: &Self) -> Option<String> {
        // It need not have worked: a program may only ask whether the name loads.
        let name = Library::CudaUnversioned;
        if self.facts.driver.file(name).is_some() && after.facts.driver.file(name).is_none() {
            return Some(format!("{} no longer loads", name.name()));
        }
        let mut failures = after.steps.iter().filter(|step| step.status == Status::Failed && step.device.is_none());
        // Where CUDA is down, that name passes by merely loading.
        let lost =
            failures.find(|step| self.passed(step.id) && (step.id != StepId::LibraryUnversioned || self.works()))?;
        Some(format!("the step \"{}\" no longer passes: {}", lost.id.label(), lost.detail))
    }

    /// Before another build of PyTorch comes, with NVIDIA's wheels of its own.
    pub fn without_torch(&self) -> Self {
        let mut machine = self.clone();
        if let Fact::Present { value: python } = &mut machine.facts.python {
            python.packages.retain(|name, _| name != "torch" && !name.starts_with("nvidia-"));
            python.builds.remove("torch");
        }
        machine
    }

    /// A rehearsal hides a package's files, and leaves the package database as it is.
    pub fn forget_removed_packages(&mut self, actions: &[Action]) {
        let Fact::Present { value: packages } = &mut self.facts.packages else { return };
        let Fact::Present { value: installed } = &mut packages.installed else { return };
        for action in actions {
            if let Action::Packages { change: PackageChange::Remove, names, .. } = action {
                installed.retain(|package| !names.contains(&package.name));
            }
        }
    }
}
