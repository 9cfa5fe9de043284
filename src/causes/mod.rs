//! Judging: pure functions from what was seen to what it means. A folder a family, a file a cause.

mod advice;
mod advise;
mod answer;
mod audience;
mod cause;
mod claim;
mod comparison;
mod conclusion;
mod explain;
mod id;
mod ladder;
mod machine;
mod needs;
mod normal;
mod prelude;
#[cfg(test)]
mod reference;
mod registry;
mod search;
pub mod signs;
#[cfg(test)]
mod testing;
pub mod wanted;

mod application;
mod containers;
mod driver;
mod environment;
mod frameworks;
mod limits;
mod loader;
mod performance;
mod toolchain;
mod windows;
mod wsl;

pub use advise::{advisable, advise};
pub use cause::{Cause, Family};
pub use claim::{Claim, subjects_of_evidence};
pub use comparison::compare;
pub use conclusion::{conclude, not_run, rejudge, settle, unexplained};
pub use explain::{Case, DICTIONARY, Suspect, blame_for_tool, suspects_here, suspects_on};
pub use machine::Machine;
pub use registry::{FAMILIES, find, get, judge, why_not};
pub use search::search;
