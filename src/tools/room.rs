//! Picks the GPU on which the user's tools are tried, and how many of them the machine's memory has room for.

use crate::facts::{Facts, Readings};
use crate::gpu::Gpu;
use crate::report::{Lossy, Status, Step, StepId, units};

/// A context, a framework's libraries and the largest sample's buffers fit in this.
const ROOM_NEEDED: u64 = 3 * units::GIB / 2;

/// Compiling Thrust, or importing a framework, fits in this.
const RAM_OF_A_TOOL: u64 = 3 * units::GIB / 2;

/// The first verified GPU that has room, or else why there is none.
pub fn choose<'a>(facts: &'a Facts, readings: &Readings, steps: &[Step]) -> Result<&'a Gpu, String> {
    let mut most_free = None;
    for gpu in facts.gpus.iter().filter(|gpu| is_verified(gpu, steps)) {
        let needed = ROOM_NEEDED.min(gpu.memory_bytes.value().unwrap_or(0) / 2);
        match free_bytes(gpu, readings) {
            Some(free) if free < needed => most_free = most_free.max(Some(free)),
            _ => return Ok(gpu),
        }
    }
    Err(match most_free {
        Some(free) => format!("only {} of GPU memory is free", units::bytes(free)),
        None => "needs a verified kernel".to_owned(),
    })
}

/// WSL's memory is often small, so one tool's share is kept in reserve.
pub fn tools_at_once(readings: &Readings) -> usize {
    let free = readings.kernel.get().and_then(|kernel| kernel.free_ram_bytes.value()).unwrap_or_default();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    ((free / RAM_OF_A_TOOL) as usize).saturating_sub(1).clamp(1, cores)
}

/// How many tools may be on the GPU together. Half of its free memory is left to other programs.
pub fn contexts_at_once(gpu: &Gpu, readings: &Readings) -> usize {
    let mode = gpu.attributes.as_ref().and_then(|attributes| attributes.compute_mode.get());
    if mode.is_none_or(|mode| mode != "default") {
        return 1;
    }
    (free_bytes(gpu, readings).unwrap_or_default() / 2 / ROOM_NEEDED).max(1) as usize
}

fn free_bytes(gpu: &Gpu, readings: &Readings) -> Option<u64> {
    // NVML lists every GPU, in an order of its own.
    readings.gpus.iter().find(|telemetry| gpu.has_uuid(&telemetry.uuid))?.free_memory_bytes.value()
}

fn is_verified(gpu: &Gpu, steps: &[Step]) -> bool {
    let own = || steps.iter().filter(|step| step.device == gpu.index);
    own().any(|step| step.id == StepId::Kernel && step.passed())
        && !own().any(|step| step.id.is_essential() && step.status == Status::Failed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::{Attributes, Telemetry};
    use crate::report::Fact;
    use crate::report::units::{GIB, MIB};

    /// CUDA sees GPUs a and b. NVML lists b first.
    fn chosen(free_on_a: u64, free_on_b: u64) -> Result<Option<u32>, String> {
        let uuid = |name: &str| Fact::present(name.to_owned());
        let gpu = |index, name| Gpu {
            index: Some(index),
            uuid: uuid(name),
            memory_bytes: Fact::present(12 * GIB),
            ..Gpu::default()
        };
        let telemetry =
            |name, free| Telemetry { uuid: uuid(name), free_memory_bytes: Fact::present(free), ..Telemetry::default() };
        let facts = Facts { gpus: vec![gpu(0, "a"), gpu(1, "b")], ..Facts::default() };
        let readings =
            Readings { gpus: vec![telemetry("b", free_on_b), telemetry("a", free_on_a)], ..Readings::default() };
        let steps = [0, 1].map(|index| Step::new(StepId::Kernel, Some(index), Status::Passed, ""));
        choose(&facts, &readings, &steps).map(|gpu| gpu.index)
    }

    #[test]
    fn tools_share_only_half_of_a_gpus_free_memory_and_never_an_exclusive_gpu() {
        let at_once = |mode: &str, free| {
            let uuid = Fact::present("a".to_owned());
            let attributes = Attributes { compute_mode: Fact::present(mode.to_owned()), ..Attributes::default() };
            let gpu = Gpu { uuid: uuid.clone(), attributes: Some(attributes), ..Gpu::default() };
            let telemetry = Telemetry { uuid, free_memory_bytes: Fact::present(free), ..Telemetry::default() };
            contexts_at_once(&gpu, &Readings { gpus: vec![telemetry], ..Readings::default() })
        };
        assert_eq!([at_once("default", 2 * GIB), at_once("default", 12 * GIB)], [1, 4]);
        assert_eq!(at_once("exclusive process", 12 * GIB), 1);
    }

    #[test]
    fn each_gpu_is_judged_by_its_own_free_memory() {
        assert_eq!(chosen(8 * GIB, 900 * MIB), Ok(Some(0)));
        assert_eq!(chosen(900 * MIB, 8 * GIB), Ok(Some(1)));
        assert_eq!(chosen(900 * MIB, 800 * MIB), Err("only 900 MiB of GPU memory is free".to_owned()));
    }
}
