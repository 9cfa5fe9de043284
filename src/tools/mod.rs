//! The deep probe's second half: does what the user would do, with the user's own tools.

mod compilers;
mod debuggers;
mod frameworks;
mod workshop;

use std::time::Instant;

use anyhow::{Result, ensure};

use crate::child::Environment;
use crate::facts::{Facts, Readings};
use crate::gpu::Watcher;
use crate::report::{Failure, Fault, Status, Step, StepId, units};
use workshop::{Outcome, Stop, Workshop};

/// A context, a framework's libraries and the largest sample's buffers fit in this.
const ROOM_NEEDED: u64 = 3 * units::GIB / 2;

type Check = fn(&Workshop, StepId) -> Outcome;

const CHECKS: [(StepId, Check); 16] = [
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
    (StepId::Torch, frameworks::run),
    (StepId::Jax, frameworks::run),
    (StepId::Tensorflow, frameworks::run),
    (StepId::Cupy, frameworks::run),
    (StepId::Numba, frameworks::run),
    (StepId::Onnxruntime, frameworks::run),
];

/// These use the kernel that nvcc built, and would only repeat its failure.
const NEED_THE_KERNEL: [StepId; 5] =
    [StepId::Thrust, StepId::NvccManaged, StepId::Cmake, StepId::CudaGdb, StepId::ComputeSanitizer];

pub struct Checked {
    pub step: Step,
    /// All that a failed tool printed.
    pub output: String,
}

#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub facts: &'a Facts,
    pub readings: &'a Readings,
    /// Whether the probe verified a kernel. Without that, only compiling is tried.
    pub cuda_works: bool,
    pub watcher: &'a dyn Watcher,
}

/// One tool at a time, since each takes a context's worth of GPU memory.
pub fn check(setting: Setting, environment: &Environment, is_wanted: impl Fn(StepId) -> bool) -> Result<Vec<Checked>> {
    let most_free = setting.readings.gpus.first().and_then(|gpu| gpu.free_memory_bytes.value());
    let gpu_trouble = match most_free {
        _ if !setting.cuda_works => Some("needs a verified kernel".to_owned()),
        Some(free)
            if free
                < ROOM_NEEDED
                    .min(setting.facts.gpus.first().and_then(|it| it.memory_bytes.value()).unwrap_or(0) / 2) =>
        {
            Some(format!("only {} of GPU memory is free", units::bytes(free)))
        }
        _ => None,
    };
    let workshop = Workshop::new(setting, environment, gpu_trouble)?;
    let mut checked: Vec<Checked> = Vec::new();
    for (id, check) in CHECKS.into_iter().filter(|(id, _)| is_wanted(*id)) {
        setting.watcher.progress(&format!("Trying {}", id.label()));
        let has_failed =
            |below| checked.iter().any(|it| it.step.id == below && it.step.status == Status::Failed).then_some(below);
        let below = has_failed(StepId::NvccBuild).filter(|_| id == StepId::NvccKernel || NEED_THE_KERNEL.contains(&id));
        let below = below.or(has_failed(StepId::NvccKernel).filter(|_| NEED_THE_KERNEL.contains(&id)));
        checked.push(match below {
            Some(below) => Checked { step: Step::blocked(id, None, below), output: String::new() },
            None => attempt(&workshop, id, check),
        });
        ensure!(!setting.watcher.is_cancelled(), "the run was cancelled");
    }
    Ok(checked)
}

fn attempt(workshop: &Workshop, id: StepId, check: Check) -> Checked {
    let started = Instant::now();
    let (step, output) = match check(workshop, id) {
        Ok(detail) => (Step::new(id, None, Status::Passed, detail), String::new()),
        Err(Stop::Skipped(reason)) => (Step::new(id, None, Status::Skipped, reason), String::new()),
        Err(Stop::Failed { command, message, output }) => {
            (Step::failed(id, None, Failure::new(Fault::Other, command, message)), output)
        }
    };
    let elapsed_ms = (step.status != Status::Skipped).then(|| units::milliseconds(started.elapsed()));
    Checked { step: Step { elapsed_ms, ..step }, output }
}
