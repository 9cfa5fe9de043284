//! A change of a Python's packages, as commands of the manager that owns them.

use crate::facts::python::{Owner, PythonManager, package_name};
use crate::report::Version;

pub const TORCH_INDEXES: &str = "https://download.pytorch.org/whl";

#[derive(Clone, Debug, PartialEq)]
pub struct PythonChange {
    pub interpreter: String,
    pub owner: Owner,
    pub remove: Vec<String>,
    /// Requirements, as pip takes them.
    pub install: Vec<String>,
    pub how: Installation,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Installation {
    Plain,
    /// From PyTorch's index of this name, such as `cu126`.
    TorchBuild(String),
    /// Built here, and not taken from the cache of an earlier build.
    FromSource,
    /// The version that is there, whose files another package has overwritten. A project's line for it stays as it is.
    Again,
    WithoutDependencies,
    Upgrade,
}

pub type Words = Vec<String>;

impl PythonChange {
    /// The packages that must go, and that a project only has because another one needs them. Its manager has no
    /// command for that.
    pub fn undeclared(&self) -> Vec<&str> {
        if self.owner.manager.project_files().is_empty() {
            return Vec::new();
        }
        let comes_back = |name: &str| self.install.iter().any(|it| package_name(it) == name);
        let is_replaced = |name: &str| self.is_declared(name) || comes_back(name) || self.is_condas(name);
        self.remove.iter().map(String::as_str).filter(|name| !is_replaced(name)).collect()
    }

    pub fn commands(&self) -> Vec<Words> {
        let commands = match &self.owner.manager {
            PythonManager::UvProject { root } => self.in_uv_project(root),
            PythonManager::Poetry { root } => self.with_poetry(root),
            PythonManager::Pixi { root } => self.with_pixi(root),
            PythonManager::Conda { program } if self.goes_through_conda() => self.with_conda(program),
            _ => vec![self.uninstalling(&self.remove), self.installing(&[])],
        };
        commands.into_iter().flatten().collect()
    }

    /// Changes nothing, and fails if the new packages cannot be had. A project's manager sees to that itself.
    pub fn dry_run(&self) -> Option<Words> {
        match self.owner.manager {
            PythonManager::Uv => self.installing(&["--dry-run", "--reinstall"]),
            PythonManager::Pip | PythonManager::Conda { .. } if !self.goes_through_conda() => {
                self.installing(&["--dry-run", "--ignore-installed", "--quiet"])
            }
            _ => None,
        }
    }

    pub fn goes_through_conda(&self) -> bool {
        self.remove.iter().chain(&self.install).any(|name| self.is_condas(name))
    }

    /// A command of pip, or of uv where that stands in for it, on this very Python.
    pub fn pip(&self, verb: &str) -> Words {
        match self.owner.manager {
            PythonManager::Uv | PythonManager::UvProject { .. } => {
                words(&["uv", "pip", verb, "--python", &self.interpreter])
            }
            _ if verb == "uninstall" => words(&[&self.interpreter, "-m", "pip", verb, "--yes"]),
            _ => words(&[&self.interpreter, "-m", "pip", verb]),
        }
    }

    fn uninstalling(&self, names: &[String]) -> Option<Words> {
        with_names(self.pip("uninstall"), names)
    }

    fn installing(&self, options: &[&str]) -> Option<Words> {
        let mut command = [self.pip("install"), words(options)].concat();
        match self.how {
            Installation::WithoutDependencies => command.push("--no-deps".to_owned()),
            Installation::Upgrade => command.push("--upgrade".to_owned()),
            Installation::FromSource => command.push("--no-cache-dir".to_owned()),
            Installation::Plain | Installation::Again | Installation::TorchBuild(_) => {}
        }
        let index = self.index().map(|(_, url)| words(&["--index-url", &url]));
        Some([with_names(command, &self.install)?, index.unwrap_or_default()].concat())
    }

