//! Finds out what a fix does before anyone relies on it. A probe's trials and the plan of `fix` share one search and
//! one judge.

mod collateral;
mod laboratory;
#[cfg_attr(unix, path = "rehearsal/linux.rs")]
#[cfg_attr(windows, path = "rehearsal/windows.rs")]
pub mod rehearsal;
mod search;
mod shortfall;
mod surroundings;
mod trials;

pub use collateral::{Baseline, Collateral};
pub use laboratory::{Laboratory, Terminals, may_lift_address_space_limit};
pub use search::{Attempt, Chain, Link, Setback};
pub use shortfall::{Seen, shortfall};
pub use surroundings::Surroundings;
pub use trials::try_fixes;
