//! Arguments in, terminal text and an exit status out.

mod arguments;
mod explain;
mod history;
mod progress;
mod render;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use serde::Serialize;

#[cfg(test)]
pub use render::plain_finding;

use crate::doctor::{self, Doctor, Request, Work};

use crate::report::{EnvironmentSource, Verdict};
use crate::{child, gpu, web};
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
        Some(child::LAUNCH) => child::launch(words),
        Some(gpu::WORKER) => gpu::work(),
        Some(doctor::PRINT_ENVIRONMENT) => doctor::print_environment(),
        _ => dispatch(Arguments::parse()).unwrap_or_else(|error| {
            eprintln!("cudoctor: {}", render::printable(&format!("{error:#}")));
            ExitCode::from(if error.is::<Interrupted>() { INTERRUPTED } else { OWN_FAILURE })
        }),
    }
}

fn dispatch(arguments: Arguments) -> Result<ExitCode> {
    let doctor = Doctor::new(arguments.data_dir.as_deref(), arguments.driver_timeout);
    let environment = if arguments.fresh_shell { EnvironmentSource::FreshShell } else { EnvironmentSource::Caller };
    let output = arguments.output;
    let probe = Request { python: arguments.python, ..Request::quick(environment) };
    let examine = |doctor, work| examine(doctor, &Request { work, ..probe.clone() }, output);
    match arguments.command {
        None => return examine(&doctor, Work::Quick),
        Some(Command::Probe { deep }) => return examine(&doctor, Work::probe(deep)),
        Some(Command::Bench(bench)) => return examine(&doctor, Work::bench(bench.into())?),
        Some(Command::Explain { file, platform }) => {
            return explain::explain(&doctor, file.as_deref(), platform, &probe, output);
        }
        Some(Command::Run(run)) => return explain::run(&doctor, &run, &probe, output),
        Some(Command::Serve { listen }) => web::serve(doctor, &listen, probe)?,
        Some(Command::History(filter)) => history::list(doctor.store()?, &filter.into(), output)?,
        Some(Command::Show { run }) => history::show(doctor.store()?, &run, output)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn examine(doctor: &Doctor, request: &Request, output: Output) -> Result<ExitCode> {
    let report = Progress::during(|progress| doctor.run(request, progress))?;
    print(output, &report, || render::report(&report, output.all))?;
    Ok(ExitCode::from(match report.verdict {
        Verdict::Ok | Verdict::Warning => 0,
        Verdict::Broken => BROKEN,
        Verdict::Inconclusive | Verdict::Unknown => INCONCLUSIVE,
    }))
}

fn print(output: Output, json: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
    let text = if output.json { serde_json::to_string_pretty(json)? + "\n" } else { text() };
    match anstream::stdout().write_all(text.as_bytes()) {
        // A reader such as `head` has seen all that it wants.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}
