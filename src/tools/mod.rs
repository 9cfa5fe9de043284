//! The deep probe's second half: does what the user would do, with the user's own tools.

mod compilers;
mod debuggers;
mod frameworks;
mod room;
mod turns;
mod workshop;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::child::Environment;
use crate::facts::{Facts, Readings};
use crate::job_control::JobControl;
use crate::report::{Failure, Fault, Status, Step, StepId, units, wire_name};
use turns::Turns;
use workshop::{Outcome, Stop, Workshop};

type Check = fn(&Workshop, StepId) -> Outcome;

const TOOLS: [(StepId, Check); 10] = [
    (StepId::NvidiaSmi, debuggers::nvidia_smi),
    (StepId::NvccBuild, compilers::build_only),
    (StepId::NvccKernel, compilers::with_nvcc),
    (StepId::Thrust, compilers::with_nvcc),
    (StepId::NvccManaged, compilers::with_nvcc),
    (StepId::Cmake, compilers::with_cmake),
    (StepId::Nvaccelinfo, compilers::nvaccelinfo),
    (StepId::Stdpar, compilers::stdpar),
    (StepId::CudaGdb, debuggers::cuda_gdb),
    (StepId::ComputeSanitizer, debuggers::compute_sanitizer),
];

pub struct Checked {
    pub step: Step,
    /// All that a failed tool printed.
    pub output: String,
}

#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub facts: &'a Facts,
    pub readings: &'a Readings,
    /// The probe's. Without a verified kernel, only compiling is tried.
    pub steps: &'a [Step],
    pub control: &'a dyn JobControl,
}

/// Every tool, or only one. As many run side by side as the machine has room for.
pub fn check(setting: Setting, environment: &Environment, only: Option<StepId>) -> Result<Vec<Checked>> {
    let frameworks = StepId::frameworks().map(|(id, _)| (id, frameworks::run as Check));
    let wanted = TOOLS.into_iter().chain(frameworks).filter(|(id, _)| only.is_none_or(|only| only == *id));
    let jobs: Vec<_> = wanted.map(|(id, check)| Job { id, check, result: OnceLock::new() }).collect();

    let lanes = room::tools_at_once(setting.readings).min(jobs.len());
    let gpu = room::choose(setting.facts, setting.readings, setting.steps);
    let places = gpu.as_ref().map_or(1, |gpu| room::contexts_at_once(gpu, setting.readings).min(jobs.len()));
    let workshop = Workshop::new(setting.facts, setting.control, environment, gpu, Turns::new(places))?;
    let shift =
        Shift { workshop, control: setting.control, jobs, next: AtomicUsize::new(0), running: Mutex::default() };
    thread::scope(|scope| {
        for _ in 0..lanes {
            scope.spawn(|| shift.work());
        }
    });
    ensure!(!setting.control.is_cancelled(), "the run was cancelled");
    Ok(shift.jobs.into_iter().filter_map(|job| job.result.into_inner()).collect())
}

struct Job {
    id: StepId,
    check: Check,
    result: OnceLock<Checked>,
}

/// The jobs, and what the threads that do them share.
struct Shift<'a> {
    workshop: Workshop<'a>,
    control: &'a dyn JobControl,
    jobs: Vec<Job>,
    next: AtomicUsize,
    running: Mutex<Vec<StepId>>,
}

impl Shift<'_> {
    fn work(&self) {
        while let Some(job) = self.jobs.get(self.next.fetch_add(1, Ordering::Relaxed)) {
            if self.control.is_cancelled() {
                return;
            }
            self.result_of(job);
        }
    }

    /// Does the job, or waits for the thread that is doing it.
    fn result_of<'a>(&self, job: &'a Job) -> &'a Checked {
        job.result.get_or_init(|| {
            let mut below = self.jobs.iter().filter(|other| builds_on(job.id).contains(&other.id));
            if let Some(blocker) = below.find(|other| self.result_of(other).step.status == Status::Failed) {
                return Checked { step: Step::blocked(job.id, None, blocker.id), output: String::new() };
            }
            self.announce_start(job.id);
            let checked = attempt(&self.workshop, job.id, job.check);
            self.announce_end(&checked.step);
            checked
        })
    }

    fn announce_start(&self, id: StepId) {
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        running.push(id);
        self.announce(&running);
    }

    fn announce_end(&self, step: &Step) {
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        running.retain(|id| *id != step.id);
        if step.status != Status::Skipped {
            self.control.result(&format!("{}: {}", step.id.label(), wire_name(step.status)));
        }
        self.announce(&running);
    }

    fn announce(&self, running: &[StepId]) {
        match running {
            [] => {}
            [only] => self.control.progress(&format!("Trying {}", only.label())),
            [oldest, rest @ ..] => self.control.progress(&format!("Trying {} and {} more", oldest.label(), rest.len())),
        }
    }
}

/// The steps whose failure this one would only repeat.
fn builds_on(id: StepId) -> &'static [StepId] {
    match id {
        StepId::NvccKernel => &[StepId::NvccBuild],
        StepId::Thrust | StepId::NvccManaged | StepId::Cmake | StepId::CudaGdb | StepId::ComputeSanitizer => {
            &[StepId::NvccBuild, StepId::NvccKernel]
        }
        _ => &[],
    }
}

fn attempt(workshop: &Workshop, id: StepId, check: Check) -> Checked {
    let started = Instant::now();
    let outcome = check(workshop, id);
    let elapsed_ms = Some(units::milliseconds(started.elapsed()));
    let device = if matches!(id, StepId::NvidiaSmi | StepId::NvccBuild) { None } else { workshop.named_device() };
    match outcome {
        Ok(detail) => Checked {
            step: Step { elapsed_ms, ..Step::new(id, device, Status::Passed, detail) },
            output: String::new(),
        },
        Err(Stop::Skipped(reason)) => {
            Checked { step: Step::new(id, None, Status::Skipped, reason), output: String::new() }
        }
        Err(Stop::Failed { command, message, output }) => {
            let failure = Failure::new(Fault::Other, command, message);
            Checked { step: Step { elapsed_ms, ..Step::failed(id, device, failure) }, output }
        }
    }
}
