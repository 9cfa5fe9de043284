//! Evidence and fixes that several causes share, built from this machine's own paths and names.

pub mod builds;
pub mod libraries;
pub mod packages;
pub mod python;
pub mod variables;
pub mod windows;

use super::Machine;
use super::remedy::sh;

/// A path as its owner would write it.
pub fn short(machine: &Machine, path: &str) -> String {
    in_home(machine, path).map_or_else(|| path.to_owned(), |rest| format!("~/{rest}"))
}

/// A path as a word for bash.
pub fn word(machine: &Machine, path: &str) -> String {
    in_home(machine, path).map_or_else(|| sh(path), |rest| format!("~/{}", sh(rest)))
}

fn in_home<'a>(machine: &Machine, path: &'a str) -> Option<&'a str> {
    let home = machine.variable("HOME")?.trim_end_matches('/');
    path.strip_prefix(home).filter(|_| !home.is_empty())?.strip_prefix('/')
}

/// Turns one line of a file into a comment, and keeps a copy of the file.
pub fn comment_out(machine: &Machine, file: &str, line: usize, mark: &str) -> String {
    format!("sed --follow-symlinks -i.cudoctor-backup '{line}s/^/{mark} /' {}", word(machine, file))
}
