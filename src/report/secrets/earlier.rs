//! Brings a report of an earlier release, or from elsewhere, down to what this release would have recorded.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use regex::Regex;
use serde_json::Value;

use super::{ASSIGNMENT, MASK, mask, mask_patterns, mask_value};
use crate::report::text::{for_each_string, pattern};
use crate::report::{ProgramRun, variables};

/// The fields that quote another program or a user's file.
const QUOTING: [&str; 8] = ["evidence", "text", "message", "detail", "trial_detail", "reason", "log", "lines"];

/// A file and a line's number, and then that line.
static QUOTED_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(.*?:[0-9]+: )(.*=.*)$"));

/// For a report that enters the history from outside, or is there from before this was done.
pub fn scrub(report: &mut Value) {
    if let Some(Value::String(command)) = report.pointer_mut("/program/command") {
        *command = ProgramRun::names_in_line(command);
    }
    if let Some(Value::Array(changes)) = report.pointer_mut("/since_it_worked/changes") {
        changes.iter_mut().filter(|change| change.is_object()).for_each(scrub_change);
    }
    let cut = report.get_mut("facts").map(scrub_facts).unwrap_or_default();
    let (lines, own_parts): (Vec<_>, Vec<_>) = cut.into_iter().unzip();
    let whole_lines = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&lines);
    let whole_lines = whole_lines.expect("a report is far smaller than the automaton's limit");
    for_each_string(report, &mut |place, text| {
        if !lines.is_empty() {
            *text = whole_lines.replace_all(text, &own_parts);
        }
        // cudoctor's own commands set variables, whose values must stay.
        if ["commands", "undo"].contains(&place.parent) {
            return;
        }
        if QUOTING.contains(&place.field) {
            *text = mask(text);
        } else if text.contains(['?', '@']) || text.contains("eyJ") {
            // An address or a token may stand anywhere, while most text need not be searched for one.
            *text = mask_patterns(text);
        }
    });
}

/// The same for a line of evidence that is kept apart from its report.
pub fn scrub_evidence(evidence: &str) -> String {
    match QUOTED_LINE.captures(evidence).map(|found| found.extract()) {
        Some((_, [place, line])) => format!("{place}{}", own_assignments(line)),
        None => mask_patterns(evidence),
    }
}

/// Cuts a whole line of a start-up file, as earlier runs hold it, down to its assignments that bear on CUDA.
fn own_assignments(line: &str) -> String {
    let mut own = Vec::new();
    for found in ASSIGNMENT.captures_iter(line) {
        if variables::bears_on_cuda(&found["name"]) {
            own.push(mask(&found[0][found["before"].len()..]));
        }
    }
    if own.is_empty() {
        // fish's `set` and `ulimit` have no equals sign.
        let command = line.split([';', '&', '#']).find(|part| part.contains("ulimit ") || part.starts_with("set "));
        return mask(command.unwrap_or(line).trim());
    }
    own.join(" ")
}

/// Brings the facts of any version down to what this version would have recorded. Returns each line that it cut,
/// with what is left of it.
pub fn scrub_facts(facts: &mut Value) -> Vec<(String, String)> {
    if let Some(Value::Object(variables)) = facts.pointer_mut("/environment/variables") {
        for (name, value) in variables {
            *value = mask_value(name, value.as_str().unwrap_or_default()).into();
        }
    }
    let Some(Value::Array(assignments)) = facts.get_mut("startup_files") else { return Vec::new() };
    let mut cut = Vec::new();
    for assignment in assignments.iter_mut().filter(|it| it.is_object() && it.get("syntax").is_none()) {
        let [variable, value, line] =
            ["variable", "value", "text"].map(|key| assignment[key].as_str().unwrap_or_default().to_owned());
        let own = own_assignments(&line);
        if !value.is_empty() {
            assignment["value"] = mask_value(&variable, &value).into();
        }
        if own != line {
            assignment["text"] = own.as_str().into();
            cut.push((line, own));
        }
    }
    cut
}

fn scrub_change(change: &mut Value) {
    let subject = change["subject"].as_str().unwrap_or_default().to_owned();
    let is_unknown_variable = variables::bears_on_cuda(&subject) && !variables::is_known(&subject);
    let has_a_value = ["from", "to"].iter().any(|end| change[end].as_str().is_some_and(|value| value != MASK));
    let safe_subject = match subject.split_once(": ") {
        Some((file, line)) if change["area"] == "startup_files" => format!("{file}: {}", own_assignments(line)),
        _ => subject.clone(),
    };
    if (is_unknown_variable && has_a_value) || safe_subject != subject {
        change["summary"] = format!("{safe_subject} was {}", change["kind"].as_str().unwrap_or("changed")).into();
        change["subject"] = safe_subject.into();
        (change["from"], change["to"]) = (Value::Null, Value::Null);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::damage::assert_sturdy;

    #[test]
    fn a_run_that_holds_whole_lines_loses_all_but_our_part_of_them() {
        let line = "export CUDA_VISIBLE_DEVICES=9 low=s3cret; mysql -ps3cret";
        let mut report = json!({
            "findings": [{"evidence": [format!("Set at ~/.bashrc:1: {line}")]}],
            "facts": {"environment": {"variables": {"CUDA_DB_PWD": "s3cret", "CUDA_VISIBLE_DEVICES": "9"}},
                "startup_files": [{"variable": "CUDA_VISIBLE_DEVICES", "value": "9", "text": line},
                    {"variable": "PYTORCH_TOKEN_RW", "value": "s3cret", "text": "PYTORCH_TOKEN_RW=s3cret"}]},
            "since_it_worked": {"changes": [
                {"area": "environment", "kind": "added", "subject": "CUDA_DB_PWD", "to": "s3cret", "summary": "CUDA_DB_PWD was set: s3cret"},
                {"area": "startup_files", "kind": "removed", "subject": "The line a: CUDA_HOME=/a b=s3cret", "summary": "b=s3cret"}]},
        });
        scrub(&mut report);
        assert!(!report.to_string().contains("s3cret"), "{report:#}");
        assert_eq!(report["findings"][0]["evidence"][0], "Set at ~/.bashrc:1: export CUDA_VISIBLE_DEVICES=9");
    }

    #[test]
    fn a_report_of_this_release_stays_as_it_is() {
        for export in [
            include_str!("../../../tests/machines/h200-healthy.json"),
            include_str!("../../../tests/machines/h200-hidden-gpu.json"),
        ] {
            let original: Value = serde_json::from_str(export).unwrap();
            let mut report = original.clone();
            scrub(&mut report);
            assert_eq!(report, original);
        }
    }

    #[test]
    fn damaged_input_is_survived() {
        let line = "export HF_TOKEN=\"a b\" CUDA_HOME=/a --password é https://u:p@host\n";
        assert_sturdy(line, own_assignments);
    }
}
