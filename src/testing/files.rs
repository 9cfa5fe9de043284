//! Machines whose files have real text, which the real collectors' readers parse.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use crate::check::Machine;
use crate::child::Environment;
use crate::facts::containers::{self, RUNTIME_CONFIG};
use crate::facts::loader::Source;
use crate::facts::lookup::{Found, Lookup};
use crate::facts::spot::{Document, Place, checksum};
use crate::facts::startup_files::{ADDRESS_SPACE, Assignment, Reader};
use crate::fix::action::Change;
use crate::gpu::Library;

thread_local! {
    static TEXTS: RefCell<HashMap<String, String>> = RefCell::default();
}

/// A machine keeps only a file's checksum, by which a test that edits the file finds its text.
pub fn document(path: &str, text: &str) -> Document {
    TEXTS.with_borrow_mut(|texts| texts.insert(checksum(text.as_bytes()), text.to_owned()));
    Document::new(path, text.as_bytes())
}

pub fn text_with(checksum: &str) -> String {
    TEXTS.with_borrow(|texts| texts[checksum].clone())
}

impl Machine {
    pub fn with_bashrc(self, text: &str) -> Self {
        self.with_file("/home/u/.bashrc", &format!("{text}\n"))
    }

    /// A start-up file, whose variables the machine then has, or the container runtime's settings.
    pub fn with_file(mut self, path: &str, text: &str) -> Self {
        if path == RUNTIME_CONFIG {
            return self.with_containers(|it| it.no_cgroups = containers::no_cgroups(&document(path, text)));
        }
        for assignment in assignments(path, text) {
            self.start_shell_with(&assignment);
            self.facts.startup_files.inner().push(assignment);
        }
        self
    }

    /// As `~/.bashrc` would have it.
    pub fn loading_from_library_path(self, library: Library, path: &str) -> Self {
        let entry = folder_of(path);
        let source = Source::Variable { variable: "LD_LIBRARY_PATH".into(), entry: entry.into() };
        self.with_bashrc(&format!("export LD_LIBRARY_PATH={entry}:/opt/lib")).loading(library, path, source)
    }

    /// As the loader's cache would have it, from a folder that the file `list` names.
    pub fn loading_from_list(self, library: Library, path: &str, list: &str) -> Self {
        let listed_at = first_line_of(list, folder_of(path));
        self.loading(library, path, Source::Cache { listed_at: Some(listed_at) })
    }

    pub(super) fn start_shell_with(&mut self, assignment: &Assignment) {
        let change = match assignment.variable.as_str() {
            ADDRESS_SPACE => Change::LimitAddressSpace(
                assignment.text.rsplit(' ').next().unwrap().parse().ok().map(|kib: u64| kib * 1024),
            ),
            "PATH" => Change::prepend("PATH", &assignment.value),
            name => Change::set(name, &assignment.value),
        };
        self.change_variables(&change);
    }

    pub(super) fn change_variables(&mut self, change: &Change) {
        let mut environment = Environment::default();
        self.facts.environment.variables.iter().for_each(|(name, value)| environment.set(name, value));
        environment.address_space_limit = self.facts.environment.address_space_limit_bytes;
        change.apply(&mut environment);
        let text = |word: &std::ffi::OsString| word.to_str().unwrap().to_owned();
        self.facts.environment.variables =
            environment.variables().map(|(name, value)| (text(name), text(value))).collect();
        self.facts.environment.address_space_limit_bytes = environment.address_space_limit;
    }
}

pub fn assignments(path: &str, text: &str) -> Vec<Assignment> {
    let mut reader = Reader::new(&Environment::default());
    reader.scan(&document(path, text));
    reader.finish()
}

pub fn folder_of(path: &str) -> &str {
    Path::new(path).parent().unwrap().to_str().unwrap()
}

pub fn first_line_of(file: &str, line: &str) -> Place {
    Place { file: file.to_owned(), line: 1, spot: document(file, &format!("{line}\n")).spot(0..line.len()) }
}

impl Machine {
    /// What a search of this machine comes to, for the first thing that the log lacks.
    pub fn finding(mut self, log: &str, name: &str, found: Found) -> Self {
        let wanted = crate::causes::messages::wanted::wanted(&super::scanned(log)).remove(0);
        self.lookups.push(Lookup { name: name.to_owned(), ..Lookup::new(found, wanted) });
        self
    }
}
