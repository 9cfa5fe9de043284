//! Finds out what a fix does before anyone relies on it. A probe's trials and the plan of `fix` share one search and
//! one judge.

mod laboratory;
#[cfg_attr(unix, path = "rehearsal/linux.rs")]
#[cfg_attr(windows, path = "rehearsal/windows.rs")]
pub mod rehearsal;
mod search;
mod shell_judge;
mod shortfall;
mod trials;
mod variable_source;

pub use laboratory::{Laboratory, Terminals, may_lift_address_space_limit};
pub use search::{Attempt, Chain, Link, Setback};
pub use shell_judge::{Baseline, Collateral};
pub use shortfall::{Seen, shortfall};
pub use trials::try_fixes;
pub use variable_source::VariableSource;
