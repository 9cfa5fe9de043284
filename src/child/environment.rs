use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::os;

/// What a child inherits. It holds every variable, secrets included, so no report may contain it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Wire", into = "Wire")]
pub struct Environment {
    variables: BTreeMap<OsString, OsString>,
    /// `ulimit -v`, in bytes.
    pub address_space_limit: Option<u64>,
    /// The working folder. None when it has been deleted.
    pub folder: Option<PathBuf>,
}

impl Environment {
    /// What a login starts with, and what systemd gives a unit that sets none.
    pub const STOCK_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

    pub fn of_this_process() -> Self {
        // Windows ignores the case of names, and mostly spells one of them `Path`.
        let spelt = |name: OsString| if cfg!(windows) { name.to_ascii_uppercase() } else { name };
        let [address_space_limit, _] = os::address_space_limits();
        let variables = std::env::vars_os().map(|(name, value)| (spelt(name), value)).collect();
        Self { variables, address_space_limit, folder: std::env::current_dir().ok() }
    }

    pub fn variables(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.variables.iter()
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.variables.get(OsStr::new(name)).map(|value| value.to_string_lossy().into_owned())
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    pub fn unset(&mut self, name: &str) {
        self.variables.remove(OsStr::new(name));
    }

    /// Puts `folder` first in a variable that lists folders.
    pub fn prepend(&mut self, name: &str, folder: &Path) {
        let mut value = folder.as_os_str().to_owned();
        if let Some(rest) = self.variables.get(OsStr::new(name)).filter(|rest| !rest.is_empty()) {
            value.push(os::LIST_SEPARATOR);
            value.push(rest);
        }
        self.set(name, value);
    }

    /// The variables that `other` lacks, and those that it gives a new value.
    pub fn differences(&self, other: &Self) -> (Vec<String>, Vec<(String, String)>) {
        let text = |word: &OsString| word.to_string_lossy().into_owned();
        let unset = self.variables.keys().filter(|name| !other.variables.contains_key(*name));
        let set = other.variables.iter().filter(|(name, value)| self.variables.get(*name) != Some(value));
        (unset.map(text).collect(), set.map(|(name, value)| (text(name), text(value))).collect())
    }

    /// A path as a program in this environment means it.
    pub fn absolute(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder.as_deref().unwrap_or(Path::new("/")).join(path).components().collect()
    }

    /// The file that a shell would run for `name`.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        self.folders("PATH").iter().find_map(|folder| os::program_in(folder, name))
    }

    /// The same for a command's first word, which may be a path.
    pub fn find_command(&self, word: &str) -> Option<PathBuf> {
        if word.contains(std::path::is_separator) { Some(self.absolute(word)) } else { self.find_program(word) }
    }

    /// The entries of a variable that lists folders.
    pub fn folders(&self, name: &str) -> Vec<PathBuf> {
        let value = self.variables.get(OsStr::new(name)).filter(|value| !value.is_empty());
        value.into_iter().flat_map(std::env::split_paths).map(|folder| self.absolute(folder)).collect()
    }
}

/// JSON object keys must be text, and a variable's name need not be.
#[derive(Serialize, Deserialize)]
struct Wire(Vec<(OsString, OsString)>, Option<u64>, Option<OsString>);

impl From<Wire> for Environment {
    fn from(Wire(variables, address_space_limit, folder): Wire) -> Self {
        Self { variables: variables.into_iter().collect(), address_space_limit, folder: folder.map(PathBuf::from) }
    }
}

impl From<Environment> for Wire {
    fn from(environment: Environment) -> Self {
        Self(
            environment.variables.into_iter().collect(),
            environment.address_space_limit,
            environment.folder.map(Into::into),
        )
    }
}
