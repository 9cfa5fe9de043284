use super::finding;
use super::page::{BOLD, DIM, PLAIN, Page, colour_of};
use crate::report::{Candidate, Explanation, Standing, wire_name};

pub fn explanation(explanation: &Explanation) -> String {
    let mut page = Page::default();
    page.text(0, BOLD, &explanation.summary());
    candidates(&mut page, explanation);
    page.finish()
}

/// `worked` is None when no fixes were to be tried.
pub fn program_end(explanation: &Explanation, worked: Option<Option<String>>) -> String {
    let mut page = Page::default();
    page.text(0, BOLD, &format!("cudoctor: {}", explanation.summary()));
    candidates(&mut page, explanation);
    page.gap();
    match worked {
        Some(Some(line)) => {
            page.text(0, colour_of("proved").bold(), "This command line worked:");
            page.code(2, &line);
        }
        Some(None) => page.text(0, PLAIN, "No fix that can be tried on the program made it work."),
        None => page.text(
            0,
            DIM,
            "`cudoctor run --try-fixes` runs the program again with each fix that only changes a variable.",
        ),
    }
    page.finish()
}

fn candidates(page: &mut Page, explanation: &Explanation) {
    let (leading, others) = explanation.candidates.split_at(explanation.leading());
    for candidate in leading {
        finding::whole(page, &candidate.finding, &seen(candidate));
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

fn seen(candidate: &Candidate) -> Vec<String> {
    let lines = candidate.lines.iter().map(|quote| match quote.line {
        0 => quote.text.clone(),
        line => format!("Line {line}: {}", quote.text),
    });
    let doubt = candidate.reason.split(" To try: ").next().filter(|_| candidate.status == Standing::Possible);
    lines.chain(doubt.map(str::to_owned)).collect()
}
