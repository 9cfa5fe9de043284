//! Turns what a shell reported of its own start into assignments. A file is parsed only to find the text to edit.

use std::collections::BTreeMap;
use std::path::Path;

use super::assignment::{ADDRESS_SPACE, Assignment, Syntax};
use super::script::{Command, Kind};
use super::{fish, script};
use crate::facts::spot::Document;
use crate::report::{Lossy, secrets, variables};

/// One shell, from its first file to its last.
pub struct TracedStart {
    pub events: Vec<Event>,
    /// The user's own file that it reads last.
    pub last_file: Option<String>,
}

/// A command that gave a variable a new value, or that looks as if it set it.
pub struct Event {
    pub variable: String,
    /// Empty for a value that the shell started with.
    pub file: String,
    pub line: usize,
    /// None is unset.
    pub value: Option<String>,
}

struct Script {
    document: Document,
    commands: Vec<Command>,
}

pub fn assignments(starts: &[TracedStart]) -> Vec<Assignment> {
    let mut found: Vec<Assignment> = Vec::new();
    let mut scripts = BTreeMap::new();
    let mut values = BTreeMap::from([(ADDRESS_SPACE, Some("unlimited"))]);
    for start in starts {
        for event in &start.events {
            let old = values.insert(&event.variable, event.value.as_deref()).flatten();
            if event.file.is_empty() {
                continue;
            }
            let script = scripts.entry(&event.file).or_insert_with(|| Script::read(&event.file));
            let Some(assignment) = script.assignment(event, old) else { continue };
            let assignment = Assignment { last_file: start.last_file.clone(), ..assignment };
            if !found.contains(&assignment) {
                found.push(assignment);
            }
        }
    }
    found
}

impl Script {
    /// Code that a program has printed into a pipe cannot be read again, and has no name.
    fn read(file: &str) -> Self {
        let is_a_file = Path::new(file).is_absolute() && !file.starts_with("/dev/") && !file.starts_with("/proc/");
        let document = if is_a_file { Document::read(file).into_option() } else { None };
        let document = document.unwrap_or_else(|| Document::new("", b""));
        Self { commands: commands(&document.path, &document.text), document }
    }

    /// Whether the text after `offset` expands the variable, other than to set it again.
    fn uses(&self, name: &str, offset: usize) -> bool {
        let sets_it = |command: &&Command| matches!(&command.kind, Kind::Sets { name: other, .. } if other == name);
        let mut expansions = ["$", "${"].into_iter().flat_map(|mark| {
            self.document.text.match_indices(&format!("{mark}{name}")).map(|(at, _)| at).collect::<Vec<_>>()
        });
        expansions.any(|at| at >= offset && !self.commands.iter().filter(sets_it).any(|it| it.range.contains(&at)))
    }

    /// None for a command that turns out to have set nothing.
    fn assignment(&self, event: &Event, old: Option<&str>) -> Option<Assignment> {
        let (name, new) = (event.variable.as_str(), event.value.as_deref()?);
        if name == ADDRESS_SPACE && new == "unlimited" {
            return None;
        }
        let value = if variables::is_list(name) { without_the_old_list(new, old) } else { new.to_owned() };
        let line = self.document.lines().nth(event.line.saturating_sub(1)).map_or(0..0, |(_, range)| range);
        let is_the_one = |command: &&Command| {
            command.statement.start < line.end && line.start < command.statement.end && command.could_set(name, new)
        };
        // Where syntax of the shell's own has misled the parser, the line may still make sense by itself.
        let alone = || {
            commands(&self.document.path, &self.document.text[line.clone()])
                .into_iter()
                .map(|it| it.moved_by(line.start))
        };
        let mut candidates: Vec<_> = self.commands.iter().filter(is_the_one).cloned().collect();
        if candidates.is_empty() {
            candidates.extend(alone().filter(|it| is_the_one(&it)));
        }
        if let [command] = &candidates[..] {
            // The shell has said what the value came to, however it was computed.
            return Some(Assignment {
                is_computed: false,
                is_used_below: !variables::is_list(name) && self.uses(name, command.range.end),
                ..Assignment::of_command(&self.document, command, name, &value)
            });
        } else if candidates.is_empty() && old == Some(new) {
            return None;
        }
        // Inside `eval`, shells count lines of their own.
        let text = &self.document.text[line];
        let is_its_line = [name, "eval", "export", "source", "limit", "path"].iter().any(|word| text.contains(word));
        let value = secrets::mask_value(name, &value);
        Some(Assignment {
            variable: name.to_owned(),
            file: self.document.path.clone(),
            line: if is_its_line { event.line } else { 0 },
            text: if name == ADDRESS_SPACE {
                format!("{name} {new}")
            } else {
                secrets::quote(&format!("{name}={value}"))
            },
            value,
            syntax: Syntax::Unknown,
            ..Assignment::default()
        })
    }
}

impl Command {
    fn could_set(&self, variable: &str, new: &str) -> bool {
        match &self.kind {
            // The parser does not take a Windows line ending for part of the value, and the shell does.
            Kind::Sets { name, value } => {
                name == variable
                    && value.literal().is_none_or(|it| new.trim_end_matches('\r').ends_with(it.trim_end_matches('\r')))
            }
            Kind::LimitsAddressSpace => variable == ADDRESS_SPACE,
            Kind::Reads(_) => false,
        }
    }

    fn moved_by(self, offset: usize) -> Self {
        let [range, statement] = [self.range, self.statement].map(|it| it.start + offset..it.end + offset);
        Self { range, statement, ..self }
    }
}

pub fn commands(file: &str, text: &str) -> Vec<Command> {
    if file.ends_with(".fish") { fish::commands(text) } else { script::commands(text) }
}

/// The entries that a command has added.
fn without_the_old_list(new: &str, old: Option<&str>) -> String {
    let Some(old) = old.filter(|old| !old.is_empty() && *old != new) else { return new.to_owned() };
    let (new, old) = (format!(":{new}:"), format!(":{old}:"));
    let (before, after) = new.rsplit_once(&old).unwrap_or((&new, ""));
    format!("{before}:{after}").trim_matches(':').to_owned()
}
