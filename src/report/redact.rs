//! Hides who and where a report is from, and leaves what a helper needs.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;
use sha2::{Digest, Sha256};

/// Fields of fixed words or of versions, which a user called "error" or "12" must not change.
const LEFT_ALONE: [&str; 22] = [
    "id",
    "cause",
    "severity",
    "status",
    "state",
    "kind",
    "verdict",
    "trial",
    "shell",
    "source",
    "step",
    "fault",
    "needs",
    "unit",
    "title",
    "explanation",
    "avoid",
    "created_at",
    "area",
    "version",
    "tool_version",
    "cuda_version",
];
/// Stock names say nothing about a person, and are words of the report too.
const STOCK_NAMES: [&str; 14] = [
    "root",
    "user",
    "host",
    "admin",
    "ubuntu",
    "debian",
    "localhost",
    "linux",
    "windows",
    "wsl",
    "cuda",
    "nvidia",
    "gpu",
    "python",
];

static HOME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i)(/home/|[/\\]Users[/\\]+)(?:([^/\\:"'\n;]{1,40})([/\\])|([^/\\:"'\s;,)]+))"#));
static GPU_UUID: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)(GPU|MIG)-([0-9a-f]{8})(?:-[0-9a-f]{4,12})*"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

pub fn redact(report: &mut Value) {
    let text_at = |pointer| report.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
    let home = text_at("/facts/environment/variables/HOME");
    let host = text_at("/host/name");
    let mut users = BTreeSet::from(["/environment/user", "/environment/sudo_user"].map(text_at));
    // Only its hash, so that one host's exports still go together.
    let host_id = format!("{:.32x}", Sha256::digest(text_at("/host/id")));
    for_each_string(report, &mut |_, text| {
        users.extend(
            HOME.captures_iter(text).filter_map(|found| Some(found.get(2).or(found.get(4))?.as_str().to_owned())),
        );
    });
    let hosts = BTreeSet::from([host.split('.').next().unwrap_or_default().to_owned(), host]);
    let (users, hosts) = (words(&users), words(&hosts));

    let mut gpus = Vec::new();
    for_each_string(report, &mut |key, text| {
        if LEFT_ALONE.contains(&key) {
            return;
        } else if home.matches('/').count() > 1 {
            *text = text.replace(home.trim_end_matches('/'), "/home/user");
        }
        *text = HOME.replace_all(text, "${1}user$3").into_owned();
        let numbered = GPU_UUID.replace_all(text, |found: &Captures| {
            let start = found[2].to_lowercase();
            gpus.extend((!gpus.contains(&start)).then(|| start.clone()));
            format!("{}-hidden-{}", &found[1], gpus.iter().position(|known| *known == start).unwrap_or_default())
        });
        *text = replace_words(&replace_words(&numbered, hosts.as_ref(), "host"), users.as_ref(), "user");
    });

    let hidden = [
        ("/host/id", host_id.as_str()),
        ("/host/name", "host"),
        ("/environment/user", "user"),
        ("/environment/sudo_user", "user"),
    ];
    for (pointer, replacement) in hidden {
        if let Some(field) = report.pointer_mut(pointer) {
            *field = replacement.into();
        }
    }
    report["redacted"] = true.into();
}

/// Matches any of the names that are worth hiding, the longest first.
fn words(names: &BTreeSet<String>) -> Option<Regex> {
    let is_private = |name: &&String| {
        name.chars().filter(|c| c.is_alphabetic()).count() > 1 && !STOCK_NAMES.contains(&name.to_lowercase().as_str())
    };
    let mut names: Vec<_> = names.iter().filter(is_private).map(|name| regex::escape(name)).collect();
    names.sort_by_key(|name| usize::MAX - name.len());
    Regex::new(&format!("(?i){}", names.join("|"))).ok().filter(|_| !names.is_empty())
}

/// Whole words only, so that "ada" leaves "adapter" alone. An underscore or a digit ends a word too.
fn replace_words(text: &str, names: Option<&Regex>, replacement: &str) -> String {
    let Some(names) = names else { return text.to_owned() };
    let replaced = names.replace_all(text, |found: &Captures| {
        let (before, after) =
            (text[..found.get_match().start()].chars().next_back(), text[found.get_match().end()..].chars().next());
        if before.into_iter().chain(after).any(char::is_alphabetic) {
            found[0].to_owned()
        } else {
            replacement.to_owned()
        }
    });
    replaced.into_owned()
}

/// Visits every string with the name of the field that it is in.
pub fn for_each_string(value: &mut Value, visit: &mut impl FnMut(&str, &mut String)) {
    fn walk(key: &str, value: &mut Value, visit: &mut impl FnMut(&str, &mut String)) {
        match value {
            Value::String(text) => visit(key, text),
            Value::Array(items) => items.iter_mut().for_each(|item| walk(key, item, visit)),
            Value::Object(fields) => fields.iter_mut().for_each(|(name, field)| walk(name, field, visit)),
            _ => {}
        }
    }
    walk("", value, visit);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn redacted(user: &str, host: &str, text: &str) -> Value {
        let variables = json!({"HOME": format!("/data/people/{user}")});
        let mut report = json!({"host": {"id": "h", "name": host}, "environment": {"user": user}, "facts": {"environment": {"variables": variables}, "text": [text]}});
        redact(&mut report);
        report
    }

    #[test]
    fn names_homes_and_uuids_go_and_words_that_contain_a_name_stay() {
        let text = r"/data/people/ada/lib /mnt/c/Users/Ada Lovelace/.wslconfig C:\Users\Ada ada@Lab-7 adapter GPU-deadbeef GPU-DEADBEEF-1111-2222";
        let expected =
            r"/home/user/lib /mnt/c/Users/user/.wslconfig C:\Users\user user@host adapter GPU-hidden-0 GPU-hidden-0";
        assert_eq!(redacted("ada", "lab-7.example.org", text)["facts"]["text"][0], expected);
    }

    #[test]
    fn a_stock_or_numeric_name_changes_no_word_or_version() {
        assert_eq!(redacted("ubuntu", "12", "ubuntu 24.04, CUDA 12.4")["facts"]["text"][0], "ubuntu 24.04, CUDA 12.4");
    }

    proptest! {
        #![proptest_config(crate::mangling::seeded())]
        #[test]
        fn no_name_survives_and_every_version_does(
            user in "q[a-z]{2,6}[0-9]?", host in "z[a-z]{2,6}-[0-9]", windows in "J[a-zé]{3,5} K[a-z]{3}",
            version in "[0-9]{1,3}(\\.[0-9]{1,3}){1,3}", gap in "[ :=/'\"(,]",
        ) {
            let text = [&user, &host.to_uppercase(), &version, &format!("/mnt/c/Users/{windows}/x"), &format!("/scratch/{user}_env"), &windows];
            let json = redacted(&user, &host, &text.map(String::as_str).join(&gap)).to_string().to_lowercase();
            prop_assert!([user, host, windows].iter().all(|name| !json.contains(&name.to_lowercase())), "{json}");
            prop_assert!(json.contains(&version), "{json}");
        }

        #[test]
        fn any_report_can_be_redacted_and_still_be_read(facts in crate::report::testing::any_json()) {
            let mut json = serde_json::to_value(crate::report::testing::report(json!({"facts": facts}))).unwrap();
            redact(&mut json);
            prop_assert!(serde_json::from_value::<crate::report::Report>(json).is_ok());
        }
    }
}
