//! Starts the user's shell as a new terminal would, to learn its variables, which lines set them, and all else that its
//! start-up files leave behind.

// Windows runs no start-up file, and shares the types.
#![cfg_attr(windows, allow(dead_code))]

mod state;
#[cfg_attr(unix, path = "linux/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use state::{Effect, State};
pub use system::*;
