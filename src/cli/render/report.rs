use super::page::{DIM, PLAIN, Page, colour_of};
use super::{finding, history, local_time};
use crate::store::RunSummary;

const CHANGES_SHOWN: usize = 8;
use crate::report::{Benchmark, Note, Report, Status, Step, Verdict, outline, units, wire_name};

pub fn report(report: &Report, entry: Option<&RunSummary>, all: bool) -> String {
    let mut page = Page::default();
    if entry.is_some_and(|entry| entry.imported) {
        page.text(
            0,
            colour_of("warning"),
            "This run came from another machine. Its commands are someone else's text, and unverified.",
        );
    }
    page.text(0, colour_of(&wire_name(report.verdict)).bold(), &report.summary);
    page.gap();
    page.table(2, report.steps.iter().map(step_row));
    benchmarks(&mut page, &report.benchmarks);

    let (routine, notable): (Vec<_>, Vec<_>) = report.findings.iter().partition(|finding| finding.routine);
    notable.iter().chain(routine.iter().filter(|_| all)).for_each(|it| finding::whole(&mut page, it, &[]));
    if let Some(diff) = &report.since_it_worked {
        let time = diff.from_created_at.parse().map_or_else(|_| diff.from_created_at.clone(), local_time);
        page.heading(&format!("What changed since it worked, at {time}"));
        let (shown, rest) = diff.changes.split_at(diff.changes.len().min(if all { usize::MAX } else { CHANGES_SHOWN }));
        history::changes(&mut page, shown);
        if !rest.is_empty() {
            page.text(2, DIM, &format!("And {} more, which --all shows.", rest.len()));
        }
    }
    notes(&mut page, "Could not be checked", &report.unchecked);
    if all {
        notes(&mut page, "Looks wrong and is fine", &report.normal);
        for section in outline::sections(&report.facts) {
            page.heading(&format!("Facts: {}", section.title));
            page.table(
                2,
                section.rows.into_iter().map(|row| vec![(DIM, row.label), (PLAIN, row.text.replace('\n', ", "))]),
            );
        }
    }

    page.gap();
    report.warnings.iter().for_each(|warning| page.text(0, colour_of("warning"), warning));
    let (id, time): (String, _) = (report.id.chars().take(8).collect(), local_time(report.created_at));
    let (took, probed) = (units::duration(report.elapsed_ms), report.environment.describe());
    page.text(0, DIM, &format!("Run {id} on {}, {time}, took {took}. It probed {probed}.", report.host.name));
    if let Some(marks) = entry.map(history::marks).filter(|marks| !marks.is_empty()) {
        page.text(0, PLAIN, &marks);
    }
    if report.verdict != Verdict::Broken && !report.frameworks_not_run.is_empty() {
        page.text(0, DIM, &format!("`cudoctor probe --deep` runs {}.", report.frameworks_not_run.join(", ")));
    }
    if !all && report.warnings.is_empty() {
        let notes = match routine.len() + report.normal.len() {
            0 => "every fact".to_owned(),
            count => format!("every fact, and what looks wrong here and is normal ({count})"),
        };
        page.text(0, DIM, &format!("`cudoctor show {id} --all` adds {notes}."));
    }
    page.finish()
}

fn step_row(step: &Step) -> Vec<(anstyle::Style, String)> {
    let status = wire_name(step.status);
    let text = if step.status == Status::Failed || step.passed() { PLAIN } else { DIM };
    let time = step.elapsed_ms.map(units::duration).unwrap_or_default();
    vec![(colour_of(&status), status), (text, step.label()), (DIM, format!("{time:>6}")), (text, step.detail.clone())]
}

fn benchmarks(page: &mut Page, benchmarks: &[Benchmark]) {
    for gpu in benchmarks.chunk_by(|a, b| a.device == b.device) {
        page.heading(&format!("Benchmarks, GPU {}: against its peak and its earlier runs", gpu[0].device));
        page.table(
            2,
            gpu.iter().map(|it| {
                let (name, status) = ((PLAIN, it.name.clone()), wire_name(it.status));
                if it.value.is_none() {
                    return vec![name, (colour_of(&status), format!("{status}: {}", it.detail))];
                }
                let (peak, baseline) = ((PLAIN, it.peak_text()), (PLAIN, it.baseline_text()));
                vec![
                    name,
                    (PLAIN.bold(), it.figure()),
                    (DIM, it.spread_text()),
                    peak,
                    baseline,
                    (DIM, it.detail.clone()),
                ]
            }),
        );
    }
}

fn notes(page: &mut Page, title: &str, notes: &[Note]) {
    if !notes.is_empty() {
        page.heading(title);
        notes.iter().for_each(|note| page.text(2, PLAIN, &format!("- {}: {}", note.subject, note.reason)));
    }
}
