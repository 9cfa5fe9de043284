//! The steps that a fix is made of, and what follows from each: its needs, its risk and its inverse.

use super::change::Change;
use super::drop_in::DropIn;
use super::edit::Edit;
use super::intent::Override;
use super::python::PythonChange;
use crate::facts::packages::Manager;
use crate::facts::variables::Variables;
use crate::report::{Need, Risk};

/// Files that are moved out of the way keep their paths under this folder.
pub const SET_ASIDE: &str = "/var/backups/cudoctor";

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// In the shell at hand only.
    Variable(Change),
    /// What the program must get, where it or its launcher sets the variable. No command in a shell does that.
    ProgramVariable(Change),
    /// A file that amends a systemd unit, written or else removed.
    DropIn {
        file: DropIn,
        is_wanted: bool,
    },
    Edit(Edit),
    /// Puts back the copy that an edit made, unless the file has changed again.
    Revert(Edit),
    /// To a file that need not exist yet.
    AddLine {
        file: String,
        line: Line,
    },
    RemoveLine {
        file: String,
        line: Line,
    },
    /// Moves files of one folder to another, as long as the first of them still leads to the file `leads_to`.
    Move {
        names: Vec<String>,
        from: String,
        to: String,
        leads_to: Option<String>,
    },
    /// Changes where a symbolic link leads. None is no link.
    Link {
        path: String,
        from: Option<String>,
        to: Option<String>,
    },
    CopyFolder {
        from: String,
        to: String,
    },
    RebuildLoaderCache,
    Packages {
        manager: Manager,
        change: PackageChange,
        names: Vec<String>,
    },
    Python(Box<PythonChange>),
    /// A variable that conda keeps for an environment. None is unset.
    CondaVariable {
        prefix: String,
        name: String,
        from: Option<String>,
        to: Option<String>,
    },
    /// A variable that Windows has saved.
    SavedVariable {
        is_machine_wide: bool,
        name: String,
        from: Option<String>,
        to: Option<String>,
    },
    /// A DWORD in Windows' registry.
    Registry {
        key: &'static str,
        name: &'static str,
        from: Option<u32>,
        to: Option<u32>,
    },
    System(SystemStep),
    Windows(WindowsStep),
    /// What the fix's summary asks of a person, who needs this for it.
    ByHand(Option<Need>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Line {
    Text(String),
    /// As the user's shell spells it.
    Making(Change),
    /// It must come last, so it is added even where the file has it further up.
    Overriding(Override),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PackageChange {
    Install,
    Remove,
}

/// Work for one of Linux's own tools.
#[derive(Clone, Debug, PartialEq)]
pub enum SystemStep {
    InstallUbuntusDriver,
    BuildKernelModules,
    LoadModule(&'static str),
    UnloadModule(&'static str),
    EnableService(&'static str),
    RestartService(&'static str),
    RegisterToolkitWithDocker,
    /// For apt. The folder is as in `ubuntu2404/x86_64`.
    AddNvidiasRepository(String),
    /// Only asks which package has this file.
    SearchPackages(Manager, String),
    InstallWithConda {
        program: String,
        prefix: String,
        package: String,
    },
    PullImage(String),
    GenerateCdiSpec(String),
    UseDockerContext {
        from: String,
        to: String,
    },
}

/// Work for one of Windows' own tools.
#[derive(Clone, Debug, PartialEq)]
pub enum WindowsStep {
    RestartWsl,
    UpdateWsl,
    /// All the files of one folder, to another that only an administrator may write to.
    CopyFiles {
        from: String,
        to: String,
    },
    BackUpDistro(String),
    ConvertToWsl2(String),
    InstallDistro(&'static str),
    EnableAdapter(String),
    SwitchToWddm(usize),
    /// Opens a web page, or a page of Windows' settings.
    Open(&'static str),
}

impl Action {
    pub const NEW_SHELL: Self = Self::ByHand(Some(Need::NewShell));
    pub const REBOOT: Self = Self::ByHand(Some(Need::Reboot));
    pub const RESTART_WSL: Self = Self::Windows(WindowsStep::RestartWsl);

    pub fn move_aside(folder: &str, names: Vec<String>, leads_to: &str) -> Self {
        let (from, to) = (folder.to_owned(), format!("{SET_ASIDE}{folder}"));
        Self::Move { names, from, to, leads_to: Some(leads_to.to_owned()) }
    }

    pub fn needs(&self) -> Vec<Need> {
        let mut needs = Vec::new();
        if self.needs_root() {
            needs.push(Need::Root);
        }
        match self {
            Self::SavedVariable { is_machine_wide: true, .. } => needs.extend([Need::Administrator, Need::NewShell]),
            Self::SavedVariable { .. } | Self::CondaVariable { .. } => needs.push(Need::NewShell),
            Self::AddLine { line: Line::Making(_) | Line::Overriding(_), .. } => needs.push(Need::NewShell),
            Self::Registry { .. }
            | Self::Windows(
                WindowsStep::EnableAdapter(_) | WindowsStep::SwitchToWddm(_) | WindowsStep::CopyFiles { .. },
            ) => {
                needs.push(Need::Administrator);
            }
            Self::Windows(WindowsStep::RestartWsl) => needs.push(Need::WslRestart),
            Self::ByHand(need) => needs.extend(*need),
            _ => {}
        }
        needs
    }

    pub fn needs_root(&self) -> bool {
        let is_systems = |path: &str| {
            ["/etc/", "/lib/", "/lib64/", "/usr/", "/opt/", "/var/", "/run/"].iter().any(|it| path.starts_with(it))
        };
        match self {
            Self::Edit(Edit { file, .. }) | Self::Revert(Edit { file, .. }) => is_systems(file),
            Self::AddLine { file, .. } | Self::RemoveLine { file, .. } | Self::Link { path: file, .. } => {
                is_systems(file)
            }
            Self::DropIn { file, .. } => !file.unit.is_users,
            Self::System(step) => !matches!(
                step,
                SystemStep::UseDockerContext { .. }
                    | SystemStep::SearchPackages(..)
                    | SystemStep::InstallWithConda { .. }
                    | SystemStep::PullImage(_)
            ),
            Self::Move { .. } | Self::RebuildLoaderCache | Self::Packages { .. } => true,
            _ => false,
        }
    }

    /// What else it stops or takes.
    pub fn side_effect(&self) -> Option<&'static str> {
        match self {
            Self::Windows(WindowsStep::RestartWsl) => Some(
                "wsl --shutdown stops every distro and Docker Desktop, with all that runs in them. Save your work first.",
            ),
            Self::Windows(WindowsStep::BackUpDistro(_)) => {
                Some("The backup stops this distro, and takes as much disk space as its files do.")
            }
            Self::DropIn { .. } => Some("It takes effect when you restart the service."),
            Self::Windows(WindowsStep::SwitchToWddm(_)) => Some("Windows programs that rely on TCC lose it."),
            Self::System(SystemStep::RestartService("docker")) => Some("The restart stops every running container."),
            _ => None,
        }
    }

    pub fn risk(&self, before: &Variables) -> Risk {
        match self {
            Self::Variable(_) => Risk::ThisShell,
            Self::DropIn { .. } | Self::ProgramVariable(_) => Risk::Reversible,
            Self::Packages { change: PackageChange::Remove, .. } | Self::ByHand(Some(Need::Reboot)) => Risk::Disruptive,
            Self::Python(change) if !change.remove.is_empty() => Risk::Disruptive,
            _ if self.side_effect().is_some() => Risk::Disruptive,
            _ if self.inverse(before).is_some() => Risk::Reversible,
            _ => Risk::OneWay,
        }
    }

    /// It changes no setting, and only makes earlier steps take effect. It stays last when those are taken back.
    pub fn is_refresh(&self) -> bool {
        matches!(self, Self::RebuildLoaderCache | Self::Windows(WindowsStep::RestartWsl))
            || matches!(self, Self::ByHand(Some(Need::Reboot | Need::NewShell | Need::NewLogin)))
    }

    /// `before` is the environment that the fix was made for.
    pub fn inverse(&self, before: &Variables) -> Option<Self> {
        Some(match self.clone() {
            Self::Variable(change) => Self::Variable(change.inverse(before)),
            Self::DropIn { file, is_wanted } => Self::DropIn { file, is_wanted: !is_wanted },
            Self::Edit(edit) => Self::Revert(edit),
            Self::Revert(edit) => Self::Edit(edit),
            Self::AddLine { file, line } => Self::RemoveLine { file, line },
            Self::RemoveLine { file, line } => Self::AddLine { file, line },
            Self::Move { names, from, to, .. } => Self::Move { names, from: to, to: from, leads_to: None },
            Self::Link { path, from, to } => Self::Link { path, from: to, to: from },
            Self::CondaVariable { prefix, name, from, to } => Self::CondaVariable { prefix, name, from: to, to: from },
            Self::SavedVariable { is_machine_wide, name, from, to } => {
                Self::SavedVariable { is_machine_wide, name, from: to, to: from }
            }
            Self::Registry { key, name, from, to } => Self::Registry { key, name, from: to, to: from },
            Self::System(SystemStep::UseDockerContext { from, to }) => {
                Self::System(SystemStep::UseDockerContext { from: to, to: from })
            }
            refresh if refresh.is_refresh() => refresh,
            _ => return None,
        })
    }
}
