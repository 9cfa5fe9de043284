//! Where a harmful variable was set, and how to change it now and for good.

use super::{comment_out, short, word};
use crate::causes::remedy::{ps, sh};
use crate::causes::{Change, Machine, Remedy};
use crate::facts::startup_files::{ADDRESS_SPACE, Assignment};
use crate::facts::variables::entries;
use crate::report::Need;

/// A variable, or one entry of a variable that is a list.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    machine: &'a Machine,
    variable: &'a str,
    entry: Option<&'a str>,
}

impl<'a> Setting<'a> {
    pub fn whole(machine: &'a Machine, variable: &'a str) -> Self {
        Self { machine, variable, entry: None }
    }

    pub fn entry(machine: &'a Machine, variable: &'a str, entry: &'a str) -> Self {
        Self { machine, variable, entry: Some(entry) }
    }

    /// The value, then the lines that set it.
    pub fn evidence(self) -> Vec<String> {
        let variable = self.variable;
        let value = match (self.entry, self.machine.variable(variable)) {
            (Some(""), _) => Some(format!("{variable} has an empty entry, which means the current folder")),
            (Some(entry), _) => Some(format!("{variable} has the entry {entry}")),
            (None, Some("")) => Some(format!("{variable} is set and empty")),
            (None, Some(value)) if value.ends_with('\r') => Some(format!(
                "{variable}={} ends in a carriage return, from a file with Windows line endings",
                value.trim_end()
            )),
            (None, value) => value.map(|value| format!("{variable}={value}")),
        };
        let mut places: Vec<_> =
            self.origins().iter().map(|line| format!("Set at {}: {}", self.place(line), line.text)).collect();
        if places.is_empty() {
            let unsaved =
                if self.machine.on_windows() { "Windows has not saved it" } else { "No start-up file sets it" };
            places.push(format!("{unsaved}: it comes from the terminal or the program that started cudoctor"));
        }
        value.into_iter().chain(places).collect()
    }

    /// Takes it away: in this shell, which can be tried, and then wherever it is set.
    pub fn removal(self) -> Vec<Remedy> {
        let variable = self.variable;
        let now = match self.entry {
            None => Remedy::new(format!("Unset {variable} in this shell."))
                .bash(format!("unset {variable}"))
                .trying(Change::Unset(variable.to_owned())),
            Some(entry) => {
                let rest: Vec<_> =
                    self.machine.facts.environment.entries(variable).into_iter().filter(|it| *it != entry).collect();
                let command = match rest.join(":") {
                    rest if rest.is_empty() => format!("unset {variable}"),
                    rest => format!("export {variable}={}", sh(&rest)),
                };
                Remedy::new(format!("Take that entry off {variable} in this shell."))
                    .bash(command)
                    .trying(Change::Remove(variable.to_owned(), entry.to_owned()))
            }
        };
        [now].into_iter().chain(self.lasting_removal()).collect()
    }

    pub fn lasting_removal(self) -> Vec<Remedy> {
        self.origins().into_iter().map(|line| self.remove_line(line)).collect()
    }

    fn remove_line(self, line: &Assignment) -> Remedy {
        let place = self.place(line);
        if self.machine.on_windows() {
            return unsave(line);
        }
        let adds_more =
            self.entry.is_some() && entries(self.variable, &line.value).iter().filter(|it| !it.is_empty()).count() > 1;
        let (remedy, command) = if line.alone && !adds_more {
            // In a script, `:` stands in for the line, which may be the whole body of an `if`.
            let is_script = !line.file.ends_with("environment") && !line.file.ends_with(".conf");
            let command = comment_out(self.machine, &line.file, line.line, if is_script { ": #" } else { "#" });
            (Remedy::new(format!("To make it last, turn off {place}.")), command)
        } else {
            let part = self.entry.unwrap_or(self.variable);
            let command = format!("\"${{EDITOR:-nano}}\" +{} {}", line.line, word(self.machine, &line.file));
            (
                Remedy::new(format!("To make it last, take {part} out of {place}, which also does other things.")),
                command,
            )
        };
        let is_systems = ["/etc/", "/usr/", "/opt/"].iter().any(|folder| line.file.starts_with(folder));
        if is_systems { remedy.root(command) } else { remedy.bash(command) }.needs(Need::NewShell)
    }

    fn origins(self) -> Vec<&'a Assignment> {
        let same = |a: &str, b: &str| a.trim_end_matches(['/', '\r']) == b.trim_end_matches(['/', '\r']);
        let sets_it = |line: &&Assignment| match (self.entry, self.machine.variable(self.variable)) {
            _ if self.variable == ADDRESS_SPACE => true,
            (Some(entry), _) => {
                !entry.is_empty() && entries(self.variable, &line.value).iter().any(|it| same(it, entry))
            }
            // A value that a command works out cannot be compared.
            (None, Some(value)) => {
                line.value == value
                    || line.value.trim_matches(':') == value.replace(['"', '\'', '\r'], "").trim_matches(':')
                    || line.text.contains("$(")
            }
            (None, None) => false,
        };
        let lines = self.machine.facts.startup_files.iter().flatten();
        lines.filter(|line| line.variable == self.variable).filter(sets_it).collect()
    }

    fn place(self, line: &Assignment) -> String {
        if self.machine.on_windows() {
            line.file.clone()
        } else {
            format!("{}:{}", short(self.machine, &line.file), line.line)
        }
    }
}

/// Unlike reg.exe, this also tells Explorer, from which new terminals get their variables.
fn unsave(saved: &Assignment) -> Remedy {
    let remedy = Remedy::new(format!("To make it last, delete {} from Windows' saved variables.", saved.variable));
    let delete = |scope| {
        format!("[Environment]::SetEnvironmentVariable({}, [NullString]::Value, '{scope}')", ps(&saved.variable))
    };
    let [machines, _] = crate::facts::windows::VARIABLE_KEYS;
    if saved.file == machines { remedy.administrator(delete("Machine")) } else { remedy.powershell(delete("User")) }
        .needs(Need::NewShell)
}

/// Puts a folder first in a list, in this shell.
pub fn prepend(summary: impl Into<String>, variable: &str, folder: &str) -> Remedy {
    Remedy::new(summary)
        .bash(prepending(variable, folder))
        .trying(Change::Prepend(variable.to_owned(), folder.to_owned()))
}

/// The same for every new shell.
pub fn prepend_for_good(machine: &Machine, variable: &str, folder: &str) -> Remedy {
    let file =
        if machine.variable("SHELL").is_some_and(|shell| shell.ends_with("zsh")) { "~/.zshrc" } else { "~/.bashrc" };
    Remedy::new(format!("To make it last, add that line to {file}."))
        .bash(format!("printf '\\n%s\\n' {} >> {file}", sh(&prepending(variable, folder))))
        .needs(Need::NewShell)
}

/// An empty entry would mean the current folder, so the colon comes only with an old value.
fn prepending(variable: &str, folder: &str) -> String {
    format!("export {variable}={}\"${{{variable}:+:${variable}}}\"", sh(folder))
}

pub fn set(summary: impl Into<String>, variable: &str, value: &str) -> Remedy {
    Remedy::new(summary)
        .bash(format!("export {variable}={}", sh(value)))
        .trying(Change::Set(variable.to_owned(), value.to_owned()))
}
