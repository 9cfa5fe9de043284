//! Arguments in, terminal text and an exit status out.

mod arguments;
mod explain;
mod history;
mod lab;
mod progress;
mod render;

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};
use serde::Serialize;

#[cfg(test)]
pub use render::plain_finding;

use crate::doctor::{Doctor, Request, Work};
use crate::report::{EnvironmentSource, Verdict};
use crate::{gpu, web};
use arguments::{Arguments, Command, Output};
use progress::{Interrupted, Progress};

const BROKEN: u8 = 1;
const OWN_FAILURE: u8 = 2;
const INCONCLUSIVE: u8 = 3;
const INTERRUPTED: u8 = 130;

/// Runs cudoctor with this process's arguments.
pub fn main() -> ExitCode {
    let mut words = std::env::args_os().skip(1);
    match words.next().as_ref().and_then(|word| word.to_str()) {
        #[cfg(unix)]
        Some(crate::child::launcher::LAUNCH) => crate::child::launcher::launch(words),
        Some(gpu::WORKER) => gpu::work(),
        #[cfg(unix)]
        Some(crate::doctor::fresh_shell::PRINT_ENVIRONMENT) => crate::doctor::fresh_shell::print_environment(),
        _ => dispatch(Arguments::parse()).unwrap_or_else(|error| {
            eprintln!("cudoctor: {}", render::printable(&format!("{error:#}")));
            ExitCode::from(if error.is::<Interrupted>() { INTERRUPTED } else { OWN_FAILURE })
        }),
    }
}

fn dispatch(Arguments { command, output, general }: Arguments) -> Result<ExitCode> {
    // It makes the data folder, which not every command needs.
    let doctor = || Doctor::new(general.data_dir.as_deref(), general.driver_timeout, general.retain_days);
    let environment = if general.fresh_shell { EnvironmentSource::FreshShell } else { EnvironmentSource::Caller };
    let probe = Request { python: general.python.clone(), ..Request::quick(environment) };
    let examine = |work| examine(&doctor(), &Request { work, ..probe.clone() }, output);
    match command {
        None => return examine(Work::Quick),
        Some(Command::Probe { deep }) => return examine(Work::probe(deep)),
        Some(Command::Bench(bench)) => return examine(Work::bench(bench.into())?),
        Some(Command::Explain { file, platform }) => {
            return explain::explain(&doctor(), file.as_deref(), platform, &probe, output);
        }
        Some(Command::Run(run)) => return explain::run(&doctor(), &run, &probe, output),
        Some(Command::Serve(settings)) => web::serve(doctor(), settings, probe)?,
        Some(Command::Agent(options)) => lab::agent(&doctor(), options, &general)?,
        Some(Command::Token(command)) => lab::tokens(&doctor(), command, output)?,
        Some(Command::Records(command)) => history::dispatch(&doctor(), command, output)?,
        Some(Command::Completions { shell }) => print_completions(shell)?,
        Some(Command::ManPages { folder }) => clap_mangen::generate_to(Arguments::command(), folder)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn examine(doctor: &Doctor, request: &Request, output: Output) -> Result<ExitCode> {
    let report = Progress::during(|progress| doctor.run(request, progress))?;
    print(output, &report, || render::report(&report, None, output.all))?;
    Ok(ExitCode::from(match report.verdict {
        Verdict::Ok | Verdict::Warning => 0,
        Verdict::Broken => BROKEN,
        Verdict::Inconclusive | Verdict::Unknown => INCONCLUSIVE,
    }))
}

fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "cudoctor", &mut script);
    write_out(&String::from_utf8(script)?)
}

fn print(output: Output, json: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
    write_out(&if output.json { serde_json::to_string_pretty(json)? + "\n" } else { text() })
}

/// A file, or standard input for none or `-`. It reads one byte past `limit`, for the caller to refuse.
fn read_input(path: Option<&Path>, limit: usize) -> Result<Vec<u8>> {
    let path = path.filter(|path| *path != Path::new("-"));
    let name = path.map_or("standard input".into(), Path::to_string_lossy);
    let source: Box<dyn Read> = match path {
        Some(path) => Box::new(File::open(path).with_context(|| format!("cannot open {name}"))?),
        None => Box::new(io::stdin()),
    };
    if path.is_none() && io::stdin().is_terminal() {
        eprintln!(
            "Paste it here, then press {} on an empty line.",
            if cfg!(windows) { "Ctrl-Z and Enter" } else { "Ctrl-D" }
        );
    }
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
    Ok(bytes)
}

fn write_out(text: &str) -> Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        // A reader such as `head` has seen all that it wants.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}
