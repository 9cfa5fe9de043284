//! Collectors: one for each subject, run side by side under a deadline. They read and never judge.

// Windows shares the types of Linux's collectors, and has other ways to fill some of them.
#![cfg_attr(windows, allow(dead_code))]

pub mod containers;
mod files;
pub mod kernel;
pub mod libraries;
pub mod loader;
pub mod native;
pub mod packages;
pub mod platform;
pub mod python;
pub mod startup_files;
pub mod toolkits;
pub mod variables;
pub mod windows;
pub mod wsl;

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::Serialize;

use crate::child::Environment;
use crate::gpu::bench::Load;
use crate::gpu::{Driver, DriverOutput, Gpu, Probe, Telemetry};
use crate::report::{Fact, Note};

#[cfg(windows)]
use windows::native::{
    assignments as collect_assignments, driver as collect_windows, memory as collect_kernel,
    platform as collect_platform,
};
#[cfg(unix)]
use {
    kernel::collect as collect_kernel, platform::collect as collect_platform,
    startup_files::collect as collect_assignments, windows::collect as collect_windows,
};

/// The programs that a collector runs get this long, all together.
const PROGRAM_TIME: Duration = Duration::from_millis(2500);
/// A collector gets a little longer, to hand in what it has. Only a hung file system takes that long.
const COLLECTOR_TIME: Duration = Duration::from_millis(2800);

/// What stays the same until someone changes the machine. A section that does not apply is `None`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Facts {
    pub platform: platform::Platform,
    pub driver: Driver,
    pub gpus: Vec<Gpu>,
    pub windows: Option<windows::Windows>,
    pub wsl: Option<wsl::Wsl>,
    pub loader: Option<loader::Loader>,
    pub environment: variables::Variables,
    pub startup_files: Option<Vec<startup_files::Assignment>>,
    pub packages: Option<packages::Packages>,
    pub toolkits: Option<toolkits::Toolkits>,
    pub python: Option<Fact<python::Python>>,
    pub kernel_modules: Option<native::KernelModules>,
    pub containers: Option<containers::Containers>,
}

/// What differs from one moment to the next, and so is never compared between runs.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Readings {
    pub gpus: Vec<Telemetry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub load: Vec<Load>,
    pub kernel: Option<kernel::Kernel>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wsl: Option<wsl::Session>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub driver_output: Vec<DriverOutput>,
    /// The choice depends on the current folder, so it is no fact.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pythons: Vec<python::Interpreter>,
    /// Rules take the time from here, so that they stay pure.
    #[serde(skip)]
    pub now: Timestamp,
}

/// What a collector is given.
#[derive(Clone)]
struct Context {
    platform: platform::Platform,
    environment: Environment,
    /// The interpreter that was asked for.
    python: Option<PathBuf>,
    deadline: Instant,
}

/// Collectors at work, while the caller probes the GPU.
pub struct Collection {
    context: Context,
    give_up_at: Instant,
    windows: Pending<windows::Windows>,
    wsl: Pending<(wsl::Wsl, wsl::Session)>,
    loader: Pending<loader::Loader>,
    startup_files: Pending<Vec<startup_files::Assignment>>,
    packages: Pending<packages::Packages>,
    toolkits: Pending<toolkits::Toolkits>,
    kernel: Pending<kernel::Kernel>,
    python: Pending<Fact<python::Python>>,
    pythons: Pending<Vec<python::Interpreter>>,
    kernel_modules: Pending<native::KernelModules>,
    containers: Pending<containers::Containers>,
}

struct Pending<T>(Receiver<Option<T>>);

impl Context {
    fn new(platform: platform::Platform, environment: &Environment) -> Self {
        Self { platform, environment: environment.clone(), python: None, deadline: Instant::now() + PROGRAM_TIME }
    }

