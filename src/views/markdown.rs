//! A run for a forum or an issue. Nothing from the report can become markup, a link or a mention.

use crate::report::{Finding, Note, Report, Trial, outline, wire_name};

pub fn report(report: &Report, imported: bool) -> String {
    let mut parts = vec![
        format!("## {}", text(&report.summary)),
        text(&format!(
            "cudoctor {}, a {} run at {}",
            report.tool_version,
            wire_name(report.kind),
            super::utc(report.created_at)
        )),
    ];
    parts.extend(imported.then(|| format!("**{}**", crate::report::IMPORTED)));
    parts.extend(report.program.as_ref().map(|program| section("The program", program.details().into_iter())));
    parts.extend(report.findings.iter().filter(|it| !it.routine).map(finding));
    if let Some(diff) = &report.since_it_worked {
        parts.push(section(
            "What changed since it worked",
            diff.changes.iter().flat_map(|change| [Some(change.summary.clone()), change.proof.clone()]).flatten(),
        ));
    }
    parts.push(section(
        "Steps",
        report.steps.iter().map(|it| format!("{:8} {:24} {}", wire_name(it.status), it.label(), it.detail)),
    ));
    let figures = report
        .benchmarks
        .iter()
        .map(|it| format!("GPU {} {:14} {:14} {} {}", it.device, it.name, it.figure(), it.peak_text(), it.detail));
    parts.push(section("Benchmarks", figures));
    parts.push(section(
        "Could not be checked",
        report.unchecked.iter().map(|Note { subject, reason }| format!("{subject}: {reason}")),
    ));

    let sections = outline::sections(&report.facts);
    let rows = sections.iter().flat_map(|it| {
        it.rows.iter().map(|row| format!("{} › {}: {}", it.title, row.label, row.text.replace('\n', ", ")))
    });
    parts.push(format!("<details><summary>All facts</summary>\n\n{}\n\n</details>", block(rows)));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n") + "\n"
}

fn finding(finding: &Finding) -> String {
    let heading = format!("{}: {} ({})", wire_name(finding.severity), finding.heading(), finding.cause);
    let mut parts =
        vec![format!("### {}", text(&heading)), text(&finding.explanation), block(finding.evidence.iter().cloned())];
    for fix in &finding.fixes {
        let outcome = if fix.trial == Trial::Untried { String::new() } else { format!(" ({})", wire_name(fix.trial)) };
        parts.push(format!(
            "**Fix{outcome}.** {}",
            text(&[vec![fix.summary.clone(), fix.trial_detail.clone()], fix.cautions()].concat().join(" "))
        ));
        parts.extend((!fix.changes_to_show().is_empty()).then(|| block(fix.changes_to_show().to_vec())));
        parts.extend(
            fix.scripts().into_iter().map(|script| block([format!("# {}", script.shell.label()), script.text])),
        );
    }
    if !finding.avoid.is_empty() {
        parts.push(format!("**Avoid.** {}", text(&finding.avoid.join(" "))));
    }
    parts.extend(finding.provenance().map(text));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

fn section(title: &str, lines: impl Iterator<Item = String>) -> String {
    Some(block(lines))
        .filter(|block| !block.is_empty())
        .map(|block| format!("### {title}\n\n{block}"))
        .unwrap_or_default()
}

/// The fence is longer than any run of backticks inside.
fn block(lines: impl IntoIterator<Item = String>) -> String {
    let content = lines.into_iter().map(|line| line.trim_end().to_owned()).collect::<Vec<_>>().join("\n");
    let content = content.replace(|c: char| c.is_control() && c != '\n', " ");
    let fence = "`".repeat(content.split(|c| c != '`').map(str::len).max().unwrap_or_default().max(2) + 1);
    if content.is_empty() { content } else { format!("{fence}text\n{content}\n{fence}") }
}

fn text(plain: &str) -> String {
    let words = plain.replace(char::is_control, " ").split_whitespace().collect::<Vec<_>>().join(" ");
    let escaped = |(index, c): (usize, char)| match c {
        '<' => "&lt;".to_owned(),
        // Forums turn a name after this into a mention, escaped or not.
        '@' => "@&#8203;".to_owned(),
        _ if "\\`*_[]>#|~&$!".contains(c) || (index == 0 && c.is_ascii_punctuation()) => format!("\\{c}"),
        _ => c.to_string(),
    };
    words.chars().enumerate().map(escaped).collect::<String>().replace("://", "\\://")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_stays_text_in_prose_and_cannot_close_a_block() {
        assert_eq!(
            text("- <img src=x>\n# [a](http://b) @all"),
            "\\- &lt;img src=x\\> \\# \\[a\\](http\\://b) @&#8203;all"
        );
        assert_eq!(block(["```\n<b>".to_owned()]), "````text\n```\n<b>\n````");
    }
}
