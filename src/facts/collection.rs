//! Runs the collectors side by side, under a deadline.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::PoisonError;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use super::{Context, Facts, Readings};
use super::{
    containers, kernel, kernel_modules, loader, packages, python, startup_files, toolkits, variables, windows, wsl,
};
use crate::gpu::Probe;
use crate::report::{Fact, Lossy};
use crate::target::Target;

#[cfg(windows)]
use super::windows::native::{
    assignments as collect_assignments, driver as collect_windows, memory as collect_kernel,
    platform as collect_platform,
};
#[cfg(unix)]
use {
    super::platform::collect as collect_platform, kernel::collect as collect_kernel,
    startup_files::collect as collect_assignments, windows::collect as collect_windows,
};

/// A collector gets a little longer than its programs, to hand in what it has. Only a hung file system takes that long.
const GRACE: Duration = Duration::from_millis(300);
/// It is asked only where Windows lists no working GPU, and often takes five seconds to start.
const FOR_POWERSHELL: Duration = Duration::from_secs(10);

/// Collectors at work, while the caller probes the GPU.
pub struct Collection {
    context: Context,
    environment: Pending<variables::Variables>,
    windows: Pending<windows::Windows>,
    wsl: Pending<(wsl::Wsl, wsl::Session)>,
    loader: Pending<loader::Loader>,
    packages: Pending<packages::Packages>,
    toolkits: Pending<toolkits::Toolkits>,
    kernel: Pending<kernel::Kernel>,
    python: Pending<python::Python>,
    pythons: Pending<Vec<python::Interpreter>>,
    kernel_modules: Pending<kernel_modules::KernelModules>,
    containers: Pending<containers::Containers>,
}

impl Collection {
    pub fn start(target: &Target) -> Self {
        let context = Context::new(collect_platform(), target);
        Self {
            environment: start(&context, "variables", |it| Fact::present(variables::collect(&it.target))),
            windows: start(
                &Context { deadline: context.deadline + FOR_POWERSHELL, ..context.clone() },
                "Windows' state",
                collect_windows,
            ),
            wsl: start(&context, "WSL's state", wsl::collect),
            loader: start_on_linux(&context, "the loader's paths", loader::collect),
            packages: start_on_linux(&context, "packages", packages::collect),
            toolkits: start(&context, "toolkits", toolkits::collect),
            kernel: start(&context, "the kernel's state", collect_kernel),
            python: start(&context, "Python's packages", python::collect),
            pythons: start(&context, "Python environments", |it| {
                Fact::present(python::find_all(&it.target.environment))
            }),
            kernel_modules: start(&context, "kernel modules", kernel_modules::collect),
            containers: start_on_linux(&context, "container settings", containers::collect),
            context,
        }
    }

    pub fn finish(self, probe: &Probe) -> (Facts, Readings) {
        let Context { platform, target, bugs, .. } = self.context;
        let wsl = self.wsl.finish();
        let mut facts = Facts {
            platform,
            windows: self.windows.finish(),
            wsl: wsl.clone().map(|(wsl, _)| wsl),
            loader: self.loader.finish(),
            // It reads no file, so it cannot be missed for good.
            environment: self.environment.finish().into_option().unwrap_or_else(|| variables::collect(&target)),
            packages: self.packages.finish(),
            toolkits: self.toolkits.finish(),
            python: self.python.finish(),
            kernel_modules: self.kernel_modules.finish(),
            containers: self.containers.finish(),
            ..Facts::default()
        };
        let mut readings = Readings {
            kernel: self.kernel.finish(),
            pythons: self.pythons.finish().into_option().unwrap_or_default(),
            wsl: wsl.map(|(_, session)| session),
            ..Readings::default()
        };
        readings.bugs = std::mem::take(&mut bugs.lock().unwrap_or_else(PoisonError::into_inner));
        absorb(probe, &mut facts, &mut readings);
        (facts, readings)
    }
}

/// Renews what a change of environment can alter, after a trial has probed with that change.
pub fn renew(facts: &mut Facts, readings: &mut Readings, target: &Target, probe: &Probe, deadline: Instant) {
    let context = Context { deadline, ..Context::new(facts.platform.clone(), target) };
    facts.loader = start_on_linux(&context, "the loader's paths", loader::collect).finish();
    facts.environment = variables::collect(target);
    absorb(probe, facts, readings);
}

/// Reads the places that set variables. Only a fault calls for that, so it is no part of a collection.
pub fn read_origins(facts: &mut Facts, target: &Target, starts: Vec<startup_files::TracedStart>) {
    let context = Context::new(facts.platform.clone(), target);
    facts.startup_files = start(&context, "start-up files", move |it| collect_assignments(it, &starts)).finish();
}

fn absorb(probe: &Probe, facts: &mut Facts, readings: &mut Readings) {
    facts.driver = probe.driver.clone();
    facts.gpus = probe.gpus.clone();
    readings.gpus = probe.telemetry.clone();
    readings.driver_output = probe.output.clone();
    if let Fact::Present { value: loader } = &mut facts.loader {
        loader.identify(&probe.driver, facts.packages.get());
    }
}

struct Pending<T> {
    answer: Receiver<Fact<T>>,
    give_up_at: Instant,
}

/// The thread is left behind if it hangs, as it may on a dead network or Windows drive.
fn start<T: Send + 'static>(
    context: &Context,
    subject: &'static str,
    collect: impl FnOnce(&Context) -> Fact<T> + Send + 'static,
) -> Pending<T> {
    let (sender, answer) = mpsc::channel();
    let (context, give_up_at, on_failure) = (context.clone(), context.deadline + GRACE, sender.clone());
    let spawned = thread::Builder::new().name(subject.to_owned()).spawn(move || {
        let started = Instant::now();
        let fact = catch_unwind(AssertUnwindSafe(|| collect(&context))).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            let bug =
                format!("an internal error in cudoctor's collector of {subject}: {}", message.unwrap_or("it panicked"));
            context.bugs.lock().unwrap_or_else(PoisonError::into_inner).push(bug.clone());
            Fact::unreadable(bug)
        });
        tracing::debug!(subject, elapsed = ?started.elapsed(), "collected");
        sender.send(fact)
    });
    if let Err(error) = spawned {
        let _ = on_failure.send(Fact::unreadable(format!("no thread could be started to read it: {error}")));
    }
    Pending { answer, give_up_at }
}

/// For a subject that only Linux has.
fn start_on_linux<T: Send + 'static>(
    context: &Context,
    subject: &'static str,
    collect: fn(&Context) -> Fact<T>,
) -> Pending<T> {
    start(context, subject, move |it| if cfg!(unix) { collect(it) } else { Fact::Absent })
}

impl<T> Pending<T> {
    fn finish(self) -> Fact<T> {
        let patience = self.give_up_at.saturating_duration_since(Instant::now());
        self.answer.recv_timeout(patience).unwrap_or_else(|_| Fact::unreadable("reading it did not finish in time"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_collector_that_panics_is_named_as_an_internal_error() {
        let context = Context::new(Default::default(), &Target::default());
        let fact: Fact<()> = start(&context, "toolkits", |_| panic!("index {} is too high", 7)).finish();
        assert_eq!(
            fact,
            Fact::unreadable("an internal error in cudoctor's collector of toolkits: index 7 is too high")
        );
    }
}
