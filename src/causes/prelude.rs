//! What nearly every cause's file uses.

pub use super::messages::needs::*;
pub use super::remedies::variables::Setting;
pub use super::remedies::{builds, libraries, packages, python, suitable, variables, windows};
pub use crate::check::answer::{Answer, Expected, any_of, cannot_tell, no, require};
pub use crate::check::cause::{Cause, Nature};
pub use crate::check::claim::Claim;
pub use crate::check::id::CauseId;
pub use crate::check::machine::Machine;
pub use crate::check::signs::*;
pub use crate::fix::action::{Action, Change, Remedy, SystemStep, WindowsStep};
pub use crate::logs::Log;
pub use crate::program::{ENGINES, Engine, Program};
pub use crate::report::{Fault, Step, StepId, Version, codes, units};
