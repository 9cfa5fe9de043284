//! Performs one operation, with the rights that it needs and no more.

use std::ffi::OsString;
use std::io;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};

use super::operation::{FileChange, Operation, Rights, Run};
use super::{files, windows};
use crate::child::{self, Environment};

/// The hidden first argument with which sudo runs cudoctor for one change of a file.
pub const AS_ROOT: &str = "__change-file";

pub fn perform(operation: &Operation, environment: &Environment) -> Result<()> {
    let sudo = |words: &[String]| run(&[&["sudo".to_owned()], words].concat(), environment);
    match operation {
        Operation::File(change) if operation.needs_sudo() => {
            let cudoctor = std::env::current_exe()?.to_string_lossy().into_owned();
            sudo(&[cudoctor, AS_ROOT.to_owned(), serde_json::to_string(change)?])
        }
        Operation::File(change) => files::make(change),
        Operation::Run(Run { words, .. }) if operation.needs_sudo() => sudo(words),
        Operation::Run(Run { words, rights: Rights::Administrator }) => {
            run(words, environment).or_else(|_| run(&windows::elevated(words, environment)?, environment))
        }
        Operation::Run(Run { words, .. }) => run(words, environment),
    }
}

pub fn change_file_as_root(mut arguments: impl Iterator<Item = OsString>) -> ExitCode {
    let change = serde_json::from_str::<FileChange>(&arguments.next().unwrap_or_default().to_string_lossy());
    match change.map_err(Into::into).and_then(|change| files::make(&change)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("cudoctor: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Unlike other children it keeps the terminal, where sudo asks for its password, and it has no deadline: a package
/// manager that is killed halfway does more harm than a slow one.
fn run(words: &[String], environment: &Environment) -> Result<()> {
    let (name, arguments) = words.split_first().context("the command is empty")?;
    let program = environment.find_command(name).with_context(|| format!("{name} is not on PATH"))?;
    let mut command = Command::new(program);
    // Standard output is for cudoctor's own answer.
    let status = command.args(arguments).stdin(Stdio::null()).stdout(io::stderr()).status();
    let status = status.with_context(|| format!("cannot start {name}"))?;
    ensure!(status.success(), "it ended with {}", child::describe_end(status));
    Ok(())
}
