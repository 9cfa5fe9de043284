//! Small logs of our own writing, for each cause's messages and for each thing that public reports have taught. `lessons.txt` has them.
//!
//! Each starts with `=== CAUSE PLATFORM`. That cause must come first, or for `none` no candidate may be an error.

use super::scanned;
use crate::check::signs::{CONTAINER, LINUX, WINDOWS, WSL};
use crate::judge::suspects_on;
use crate::report::Severity;

type Damage = fn(&str) -> Vec<u8>;

/// Each way in which a log is changed on its way to us.
const DAMAGE: [(&str, Damage); 8] = [
    ("nothing", |log| log.into()),
    ("no-break spaces", |log| log.replace(' ', "\u{a0}").into()),
    ("HTML", |log| log.replace('&', "&amp;").replace('\'', "&#39;").replace('"', "&quot;").replace('>', "&gt;").into()),
    ("Markdown", |log| {
        let escaped = ["\\", "_", "*", "[", "]"]
            .iter()
            .fold(log.to_owned(), |text, mark| text.replace(mark, &format!("\\{mark}")));
        escaped.lines().flat_map(|line| ["> ", line, "\n"]).collect::<String>().into()
    }),
    ("a notebook", |log| {
        let cell = serde_json::json!({"source": ["# CUDA out of memory"], "outputs": [{"traceback": Vec::from_iter(log.lines())}]});
        serde_json::json!({"cells": [cell]}).to_string().into()
    }),
    ("logrotate", |log| [&[0; 9000], log.as_bytes()].concat()),
    ("PowerShell's >>", |log| {
        "The first run wrote this line in UTF-8.\n"
            .bytes()
            .chain(log.encode_utf16().flat_map(u16::to_le_bytes))
            .collect()
    }),
    ("80 columns", |log| {
        let rows =
            log.lines().flat_map(|line| Vec::from_iter(Vec::from_iter(line.chars()).chunks(80).map(String::from_iter)));
        Vec::from_iter(rows).join("\n").into()
    }),
];

#[test]
fn each_lesson_holds_however_its_log_was_damaged() {
    let mut wrong = Vec::new();
    for lesson in include_str!("lessons.txt").split("=== ").skip(1) {
        let (head, log) = lesson.split_once('\n').unwrap();
        let (cause, platform) = head.split_once(' ').unwrap();
        let platforms = [("wsl", WSL), ("linux", LINUX), ("container", CONTAINER), ("windows", WINDOWS)];
        let (_, platform) = platforms.into_iter().find(|(name, _)| *name == platform).unwrap();
        for (damage, change) in DAMAGE {
            let suspects = suspects_on(platform, &scanned(change(log)));
            let findings: Vec<_> = suspects.into_iter().map(|it| it.into_candidate(None).finding).collect();
            let holds = match cause {
                "none" => findings.iter().all(|it| it.severity != Severity::Error),
                _ => findings.first().is_some_and(|first| first.cause == cause),
            };
            if !holds {
                wrong.push(format!(
                    "{head}, after {damage}: {:?} for {log}",
                    Vec::from_iter(findings.iter().map(|it| &it.cause))
                ));
                break;
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
