//! `explain` and `run`.

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::arguments::{Output, Run};
use super::progress::Progress;
use super::{BROKEN, print, read_input, render};
use crate::causes::DICTIONARY;
use crate::child::Environment;
use crate::doctor::{Doctor, Origin, Request, reruns};
use crate::logs::LARGEST_LOG;
use crate::program::{self, Watched};
use crate::report::{Severity, Standing};

const SHORTEST_RERUN: Duration = Duration::from_secs(30);

pub fn explain(
    doctor: &Doctor,
    file: Option<&Path>,
    origin: Option<Origin>,
    probe: &Request,
    output: Output,
) -> Result<ExitCode> {
    let log = read_input(file, LARGEST_LOG)?;
    let explanation = Progress::during(|progress| doctor.explain(&log, origin, probe, progress))?;
    print(output, &explanation, || render::explanation(&explanation))?;
    let is_confirmed = |first: &crate::report::Candidate| {
        first.status == Standing::Confirmed && first.finding.severity == Severity::Error
    };
    Ok(ExitCode::from(if explanation.candidates.first().is_some_and(is_confirmed) { BROKEN } else { 0 }))
}

/// Standard output stays the program's own, so all that cudoctor says goes to standard error.
pub fn run(doctor: &Doctor, run: &Run, probe: &Request, output: Output) -> Result<ExitCode> {
    let started = Instant::now();
    let watched = match program::run(&run.program, &DICTIONARY) {
        Ok(watched) => watched,
        Err(error) => {
            eprintln!("cudoctor: cannot run {}: {error}", render::printable(&run.program[0].to_string_lossy()));
            return Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }));
        }
    };
    let (status, limit) = (watched.status, run.time_limit.unwrap_or(SHORTEST_RERUN.max(3 * started.elapsed())));
    // Trouble of cudoctor's own must not hide how the program ended.
    if let Err(error) = explain_end(doctor, run, watched, limit, probe, output) {
        eprintln!("cudoctor: {}", render::printable(&format!("{error:#}")));
    }
    Ok(program::end_as(status))
}

fn explain_end(
    doctor: &Doctor,
    run: &Run,
    watched: Watched,
    limit: Duration,
    probe: &Request,
    output: Output,
) -> Result<()> {
    let environment = Environment::of_this_process();
    let file = find(&run.program[0], &environment);
    let inspected = program::inspect(&file, &environment);
    // A Python that was run is the one whose packages count.
    let is_python = file.file_name().is_some_and(|name| name.to_string_lossy().starts_with("python"));
    let probe = Request { python: probe.python.clone().or(is_python.then(|| file.clone())), ..probe.clone() };

    let found = Progress::during(|progress| {
        let Some(mut inquiry) = doctor.explain_end(watched, inspected.as_ref(), &probe, progress)? else {
            return Ok(None);
        };
        let worked =
            run.try_fixes.then(|| reruns::try_fixes(&file, &run.program, &mut inquiry.suspects, limit, progress));
        Ok(Some((inquiry.into_explanation(), worked.transpose()?)))
    })?;
    let Some((explanation, worked)) = found else { return Ok(()) };
    let text = if output.json {
        let mut json = serde_json::to_value(&explanation)?;
        json["worked"] = worked.flatten().into();
        json.to_string() + "\n"
    } else {
        render::program_end(&explanation, worked)
    };
    Ok(anstream::stderr().write_all(format!("\n{text}").as_bytes())?)
}

fn find(word: &OsString, environment: &Environment) -> PathBuf {
    let on_path = word.to_str().filter(|name| !name.contains('/')).and_then(|name| environment.find_program(name));
    let file = on_path.unwrap_or_else(|| word.into());
    std::path::absolute(&file).unwrap_or(file)
}
