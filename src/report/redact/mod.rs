//! Hides who and where a report is from, and leaves what a helper needs.

mod homes;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::text::{Place, for_each_string, pattern};

/// Fields of cudoctor's own fixed text, which has paths such as /usr/lib/wsl/lib in it.
const LEFT_ALONE: [&str; 5] = ["id", "title", "explanation", "avoid", "unit"];
/// Fields that hold the words of another program or of the user, where a name may stand by itself.
const QUOTED: [&str; 5] = ["text", "message", "log", "command", "WSL_DISTRO_NAME"];
/// These say nothing about a person, and are in paths and messages that a helper needs.
const STOCK_NAMES: &str = "root user users host admin ubuntu debian localhost linux windows wsl cuda nvidia gpu python \
    home bin lib local opt usr etc var dev mnt srv tmp share include stubs compat drivers conda env venv torch export";

static GPU_UUID: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)(GPU|MIG)-([0-9a-f]{8})(?:-[0-9a-f]{4,12})*"));
static PATH_OR_ADDRESS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\S*[/\\@]\S*"));

/// Names are hidden where they are names: in paths, in addresses and in quoted text. A user called "geforce" or "read"
/// leaves the GPU's and the benchmark's name alone.
pub fn redact(report: &mut Value) {
    let names = Names::in_report(report);
    let quotes = names.hidden_in_quotes(report);
    let own_id = text_at(report, "/host/id");
    for_each_string(report, &mut |place, text| {
        if LEFT_ALONE.contains(&place.field) {
            return;
        }
        *text = match quotes.get(text.as_str()).filter(|_| is_quoted(place)) {
            Some(hidden) => hidden.clone(),
            None => names.hide_in_paths(&with_quotes_replaced(text, &quotes)),
        };
        *text = hide_gpus(text, &own_id);
    });

    let host_id = hidden_host_id(&own_id);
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

/// Only its hash, so that one host's exports still go together.
pub fn hidden_host_id(id: &str) -> String {
    format!("{:.32x}", Sha256::digest(id))
}

struct Names {
    /// Matches the home folder where it starts a path.
    home: Option<Regex>,
    users: Option<Regex>,
    /// Matches the names of several words, however a shell has quoted them.
    full_names: Option<Regex>,
    hosts: Option<Regex>,
}

impl Names {
    fn in_report(report: &mut Value) -> Self {
        let home = text_at(report, "/facts/environment/variables/HOME").trim_end_matches('/').to_owned();
        let host = text_at(report, "/host/name");
        let mut users = BTreeSet::from(["/environment/user", "/environment/sudo_user"].map(|it| text_at(report, it)));
        let mut full_names = BTreeSet::new();
        for_each_string(report, &mut |_, text| {
            let text = text.replace(&format!("{home}/"), "/");
            for place in homes::names_in(&text) {
                let words = homes::words_of(&text[place]);
                users.extend(words.iter().skip(1).filter(|word| homes::is_capitalised(word)).cloned());
                users.extend(words.first().cloned());
                if words.len() > 1 {
                    full_names.insert(homes::in_any_quoting(&words));
                }
            }
        });
        users.extend(home.strip_prefix("/home/").map(str::to_owned));
        let hosts = BTreeSet::from([host.split('.').next().unwrap_or_default().to_owned(), host]);
        let whole_home = format!(r"(^|[^A-Za-z0-9_./-]){}($|[^A-Za-z0-9_-])", regex::escape(&home));
        Self {
            home: if home.matches('/').count() > 1 { Regex::new(&whole_home).ok() } else { None },
            users: any_of(&users),
            full_names: longest_first(full_names.into_iter().collect()),
            hosts: any_of(&hosts),
        }
    }

    /// Each quoted text that has a name in it, with its hidden form.
    fn hidden_in_quotes(&self, report: &mut Value) -> BTreeMap<String, String> {
        let mut quotes = BTreeMap::new();
        for_each_string(report, &mut |place, text| {
            if is_quoted(place) {
                quotes.insert(text.clone(), self.hide_words(&self.hide_in_paths(text)));
            }
        });
        quotes.retain(|text, hidden| text != hidden);
        quotes
    }

    fn hide_in_paths(&self, text: &str) -> String {
        // The mark keeps the patterns below from seeing the new home as someone's.
        const NEW_HOME: &str = "/\u{1}";
        let mut text = text.to_owned();
        if let Some(home) = &self.home {
            // Twice, since two neighbours in a list share the character between them.
            for _ in 0..2 {
                text = home.replace_all(&text, format!("${{1}}{NEW_HOME}$2")).into_owned();
            }
        }
        for place in homes::names_in(&text).into_iter().rev() {
            text.replace_range(place, "user");
        }
        let text = replace_words(&text, self.full_names.as_ref(), "user");
        PATH_OR_ADDRESS.replace_all(&text, |path: &Captures| self.hide_words(&path[0])).replace(NEW_HOME, "/home/user")
    }

    fn hide_words(&self, text: &str) -> String {
        replace_words(&replace_words(text, self.hosts.as_ref(), "host"), self.users.as_ref(), "user")
    }
}

fn is_quoted(place: Place) -> bool {
    QUOTED.contains(&place.field) && !["commands", "undo"].contains(&place.parent)
}

/// Evidence repeats quoted text inside sentences of our own.
fn with_quotes_replaced(text: &str, quotes: &BTreeMap<String, String>) -> String {
    let mut text = text.to_owned();
    for (quote, hidden) in quotes {
        if text != *quote {
            text = text.replace(quote, hidden);
        }
    }
    text
}

/// A GPU has one alias in all of a host's exports. The host's id, which none of them shows, keeps it from being guessed.
fn hide_gpus(text: &str, host_id: &str) -> String {
    let alias = |found: &Captures| {
        format!("{}-hidden-{:.8x}", &found[1], Sha256::digest(format!("{host_id} {}", found[2].to_lowercase())))
    };
    GPU_UUID.replace_all(text, alias).into_owned()
}

fn text_at(report: &Value, pointer: &str) -> String {
    report.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned()
}

/// Matches any of the names that are worth hiding.
fn any_of(names: &BTreeSet<String>) -> Option<Regex> {
    longest_first(names.iter().filter(|name| is_private(name)).map(|name| regex::escape(name)).collect())
}

fn longest_first(mut patterns: Vec<String>) -> Option<Regex> {
    if patterns.is_empty() {
        return None;
    }
    patterns.sort_by_key(|pattern| usize::MAX - pattern.len());
    Regex::new(&format!("(?i){}", patterns.join("|"))).ok()
}

fn is_private(name: &str) -> bool {
    let is_stock = STOCK_NAMES.split_whitespace().any(|stock| stock.eq_ignore_ascii_case(name));
    name.chars().filter(|c| c.is_alphabetic()).count() > 1 && !is_stock
}

/// Whole words only, so that "ada" leaves "adapter" alone. An underscore or a digit ends a word too.
fn replace_words(text: &str, names: Option<&Regex>, replacement: &str) -> String {
    let Some(names) = names else { return text.to_owned() };
    let replaced = names.replace_all(text, |found: &Captures| {
        let (before, after) = (&text[..found.get_match().start()], &text[found.get_match().end()..]);
        let is_part_of_a_word = before.ends_with(char::is_alphabetic) || after.starts_with(char::is_alphabetic);
        if is_part_of_a_word { &found[0] } else { replacement }.to_owned()
    });
    replaced.into_owned()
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
        let expected = r"/home/user/lib /mnt/c/Users/user/.wslconfig C:\Users\user user@host adapter GPU-hidden-79fc9815 GPU-hidden-79fc9815";
        assert_eq!(redacted("ada", "lab-7.example.org", text)["facts"]["text"][0], expected);
    }

    #[test]
    fn a_windows_name_goes_whole_however_it_is_quoted() {
        for (text, expected) in [
            (r"/mnt/c/Users/Jane\ Doe/x", "/mnt/c/Users/user/x"),
            (r#""/mnt/c/Users/Jane Doe""#, r#""/mnt/c/Users/user""#),
            ("/mnt/c/Users/Jane O'Doe/bin", "/mnt/c/Users/user/bin"),
            (r"/mnt/c/Users/jane\ o\'doe is gone for good", "/mnt/c/Users/user is gone for good"),
            (r"'/mnt/c/Users/Jane O'\''Doe/bin'", "'/mnt/c/Users/user/bin'"),
            (r#"'/mnt/c/Users/Jane O'"'"'Doe'"#, "'/mnt/c/Users/user'"),
            (r#"/mnt/c/Users/"Jane Doe"/x"#, r#"/mnt/c/Users/"user"/x"#),
            (r#"/mnt/c/Users/Jane" "Doe/x"#, "/mnt/c/Users/user/x"),
            ("/mnt/c/users/jane doe:/usr/bin", "/mnt/c/users/user:/usr/bin"),
            ("/mnt/c/Users/Jane Doe (Work)/x", "/mnt/c/Users/user/x"),
            (r"'C:\Users\Jane O''Doe\x'", r"'C:\Users\user\x'"),
            (r"C:\USERS\JANE` DOE;C:\\Users\\Jane^ Doe\\x", r"C:\USERS\user;C:\\Users\\user\\x"),
            ("file:///C:/Users/Jane%20O%27Doe/x", "file:///C:/Users/user/x"),
            (r"C:\Users\Jane van der Doe is not a folder", r"C:\Users\user is not a folder"),
            (r"C:\Users\Jane O’Doe\x and /mnt/d/jane\ o\'doe/x", r"C:\Users\user\x and /mnt/d/user/x"),
            ("/mnt/c/Users/jane has no CUDA in it at all", "/mnt/c/Users/user has no CUDA in it at all"),
            ("'/mnt/c/Users/Jane' was not found", "'/mnt/c/Users/user' was not found"),
        ] {
            let mut report = json!({"facts": {"path": text}});
            redact(&mut report);
            assert_eq!(report["facts"]["path"], expected, "{text}");
        }
    }

    #[test]
    fn a_stock_or_numeric_name_changes_no_word_or_version() {
        assert_eq!(redacted("ubuntu", "12", "ubuntu 24.04, CUDA 12.4")["facts"]["text"][0], "ubuntu 24.04, CUDA 12.4");
    }

    #[test]
    fn a_name_that_is_also_a_word_of_the_report_is_hidden_only_as_a_name() {
        for user in ["geforce", "read", "home"] {
            let mut report = json!({"host": {"id": "h", "name": "copy"}, "environment": {"user": user},
                "benchmarks": [{"name": "read"}, {"name": "copy"}], "summary": "It ran on NVIDIA GeForce, and was read back",
                "facts": {"environment": {"variables": {"HOME": format!("/home/{user}"), "PATH": format!("/home/{user}/bin:/usr/bin")}}}});
            let before = report.clone();
            redact(&mut report);
            assert_eq!((&report["benchmarks"], &report["summary"]), (&before["benchmarks"], &before["summary"]));
            assert_eq!(
                report["facts"]["environment"]["variables"],
                json!({"HOME": "/home/user", "PATH": "/home/user/bin:/usr/bin"})
            );
        }
    }

    #[test]
    fn a_home_folder_that_is_called_home_keeps_the_paths_under_it() {
        let variables = json!({"HOME": "/tmp/x/home", "PATH": "/tmp/x/home/env/bin:/tmp/x/homework"});
        let mut report = json!({"facts": {"environment": {"variables": variables}}});
        redact(&mut report);
        assert_eq!(report["facts"]["environment"]["variables"]["PATH"], "/home/user/env/bin:/tmp/x/homework");
    }

    #[test]
    fn a_name_in_quoted_text_is_hidden_in_the_evidence_that_repeats_it() {
        let mut report = json!({"environment": {"user": "ada"}, "readings": {"driver_output": [{"text": "hello ada"}]},
            "findings": [{"evidence": ["During cuInit: hello ada"]}]});
        redact(&mut report);
        assert_eq!(report["findings"][0]["evidence"][0], "During cuInit: hello user");
    }

    proptest! {
        #![proptest_config(crate::testing::damage::seeded())]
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
