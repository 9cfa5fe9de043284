//! A user's own program: what its file says, and running it while watching its output.

mod elf;
mod relay;

pub use elf::{Image, Program, inspect};
pub use relay::{Watched, end_as, run};
