//! A run's steps, as a table.

use anstyle::Style;

use super::page::{DIM, PLAIN, Page, colour_of};
use crate::report::{Status, Step, units, wire_name};

pub fn whole(page: &mut Page, steps: &[Step]) {
    page.table(2, steps.iter().map(row));
}

/// Only the steps that have something to say get a row. The others are counted.
pub fn folded(page: &mut Page, steps: &[Step]) {
    let with_status = |status| steps.iter().filter(move |step| step.status == status);
    let (tools, own): (Vec<_>, Vec<_>) = with_status(Status::Passed).partition(|step| step.id.is_tool());
    let blocked: Vec<_> = with_status(Status::Blocked).collect();

    let mut rows = Vec::from_iter(counted(Status::Passed, &own));
    if !tools.is_empty() {
        let names: Vec<_> = tools.iter().map(|step| step.label()).collect();
        rows.push(vec![status_cell(Status::Passed), (PLAIN, names.join(", "))]);
    }
    for step in steps.iter().filter(|step| needs_a_row(step)) {
        rows.push(vec![status_cell(step.status), (PLAIN, step.label()), (text_style(step), step.detail.clone())]);
    }
    rows.extend(counted(Status::Blocked, &blocked));
    page.table(2, rows);
}

fn needs_a_row(step: &Step) -> bool {
    match step.status {
        Status::Passed | Status::Blocked => false,
        Status::Skipped => step.skip().is_none(),
        _ => true,
    }
}

fn counted(status: Status, steps: &[&Step]) -> Option<Vec<(Style, String)>> {
    let text = match steps {
        [] => return None,
        [only] => only.label(),
        [first, .., last] => format!("{} steps, from {} to {}", steps.len(), first.id.label(), last.id.label()),
    };
    Some(vec![status_cell(status), (DIM, text)])
}

fn row(step: &Step) -> Vec<(Style, String)> {
    let (style, time) = (text_style(step), step.elapsed_ms.map(units::duration).unwrap_or_default());
    vec![status_cell(step.status), (style, step.label()), (DIM, format!("{time:>6}")), (style, step.detail.clone())]
}

fn status_cell(status: Status) -> (Style, String) {
    (colour_of(&wire_name(status)), wire_name(status))
}

fn text_style(step: &Step) -> Style {
    if step.status == Status::Failed || step.passed() { PLAIN } else { DIM }
}
