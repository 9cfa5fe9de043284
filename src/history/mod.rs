//! Stored runs, and what users do with them.

mod acceptance;
pub mod baseline;
mod browsing;
mod page_settings;
mod records;

pub use browsing::{Choosable, HostChoice};
pub use page_settings::Choice;
pub use records::{Comparison, LARGEST_REPORT, LONGEST_NAME, check_id};
