//! A user's own program: what its file says, and running it while watching its output.

mod file;
#[cfg_attr(unix, path = "relay/linux.rs")]
#[cfg_attr(windows, path = "relay/windows.rs")]
mod relay;

pub use file::{Image, Program, inspect};
pub use relay::{end_as, run};

pub struct Watched {
    pub status: std::process::ExitStatus,
    pub log: crate::logs::Log,
    /// The driver was seen in its memory.
    pub used_cuda: bool,
    /// It was told to stop, so its end says nothing about CUDA.
    pub was_interrupted: bool,
}
