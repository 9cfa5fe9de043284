//! The lines that set a CUDA variable or the address-space limit when a shell starts.
//!
//! The files are read and never run, so this finds plain assignments and not every way to set a
//! variable. It only points at a line; the value that counts is the one in the environment.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Serialize;

use super::{Context, files, variables};
use crate::child::Environment;
use crate::report::secrets;

/// Stands for the address-space limit where a variable's name is expected.
pub const ADDRESS_SPACE: &str = "ulimit -v";

const SYSTEM_FILES: [&str; 7] = [
    "environment",
    "security/limits.conf",
    "security/limits.d/*.conf",
    "profile",
    "profile.d/*.sh",
    "bash.bashrc",
    "bashrc",
];
const BASH_FILES: [&str; 5] = [".bash_profile", ".bash_login", ".profile", ".bashrc", ".bash_aliases"];
const ZSH_FILES: [&str; 3] = [".zshenv", ".zprofile", ".zshrc"];
const FISH_FILES: [&str; 2] = [".config/fish/conf.d/*.fish", ".config/fish/config.fish"];
const MOST_FILES: usize = 200;

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let value = r#"((?:"[^"]*"|'[^']*'|\\.|[^\s;&|"'])*)"#;
    let start = r"(?:^|[;&|{]\s*|(?:then|else|do)\s+)";
    pattern(&format!(r"{start}(?:(?:export|declare -x|typeset -x)\s+(?:\S+\s+)*?)?([A-Z][A-Z0-9_]*)={value}"))
});
static FURTHER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^\s+([A-Z][A-Z0-9_]*)=((?:"[^"]*"|'[^']*'|\\.|[^\s;&|"'])*)"#));
static FISH: LazyLock<Regex> = LazyLock::new(|| pattern(r"^set\s+(?:-[a-zA-Z-]+\s+)+([A-Z][A-Z0-9_]*)\s*(.*)"));
static LIMIT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^|[;&]\s*)ulimit\s[^#;]*?-[SH]*v\s*[0-9$]\S*|^\S+\s+(?:hard|soft|-)\s+as\s+[0-9]+"));
static SOURCE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:^|[;&]\s*|then\s+)(?:source|\\?\.)\s+([^\s;&|]+)"#));
static EXPANSION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\$\{[A-Za-z_0-9]+:?\+(?:[^{}]|\{[^{}]*\})*\}|\$\{([A-Za-z_0-9]+)[^}]*\}|\$([A-Za-z_0-9]+)")
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Assignment {
    pub variable: String,
    pub file: String,
    pub line: usize,
    pub text: String,
    /// What the line itself contributes: other variables expanded, the variable's old value left out.
    pub value: String,
    /// The line does nothing else, so it can be turned off as a whole.
    pub alone: bool,
}

pub(super) fn collect(context: &Context) -> Option<Vec<Assignment>> {
    let environment = &context.environment;
    let under = |variable, patterns: &[&str]| match environment.get(variable) {
        Some(folder) => patterns.iter().flat_map(|pattern| files::matching(&folder, pattern)).collect(),
        None => Vec::new(),
    };
    let own_files: &[&str] = match environment.get("SHELL").unwrap_or_default() {
        shell if shell.ends_with("zsh") => &ZSH_FILES,
        shell if shell.ends_with("fish") => &FISH_FILES,
        _ => &BASH_FILES,
    };
    let roots = [
        SYSTEM_FILES.iter().flat_map(|pattern| files::matching("/etc", pattern)).collect(),
        under("HOME", &[".config/environment.d/*.conf", ".pam_environment"]),
        under("HOME", own_files),
        under("CONDA_PREFIX", &["etc/conda/activate.d/*.sh"]),
        under("VIRTUAL_ENV", &["bin/activate"]),
    ];
    let mut reader = Reader { known: environment.clone(), seen: Vec::new(), found: Vec::new() };
    roots.iter().flatten().for_each(|file| reader.read(file));
    Some(reader.found)
}

struct Reader {
    /// The environment, plus the plain shell variables that the files have set so far.
    known: Environment,
    seen: Vec<PathBuf>,
    found: Vec<Assignment>,
}

impl Reader {
    fn read(&mut self, file: &Path) {
        let identity = files::resolved(file);
        if self.seen.len() < MOST_FILES && !self.seen.contains(&identity) && file.is_file() {
            self.seen.push(identity);
            self.scan(file, &files::text(file).into_option().unwrap_or_default());
        }
    }

