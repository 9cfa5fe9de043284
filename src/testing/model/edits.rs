//! Changes to files. The real readers read the result of each edit.

use super::Model;
use crate::facts::startup_files::ADDRESS_SPACE;
use crate::fix::action::{Change, Edit};
use crate::testing::RUNTIME_CONFIG;
use crate::testing::files::{assignments, text_with};

impl Model {
    pub(super) fn edit(&mut self, edit: &Edit) {
        let before = text_with(&edit.checksum);
        let after = String::from_utf8(crate::fix::apply::edited(edit, before.as_bytes())).unwrap();
        let machine = self.machine.clone();
        match edit.file.as_str() {
            RUNTIME_CONFIG => self.machine = machine.with_file(RUNTIME_CONFIG, &after),
            file if file.starts_with("/etc/ld.so") => {
                let gone = before.lines().filter(|line| !after.lines().any(|kept| kept == *line));
                self.unlisted_folders.extend(gone.map(str::to_owned));
            }
            file => self.start_a_new_shell(file, &before, &after),
        }
    }

    pub(super) fn add_line(&mut self, file: &str, line: &str) {
        if file.starts_with("/etc/ld.so.conf.d/") && file.ends_with(".conf") {
            self.listed_folders.push(line.to_owned());
        }
    }

    fn start_a_new_shell(&mut self, file: &str, before: &str, after: &str) {
        for old in assignments(file, before) {
            let is_a_limit = old.variable == ADDRESS_SPACE;
            self.change_variable(&if is_a_limit {
                Change::LimitAddressSpace(None)
            } else {
                Change::unset(&old.variable)
            });
        }
        self.machine.facts.startup_files.inner().retain(|assignment| assignment.file != file);
        self.machine = self.machine.clone().with_file(file, after);
    }
}
