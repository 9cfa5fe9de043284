//! Sends a second cudoctor on an errand, and takes its answer. Both are JSON.
//!
//! The errand goes on standard input, since it may hold whole files and every variable.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Environment, Pipe};

/// `role` is the hidden first argument that selects what it does.
pub fn send<T: DeserializeOwned>(
    role: &str,
    errand: &impl Serialize,
    deadline: Instant,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<T> {
    let mut input = tempfile::tempfile()?;
    input.write_all(&serde_json::to_vec(errand)?)?;
    let mut bare = Environment::default();
    [_, bare.address_space_limit] = crate::os::address_space_limits();
    let mut command = super::command(super::this_program(), &bare);
    let (mut answer, mut complaint) = (Vec::new(), Vec::new());
    let status = super::stream(command.arg(role).stdin(input), deadline, is_cancelled, |pipe, bytes| {
        if pipe == Pipe::Stdout { &mut answer } else { &mut complaint }.extend_from_slice(bytes);
    })?;
    ensure!(status.success(), "{}", String::from_utf8_lossy(&complaint).lines().last().unwrap_or("it ended early"));
    Ok(serde_json::from_slice(&answer)?)
}

/// The second cudoctor's half. The errand can be read again after an `exec`.
pub fn run<E: DeserializeOwned, T: Serialize>(work: impl FnOnce(E) -> Result<T>) -> ExitCode {
    let answer = || {
        let mut input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        input.rewind()?;
        let result = work(serde_json::from_reader(io::BufReader::new(input))?)?;
        anyhow::Ok(io::stdout().write_all(&serde_json::to_vec(&result)?)?)
    };
    ExitCode::from(u8::from(answer().inspect_err(|error| eprintln!("{error:#}")).is_err()))
}
