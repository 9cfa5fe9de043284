use super::page::{BOLD, DIM, PLAIN, Page, colour_of};
use crate::report::{Finding, Fix, Trial, wire_name};

/// `seen` comes before the finding's own evidence.
pub fn whole(page: &mut Page, finding: &Finding, seen: &[String]) {
    page.gap();
    heading(page, finding);
    page.text(2, PLAIN, &finding.explanation);
    page.gap();
    if !(seen.is_empty() && finding.evidence.is_empty()) {
        page.text(2, BOLD, "Evidence");
        seen.iter().chain(&finding.evidence).for_each(|line| page.text(2, PLAIN, &format!("- {line}")));
    }
    for (number, it) in (1..).zip(&finding.fixes) {
        page.gap();
        fix(page, it, (finding.fixes.len() > 1).then_some(number));
    }
    if !finding.avoid.is_empty() {
        page.gap();
        page.text(2, BOLD, "Avoid");
        finding.avoid.iter().for_each(|line| page.text(2, PLAIN, &format!("- {line}")));
    }
}

fn heading(page: &mut Page, finding: &Finding) {
    let severity = wire_name(finding.severity);
    page.text(0, colour_of(&severity).bold(), &format!("{severity}: {} [{}]", finding.heading(), finding.cause));
}

fn fix(page: &mut Page, fix: &Fix, number: Option<u32>) {
    let number = number.map(|number| format!(" {number}")).unwrap_or_default();
    let outcome = match fix.trial {
        Trial::Proved => " (proved)",
        Trial::Failed => " (tried, and not enough)",
        Trial::Untried => "",
    };
    let colour = colour_of(&wire_name(fix.trial));
    page.text(2, colour.bold(), &format!("Fix{number}{outcome}"));
    page.text(4, PLAIN, &fix.summary);
    if !fix.trial_detail.is_empty() {
        page.text(4, colour, &fix.trial_detail);
    }
    fix.cautions().iter().for_each(|caution| page.text(4, PLAIN, caution));
    for script in fix.scripts() {
        page.text(4, DIM, &format!("In {}:", script.shell.label()));
        page.code(6, &script.text);
    }
}
