//! A temporary folder with the samples, in which tools run under a deadline.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::turns::Turns;
use crate::child::{self, Environment};
use crate::facts::Facts;
use crate::facts::toolkits::Toolkits;
use crate::frameworks::{FRAMEWORKS, SHARED_SOURCE};
use crate::gpu::Gpu;
use crate::job_control::JobControl;
use crate::report::{Lossy, secrets};

/// Every sample ends with this and what it did, once it has checked its own result.
const VERIFIED: &str = "verified: ";
/// A sample that finds that it does not apply says so after this.
const SKIPPED: &str = "skipped: ";
const WRONG: &str = "the GPU's result is wrong";

const SAMPLES: [(&str, &str); 7] = [
    ("check.h", include_str!("samples/check.h")),
    ("kernel.cu", include_str!("samples/kernel.cu")),
    ("sort.cu", include_str!("samples/sort.cu")),
    ("managed.cu", include_str!("samples/managed.cu")),
    ("stdpar.cpp", include_str!("samples/stdpar.cpp")),
    ("CMakeLists.txt", include_str!("samples/CMakeLists.txt")),
    SHARED_SOURCE,
];

pub type Outcome = Result<String, Stop>;

pub type Built = Result<(), Stop>;

#[derive(Clone)]
pub enum Stop {
    Skipped(String),
    Failed { command: String, message: String, output: String },
}

pub struct Workshop<'a> {
    pub facts: &'a Facts,
    control: &'a dyn JobControl,
    environment: Environment,
    folder: TempDir,
    /// Or why no GPU can be used.
    gpu: Result<&'a Gpu, String>,
    turns: Turns,
    builds: Mutex<HashMap<String, Arc<OnceLock<Built>>>>,
}

/// A command that ran to its end.
pub struct Finished {
    pub output: String,
    command: String,
    /// How it ended, unless with success.
    bad_end: Option<String>,
}

impl<'a> Workshop<'a> {
    pub fn new(
        facts: &'a Facts,
        control: &'a dyn JobControl,
        environment: &Environment,
        gpu: Result<&'a Gpu, String>,
        turns: Turns,
    ) -> Result<Self> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder for the deep probe")?;
        SAMPLES.iter().try_for_each(|(name, text)| fs::write(folder.path().join(name), text))?;
        for framework in FRAMEWORKS.iter() {
            fs::write(folder.path().join(program_of(&framework.id)), framework.source)?;
        }
        let mut environment = environment.clone();
        // Tools take CUDA's first GPU.
        if let Ok(gpu) = gpu
            && gpu.index != Some(0)
            && let Some(uuid) = gpu.uuid.get()
        {
            environment.set("CUDA_VISIBLE_DEVICES", uuid);
        }
        // From cl.exe's place, nvcc finds the rest of what a developer prompt would set.
        let msvc = facts.toolkits.get().and_then(|tools| tools.in_use.as_ref()?.msvc.as_ref());
        if let Some(folder) = msvc.filter(|it| it.on_path.is_none()).and_then(|it| it.best_compiler_folder()) {
            environment.prepend("PATH", &folder);
        }
        // Caches go here and not into the user's home, and no framework reserves most of the GPU.
        for name in ["TMPDIR", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "NUMBA_CACHE_DIR", "TRITON_CACHE_DIR", "KERAS_HOME"]
        {
            environment.set(name, folder.path());
        }
        environment.set("XLA_PYTHON_CLIENT_PREALLOCATE", "false");
        environment.set("TF_FORCE_GPU_ALLOW_GROWTH", "true");
        environment.set("LC_MESSAGES", "C");
        Ok(Self { facts, control, environment, folder, gpu, turns, builds: Mutex::default() })
    }

    pub fn find<T>(&self, what: &str, pick: impl FnOnce(&'a Toolkits) -> Option<T>) -> Result<T, Stop> {
        let toolkits =
            self.facts.toolkits.need("the installed toolkits").map_err(|unknown| Stop::Skipped(unknown.to_string()))?;
        pick(toolkits).ok_or_else(|| Stop::Skipped(format!("{what} is not installed")))
    }

    pub fn need_gpu(&self) -> Result<(), Stop> {
        self.gpu.clone().map(drop).map_err(Stop::Skipped)
    }

    /// The GPU that tools run on, unless it is the one that they would take anyway.
    pub fn named_device(&self) -> Option<u32> {
        self.gpu.as_ref().ok()?.index.filter(|&index| index != 0)
    }

    /// Whoever asks first builds it. Others wait for that, and get the same outcome.
    pub fn once(&self, name: &str, build: impl FnOnce() -> Built) -> Built {
        let mut builds = self.builds.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = Arc::clone(builds.entry(name.to_owned()).or_default());
        drop(builds);
        outcome.get_or_init(build).clone()
    }

    /// A program that fails beside others gets a second try alone, so that they are not the cause of its failure.
    /// They cannot be the cause of a wrong result.
    pub fn try_on_gpu(
        &self,
        program: &str,
        arguments: &[&str],
        seconds: u64,
        judge: fn(Finished) -> Outcome,
    ) -> Outcome {
        let in_turn = |_turn| judge(self.run(program, arguments, seconds)?);
        let first = in_turn(self.turns.beside_others());
        let may_be_crowded_out = matches!(&first, Err(Stop::Failed { output, .. }) if !output.contains(WRONG));
        if !may_be_crowded_out || !self.turns.are_shared() {
            return first;
        }
        match in_turn(self.turns.alone()) {
            Err(Stop::Skipped(_)) => first,
            second => second,
        }
    }

    /// A relative `program` is one that was built here. Running out of time is no failure: disks can be slow.
    pub fn run(&self, program: &str, arguments: &[&str], seconds: u64) -> Result<Finished, Stop> {
        let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
        let mut command = child::command(self.folder.path().join(program), &self.environment);
        command.args(arguments).current_dir(self.folder.path());
        let deadline = Instant::now() + Duration::from_secs(seconds);
        match child::output_unless(&mut command, deadline, &|| self.control.is_cancelled()) {
            Ok(output) => Ok(Finished {
                command: [&[&*name], arguments].concat().join(" "),
                bad_end: (!output.status.success()).then(|| child::describe_end(output.status)),
                // The folder's name is random, and would make two equal failures look different.
                output: output.text().replace(&*self.folder.path().to_string_lossy(), "."),
            }),
            Err(error) if error.kind() == ErrorKind::TimedOut => {
                Err(Stop::Skipped(format!("{name} did not finish in {seconds} s")))
            }
            Err(error) => Err(Stop::Skipped(format!("{name} could not be started: {error}"))),
        }
    }
}

