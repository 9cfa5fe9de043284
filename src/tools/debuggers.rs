//! The tools that look at a running GPU. Each must show that it saw something: silence proves nothing.

use super::compilers;
use super::workshop::{Outcome, Stop, Workshop};
use crate::facts::wsl;
use crate::report::{Lossy, StepId};

const SECONDS: u64 = 60;

pub fn nvidia_smi(workshop: &Workshop, _: StepId) -> Outcome {
    let is_lent = workshop.facts.wsl.get().is_some_and(|wsl| wsl.lends("nvidia-smi") == Ok(true));
    let lent = is_lent.then(|| format!("{}/nvidia-smi", wsl::LIB));
    let program = workshop.find("nvidia-smi", |tools| tools.nvidia_smi_on_path.clone().or(lent))?;
    workshop.need_gpu()?;
    workshop.run(&program, &[], SECONDS)?.succeeded().map(|_| program)
}

pub fn cuda_gdb(workshop: &Workshop, _: StepId) -> Outcome {
    let gdb = prepare(workshop, "cuda-gdb")?;
    let script = ["set cuda break_on_launch application", "run", "info cuda kernels", "kill"];
    let arguments: Vec<_> = script.iter().flat_map(|command| ["-ex", command]).collect();
    workshop.try_on_gpu(gdb, &[&["-nx", "-batch"], &arguments[..], &["./debug"]].concat(), SECONDS, |session| {
        session.printed(&["Switching focus to CUDA kernel", "CUDA thread hit"], "it stopped inside a kernel")
    })
}

pub fn compute_sanitizer(workshop: &Workshop, _: StepId) -> Outcome {
    let sanitizer = prepare(workshop, "compute-sanitizer")?;
    workshop.try_on_gpu(sanitizer, &["./debug", "overrun"], SECONDS, |check| {
        check.printed(&["Invalid __global__ read"], "it found a planted overrun")
    })
}

fn prepare<'a>(workshop: &Workshop<'a>, name: &str) -> Result<&'a str, Stop> {
    let tool = workshop.find(name, |tools| tools.debuggers.iter().find(|path| path.ends_with(name)))?;
    workshop.need_gpu()?;
    compilers::build(workshop, "kernel", "debug", &["-g", "-G"]).map(|()| tool.as_str())
}
