use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Parser, Subcommand, value_parser};

use super::history::Records;
use super::lab::{AgentOptions, Tokens};
use crate::child::Environment;
use crate::doctor::{BenchChoices, Origin};
use crate::facts::python;
use crate::gpu::bench::MEASURES;
use crate::os;
use crate::web;

const EXIT_STATUS: &str = "Exit status: 0 CUDA works, 1 it is broken, 2 cudoctor failed or was misused, \
    3 nothing failed but no kernel could be verified.";

/// Finds out why CUDA fails, on WSL2 first, and proves the fix. With no command, it probes.
#[derive(Parser)]
#[command(name = "cudoctor", version, after_help = EXIT_STATUS)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub general: General,
}

#[derive(Args)]
pub struct General {
    /// Probe the environment of a fresh login shell instead of this one
    #[arg(long, global = true, help_heading = "General options")]
    pub fresh_shell: bool,
    /// The Python whose frameworks count: an interpreter or an environment's folder [default: the active one]
    #[arg(long, global = true, value_name = "PATH", value_parser = interpreter, help_heading = "General options")]
    pub python: Option<PathBuf>,
    /// Where runs are stored [default: ~/.local/share/cudoctor, or %LOCALAPPDATA%\cudoctor]
    #[arg(long, global = true, env = "CUDOCTOR_DATA_DIR", value_name = "FOLDER", help_heading = "General options")]
    pub data_dir: Option<PathBuf>,
    /// After each run, prune those older than this [default: keep all]
    #[arg(long, global = true, env = "CUDOCTOR_RETAIN_DAYS", value_name = "DAYS", help_heading = "General options")]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub retain_days: Option<u32>,
    /// How long one driver call may take before it counts as hung
    #[arg(
        long,
        global = true,
        env = "CUDOCTOR_DRIVER_TIMEOUT",
        value_name = "SECONDS",
        help_heading = "General options"
    )]
    #[arg(default_value = "10", value_parser = seconds)]
    pub driver_timeout: Duration,
}

#[derive(Args, Clone, Copy)]
pub struct Output {
    /// Print JSON
    #[arg(long, global = true, help_heading = "General options")]
    pub json: bool,
    /// Also print routine notes, what looks wrong and is fine, and every fact
    #[arg(long, global = true, help_heading = "General options")]
    pub all: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Diagnose this machine and store the run
    #[command(after_help = EXIT_STATUS)]
    Probe {
        /// Also build and run samples with your compilers, debuggers and frameworks
        #[arg(long)]
        deep: bool,
    },
    /// Serve the web report and the HTTP API
    Serve(web::Settings),
    /// Probe, then measure the GPU
    #[command(after_help = measures_help())]
    Bench(Bench),
    /// Name the causes of an error message or a whole log, checked against this machine
    Explain {
        /// The log [default: standard input]
        file: Option<PathBuf>,
        /// The log is from another machine of this kind, and this one is not consulted
        #[arg(long, ignore_case = true)]
        platform: Option<Origin>,
    },
    /// Run a program, and explain it if it fails for a CUDA reason
    Run(Run),
    #[command(flatten)]
    Records(Records),
    /// Join a lab: report this host to a viewer
    Agent(AgentOptions),
    /// Make, list and revoke the tokens that this machine's service accepts
    #[command(subcommand)]
    Token(Tokens),
    /// Print the completions for a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Write the manual pages into a folder
    #[command(hide = true)]
    ManPages { folder: PathBuf },
}

#[derive(Args)]
pub struct Run {
    /// After a failure, run the program again with each of up to five fixes, and with no input
    #[arg(long)]
    pub try_fixes: bool,
    /// The limit for each of those runs [default: 30, or three times the first run]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "try_fixes")]
    pub time_limit: Option<Duration>,
    #[arg(required = true, trailing_var_arg = true)]
    pub program: Vec<OsString>,
}

#[derive(Args)]
pub struct Bench {
    /// The measures to take [default: the suite]
    #[arg(value_name = "NAME")]
    measures: Vec<String>,
    /// One GPU, by its CUDA number [default: all]
    #[arg(long, value_name = "N")]
    device: Option<u32>,
    /// Measure even a GPU that another program is using
    #[arg(long)]
    force: bool,
    /// The length of the burn test [default: 30]
    #[arg(long, value_name = "SECONDS")]
    burn_seconds: Option<u32>,
    /// The most that burn, spill and pinned-ceiling may allocate
    #[arg(long, value_name = "MIB")]
    cap_mib: Option<u32>,
}

impl From<Bench> for BenchChoices {
    fn from(Bench { measures, device, force, burn_seconds, cap_mib }: Bench) -> Self {
        Self { measures, device, force, burn_seconds, cap_mib }
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().parse().ok().filter(|seconds| (0.1..=3600.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("it must be a number of seconds from 0.1 to 3600")
}

/// Links are not followed: a virtual environment's Python is a link to the system's.
fn interpreter(text: &str) -> Result<PathBuf, &'static str> {
    let on_path = Environment::of_this_process().find_program(text).filter(|_| !text.contains('/'));
    let mut files = python::in_prefix(Path::new(text)).into_iter().chain(on_path).chain([text.into()]);
    let file = files.find(|file| os::is_executable(file)).and_then(|file| std::path::absolute(file).ok());
    file.ok_or("it is neither a program nor a Python environment's folder")
}

fn measures_help() -> String {
    let list = |default| {
        let measures = MEASURES.iter().filter(|measure| measure.default == default);
        measures
            .map(|measure| format!("  {:<16}{} ({})\n", measure.name, measure.summary, measure.unit))
            .collect::<String>()
    };
    format!("The suite, also called \"default\":\n{}\nOnly when named:\n{}", list(true), list(false))
}
