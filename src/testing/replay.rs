//! Replays the exported runs in `tests/machines`. A log of the same name is checked against its run.

use std::fmt::Write;
use std::fs;

use super::*;
use crate::judge::{conclude, rejudge};
use crate::report::Report;

#[test]
fn each_exported_machine_is_judged_as_its_snapshot_says() {
    let mut replayed = 0;
    for file in glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/machines/*.json")).unwrap().flatten() {
        let report: Report = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        let machine = Machine::of_run(&report).unwrap();
        let claims = rejudge(&machine, &report.findings);
        let conclusion = conclude(&machine, claims.clone());

        let mut text = format!("{}\n", conclusion.summary);
        for finding in conclusion.findings.iter().filter(|finding| !finding.routine) {
            writeln!(text, "{:?}: {}", finding.severity, finding.cause).unwrap();
        }
        if let Ok(log) = fs::read_to_string(file.with_extension("log")) {
            for suspect in suspects_here(&machine, &claims, Case { log: &scanned(&log), program: None }) {
                let candidate = suspect.into_candidate(Some(&machine));
                writeln!(text, "log, {}: {}: {}", candidate.status.label(), candidate.finding.cause, candidate.reason)
                    .unwrap();
            }
        }
        insta::with_settings!({omit_expression => true, prepend_module_to_snapshot => false, snapshot_path => file.parent().unwrap()}, {
            insta::assert_snapshot!(file.file_stem().unwrap().to_str().unwrap(), text);
        });
        replayed += 1;
    }
    assert!(replayed > 0);
}
