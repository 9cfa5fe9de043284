//! A whole machine in a mount namespace, with one shell in it that lasts as a user's terminal does.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::{Report, binary, fake};

const END: &str = "\u{1}end ";

#[derive(Clone, Copy, PartialEq)]
pub enum Driver {
    Fake,
    Real,
}

pub struct Lookalike {
    shell: Child,
    output: BufReader<ChildStdout>,
    _scratch: TempDir,
}

impl Lookalike {
    /// It needs root, to mount. `setup` uses the functions in `tests/lookalike`.
    pub fn new(driver: Driver, setup: &str) -> Self {
        let scratch = TempDir::new().unwrap();
        let mut command = Command::new("unshare");
        command.args(["-m", "bash", "tests/lookalike/enter.sh"]).arg(scratch.path()).arg(binary()).arg(fake());
        command.arg(if driver == Driver::Real { "real" } else { "fake" });
        let mut shell = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut machine = Self { output: BufReader::new(shell.stdout.take().unwrap()), shell, _scratch: scratch };
        machine.sh(&format!(". /kit/machine.sh; . /kit/windows.sh; {setup}"));
        machine
    }

    /// Runs commands of which each must succeed, and returns what they printed.
    #[track_caller]
    pub fn sh(&mut self, script: &str) -> String {
        let script = format!("set -E; failed=; trap 'failed=$BASH_COMMAND' ERR\n{script}\ntrap - ERR");
        writeln!(self.shell.stdin.as_mut().unwrap(), "{{ {script}\n}} 2>&1 </dev/null; echo \"{END}$failed\"").unwrap();
        let mut text = String::new();
        while !text.contains(END) {
            assert!(self.output.read_line(&mut text).unwrap() > 0, "the shell ended:\n{text}");
        }
        let (printed, failed) = text.split_once(END).unwrap();
        assert!(failed.trim().is_empty(), "{failed} failed:\n{printed}");
        printed.to_owned()
    }

    #[track_caller]
    pub fn report(&mut self, command: &str) -> Report {
        let printed = self.sh(&format!("{command} --json && echo 0 || echo $?"));
        let (json, status) = printed.trim_end().rsplit_once('\n').unwrap();
        let report = Report::parse(json, "");
        assert_eq!(status, report.exit_status().to_string());
        report
    }

    #[track_caller]
    pub fn probe(&mut self) -> Report {
        self.report("cudoctor probe")
    }

    /// Pastes a fix's bash commands as they stand, and answers the question of `cudoctor fix` in advance.
    #[track_caller]
    pub fn paste(&mut self, fix: &Value) {
        if let Some(command) = fix["apply_with"].as_str() {
            self.sh(&format!("{command} --yes"));
            return;
        }
        let commands = fix["commands"].as_array().unwrap().iter().filter(|command| command["shell"] == "bash");
        let commands: Vec<_> = commands.map(|command| command["text"].as_str().unwrap()).collect();
        assert!(!commands.is_empty(), "nothing to paste in {fix}");
        self.sh(&commands.join("\n"));
    }
}

impl Drop for Lookalike {
    fn drop(&mut self) {
        drop(self.shell.stdin.take());
        let _ = self.shell.wait();
    }
}