impl Finished {
    pub fn succeeded(self) -> Result<Self, Stop> {
        if self.bad_end.is_some() { Err(self.failure("it failed")) } else { Ok(self) }
    }

    /// What a sample says that it verified.
    pub fn verified(self) -> Outcome {
        let finished = self.succeeded()?;
        if let Some(reason) = finished.said_after(SKIPPED) {
            return Err(Stop::Skipped(reason));
        }
        finished.said_after(VERIFIED).ok_or_else(|| finished.failure("it printed no result"))
    }

    fn said_after(&self, mark: &str) -> Option<String> {
        self.output.lines().find_map(|line| line.strip_prefix(mark)).map(secrets::quote)
    }

    pub fn printed(self, any_of: &[&str], detail: &str) -> Outcome {
        match any_of.iter().any(|text| self.output.contains(text)) {
            true => Ok(detail.to_owned()),
            false => Err(self.failure(&format!("it never said \"{}\"", any_of[0]))),
        }
    }

    fn failure(self, otherwise: &str) -> Stop {
        let lines = || self.output.lines().filter(|line| !line.trim().is_empty());
        let is_error = |line: &&str| ["error", "fatal"].iter().any(|word| line.to_lowercase().contains(word));
        // A compiler's first error is the cause of the rest; a traceback ends with its own.
        let line = if self.output.contains("Traceback") {
            lines().rfind(|line| !line.starts_with(' ') && is_error(line))
        } else {
            lines().find(is_error)
        };
        let end = self.bad_end.map(|end| format!("it ended with {end}"));
        let message = line.map(secrets::quote).or(end.clone()).unwrap_or_else(|| otherwise.to_owned());
        Stop::Failed {
            output: format!("{}\n{}: {}", self.output, self.command, end.unwrap_or_default()),
            command: self.command,
            message,
        }
    }
}

pub fn program_of(framework: &str) -> String {
    format!("try_{framework}.py")
}
