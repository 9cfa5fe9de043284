use crate::causes::prelude::*;
use crate::gpu::{Gpu, Telemetry};
use crate::report::Status;

pub const ID: CauseId = CauseId::new("gpu-busy");

pub static CAUSE: Cause = Cause {
    id: ID,
    title: "The GPU is full or in use by another program",
    explanation: "The set-up may be perfectly sound. cudoctor does not take memory that a running job may need, \
        and a figure measured beside other work says nothing about the card.",
    not_this: "\"Out of memory\" on a GPU that has plenty free is a real failure.",
    fix: "Try again when the other work has ended. nvidia-smi lists it. In WSL it lists only Linux \
        programs, and Task Manager has those of Windows.",
    avoid: &["Do not reset the GPU or reinstall anything."],
    signs: &[sign(Common, Cuda(46)), sign(Rare, Cuda(2))],
    check: Some(check),
    ..Cause::BLANK
};

/// With this much free, a refusal of a context or of two mebibytes is not for want of room.
const PLENTY: u64 = 3 * units::GIB / 2;
const BUSY_PERCENT: u32 = 80;

fn check(machine: &Machine) -> Answer {
    let spared = machine.steps.iter().filter(|step| step.id == StepId::Context && step.status == Status::Skipped);
    let refused = machine.failures().into_iter().filter(|step| is_for_want_of_room(machine, step));
    let kept_out: Vec<_> = spared.chain(refused).collect();
    if !kept_out.is_empty() {
        let claim = Claim { excuses: true, ..Claim::failures(&kept_out).only_info() };
        let usage = machine.telemetry(claim.device).and_then(describe_memory);
        return Ok(claim.evidence_from(usage));
    }
    let lines: Vec<_> = if machine.readings.load.is_empty() {
        machine.facts.gpus.iter().filter_map(|gpu| describe_work(machine, gpu)).collect()
    } else {
        describe_benchmarks(machine)
    };
    Claim::from_lines(Claim::info, lines).or_cannot_tell("No other work shows on the GPU now, but it may have then.")
}

fn is_for_want_of_room(machine: &Machine, step: &Step) -> bool {
    if step.device.is_none() || step.id == StepId::Pinned {
        return false;
    }
    let now = machine.telemetry(step.device);
    match step.code() {
        Some(codes::OUT_OF_MEMORY) => now.and_then(free_bytes).is_none_or(|free| free < PLENTY),
        Some(codes::DEVICE_UNAVAILABLE) => match compute_mode(machine, step) {
            Some("exclusive process") => true,
            Some("prohibited") => false,
            _ => now
                .is_none_or(|now| now.is_in_use() || now.compute_processes.need("them").is_ok_and(|&count| count > 0)),
        },
        _ => false,
    }
}

fn compute_mode<'a>(machine: &'a Machine, step: &Step) -> Option<&'a str> {
    Some(machine.attributes(step.device).ok()?.compute_mode.need("the compute mode").ok()?)
}

fn free_bytes(now: &Telemetry) -> Option<u64> {
    now.free_memory_bytes.need("the free memory").ok().copied()
}

fn describe_memory(now: &Telemetry) -> Option<String> {
    let total = *now.total_memory_bytes.need("the memory's size").ok()?;
    Some(format!("{} of {} is free", units::bytes(free_bytes(now)?), units::bytes(total)))
}

fn describe_work(machine: &Machine, gpu: &Gpu) -> Option<String> {
    let now = machine.telemetry(gpu.index)?;
    // Windows' own programs are not counted. Elsewhere a load without one is the tail of our own last run.
    let has_users = machine.has_windows_driver() || *now.compute_processes.need("the processes").ok()? > 0;
    if !has_users || *now.utilization_percent.need("the load").ok()? < BUSY_PERCENT {
        return None;
    }
    Some(format!("GPU {} is at least {BUSY_PERCENT}% busy with other work", gpu.index?))
}

fn describe_benchmarks(machine: &Machine) -> Vec<String> {
    let mut lines = Vec::new();
    for load in &machine.readings.load {
        let Some(sign) = &load.in_use else { continue };
        let ran = machine.benchmarks.iter().any(|it| it.device == load.device && it.contended);
        let outcome = if ran { "its figures do not count" } else { "it was not measured; --force measures it anyway" };
        lines.push(format!("GPU {} is in use ({sign}), so {outcome}", load.device));
    }
    lines
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn refused(machine: Machine, code: i32) -> Machine {
        machine.failing(StepId::Context, "cuDevicePrimaryCtxRetain", code)
    }

    pub fn examples() -> Vec<Example> {
        vec![
            probed(refused(linux().with_free_memory(300), 2)),
            probed(
                linux()
                    .measuring("copy", 200.0, |it| it.contended = true)
                    .under_load(|it| it.in_use = Some("NVML lists 1 other compute process".into())),
            ),
        ]
    }

    #[test]
    fn a_refusal_by_an_empty_gpu_is_a_real_failure() {
        assert_silent(&CAUSE, &refused(linux(), 2));
        assert_silent(&CAUSE, &refused(linux(), 46));
        let unlisted = native_windows().with(|it| it.readings.gpus[0].compute_processes = Fact::unreadable(""));
        assert_silent(&CAUSE, &refused(unlisted, 46));
    }
}
