//! What nearly every cause's file uses.

pub use super::messages::needs::*;
pub use super::remedies::variables::Setting;
pub use super::remedies::{builds, libraries, packages, python, suitable, variables, windows};
pub use crate::check::signs::*;
pub use crate::check::{Answer, Cause, CauseId, Claim, Expected, Machine, Nature, any_of, cannot_tell, no, require};
pub use crate::fix::action::{Action, Change, Remedy, SystemStep, WindowsStep};
pub use crate::logs::Log;
pub use crate::program::{ENGINES, Engine, Program};
pub use crate::report::{Fault, Step, StepId, Version, codes, units};
