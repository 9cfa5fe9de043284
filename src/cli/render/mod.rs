//! Text for the terminal. `anstream` drops the colours where they are not wanted.

mod explanation;
mod finding;
mod page;
mod report;

use jiff::Timestamp;
use jiff::tz::TimeZone;

pub use explanation::{explanation, program_end};
pub use page::printable;
pub use report::report;

use crate::store::Page as Runs;
use page::{DIM, PLAIN, Page, colour_of};

pub fn history(runs: &Runs) -> String {
    let mut page = Page::default();
    if runs.runs.is_empty() {
        page.text(0, PLAIN, "No stored run matches. `cudoctor probe` makes one.");
    }
    page.table(
        0,
        runs.runs.iter().map(|run| {
            let time = run.created_at.parse().map_or_else(|_| run.created_at.clone(), local_time);
            let (id, verdict) = (run.id.chars().take(8).collect(), (colour_of(&run.verdict), run.verdict.clone()));
            let cause = run.cause.clone().unwrap_or_default();
            vec![
                (PLAIN, id),
                (DIM, time),
                (PLAIN, run.host.name.clone()),
                (PLAIN, run.kind.clone()),
                verdict,
                (PLAIN, cause),
            ]
        }),
    );
    if let Some(cursor) = &runs.next {
        page.text(0, DIM, &format!("For older runs, add --cursor {cursor}"));
    }
    page.finish()
}

fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}

#[cfg(test)]
pub fn plain_finding(finding: &crate::report::Finding) -> String {
    let mut page = Page::default();
    finding::whole(&mut page, finding, &[]);
    anstream::adapter::strip_str(&page.finish()).to_string()
}
