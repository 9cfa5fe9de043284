//! One checked operation on the GPU in each framework.

use super::workshop::{Outcome, Stop, Workshop};
use crate::report::{StepId, wire_name};

const SECONDS: u64 = 120;

pub fn run(workshop: &Workshop, id: StepId) -> Outcome {
    let python = workshop.facts.python.as_ref().and_then(|python| python.get());
    let python = python.filter(|python| python.frameworks().any(|it| it == id));
    let python = python.ok_or_else(|| Stop::Skipped("it is not installed in this Python".to_owned()))?;
    workshop.need_gpu()?;
    // Numba is mostly installed for the processor, and its CUDA target needs a toolkit's compiler library.
    let has_nvvm = python.has("numba-cuda")
        || python.has_libdevice
        || workshop.facts.toolkits.iter().any(|it| it.in_use.is_some());
    if id == StepId::Numba && !has_nvvm {
        return Err(Stop::Skipped("it is installed without a CUDA compiler, so for the processor only".to_owned()));
    }
    workshop.run(&python.interpreter, &["-B", "try_framework.py", &wire_name(id)], SECONDS)?.verified()
}
