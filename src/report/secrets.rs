//! Keeps tokens and passwords out of the lines that a report quotes.
//!
//! This is the second guard. The first is that collectors record only what is evidence.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::text::{for_each_string, pattern, shortened};
use super::variables;

const MASK: &str = "***";
const LONGEST_QUOTE: usize = 400;

/// A value as a shell or JSON writes it.
const VALUE: &str = r#"(?:"[^"]*"|'[^']*'|[^\s;&"',]|,[^\s;&"'])+"#;
const TELLING_NAME: &str = r"[\w.-]*(?:token|secret|passw(?:or)?d|passphrase|credentials?|api[_-]?key|access[_-]?key|[_-](?:key|pass|pwd|pw|pat|auth))(?:[_-][\w-]*)?";

/// In each, the group `keep` stays readable, and so does `end`.
static SECRETS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        r#"(?i)(?<keep>(?:authorization|x-api-key|cookie)["']?\s*[:=]\s*["']?(?:(?:basic|bearer|token|digest)\s+)?|bearer\s+)[^\s"']+"#.to_owned(),
        // A name after a slash is a folder, as in /opt/llvm_pass:/opt/x.
        format!(r#"(?i)(?<keep>(?:^|[^\w./\\-])(?:{TELLING_NAME}|pwd|pass)["']?\s*[=:]\s*){VALUE}"#),
        format!(r"(?i)(?<keep>(?:^|[\s'\x22])--(?:{TELLING_NAME}|key|pass|pwd|auth)['\x22]?,?\s+){VALUE}"),
        r"(?<keep>://(?:[^/\s:@]+:)?)[^/\s@]+(?<end>@)".to_owned(),
        r"(?<keep>(?:^|[^\w/])(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[abp]-|AKIA|nvapi-))[\w-]{16,}".to_owned(),
    ]
    .map(|text| pattern(&text))
});

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r#"(?<before>^|[\s;("'])(?<export>export )?(?<name>[A-Z][A-Z0-9_]*)=(?<value>{VALUE})?"#))
});

/// A line fit to store: secrets masked, control characters dropped, and cut to a readable length.
pub fn quote(line: &str) -> String {
    let printable: String = line.trim().replace('\t', " ").chars().filter(|c| !c.is_control()).collect();
    shortened(&mask(&printable), LONGEST_QUOTE)
}

/// A variable's value as it may be stored.
pub fn mask_value(name: &str, value: &str) -> String {
    if variables::holds_paths(name) {
        value.to_owned()
    } else if variables::is_known(name) {
        mask_patterns(value)
    } else {
        MASK.to_owned()
    }
}

pub fn mask(text: &str) -> String {
    // Most lines have nothing to mask, and a probe need not compile the patterns for them.
    if !text.contains(['=', ':', '@', '-', '_']) && !text.to_lowercase().contains("bearer") {
        return text.to_owned();
    }
    mask_patterns(&ASSIGNMENT.replace_all(text, mask_unknown_variable))
}

/// Only what looks like a secret, where `mask` also hides the value of any variable that cudoctor does not know.
pub fn mask_patterns(text: &str) -> String {
    let mut text = text.to_owned();
    for secret in SECRETS.iter() {
        text = secret.replace_all(&text, "${keep}***${end}").into_owned();
    }
    text
}

fn mask_unknown_variable(found: &Captures) -> String {
    match found.name("value") {
        Some(value) if !variables::is_known(&found["name"]) => {
            format!("{}{MASK}", &found[0][..found[0].len() - value.len()])
        }
        _ => found[0].to_owned(),
    }
}

/// Cuts a whole line of a start-up file, as earlier runs hold it, down to its assignments that bear on CUDA.
pub fn own_assignments(line: &str) -> String {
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

/// The same for a whole report that is about to leave this machine.
pub fn scrub(report: &mut Value) {
    let cut = report.get_mut("facts").map(scrub_facts).unwrap_or_default();
    if let Some(Value::Array(changes)) = report.pointer_mut("/since_it_worked/changes") {
        changes.iter_mut().filter(|change| change.is_object()).for_each(scrub_change);
    }
    for_each_string(report, &mut |place, text| {
        for (line, own) in &cut {
            *text = text.replace(line, own);
        }
        let is_quoted =
            ["evidence", "text", "message", "detail", "trial_detail", "reason", "log"].contains(&place.field);
        if is_quoted && !["commands", "undo"].contains(&place.parent) {
            *text = mask(text);
        }
    });
}

fn scrub_change(change: &mut Value) {
    let subject = change["subject"].as_str().unwrap_or_default().to_owned();
    let is_unknown_variable = variables::bears_on_cuda(&subject) && !variables::is_known(&subject);
    let safe_subject = match subject.split_once(": ") {
        Some((file, line)) if change["area"] == "startup_files" => format!("{file}: {}", own_assignments(line)),
        _ => subject.clone(),
    };
    if is_unknown_variable || safe_subject != subject {
        change["summary"] = format!("{safe_subject} was {}", change["kind"].as_str().unwrap_or("changed")).into();
        change["subject"] = safe_subject.into();
        (change["from"], change["to"]) = (Value::Null, Value::Null);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::mangling::assert_sturdy;

    #[test]
    fn secrets_are_masked_and_the_rest_is_kept() {
        for (line, expected) in [
            ("export HF_TOKEN=abc123 CUDA_VISIBLE_DEVICES=1", "export HF_TOKEN=*** CUDA_VISIBLE_DEVICES=1"),
            ("AWS_SECRET_ACCESS_KEY='a b'; run", "AWS_SECRET_ACCESS_KEY=***; run"),
            ("env MYSQL_PWD=b U=x CUDA_DB_PWD=c", "env MYSQL_PWD=*** U=*** CUDA_DB_PWD=***"),
            ("pip -i https://me:hunter2@example.org/simple", "pip -i https://me:***@example.org/simple"),
            ("clone https://abc@example.org/x", "clone https://***@example.org/x"),
            ("login --token abc --hf-token def --api_key=g", "login --token *** --hf-token *** --api_key=***"),
            ("['serve', '--hf-token', 'abc']", "['serve', '--hf-token', ***"),
            ("-H 'Authorization: Basic YTpi' failed", "-H 'Authorization: Basic ***' failed"),
            (r#"{"db_password": "a b", "n": 1}"#, r#"{"db_password": ***, "n": 1}"#),
            ("using hf_abcdefghijklmnopqrstuvwx now", "using hf_*** now"),
        ] {
            assert_eq!(quote(line), expected);
        }
    }

    #[test]
    fn what_only_resembles_a_secret_stays() {
        for line in [
            "export LD_LIBRARY_PATH=/opt/llvm_pass:/opt/x",
            "http://viewer:7373",
            "tokenizer: loading max_tokens=512 --max-tokens 5",
            "nvcc -DCMAKE_CUDA_ARCHITECTURES=89",
        ] {
            assert_eq!(quote(line), line);
        }
    }

    #[test]
    fn a_quote_is_short_and_cannot_drive_a_terminal() {
        assert_eq!(quote("a\x1b[2Jb\r"), "a[2Jb");
        assert_eq!(quote(&"é".repeat(900)).chars().count(), 401);
    }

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
    fn damaged_input_is_survived() {
        let line = "export HF_TOKEN=\"a b\" CUDA_HOME=/a --password é https://u:p@host\n";
        assert_sturdy(line, |line| (quote(line), own_assignments(line)));
    }
}
