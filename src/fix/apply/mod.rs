//! Changes the machine, and takes that back. It knows nothing of causes.
//!
//! A `Draft` turns actions into steps without touching anything. Those steps are staged for a rehearsal, or written to
//! the `Journal` and then performed. Each has a `WayBack`, which is worked out against the machine as it is by then.

mod draft;
mod edit_record;
mod files;
mod journal;
mod kept;
mod operation;
mod overlay;
mod perform;
mod python_packages;
mod reversal;
mod rewrite;
mod settings;
#[cfg(unix)]
pub mod stage;
mod system_packages;
mod transaction;
mod way_back;
mod windows;

pub use draft::Draft;
#[cfg(test)]
pub use draft::edited;
pub use journal::{Entry, Journal, State};
pub use overlay::Overlay;
pub use perform::{AS_ROOT, change_file_as_root};
pub use reversal::Reversal;
pub use transaction::{Console, Transaction};