    fn scan(&mut self, file: &Path, text: &str) {
        let mut lines = text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.starts_with('#'));
        while let Some((first, number)) = lines.next() {
            let mut line = first.to_owned();
            while let Some((more, _)) = line.ends_with('\\').then(|| lines.next()).flatten() {
                line.replace_range(line.len() - 1.., more);
            }
            let (line, is_whole) = (line.as_str(), line == first);
            let assignments = assignments_in(line);
            for &(variable, value, alone) in &assignments {
                let value = self.expand(value, variable);
                if self.known.get(variable).is_none() {
                    self.known.set(variable, &value);
                }
                if variable == ADDRESS_SPACE || variables::bears_on_cuda(variable) {
                    self.found.push(Assignment {
                        variable: variable.to_owned(),
                        file: files::show(file),
                        line: number,
                        text: secrets::quote(line),
                        value: secrets::mask_value(variable, &value),
                        alone: alone && is_whole && assignments.len() == 1,
                    });
                }
            }
            let sourced = SOURCE.captures(line).map(|found| PathBuf::from(self.expand(&found[1], "")));
            // Completion scripts are many and long, and set nothing.
            if let Some(sourced) =
                sourced.filter(|path| path.is_absolute() && !files::show(path).contains("completion"))
            {
                self.read(&sourced);
            }
        }
    }

    fn expand(&self, value: &str, own_name: &str) -> String {
        let value = value.strip_prefix('~').map_or_else(|| value.to_owned(), |rest| format!("$HOME{rest}"));
        let value = value.replace(":~/", ":$HOME/");
        let expanded = EXPANSION.replace_all(&value, |found: &Captures| {
            let name = found.get(1).or(found.get(2)).map(|name| name.as_str()).filter(|name| *name != own_name);
            name.and_then(|name| self.known.get(name)).unwrap_or_default()
        });
        expanded.replace(['"', '\''], "")
    }
}

/// Each variable that a line sets, its value as written, and whether the line does nothing more.
fn assignments_in(line: &str) -> Vec<(&str, &str, bool)> {
    let is_all = |start: usize, end: usize| start == 0 && matches!(line[end..].trim().chars().next(), None | Some('#'));
    if let Some(limit) = LIMIT.find(line) {
        return vec![(ADDRESS_SPACE, "", is_all(limit.start(), limit.end()))];
    }
    if let Some((_, [name, value])) = FISH.captures(line).map(|found| found.extract()) {
        return vec![(name, value, false)];
    }
    let mut found = Vec::new();
    for first in ASSIGNMENT.captures_iter(line) {
        let (start, mut end) = (first.get_match().start(), first.get_match().end());
        let (_, [name, value]) = first.extract();
        found.push((name, value, is_all(start, end) && !value.ends_with('\\')));
        while let Some((whole, [name, value])) = FURTHER.captures(&line[end..]).map(|further| further.extract()) {
            found.push((name, value, false));
            end += whole.len();
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mangling::assert_sturdy;

    fn scan(text: &str) -> Vec<(usize, String, String, bool)> {
        let mut known = Environment::default();
        known.set("HOME", "/home/u");
        known.set("LD_LIBRARY_PATH", "/old");
        let mut reader = Reader { known, seen: Vec::new(), found: Vec::new() };
        reader.scan(Path::new("rc"), text);
        reader.found.into_iter().map(|it| (it.line, it.variable, it.value, it.alone)).collect()
    }

    fn row(line: usize, variable: &str, value: &str, alone: bool) -> (usize, String, String, bool) {
        (line, variable.to_owned(), value.to_owned(), alone)
    }

    #[test]
    fn a_line_contributes_its_own_entries_with_other_variables_expanded() {
        let text =
            "KIT=~/cuda\r\n  export LD_LIBRARY_PATH=\"$KIT/stubs${LD_LIBRARY_PATH:+:${LD_LIBRARY_PATH}}\" # why\r\n";
        assert_eq!(scan(text), [row(2, "LD_LIBRARY_PATH", "/home/u/cuda/stubs", true)]);
    }

    #[test]
    fn comments_aliases_and_other_variables_are_passed_over() {
        assert_eq!(
            scan("# export CUDA_VISIBLE_DEVICES=\nalias cpu='CUDA_VISIBLE_DEVICES= python'\nexport EDITOR=vi"),
            []
        );
    }

    #[test]
    fn a_line_that_does_more_is_not_alone() {
        assert_eq!(scan("export A=1 CUDA_VISIBLE_DEVICES=-1"), [row(1, "CUDA_VISIBLE_DEVICES", "-1", false)]);
        assert_eq!(scan("[ -d /x ] && export CUDA_HOME=/x"), [row(1, "CUDA_HOME", "/x", false)]);
        assert_eq!(scan("set -gx CUDA_HOME /x"), [row(1, "CUDA_HOME", "/x", false)]);
    }

    #[test]
    fn a_continued_line_is_one_line() {
        let found = scan(
            "export LD_LIBRARY_PATH=/kit/stubs\\\n    ${LD_LIBRARY_PATH:+:${LD_LIBRARY_PATH}}\nexport CUDA_HOME=/kit",
        );
        assert_eq!(found, [row(1, "LD_LIBRARY_PATH", "/kit/stubs", false), row(3, "CUDA_HOME", "/kit", true)]);
    }

    #[test]
    fn address_space_limits_are_found() {
        let found = scan("ulimit -n 4096\nulimit -Sv 4000000\nulimit -v unlimited\n@lab hard as 4000000");
        assert_eq!(found, [row(2, ADDRESS_SPACE, "", true), row(4, ADDRESS_SPACE, "", true)]);
    }

    #[test]
    fn damaged_input_is_survived() {
        assert_sturdy(
            "if true; then export CUDA_HOME=\"$HOME/a b\" PATH=${PATH:+$PATH:}~/x; fi # é\nset -gx CUDA_PATH /a\nulimit -v 9\n",
            scan,
        );
    }
}
