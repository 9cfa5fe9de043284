//! All that a new terminal has, and whether an edit has changed only what it was meant to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::child::Environment;
use crate::fix::action::Intent;
use crate::report::text::pattern;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern("[0-9]+"));
static SAVED_COPY: LazyLock<Regex> = LazyLock::new(|| pattern("OLD|BACKUP|ORIG|SAVE"));

/// It holds every value, secrets included, so only the names of its parts may be shown.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    parts: Vec<(Part, String)>,
    /// The start-up files have not lowered the address-space limit.
    is_limit_inherited: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Part {
    /// What programs get.
    Export(String),
    Variable(String),
    Function(String),
    Limit(String),
    /// All aliases or all options, with what one of them is called.
    Setting(String),
    /// A line that was printed, without its numbers.
    Output(String),
    /// The start-up files' last command succeeded.
    Success,
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    AsMeant,
    /// The terminal is as it was.
    None,
    /// What went wrong, as a clause.
    Unwanted(String),
}

impl State {
    pub(super) fn add_exports(&mut self, environment: &Environment) {
        for (name, value) in environment.variables().filter(|(name, _)| *name != "_") {
            self.parts.push((Part::Export(name.to_string_lossy().into()), value.to_string_lossy().into()));
        }
        self.is_limit_inherited = environment.address_space_limit == crate::os::address_space_limits()[1];
    }

    /// Adds what one shell printed.
    pub(super) fn add_start(&mut self, output: &str, records: &[Vec<String>]) {
        for line in output.lines().filter(|line| !line.is_empty()) {
            self.parts.push((Part::Output(without_numbers(line)), "once".to_owned()));
        }
        for record in records {
            let [kind, name, value, ..] = &record[..] else { continue };
            let part = match kind.as_str() {
                "variable" => Part::Variable(name.clone()),
                "function" => Part::Function(name.clone()),
                "limit" => Part::Limit(name.clone()),
                "setting" => Part::Setting(name.clone()),
                "status" if name == "0" => Part::Success,
                _ => continue,
            };
            self.parts.push((part, if kind == "status" { kind.clone() } else { value.clone() }));
        }
    }

    /// Compares terminals from before and after an edit. What differs between two of the same side, such as a session's
    /// id, differs by itself.
    pub fn effect(before: &[Self], after: &[Self], intents: &[Intent]) -> Effect {
        let is_lifted = after.iter().all(|state| state.is_limit_inherited);
        let [before, after] = [before, after].map(|states| states.iter().map(Self::values).collect::<Vec<_>>());
        let mut parts: BTreeSet<&Part> = before.iter().chain(&after).flat_map(BTreeMap::keys).copied().collect();
        let meant: Vec<_> = intents.iter().filter_map(Intent::variable).map(|it| Part::Export(it.to_owned())).collect();
        parts.extend(&meant);
        let mut is_unmet = intents.contains(&Intent::LiftAddressSpaceLimit) && !is_lifted;
        for part in parts {
            let Some(values) = Steady::of(part, &before, &after) else { continue };
            let is_same = values.before == values.after;
            match part {
                Part::Export(name) if meant.contains(part) => {
                    let own = intents.iter().filter(|it| it.variable() == Some(name));
                    let own: Vec<_> =
                        own.map(|it| if values.lacks_numbers { it.map(without_numbers) } else { it.clone() }).collect();
                    let is_met = Intent::are_met(&own, values.before.as_deref(), values.after.as_deref());
                    if !is_met && !is_same {
                        return Effect::Unwanted(format!("{name} gets another value than was meant"));
                    }
                    is_unmet |= !is_met;
                }
                Part::Success if values.before.as_ref().map(String::len) < values.after.as_ref().map(String::len) => {}
                _ if is_same || part.follows_from(intents) => {}
                _ => return Effect::Unwanted(part.describe_change()),
            }
        }
        if is_unmet { Effect::None } else { Effect::AsMeant }
    }

    fn values(&self) -> BTreeMap<&Part, String> {
        let mut values: BTreeMap<_, String> = BTreeMap::new();
        for (part, value) in &self.parts {
            values.entry(part).or_default().push_str(value);
        }
        values
    }
}

/// A part's value on each side of an edit.
struct Steady {
    before: Option<String>,
    after: Option<String>,
    /// Only its numbers differ by themselves, as in a folder that is named after a process, and they are left out.
    lacks_numbers: bool,
}

impl Steady {
    /// None for a part that differs by itself.
    fn of(part: &Part, before: &[BTreeMap<&Part, String>], after: &[BTreeMap<&Part, String>]) -> Option<Self> {
        [false, true].into_iter().find_map(|lacks_numbers| {
            let agreed = |states: &[BTreeMap<&Part, String>]| {
                let read = |value: &String| if lacks_numbers { without_numbers(value) } else { value.clone() };
                let mut values: BTreeSet<_> = states.iter().map(|state| state.get(part).map(read)).collect();
                if values.len() == 1 { values.pop_first() } else { None }
            };
            Some(Self { before: agreed(before)?, after: agreed(after)?, lacks_numbers })
        })
    }
}

impl Part {
    /// Whether it is only another view of what is meant to change.
    fn follows_from(&self, intents: &[Intent]) -> bool {
        let mut meant = intents.iter().filter_map(Intent::variable);
        match self {
            Self::Limit(name) => name == "address space" && intents.contains(&Intent::LiftAddressSpaceLimit),
            // Activation scripts save a value to put it back later, as _OLD_VIRTUAL_PATH does.
            Self::Variable(name) | Self::Export(name) => {
                meant.any(|it| name == it || (name.contains(it) && SAVED_COPY.is_match(name)))
            }
            _ => false,
        }
    }

    fn describe_change(&self) -> String {
        match self {
            Self::Export(name) | Self::Variable(name) => format!("the variable {name} changes too"),
            Self::Function(name) => format!("the function {name} changes too"),
            Self::Limit(name) => format!("the limit on {name} changes too"),
            Self::Setting(kind) => format!("{kind} changes too"),
            Self::Output(_) => "the start-up files print something else".to_owned(),
            Self::Success => "the start-up files end in a failure".to_owned(),
        }
    }
}

fn without_numbers(text: &str) -> String {
    NUMBER.replace_all(text, "0").into_owned()
}
