//! What a check is given and what it gives back. Every cause is written in these terms.

pub mod answer;
mod audience;
pub mod cause;
pub mod claim;
pub mod id;
pub mod machine;
pub mod normal;
pub mod signs;

pub use cause::{Cause, Family};
pub use claim::{Claim, subjects_of_evidence};
pub use machine::Machine;