    /// `uv remove` would also take out whatever the user has installed beside the project.
    fn in_uv_project(&self, root: &str) -> Vec<Option<Words>> {
        let mut add = words(&["uv", "--directory", root, "add"]);
        if let Some((name, url)) = self.index() {
            add.extend(words(&["--index", &format!("{name}={url}")]));
        }
        if self.how == Installation::FromSource {
            add.push("--no-cache".to_owned());
        } else if self.how == Installation::Upgrade {
            add.extend(self.install.iter().flat_map(|it| words(&["--upgrade-package", &package_name(it)])));
        }
        vec![
            with_names(words(&["uv", "--directory", root, "remove", "--no-sync"]), &self.declared_removals()),
            self.uninstalling(&self.remove),
            if self.how == Installation::Again { self.syncing() } else { with_names(add, &self.install) },
        ]
    }

    fn with_poetry(&self, root: &str) -> Vec<Option<Words>> {
        let poetry = |arguments: &[&str]| words(&[&["poetry", "--directory", root], arguments].concat());
        let (mut add, mut source) = (poetry(&["add"]), None);
        if let Some((name, url)) = self.index() {
            source = Some(poetry(&["source", "add", "--priority=explicit", &name, &url]));
            add.extend(words(&["--source", &name]));
        }
        let version = if self.how == Installation::Upgrade { "@latest" } else { "" };
        let wanted: Vec<_> = self.install.iter().map(|requirement| format!("{requirement}{version}")).collect();
        let removal = with_names(poetry(&["remove"]), &self.declared_removals());
        match self.how {
            Installation::Again => vec![removal, self.uninstalling(&self.remove), self.syncing()],
            _ => vec![removal, source, with_names(add, &wanted)],
        }
    }

    fn with_pixi(&self, root: &str) -> Vec<Option<Words>> {
        let pixi = |arguments: &[&str]| words(&[&["pixi"], arguments, &["--manifest-path", root]].concat());
        let mut of_pypi = self.declared_removals();
        of_pypi.retain(|name| !self.is_condas(name));
        let removal = with_names(pixi(&["remove", "--pypi"]), &of_pypi);
        if self.goes_through_conda() {
            // Unlike conda, pixi offers CUDA builds only to a project that says it has a driver.
            let cuda = self.cuda().map_or(12, |version| version.major()).to_string();
            let driver = pixi(&["workspace", "system-requirements", "add", "cuda", &cuda]);
            return vec![removal, Some(driver), with_names(pixi(&["add"]), &self.conda_specs())];
        }
        if self.how == Installation::Again {
            return vec![removal, with_names(pixi(&["reinstall"]), &self.installed_names())];
        }
        let mut add = pixi(&["add", "--pypi"]);
        add.extend(self.index().into_iter().flat_map(|(_, url)| words(&["--index", &url])));
        let upgrade = with_names(pixi(&["upgrade"]), &self.installed_names());
        vec![removal, with_names(add, &self.install), upgrade.filter(|_| self.how == Installation::Upgrade)]
    }

    fn with_conda(&self, program: &str) -> Vec<Option<Words>> {
        let mut of_pip = self.remove.clone();
        of_pip.retain(|name| !self.is_condas(name));
        let install = words(&[program, "install", "--yes", "--prefix", &self.owner.prefix, "--channel", "conda-forge"]);
        vec![self.uninstalling(&of_pip), with_names(install, &self.conda_specs())]
    }

    /// conda-forge has a package's CPU and CUDA builds under one name, and tells them apart in the build's string.
    pub fn conda_specs(&self) -> Vec<String> {
        let name = |requirement: &String| conda_name(package_name(requirement).trim_end_matches("-gpu"));
        let mut specs: Vec<_> = self.install.iter().map(|it| format!("{}=*=*cuda*", name(it))).collect();
        specs.extend(self.cuda().map(|cuda| format!("cuda-version>={cuda},<{}", cuda.major() + 1)));
        specs
    }

