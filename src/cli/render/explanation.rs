use super::finding::Shown;
use super::page::{BOLD, DIM, PLAIN, Page, colour_of};
use crate::report::{Candidate, Explanation, ProgramRun, Quote, Risk, Standing, Trial, wire_name};

const POSSIBILITIES_SHOWN: usize = 4;

pub fn explanation(explanation: &Explanation, all: bool) -> String {
    let mut page = Page::default();
    if explanation.is_imported_run {
        page.text(
            0,
            colour_of("warning"),
            "That run came from another machine. The commands are for it, and unverified.",
        );
    }
    page.text(0, BOLD, &explanation.summary());
    candidates(&mut page, explanation, all);
    page.finish()
}

/// `worked` is None when no fixes were to be tried.
pub fn program_end(explanation: &Explanation, worked: Option<Option<String>>, all: bool) -> String {
    let mut page = Page::default();
    let headline = explanation.program.as_ref().map_or("", ProgramRun::headline);
    let run = explanation.run.as_ref().map(|run| format!("This is run {run:.8}.")).unwrap_or_default();
    page.text(0, BOLD, &format!("cudoctor: {headline} {}", explanation.summary()));
    candidates(&mut page, explanation, all);
    page.gap();
    explanation.unseen.iter().for_each(|sentence| page.text(0, DIM, sentence));
    page.text(0, DIM, &run);
    let mut fixes = explanation.candidates.iter().flat_map(|candidate| &candidate.finding.fixes);
    let has_a_fix_to_try = fixes.any(|fix| fix.risk == Some(Risk::ThisShell) || fix.trial == Trial::Proved);
    match worked {
        Some(Some(line)) => {
            page.text(0, colour_of("proved").bold(), "This command line worked:");
            page.code(2, &line);
        }
        Some(None) => page.text(0, PLAIN, "No fix that can be tried on the program made it work."),
        None if !has_a_fix_to_try => {}
        None => page.text(
            0,
            DIM,
            "`cudoctor run --try-fixes` runs the program again with each fix that only changes a variable.",
        ),
    }
    page.finish()
}

fn candidates(page: &mut Page, explanation: &Explanation, all: bool) {
    if explanation.is_open() && !all {
        possibilities(page, explanation);
    } else {
        leading_and_others(page, explanation, all);
    }
    if let Some(python) = &explanation.python {
        page.gap();
        page.text(0, DIM, python);
    }
}

fn possibilities(page: &mut Page, explanation: &Explanation) {
    let (open, ruled_out): (Vec<_>, Vec<_>) =
        explanation.candidates.iter().partition(|it| it.status != Standing::RuledOut);
    page.list(2, &[quoted(open[0]), open[0].finding.evidence.iter().take(1).cloned().collect()].concat());
    for Candidate { finding, reason, .. } in open.iter().take(POSSIBILITIES_SHOWN) {
        page.gap();
        page.text(2, colour_of("possible"), &format!("{} [{}]", finding.title, finding.cause));
        page.text(4, PLAIN, reason);
        let fix = finding.fixes.first().filter(|fix| !reason.contains(&fix.summary));
        page.text(4, DIM, &fix.map(|fix| format!("If so: {}", fix.summary)).unwrap_or_default());
    }
    page.gap();
    let rest = [("Less likely", &open[open.len().min(POSSIBILITIES_SHOWN)..]), ("Ruled out", &ruled_out)];
    for (label, candidates) in rest.into_iter().filter(|(_, candidates)| !candidates.is_empty()) {
        let ids: Vec<_> = candidates.iter().map(|it| it.finding.cause.as_str()).collect();
        page.text(0, DIM, &format!("{label}: {}.", ids.join(", ")));
    }
    page.text(0, DIM, "--all shows the first in full, with its commands.");
}

fn leading_and_others(page: &mut Page, explanation: &Explanation, all: bool) {
    let (leading, mut others) = explanation.candidates.split_at(explanation.leading());
    // What was watched settles it, so the rivals would only be noise.
    if !all && explanation.program.is_some() && leading.first().is_some_and(|first| first.status == Standing::Confirmed)
    {
        others = &[];
    }
    for (index, candidate) in leading.iter().enumerate() {
        let shown = Shown::new(&candidate.finding, &seen(candidate), all);
        if index == 0 && explanation.names_a_cause() {
            shown.answer(page);
            shown.rest(page);
        } else {
            shown.whole(page);
        }
    }
    if !others.is_empty() {
        page.heading("Other causes of these messages");
    }
    for Candidate { finding, status, reason, .. } in others {
        page.text(
            2,
            colour_of(&wire_name(status)),
            &format!("- {}: {} [{}]", status.label(), finding.title, finding.cause),
        );
        page.text(4, DIM, reason);
    }
}

fn quoted(candidate: &Candidate) -> Vec<String> {
    let in_words = |quote: &Quote| {
        if quote.line == 0 { quote.text.clone() } else { format!("Line {}: {}", quote.line, quote.text) }
    };
    candidate.lines.iter().map(in_words).collect()
}

fn seen(candidate: &Candidate) -> Vec<String> {
    let mut seen = quoted(candidate);
    if candidate.status == Standing::Possible {
        seen.push(candidate.reason.clone());
    }
    seen
}
