//! Start-up files of bash, zsh and fish, with the real shell as the judge of what a fix has changed.

mod generated;
mod reported;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::{Ran, User, fake};

/// What the texts of these tests abbreviate.
const V: &str = "CUDA_VISIBLE_DEVICES";
const J: &str = "CUDA_DISABLE_PTX_JIT";
const L: &str = "LD_LIBRARY_PATH";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

struct Home {
    shell: Shell,
    user: User,
}

/// What a new terminal has. It is found without cudoctor's own scripts.
#[derive(Debug)]
struct Terminal {
    exports: BTreeMap<String, String>,
    /// Its output, variables, functions, aliases, limits and status, a line each.
    rest: Vec<String>,
}

impl Shell {
    fn file(self) -> &'static str {
        match self {
            Self::Bash => ".bashrc",
            Self::Zsh => ".zshrc",
            Self::Fish => ".config/fish/config.fish",
        }
    }

    fn program(self) -> &'static str {
        match self {
            Self::Bash => "/bin/bash",
            Self::Zsh => "/usr/bin/zsh",
            Self::Fish => "/usr/bin/fish",
        }
    }

    /// Each of the tests' own variables and functions starts with `my`.
    fn listing(self) -> &'static str {
        match self {
            Self::Bash => {
                "echo; set +u; for n in $(compgen -v my); do declare -p $n; done; declare -f $(compgen -A function my) x; alias"
            }
            Self::Zsh => "echo; set +u; typeset -m 'my*'; functions -m 'my*'; alias",
            Self::Fish => "echo; set | grep ^my; for f in (functions -n | grep ^my); functions --no-details $f; end",
        }
    }
}

impl Home {
    /// Its start-up file must put WORKING on the library path.
    fn new(shell: Shell) -> Self {
        let user = User::with_driver("").with("SHELL", shell.program());
        user.write(".profile", ". ~/.bashrc\n");
        user.write("stubs/libcuda.so.1", fs::read(fake().join("stub/libcuda.so.1")).unwrap());
        Self { shell, user }
    }

    fn spelt_out(&self, text: &str) -> String {
        let text = text.replace("STUBS", self.user.path("stubs").to_str().unwrap());
        let text = text.replace("WORKING", fake().join("working").to_str().unwrap());
        let abbreviation = regex::Regex::new(r"\b[VJL]\b").unwrap();
        let name = |found: &regex::Captures| [V, J, L]["VJL".find(&found[0]).unwrap()];
        abbreviation.replace_all(&text, name).into_owned()
    }

    fn append(&self, file: &str, text: &str) {
        let path = self.user.path(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, self.read(file) + &self.spelt_out(text)).unwrap();
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.user.path(file)).unwrap_or_default()
    }

    fn terminal(&self) -> Terminal {
        let script = format!("{}; ulimit -Sa; ulimit -Ha; printf '\\001'; /usr/bin/env -0", self.shell.listing());
        let mut shell = self.user.shell_or_program(Path::new("setsid"));
        shell.env_remove(L).env("TERM", "dumb").args(["--wait", self.shell.program(), "-l", "-i", "-c", &script]);
        let ran = Ran::from(shell.output().unwrap());
        let (printed, exports) = ran.stdout.split_once('\u{1}').unwrap_or((&ran.stdout, ""));
        let exports = exports.split('\0').filter_map(|pair| pair.split_once('='));
        let lines = printed.lines().chain(ran.stderr.lines()).map(str::to_owned);
        let mut rest: Vec<_> = lines.filter(|it| !it.contains("NOISE") && !it.contains("process group")).collect();
        rest.push(format!("status {:?}", ran.status));
        let exports = exports.filter(|(name, _)| *name != "NOISE").map(|(name, value)| (name.into(), value.into()));
        Terminal { exports: exports.collect(), rest }
    }

    /// Runs `fix`, and returns its answer if the terminal then differs by exactly the faults, or not at all.
    fn fix(&self, options: &[&str]) -> Result<Value, String> {
        let mut expected = self.terminal();
        let ran = self.user.run(&[&["fix", "--yes", "--json"], options].concat());
        let answer: Value = serde_json::from_str(&ran.stdout).map_err(|_| ran.stderr.clone())?;
        let mut got = self.terminal();
        if answer["outcome"] == "mended" {
            expected.without_the_faults(self.user.path("stubs").to_str().unwrap(), &mut got);
        }
        let mut differences = Vec::new();
        for name in expected.exports.keys().chain(got.exports.keys()) {
            let [expected, got] = [&expected, &got].map(|it| it.exports.get(name));
            differences.extend((expected != got).then(|| format!("{name} is {got:?}, and not {expected:?}")));
        }
        for (one, other, change) in [(&expected, &got, "went"), (&got, &expected, "came")] {
            let lines = one.rest.iter().filter(|line| !other.rest.contains(line));
            differences.extend(lines.map(|line| format!("{change}: {line}")));
        }
        if differences.is_empty() { Ok(answer) } else { Err(format!("{differences:#?}\n{answer:#}")) }
    }
}

impl Terminal {
    fn without_the_faults(&mut self, stubs: &str, got: &mut Self) {
        // In zsh, the user's bare `export` of it leaves it empty.
        self.exports.remove(J);
        got.exports.retain(|name, value| name != J || !value.is_empty());
        // The one GPU is number 0, which an earlier line may have chosen.
        if let Some(harmful) = self.exports.get(V).filter(|value| *value != "0").cloned() {
            self.exports.remove(V);
            // A line that prints the variable then prints that number.
            got.rest.iter_mut().filter(|line| *line == "GPUs: 0").for_each(|line| *line = format!("GPUs: {harmful}"));
            got.exports.retain(|name, value| name != V || value != "0");
        }
        if let Some(list) = self.exports.get_mut(L) {
            *list = Vec::from_iter(list.split(':').filter(|it| it.trim_end_matches('/') != stubs)).join(":");
        }
        let is_the_limit = |line: &String| line.contains("virtual memory") || line.contains("address space");
        self.rest.retain(|line| !is_the_limit(line));
        got.rest.retain(|line| !(is_the_limit(line) && line.ends_with("unlimited")));
    }
}
