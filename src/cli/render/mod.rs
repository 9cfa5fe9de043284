//! Text for the terminal. `anstream` drops the colours where they are not wanted.

mod explanation;
mod finding;
mod history;
mod page;
mod report;
mod tokens;

use jiff::Timestamp;
use jiff::tz::TimeZone;

pub use explanation::{explanation, program_end};
pub use history::{comparison, runs, timeline};
pub use page::printable;
pub use report::report;
pub use tokens::tokens;

fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}

#[cfg(test)]
pub fn plain_finding(finding: &crate::report::Finding) -> String {
    let mut page = page::Page::default();
    finding::whole(&mut page, finding, &[]);
    anstream::adapter::strip_str(&page.finish()).to_string()
}