    /// The thread is left behind if it hangs, as it may on a dead network or Windows drive.
    fn start<T: Send + 'static>(&self, collect: fn(&Self) -> Option<T>) -> Pending<T> {
        let (sender, receiver) = mpsc::channel();
        let context = self.clone();
        // A thread that cannot start drops its sender, which `finish` reports.
        let _ = thread::Builder::new().spawn(move || sender.send(collect(&context)));
        Pending(receiver)
    }
    /// For a subject that only Linux has.
    fn start_on_linux<T: Send + 'static>(&self, collect: fn(&Self) -> Option<T>) -> Pending<T> {
        self.start(if cfg!(unix) { collect } else { |_| None })
    }
}

impl<T> Pending<T> {
    fn finish(self, subject: &str, give_up_at: Instant, unchecked: &mut Vec<Note>) -> Option<T> {
        self.0.recv_timeout(give_up_at.saturating_duration_since(Instant::now())).unwrap_or_else(|_| {
            unchecked.push(Note::new(subject, "reading it did not finish in time"));
            None
        })
    }
}

impl Collection {
    pub fn start(environment: &Environment, python: Option<&Path>) -> Self {
        let context = Context { python: python.map(Path::to_owned), ..Context::new(collect_platform(), environment) };
        Self {
            give_up_at: Instant::now() + COLLECTOR_TIME,
            windows: context.start(collect_windows),
            wsl: context.start(wsl::collect),
            loader: context.start_on_linux(loader::collect),
            startup_files: context.start(collect_assignments),
            packages: context.start_on_linux(packages::collect),
            toolkits: context.start(toolkits::collect),
            kernel: context.start(collect_kernel),
            python: context.start(python::collect),
            pythons: context.start(|context| Some(python::find_all(&context.environment))),
            kernel_modules: context.start(native::collect),
            containers: context.start_on_linux(containers::collect),
            context,
        }
    }

    /// Adds a note to `unchecked` for each collector that did not finish.
    pub fn finish(self, probe: &Probe, unchecked: &mut Vec<Note>) -> (Facts, Readings) {
        let by = self.give_up_at;
        let (wsl, session) = self.wsl.finish("wsl", by, unchecked).unzip();
        let mut facts = Facts {
            windows: self.windows.finish("windows", by, unchecked),
            wsl,
            loader: self.loader.finish("loader", by, unchecked),
            environment: variables::collect(&self.context.environment),
            startup_files: self.startup_files.finish("startup files", by, unchecked),
            packages: self.packages.finish("packages", by, unchecked),
            toolkits: self.toolkits.finish("toolkits", by, unchecked),
            python: self.python.finish("python", by, unchecked),
            kernel_modules: self.kernel_modules.finish("kernel modules", by, unchecked),
            containers: self.containers.finish("containers", by, unchecked),
            platform: self.context.platform,
            ..Facts::default()
        };
        let kernel = self.kernel.finish("kernel", by, unchecked);
        let pythons = self.pythons.finish("other Python environments", by, unchecked).unwrap_or_default();
        let mut readings = Readings { kernel, pythons, wsl: session, now: Timestamp::now(), ..Readings::default() };
        absorb(probe, &mut facts, &mut readings);
        (facts, readings)
    }
}

/// Renews what a change of environment can alter, after a trial has probed with that change.
pub fn renew(facts: &mut Facts, readings: &mut Readings, environment: &Environment, probe: &Probe, by: Instant) {
    let context = Context::new(facts.platform.clone(), environment);
    facts.loader = context.start_on_linux(loader::collect).finish("loader", by, &mut Vec::new());
    facts.environment = variables::collect(environment);
    absorb(probe, facts, readings);
}

fn absorb(probe: &Probe, facts: &mut Facts, readings: &mut Readings) {
    facts.driver = probe.driver.clone();
    facts.gpus = probe.gpus.clone();
    readings.gpus = probe.telemetry.clone();
    readings.driver_output = probe.output.clone();
    if let Some(loader) = &mut facts.loader {
        loader.identify(&probe.driver, facts.packages.as_ref());
    }
}
