//! What follows from a variable: which library, compiler or folder is found.

use super::Model;
use crate::facts::loader::{Candidate, Source};
use crate::facts::toolkits::Destination;
use crate::facts::wsl;
use crate::fix::action::Change;
use crate::report::{Status, Step, StepId, Version};
use crate::testing::files::folder_of;
use crate::testing::{Fact, Library};

impl Model {
    pub(super) fn change_variable(&mut self, change: &Change) {
        let was_fatal = !self.machine.fatal_settings().is_empty();
        self.machine.change_variables(change);
        if was_fatal && self.machine.fatal_settings().is_empty() {
            self.machine = self.machine.clone().passing_every_step();
        }
        let (Change::Set { name, .. } | Change::Unset { name } | Change::Prepend { name, .. }) = change else { return };
        let value = self.machine.variable(name).map(str::to_owned);
        let entries: Vec<_> = self.machine.facts.environment.entries(name).into_iter().map(str::to_owned).collect();
        match (name.as_str(), value.as_deref()) {
            ("LD_LIBRARY_PATH", _) => self.search_for_libraries(&entries),
            ("PATH", _) => self.search_for_programs(&entries),
            ("LIBRARY_PATH", _) if entries.iter().any(|entry| entry == wsl::LIB) => {
                self.machine.facts.toolkits.inner().libcuda_for_linking =
                    Some(Fact::present(format!("{}/libcuda.so", wsl::LIB)));
            }
            ("CUDA_HOME" | "CUDA_PATH", root) => self.point(name, root),
            ("NVCC_APPEND_FLAGS", Some(flags)) => self.choose_host_compiler(flags),
            ("CUDA_LAUNCH_BLOCKING", Some("1")) => {
                self.machine =
                    self.machine.clone().with_step(Step::new(StepId::ConcurrentManaged, Some(0), Status::Passed, ""));
            }
            _ => {}
        }
        if let Fact::Present { value: session } = &mut self.machine.readings.wsl {
            let has_left_the_drive = value.is_some_and(|path| !path.starts_with("/mnt/"));
            session.on_windows_drive.retain(|folder| !(has_left_the_drive && folder.variable.as_ref() == Some(name)));
        }
    }

    /// Has a variable, or the default link, name a toolkit. Build tools then take its compiler.
    pub(super) fn point(&mut self, name: &str, root: Option<&str>) {
        let tools = self.machine.facts.toolkits.inner();
        let toolkit = tools.installed.iter().find(|toolkit| Some(toolkit.root.as_str()) == root);
        tools.pointers.retain(|pointer| pointer.name != name || root.is_some());
        let Some(toolkit) = toolkit else { return };
        for pointer in tools.pointers.iter_mut().filter(|pointer| pointer.name == name) {
            (pointer.value, pointer.leads_to) = (toolkit.root.clone(), Destination::Compiler);
            pointer.resolved = Fact::present(toolkit.root.clone());
        }
        if let Some(compiler) = &mut tools.in_use {
            compiler.version = toolkit.version.clone();
        }
    }

    fn search_for_libraries(&mut self, folders: &[String]) {
        self.drop_libraries(|it| matches!(&it.source, Source::Variable { entry, .. } if !folders.contains(entry)));
        if folders.first().is_none_or(|first| first != wsl::LIB) {
            return;
        }
        for library in Library::ALL {
            let path = format!("{}/{}", wsl::LIB, library.name());
            let source = Source::Variable { variable: "LD_LIBRARY_PATH".into(), entry: wsl::LIB.into() };
            let candidates = self.machine.loader_mut().candidates_mut(library);
            candidates.iter_mut().for_each(|candidate| candidate.mapped = false);
            candidates.insert(0, Candidate::at(path.clone(), path, source));
        }
    }

    fn search_for_programs(&mut self, folders: &[String]) {
        let tools = self.machine.facts.toolkits.inner();
        tools.path_obstacles.retain(|obstacle| folders.contains(&obstacle.entry));
        let Some(first) = folders.first() else { return };
        if first == wsl::LIB {
            tools.nvidia_smi_on_path = Some(format!("{first}/nvidia-smi"));
        }
        let Some(toolkit) = tools.installed.iter().find(|it| it.nvcc.as_deref().map(folder_of) == Some(first)) else {
            return;
        };
        // The search now ends before any of them.
        tools.path_obstacles.clear();
        tools.nvcc_on_path.clone_from(&toolkit.nvcc);
        if let Some(compiler) = &mut tools.in_use {
            (compiler.nvcc, compiler.version) = (toolkit.nvcc.clone().unwrap(), toolkit.version.clone());
            compiler.architectures = Fact::not_recorded();
        }
    }

    fn choose_host_compiler(&mut self, flags: &str) {
        let compiler = self.machine.facts.toolkits.inner().in_use.as_mut().unwrap();
        let Some((_, major)) = flags.split_once("-ccbin g++-") else { return };
        if compiler.other_gccs.contains(&major.parse().unwrap()) {
            compiler.host.inner().gcc_version = Some(Version::new(major));
        }
    }
}