    /// The name that a project gives the index, and its address.
    pub fn index(&self) -> Option<(String, String)> {
        let Installation::TorchBuild(build) = &self.how else { return None };
        Some((format!("pytorch-{build}"), format!("{TORCH_INDEXES}/{build}")))
    }

    fn cuda(&self) -> Option<Version> {
        let Installation::TorchBuild(build) = &self.how else { return None };
        let (major, minor) = build.strip_prefix("cu")?.split_at_checked(2)?;
        Some(Version::new(&format!("{major}.{minor}")))
    }

    fn declared_removals(&self) -> Vec<String> {
        let stays = |name: &String| self.how == Installation::Again && self.installed_names().contains(name);
        self.remove.iter().filter(|name| self.is_declared(name) && !stays(name)).cloned().collect()
    }

    fn installed_names(&self) -> Vec<String> {
        self.install.iter().map(|requirement| package_name(requirement)).collect()
    }

    /// Installs what a project's lock file has and its environment lacks, and removes nothing.
    pub fn syncing(&self) -> Option<Words> {
        match &self.owner.manager {
            PythonManager::UvProject { root } => Some(words(&["uv", "--directory", root, "sync", "--inexact"])),
            PythonManager::Poetry { root } => Some(words(&["poetry", "--directory", root, "install", "--no-root"])),
            _ => None,
        }
    }

    fn is_declared(&self, name: &str) -> bool {
        self.owner.declared.iter().any(|it| it == name)
    }

    fn is_condas(&self, requirement: &str) -> bool {
        self.owner.from_conda.contains(&conda_name(requirement))
    }
}

fn conda_name(requirement: &str) -> String {
    match package_name(requirement).as_str() {
        "torch" => "pytorch".to_owned(),
        "jax" => "jaxlib".to_owned(),
        name => name.to_owned(),
    }
}

pub fn words(words: &[&str]) -> Words {
    words.iter().map(|word| word.to_string()).collect()
}

/// None when there is nothing for the command to work on.
pub fn with_names(command: Words, names: &[String]) -> Option<Words> {
    (!names.is_empty()).then(|| [&command, names].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn torch_under(manager: PythonManager, from_conda: &[&str]) -> Vec<String> {
        let (prefix, declared) = ("/e".to_owned(), words(&["torch"]));
        let owner = Owner { manager, prefix, declared, from_conda: words(from_conda), ..Owner::default() };
        let (names, how) = (words(&["torch", "torchvision"]), Installation::TorchBuild("cu126".to_owned()));
        let change = PythonChange { interpreter: "py".into(), owner, remove: names.clone(), install: names, how };
        change.commands().iter().map(|command| command.join(" ").replace(TORCH_INDEXES, "…")).collect()
    }

    #[test]
    fn a_project_gets_the_index_in_its_own_files_and_loses_only_what_it_declares() {
        assert_eq!(
            torch_under(PythonManager::UvProject { root: "/p".into() }, &[]),
            [
                "uv --directory /p remove --no-sync torch",
                "uv pip uninstall --python py torch torchvision",
                "uv --directory /p add --index pytorch-cu126=…/cu126 torch torchvision",
            ]
        );
        assert_eq!(
            torch_under(PythonManager::Poetry { root: "/p".into() }, &[])[1..],
            [
                "poetry --directory /p source add --priority=explicit pytorch-cu126 …/cu126",
                "poetry --directory /p add --source pytorch-cu126 torch torchvision",
            ]
        );
    }

    #[test]
    fn conda_replaces_its_own_packages_and_pip_those_that_it_put_into_that_environment() {
        let conda = || PythonManager::Conda { program: "conda".into() };
        assert_eq!(
            torch_under(conda(), &["pytorch"]),
            [
                "py -m pip uninstall --yes torchvision",
                "conda install --yes --prefix /e --channel conda-forge pytorch=*=*cuda* torchvision=*=*cuda* \
                 cuda-version>=12.6,<13",
            ]
        );
        assert_eq!(torch_under(conda(), &[])[1], "py -m pip install torch torchvision --index-url …/cu126");
    }
}
