//! Compares the facts of any version: lists by what their items are, and not by where they stand.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::{Change, wording};
use crate::report::text::for_each_string;
use crate::report::{Report, variables};

/// They follow from other facts or from how far the probe got, or are private.
const IGNORED: &[&str] = &[
    // CUDA and NVML count a GPU's memory differently, and a failed probe has only NVML's figure.
    "memory_bytes",
    "mapped_files",
    "mapped",
    "index",
    "uuid",
    "line",
    "listed_at",
    "logged_at",
    "removed_with_driver",
    "chosen_by",
    "HOME",
    "cached_libraries",
    "spot",
    "no_cgroups",
    "library_folders",
    "driver_files",
    "resolved",
    "launch",
    "owner",
    "unmet_requirements",
    // They are read only for a fault.
    "startup_files",
];
/// Objects whose keys are data. In any other, a missing key is a field that one version lacks.
const MAPS: [&str; 4] = ["variables", "packages", "builds", "settings"];
/// Null in these means "not asked this time".
const OPTIONAL: [&str; 5] = ["attributes", "board", "adapters", "has_ever_seen_nvidia", "kernel_has_dxgkrnl"];
const IDENTITIES: [&str; 6] = ["name", "path", "root", "address", "entry", "file"];

/// A longer list is one change, since lining its entries up takes quadratic time.
const MOST_ENTRIES: usize = 500;

struct Comparison<'a> {
    to: &'a Report,
    changes: Vec<Change>,
}

pub fn changes(from: &Report, to: &Report) -> Vec<Change> {
    let mut comparison = Comparison { to, changes: Vec::new() };
    let (before, after) = (comparable_facts(from), comparable_facts(to));
    for (area, now) in after.as_object().into_iter().flatten().filter(|(_, now)| !now.is_null()) {
        if let Some(then) = before.get(area).filter(|then| !then.is_null()) {
            comparison.compare(&[area], then, now);
        }
    }
    comparison.changes
}

/// Two users' home folders are the same place, as far as a comparison goes.
pub fn comparable_facts(report: &Report) -> Value {
    let mut facts = report.facts.clone();
    let home = report.facts["environment"]["variables"]["HOME"].as_str().unwrap_or_default().trim_end_matches('/');
    if home.len() > 1 {
        let home = format!("{home}/");
        for_each_string(&mut facts, &mut |_, text| *text = text.replace(&home, "~/"));
    }
    facts
}

