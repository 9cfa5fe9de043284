use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};
use crate::gpu::Telemetry;
use crate::report::{Status, Step, StepId, codes, units};

pub static CAUSE: Cause = Cause {
    id: "gpu-busy",
    title: "The GPU is full or in use by another program",
    explanation: "The set-up may be perfectly sound. cudoctor does not take memory that a running job may need, \
        and a figure measured beside other work says nothing about the card.",
    not_this: "\"Out of memory\" on a GPU that has plenty free is a real failure.",
    fix: "Try again when the other work has ended. nvidia-smi lists it; on WSL, look in Windows' Task \
        Manager.",
    avoid: &["Do not reset the GPU or reinstall anything."],
    signs: &[sign(48, Cuda(46)), sign(34, Cuda(2))],
    check: Some(check),
    knows_windows: true,
    ..Cause::BLANK
};

/// With this much free, a refusal of a context or of two mebibytes is not for want of room.
const PLENTY: u64 = 3 * units::GIB / 2;
const BUSY_PERCENT: u32 = 80;

fn check(machine: &Machine) -> Option<Claim> {
    let spared = machine.steps.iter().filter(|step| step.id == StepId::Context && step.status == Status::Skipped);
    let refused = machine.failures().filter(|step| is_for_want_of_room(machine, step));
    if let Some(claim) = Claim::failures(spared.chain(refused)) {
        let usage = machine
            .telemetry(claim.device)
            .and_then(|gpu| gpu.free_memory_bytes.value().zip(gpu.total_memory_bytes.value()));
        let usage = usage.map(|(free, total)| format!("{} of {} is free", units::bytes(free), units::bytes(total)));
        return Some(Claim { excuses: true, ..claim.only_info() }.evidence_from(usage));
    }
    let measured = machine.readings.load.iter().filter_map(|load| {
        let ran = machine.benchmarks.iter().any(|it| it.device == load.device && it.contended);
        let outcome = if ran { "its figures do not count" } else { "it was not measured; --force measures it anyway" };
        Some(format!("GPU {} is in use ({}), so {outcome}", load.device, load.in_use.as_ref()?))
    });
    // WSL lists no processes. Elsewhere the load may be the tail of our own last run.
    let working = machine.facts.gpus.iter().filter(|_| machine.readings.load.is_empty()).filter_map(|gpu| {
        let now = machine
            .telemetry(gpu.index)
            .filter(|now| machine.has_windows_driver() || now.compute_processes.value() > Some(0))?;
        now.utilization_percent.value().filter(|&percent| percent >= BUSY_PERCENT)?;
        Some(format!("GPU {} is at least {BUSY_PERCENT}% busy with other work", gpu.index?))
    });
    let mut evidence = measured.chain(working);
    Some(Claim::info(evidence.next()?).evidence_from(evidence))
}

fn is_for_want_of_room(machine: &Machine, step: &Step) -> bool {
    let now = machine.telemetry(step.device);
    let mode = machine.gpu(step.device).and_then(|gpu| gpu.attributes.as_ref()?.compute_mode.get());
    match step.code() {
        _ if step.device.is_none() || step.id == StepId::Pinned => false,
        Some(codes::OUT_OF_MEMORY) => {
            now.and_then(|now| now.free_memory_bytes.value()).is_none_or(|free| free < PLENTY)
        }
        Some(codes::DEVICE_UNAVAILABLE) => match mode.map(String::as_str) {
            Some("exclusive process") => true,
            Some("prohibited") => false,
            _ => now.is_none_or(Telemetry::is_in_use),
        },
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn refused(machine: Machine, code: i32) -> Machine {
        machine.failing(StepId::Context, "cuDevicePrimaryCtxRetain", code)
    }

    #[test]
    fn fires() {
        assert_fires!(refused(linux().with_free_memory(300), 2));
    }

    #[test]
    fn a_forced_benchmark_does_not_count() {
        assert_fires!(
            linux()
                .measuring("copy", 200.0, |it| it.contended = true)
                .under_load(|it| it.in_use = Some("NVML lists 1 other compute process".into()))
        );
    }

    #[test]
    fn a_refusal_by_an_empty_gpu_is_a_real_failure() {
        assert_silent(&CAUSE, &refused(linux(), 2));
        assert_silent(&CAUSE, &refused(linux(), 46));
        let unlisted = native_windows().with(|it| it.readings.gpus[0].compute_processes = Fact::unreadable(""));
        assert_silent(&CAUSE, &refused(unlisted, 46));
    }
}
