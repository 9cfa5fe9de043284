//! Ranks what changed between two runs. Each change is taken back in the stored facts, and the checks that found
//! something are asked again: a check that then answers otherwise had read that fact.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;

use crate::causes::registry;
use crate::check::{Cause, Machine};
use crate::facts::Facts;
use crate::report::diff::{comparable_facts, diff, put_back};
use crate::report::text::for_each_string;
use crate::report::{Change, Diff, Report, Severity, StepId};

/// Each change costs a copy of the facts, and an uploaded report may have thousands.
const MOST_BYTES_COPIED: usize = 20 << 20;
/// What a failed call to the driver depends on, whatever its check read.
const UNDER_THE_DRIVER: [&str; 7] = ["windows", "wsl", "platform", "kernel_modules", "driver", "loader", "gpus"];

/// The likeliest culprits first.
pub fn compare(from: &Report, to: &Report) -> Diff {
    let mut diff = diff(from, to);
    let has = |severity| [from, to].iter().any(|run| run.findings.iter().any(|it| it.severity == severity));
    let worst = if has(Severity::Error) { Severity::Error } else { Severity::Warning };

    let mut culprits = read_by_checks(to, from, worst, &diff.changes);
    if culprits.is_empty() {
        culprits = read_by_checks(from, to, worst, &diff.changes);
    }
    let has_no_lead = culprits.is_empty() && [from, to].into_iter().any(fails_in_the_driver);
    for (index, change) in diff.changes.iter_mut().enumerate() {
        change.bears_on_failure = culprits.contains(&index) || (has_no_lead && is_under_the_driver(change));
    }
    diff.changes.sort_by_key(|change| !change.bears_on_failure);
    diff
}

/// The places in `changes` of those on which the run's findings of this severity rest.
fn read_by_checks(run: &Report, other: &Report, severity: Severity, changes: &[Change]) -> HashSet<usize> {
    let findings = run.findings.iter().filter(|finding| finding.severity == severity);
    let ids: HashSet<_> = findings.map(|finding| finding.cause.as_str()).collect();
    let causes: Vec<_> = ids.into_iter().filter_map(registry::find).collect();
    let (false, Ok(mut machine)) = (causes.is_empty(), Machine::of_run(run)) else { return HashSet::new() };
    let (facts, other_facts) = (comparable_facts(run), comparable_facts(other));
    let Some(as_it_is) = answers(&causes, &mut machine, &facts) else { return HashSet::new() };

    let (mut culprits, mut names) = (HashSet::new(), HashSet::new());
    let most_changes = MOST_BYTES_COPIED / (facts.to_string().len() + other_facts.to_string().len());
    for (index, change) in changes.iter().enumerate().filter(|(_, it)| !it.path.is_empty()).take(most_changes) {
        let mut without_it = facts.clone();
        let swapped = put_back(&mut without_it, &other_facts, &change.path);
        if answers(&causes, &mut machine, &without_it).is_some_and(|answers| answers != as_it_is) {
            culprits.insert(index);
            for_each_string(&mut Value::from(swapped), &mut |_, text| names.extend([text.clone()]));
        }
    }
    // A fact that was read may say where it came from, as a library names its package or its entry in a variable.
    let is_named =
        |change: &Change| change.path.iter().rfind(|part| *part != "version").is_some_and(|it| names.contains(it));
    culprits.extend((0..changes.len()).filter(|&index| is_origin(&changes[index]) && is_named(&changes[index])));
    culprits
}

/// Each check's evidence, if it holds. None for facts that make no machine.
fn answers(causes: &[&Cause], machine: &mut Machine, facts: &Value) -> Option<Vec<Option<Vec<String>>>> {
    machine.facts = Facts::deserialize(facts).ok()?;
    Some(causes.iter().map(|cause| cause.checked(machine).ok().map(|claim| claim.evidence)).collect())
}

fn is_origin(change: &Change) -> bool {
    ["environment", "packages"].contains(&change.area.as_str())
}

fn fails_in_the_driver(run: &Report) -> bool {
    run.headline().is_some_and(|it| it.severity == Severity::Error && it.step.is_some_and(StepId::is_essential))
}

fn is_under_the_driver(change: &Change) -> bool {
    UNDER_THE_DRIVER.contains(&change.area.as_str()) || (change.area == "packages" && change.subject.contains("nvidia"))
}
