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
}

/// False where only a real machine can tell: for a person's step, a restart, and a new driver or distro. The look-alike
/// machines test what can be tested of those.
pub fn can_model(actions: &[Action]) -> bool {
    use {SystemStep as Linux, WindowsStep as Windows};
    actions.iter().all(|action| match action {
        Action::ByHand(need) => !matches!(need, None | Some(Need::Reboot)),
        Action::System(step) => matches!(
            step,
            Linux::BuildKernelModules
                | Linux::GenerateCdiSpec(_)
                | Linux::UseDockerContext { .. }
                | Linux::LoadModule(_)
        ),
        Action::Windows(step) => matches!(step, Windows::SwitchToWddm(_) | Windows::CopyFiles { .. }),
        _ => true,
    })
}

impl Model {
    pub fn after(machine: &Machine, actions: &[Action]) -> Machine {
        let mut model = Self { machine: machine.clone(), unlisted_folders: Vec::new(), listed_folders: Vec::new() };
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
            Action::ByHand(_) | Action::CopyFolder { .. } => {}
            other => panic!("the model does not know what {other:?} does"),
        }
    }

    fn run_on_linux(&mut self, step: &SystemStep) {
        let facts = &mut self.machine.facts;
        match step {
            SystemStep::BuildKernelModules => {
                let modules = facts.kernel_modules.inner();
                modules.installed_for_this_kernel = Fact::present(modules.has_kernel_headers);
            }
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
            other => panic!("the model does not know what {other:?} does"),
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
