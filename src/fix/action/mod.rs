//! A fix as data. Its commands in each shell, its trial, its diff and its risk all derive from its actions.

mod change;
mod diff;
mod drop_in;
mod edit;
mod handling;
mod intent;
mod kinds;
mod python;
mod quoting;
mod remedy;
mod spelling;

pub use change::Change;
pub use diff::hunk;
pub use drop_in::DropIn;
pub use edit::Edit;
pub use intent::{Intent, Override, is_same_entry};
pub use kinds::{Action, Line, PackageChange, SET_ASIDE, SystemStep, WindowsStep};
pub use python::{Installation, PythonChange, TORCH_INDEXES, Words, with_names, words};
pub use quoting::Dialect;
pub use remedy::{Outcome, Proof, Remedy};
pub use spelling::{Reader, command_line, package_command};
