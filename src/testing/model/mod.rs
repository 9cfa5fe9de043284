//! What each action does to a machine. It knows nothing of causes, so a fix that misses its mark changes nothing.
//!
//! A step that failed stays failed unless an action removes what a driver would trip over.

mod edits;
mod packages;
mod variables;

use super::files::folder_of;
use super::*;
use crate::facts::loader::{Candidate, LibraryKind, Source};
use crate::facts::wsl;
use crate::fix::action::{Action, Change, Line, Override, SystemStep, WindowsStep};
use crate::report::Need;

pub struct Model {
    machine: Machine,
    /// Changes to `ld.so.conf`, which count once the cache is rebuilt.
    unlisted_folders: Vec<String>,
    listed_folders: Vec<String>,
    /// Something has changed that counts once WSL or the computer has restarted.
    is_restart_due: bool,
}

/// False for a fix that a person carries out, and for one whose effect no fact would show.
pub fn can_model(actions: &[Action]) -> bool {
    use Action::{ByHand, System, Windows};
    let is_opaque = |action: &Action| {
        matches!(
            action,
            ByHand(None)
                | Windows(WindowsStep::Open(_))
                | System(SystemStep::RegisterToolkitWithDocker | SystemStep::AddNvidiasRepository(_))
        )
    };
    actions != [Action::REBOOT] && !actions.iter().any(is_opaque)
}

impl Model {
    pub fn after(machine: &Machine, actions: &[Action]) -> Machine {
        let mut model = Self {
            machine: machine.clone(),
            unlisted_folders: Vec::new(),
            listed_folders: Vec::new(),
            is_restart_due: false,
        };
        actions.iter().for_each(|action| model.apply(action));
        model.probe_again(machine);
        model.machine
    }

    fn apply(&mut self, action: &Action) {
        let facts = &mut self.machine.facts;
        match action {
            Action::Variable(change) => self.change_variable(change),
            Action::Edit(edit) => self.edit(edit),
            Action::AddLine { file, line: Line::Text(text) } => self.add_line(file, text),
            Action::AddLine { line: Line::Making(change), .. } => self.change_variable(change),
            Action::AddLine { line: Line::Overriding(Override::Value { name, by, .. }), .. } => {
                self.change_variable(&by.as_ref().map_or(Change::unset(name), |value| Change::set(name, value)));
            }
            Action::CondaVariable { name, to: None, .. } | Action::SavedVariable { name, to: None, .. } => {
                self.change_variable(&Change::unset(name));
            }
            Action::Move { names, from, .. } => {
                self.drop_libraries(|it| names.iter().any(|name| it.path == format!("{from}/{name}")))
            }
            Action::Link { path, to, .. } => self.point(path, to.as_deref()),
            Action::RebuildLoaderCache => self.rebuild_cache(),
            Action::Packages { change, names, .. } => self.change_packages(*change, names),
            Action::Python(change) => self.change_python(change),
            Action::Registry { name: "EnableInterface", to, .. } => {
                facts.windows.inner().debugger_interface = (*to).into()
            }
            Action::System(step) => self.run_on_linux(step),
            Action::Windows(step) => self.run_on_windows(step),
            Action::ByHand(Some(Need::Reboot)) => self.restart(),
            Action::ByHand(_) | Action::CopyFolder { .. } => {}
            other => panic!("the model does not know what {other:?} does"),
        }
    }

    fn run_on_linux(&mut self, step: &SystemStep) {
        let facts = &mut self.machine.facts;
        match step {
            SystemStep::InstallUbuntusDriver => self.machine = linux(),
            SystemStep::BuildKernelModules => {
                let modules = facts.kernel_modules.inner();
                modules.installed_for_this_kernel = Fact::present(modules.has_kernel_headers);
            }
            SystemStep::UnloadModule("nvidia_uvm") => self.driver_recovers_from(999),
            SystemStep::EnableService("nvidia-fabricmanager") => self.driver_recovers_from(802),
            SystemStep::GenerateCdiSpec(file) => {
                let host = facts.containers.inner();
                host.stale_cdi_spec.take_if(|it| it.file == *file);
                host.cdi_specs = Fact::present(vec![file.clone()]);
            }
            SystemStep::UseDockerContext { to, .. } => facts.containers.inner().docker_context = Some(to.clone()),
            SystemStep::LoadModule(_) => {}
            other => panic!("the model does not know what {other:?} does"),
        }
    }

