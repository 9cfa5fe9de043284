//! One start of a shell, and the records that it prints for cudoctor.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::unistd::{User, getuid};

use crate::child::{self, Environment};
use crate::facts::startup_files::listed_variable;
use crate::facts::{files, platform, wsl};
use crate::fix::action::Dialect;
use crate::report::Lossy;

/// The hidden first argument with which the shell runs cudoctor.
pub const PRINT_ENVIRONMENT: &str = "__environment";

/// It starts each record, whose fields also end in a zero. Start-up files may print anything else.
const MARKER: &str = "\0cudoctor\0";
const OWN_PATH: &str = "CUDOCTOR_SELF";
const OF_THE_SESSION: [&str; 6] = ["HOME", "SHELL", "LANG", "DISPLAY", "XDG_RUNTIME_DIR", "SSH_CONNECTION"];
/// conda and nvm together take a few seconds on a slow disk.
const PATIENCE: Duration = Duration::from_secs(8);

#[derive(Clone)]
pub struct Start {
    pub shell: String,
    pub options: Vec<&'static str>,
    /// What it reads after its own start-up files. A login shell has none.
    pub scripts: Vec<PathBuf>,
    pub environment: Environment,
}

pub struct Printed {
    shell: String,
    folder: Option<PathBuf>,
    /// What the start-up files printed, on either stream.
    pub output: String,
    /// The first field of each says what it is.
    pub records: Vec<Vec<String>>,
}

impl Start {
    pub fn login(own: &Environment) -> Self {
        let environment = at_login(own, User::from_uid(getuid()).ok().flatten().as_ref());
        // Without -i, a stock .bashrc returns at its first line.
        let options = vec!["-l", "-i"];
        Self { shell: environment.get("SHELL").unwrap_or_default(), options, scripts: Vec::new(), environment }
    }

    pub fn of_scripts(shell: String, scripts: Vec<PathBuf>, environment: Environment) -> Self {
        let options = if Dialect::of_shell(&shell) == Dialect::Fish { vec!["--no-config"] } else { Vec::new() };
        Self { shell, options, scripts, environment }
    }

    pub fn home(&self) -> PathBuf {
        self.environment.get("HOME").unwrap_or_default().into()
    }

    /// The user's own file, of those that bash or a plainer shell reads at a login.
    pub fn profile(&self) -> Option<PathBuf> {
        let names: &[_] = if self.is_bash() { &[".bash_profile", ".bash_login", ".profile"] } else { &[".profile"] };
        names.iter().map(|name| self.home().join(name)).find(|file| file.exists())
    }

    pub fn is_bash(&self) -> bool {
        self.shell.ends_with("bash")
    }

    pub fn leaves_bashrc_unread(&self) -> bool {
        let profile = self.profile().and_then(|file| files::text(file).into_option()).unwrap_or_default();
        let names_it = |line: &str| line.split('#').next().is_some_and(|code| code.contains(".bashrc"));
        self.is_bash() && self.home().join(".bashrc").exists() && !profile.lines().any(names_it)
    }

    pub fn dialect(&self) -> Dialect {
        Dialect::of_shell(&self.shell)
    }

    /// Reads the scripts, runs `ending`, and prints the environment.
    pub fn run(&self, ending: &str) -> Result<Printed> {
        self.run_commands(&(self.reading(&self.scripts) + ending))
    }

    pub fn reading(&self, files: &[PathBuf]) -> String {
        files.iter().map(|file| format!("source {}\n", self.dialect().quote(&files::show(file)))).collect()
    }

    pub fn run_commands(&self, commands: &str) -> Result<Printed> {
        let mut environment = self.environment.clone();
        environment.set(OWN_PATH, format!("/proc/{}/exe", std::process::id()));
        let script = format!("{commands}exec \"${OWN_PATH}\" {PRINT_ENVIRONMENT}");
        let mut command = child::command(&self.shell, &environment);
        let output = child::output(command.args(&self.options).args(["-c", &script]), Instant::now() + PATIENCE);
        let output = output.with_context(|| format!("a fresh {} failed", self.shell))?;

        let stdout = String::from_utf8_lossy(&output.stdout);
        let mut parts = stdout.split(MARKER);
        Ok(Printed {
            shell: self.shell.clone(),
            folder: environment.folder,
            output: format!("{}\n{}", parts.next().unwrap_or_default(), String::from_utf8_lossy(&output.stderr)),
            records: parts.map(|record| record.split('\0').map(str::to_owned).collect()).collect(),
        })
    }
}

impl Printed {
    /// What the shell hands on to its programs.
    pub fn environment(&self) -> Result<Environment> {
        let json = self.records.iter().find(|record| record[0] == "environment").and_then(|record| record.get(1));
        let json = json
            .with_context(|| format!("a fresh {} exits or starts another program in its start-up files", self.shell))?;
        let mut fresh: Environment = serde_json::from_str(json)?;
        fresh.unset(OWN_PATH);
        fresh.folder.clone_from(&self.folder);
        Ok(fresh)
    }
}

pub fn print_environment() -> ExitCode {
    let Ok(json) = serde_json::to_string(&Environment::of_this_process()) else { return ExitCode::FAILURE };
    for limit in files::text("/proc/self/limits").into_option().unwrap_or_default().lines() {
        let (name, values) = limit.split_once("  ").unwrap_or_default();
        print!("{MARKER}limit\0{}\0{values}", name.trim_start_matches("Max "));
    }
    println!("{MARKER}environment\0{json}\0");
    ExitCode::SUCCESS
}

/// What login, or WSL in its place, hands to a shell.
fn at_login(own: &Environment, account: Option<&User>) -> Environment {
    let mut start = Environment::default();
    start.folder.clone_from(&own.folder);
    start.set("SHELL", account.map_or(Path::new("/bin/sh"), |account| &account.shell));
    // Start-up files often do more in a terminal that has colours.
    start.set("TERM", "xterm-256color");
    if let Some(account) = account {
        start.set("HOME", &account.dir);
        start.set("USER", &account.name);
        start.set("LOGNAME", &account.name);
    }
    let shared = own.get("WSLENV").unwrap_or_default();
    let from_windows: Vec<_> = shared.split(':').filter_map(|entry| entry.split('/').next()).collect();
    for (name, value) in own.variables().filter_map(|(name, value)| Some((name.to_str()?, value))) {
        if name.starts_with("WSL") || OF_THE_SESSION.contains(&name) || from_windows.contains(&name) {
            start.set(name, value);
        }
    }
    start.set("PATH", Environment::STOCK_PATH);
    if !wsl::starts_the_shell(&platform::collect(), own) {
        let for_every_login = files::text("/etc/environment").into_option().unwrap_or_default();
        for (name, value) in for_every_login.lines().filter_map(|line| listed_variable(line.trim())) {
            start.set(name, value);
        }
    }
    let path = start.get("PATH").into_iter().chain(wsl::path_entries(own));
    start.set("PATH", path.collect::<Vec<_>>().join(":"));
    [_, start.address_space_limit] = crate::os::address_space_limits();
    start
}
