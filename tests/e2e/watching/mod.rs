//! `run` and `probe` on a user's own program, service or container.

mod elsewhere;
mod fake_driver;
mod harmless;
mod mending;
mod on_gpu;
mod places;
mod pythons;
mod real_programs;
mod unchanged;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::{Ran, User};

/// A user of a driver that has every hook, with `tests/fake/steps.c` as `./program`.
fn programmer() -> User {
    let user = User::with_driver("threads yes").loading("with-log");
    compile(&user, &["-o", "program", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fake/steps.c"), "-ldl"]);
    user
}

fn compile(user: &User, arguments: &[&str]) {
    assert!(Command::new("cc").args(arguments).current_dir(user.path("")).status().unwrap().success());
}

/// Runs a line of bash in which `$RUN` stands for `cudoctor run --json`.
fn in_shell(user: &User, line: &str) -> Ran {
    let mut shell = user.shell_or_program(Path::new("bash"));
    let run = format!("{} run --json", crate::support::binary().display());
    shell.env("RUN", run).args(["-c", line]).output().unwrap().into()
}

/// What cudoctor said after the program's own standard error.
fn remark(ran: &Ran) -> Option<Value> {
    let line = ran.stderr.lines().last().filter(|line| line.starts_with("{\"candidates\""))?;
    Some(serde_json::from_str(line).unwrap())
}

/// What is wrong with the remark on a line, which must confirm `cause` first and have `detail` in that candidate.
/// An empty `cause` asks for no remark.
fn fault_in_remark(user: &User, line: &str, cause: &str, detail: &str) -> Option<String> {
    let ran = in_shell(user, line);
    let is_right = match remark(&ran) {
        Some(remark) => {
            let first = &remark["candidates"][0];
            first["cause"] == cause && first["status"] == "confirmed" && first.to_string().contains(detail)
        }
        None => cause.is_empty() && ran.status == Some(0),
    };
    (!is_right).then(|| {
        format!("{line}\n  not {cause:?} with {detail:?}: {:.1500}", ran.stderr.lines().last().unwrap_or_default())
    })
}

#[track_caller]
fn assert_remarks(user: &User, cases: &[(&str, &str, &str)]) {
    let faults: Vec<_> =
        cases.iter().filter_map(|(line, cause, detail)| fault_in_remark(user, line, cause, detail)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