    fn run_on_windows(&mut self, step: &WindowsStep) {
        let facts = &mut self.machine.facts;
        match step {
            WindowsStep::RestartWsl => {
                // The virtual machine takes the Windows driver as it is when it starts.
                self.is_restart_due |=
                    self.machine.steps.iter().any(|step| step.fault() == Some(crate::report::Fault::Hang));
                self.machine.readings.wsl.inner().started_at = Some(self.machine.seen_at);
                self.restart();
            }
            WindowsStep::UpdateWsl => facts.platform.kernel_release = wsl().facts.platform.kernel_release,
            WindowsStep::ConvertToWsl2(_) | WindowsStep::InstallDistro(_) => self.machine = wsl(),
            WindowsStep::EnableAdapter(name) => {
                let adapters = facts.windows.inner().adapters.as_mut().unwrap().inner();
                self.is_restart_due |= adapters.iter().any(|adapter| adapter.name == *name);
            }
            WindowsStep::SwitchToWddm(index) => {
                facts.windows.inner().nvidia_smi.inner().gpus[*index].driver_model = Some("WDDM".into());
            }
            WindowsStep::CopyFiles { from, to } => {
                let tools = facts.toolkits.inner();
                let version = tools.installed.iter().find(|it| from.starts_with(&it.root)).unwrap().version.clone();
                let installs = tools.build_tools.as_mut().unwrap().visual_studios.inner();
                let install = installs.iter_mut().find(|it| it.customizations.as_ref() == Some(to)).unwrap();
                install.cuda_versions.push(version.need("").unwrap().to_string());
            }
            WindowsStep::BackUpDistro(_) | WindowsStep::Open(_) => {}
        }
    }

    fn restart(&mut self) {
        if self.is_restart_due {
            self.machine = if self.machine.on_wsl2() { wsl() } else { linux() };
        }
    }

    fn driver_recovers_from(&mut self, code: i32) {
        if self.machine.init_failure(code).is_ok() {
            self.machine = self.machine.clone().passing_every_step();
        }
    }

    fn rebuild_cache(&mut self) {
        let unlisted = self.unlisted_folders.clone();
        self.drop_libraries(|it| {
            matches!(it.source, Source::Cache { .. }) && unlisted.iter().any(|folder| folder == folder_of(&it.path))
        });
        let was_listed = self.machine.loader_mut().wsl_folder_listed_at.is_some();
        if was_listed || self.listed_folders.iter().any(|folder| folder == wsl::LIB) {
            self.machine.loader_mut().libcuda.push(Candidate::at(WSL_LIBCUDA.into(), WSL_LIBCUDA.into(), cache()));
        }
    }

    fn drop_libraries(&mut self, is_gone: impl Fn(&Candidate) -> bool) {
        let Fact::Present { value: loader } = &mut self.machine.facts.loader else { return };
        for library in Library::ALL {
            loader.candidates_mut(library).retain(|candidate| !is_gone(candidate));
        }
    }

    /// A name that led to a wrong file, or to none, works once it leads to WSL's own.
    fn probe_again(&mut self, before: &Machine) {
        let leads_to_wsl =
            |machine: &Machine, library| machine.winner(library).is_ok_and(|it| it.kind == LibraryKind::Wsl);
        if before.on_wsl2() && before.winner(Library::Cuda).is_ok() && self.machine.winner(Library::Cuda).is_err() {
            // The loader goes on to its cache.
            self.rebuild_cache();
        }
        for library in [Library::Cuda, Library::CudaUnversioned] {
            if leads_to_wsl(&self.machine, library) && !leads_to_wsl(before, library) {
                self.machine = self.machine.clone().passing_every_step();
            }
        }
    }
}