impl Comparison<'_> {
    fn compare(&mut self, path: &[&str], then: &Value, now: &Value) {
        let (Some(then), Some(now), name) = (known(then), known(now), path[path.len() - 1]) else { return };
        match (then, now) {
            _ if then == now || IGNORED.contains(&name) => {}
            (Value::Null, _) | (_, Value::Null) if OPTIONAL.contains(&name) => {}
            (Value::Object(before), Value::Object(after)) => {
                for key in after.keys().chain(before.keys().filter(|key| !after.contains_key(*key))) {
                    if (MAPS.contains(&name) && path.len() > 1) || (before.contains_key(key) && after.contains_key(key))
                    {
                        self.compare(&[path, &[key]].concat(), &then[key], &now[key]);
                    }
                }
            }
            (Value::Array(_) | Value::Null, Value::Array(_) | Value::Null) => {
                self.compare_items(path, &items(then), &items(now))
            }
            (Value::String(before), Value::String(after)) if variables::is_list(name) => {
                self.compare_entries(path, &entries(before), &entries(after))
            }
            (Value::Null, _) => self.record(path, "added", wording::coming(path), None, brief(now)),
            (_, Value::Null) => self.record(path, "removed", wording::going(path), brief(then), None),
            _ => self.record(path, "changed", wording::changing(name, then, now), brief(then), brief(now)),
        }
    }

    fn compare_items(&mut self, path: &[&str], before: &[(String, &Value)], after: &[(String, &Value)]) {
        let [earlier, later] = [before, after].map(|items| items.iter().cloned().collect::<HashMap<_, _>>());
        // These repeat a variable, which is compared by itself. Only what one leads to can change apart from it.
        let are_repeats = path == ["toolkits", "pointers"];
        for (id, _) in after.iter().chain(before.iter().filter(|(id, _)| !later.contains_key(id))) {
            let path = [path, &[id]].concat();
            match (earlier.get(id), later.get(id)) {
                (Some(then), Some(now)) if !are_repeats || then["value"] == now["value"] => {
                    self.compare(&path, then, now)
                }
                (None, Some(now)) if !are_repeats => self.record(&path, "added", "was added", None, version_of(now)),
                (Some(then), None) if !are_repeats => {
                    self.record(&path, "removed", "was removed", version_of(then), None)
                }
                _ => {}
            }
        }
    }

    fn compare_entries(&mut self, path: &[&str], before: &[&str], after: &[&str]) {
        if before.len().max(after.len()) > MOST_ENTRIES {
            let [from, to] = [before, after].map(|list| Some(format!("{} entries", list.len())));
            return self.record(path, "changed", "changed", from, to);
        }
        let edits = capture_diff_slices(Algorithm::Myers, before, after);
        for index in edits.iter().filter(|edit| !matches!(edit, DiffOp::Equal { .. })).flat_map(DiffOp::new_range) {
            let path = [path, &[after[index]]].concat();
            match before.iter().position(|known| *known == after[index]) {
                Some(old) => {
                    self.record(&path, "moved", &format!("moved from place {} to {}", old + 1, index + 1), None, None)
                }
                None => self.record(&path, "added", "was added", None, None),
            }
        }
        for entry in before.iter().filter(|entry| !after.contains(entry)) {
            self.record(&[path, &[entry]].concat(), "removed", "was removed", None, None);
        }
    }

    fn record(&mut self, path: &[&str], kind: &str, verb: &str, from: Option<String>, to: Option<String>) {
        let subject = wording::subject(path);
        self.changes.push(Change {
            kind: kind.to_owned(),
            area: path[0].to_owned(),
            summary: format!("{subject} {verb}{}", wording::values(path, from.as_deref(), to.as_deref())),
            when: self.date(path),
            path: path.iter().map(|&part| part.to_owned()).collect(),
            subject,
            from,
            to,
            ..Change::default()
        });
    }

    fn date(&self, path: &[&str]) -> Option<String> {
        let date = match path {
            ["packages", "installed", name, ..] => &self.to.facts["packages"]["logged_at"][name],
            ["windows", .., "driver_version"] => &self.to.facts["windows"]["driver_installed_at"],
            _ => return None,
        };
        date.as_str().map(str::to_owned)
    }
}

/// A fact's value, null when it is absent, and None when it could not be read.
pub(super) fn known(value: &Value) -> Option<&Value> {
    match value["state"].as_str() {
        Some("present") => Some(&value["value"]),
        Some("absent") => Some(&Value::Null),
        Some("unreadable") => None,
        _ => Some(value),
    }
}

/// Each item with what it is known by. The second of two equal GPUs gets a number.
pub(super) fn items(list: &Value) -> Vec<(String, &Value)> {
    let mut found: Vec<(String, &Value)> = Vec::new();
    let mut names = HashMap::new();
    for item in list.as_array().into_iter().flatten().filter(|item| !item.is_null()) {
        let named = IDENTITIES.iter().find_map(|key| known(&item[key])?.as_str());
        let name = named.map_or_else(|| brief(item).unwrap_or_default(), str::to_owned);
        let count = names.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        found.push((if *count == 1 { name } else { format!("{name} ({count})") }, item));
    }
    found
}

/// Only the first mention of a folder has any effect.
pub(super) fn entries(list: &str) -> Vec<&str> {
    let mut seen = HashSet::new();
    list.split(separator(list))
        .map(|entry| if entry.is_empty() { "(an empty entry)" } else { entry })
        .filter(|entry| seen.insert(*entry))
        .collect()
}

/// A drive's letter marks a list from Windows itself.
pub(super) fn separator(list: &str) -> &'static str {
    if list.get(1..3) == Some(":\\") || list.contains(";C:\\") { ";" } else { ":" }
}

fn brief(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if text.is_empty() => Some("(empty)".to_owned()),
        Value::String(text) => Some(text.clone()),
        Value::Object(fields) => {
            ["value", "path", "nvcc", "interpreter", "program"].iter().find_map(|key| brief(fields.get(*key)?))
        }
        Value::Null | Value::Array(_) => None,
        other => Some(other.to_string()),
    }
}

fn version_of(item: &Value) -> Option<String> {
    brief(known(&item["version"])?)
}
