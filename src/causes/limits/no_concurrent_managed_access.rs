use crate::causes::prelude::*;
use crate::gpu::deep::HOST_ACCESS;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("no-concurrent-managed-access"),
    title: "The host may not touch managed memory while a kernel runs",
    explanation: "Under Windows, and so in WSL, all managed memory belongs to the GPU from a launch until the next \
        synchronisation. A program that touches any of it in between dies of a segmentation fault, \
        though it runs on native Linux. Prefetching and memory advice fail with \"invalid device \
        ordinal\" for the same reason.",
    not_this: "The limit itself is normal, and managed memory works within it.",
    fix: "Call cudaDeviceSynchronize before the host touches managed memory, or use device memory. \
        CUDA_LAUNCH_BLOCKING=1 works around it.",
    avoid: &["Another driver does not lift the limit, and it is not true that managed memory is unsupported."],
    nature: Nature::StockLimit,
    signs: &[
        sign(Decisive, Any(&[Cuda(101), Cuda(801)])).on(WSL | WINDOWS).with(Says(&[
            "*prefetch*",
            "*MemAdvise",
            "managed_memory",
        ])),
        sign(Strong, SEGFAULT).on(WSL | WINDOWS).with(Says(&[
            "cudaMallocManaged",
            "managed memory",
            "unified memory",
            "*stdpar*",
            "stdexec",
            "nvc++",
        ])),
        sign(
            Strong,
            Says(&["concurrentManagedAccess", "concurrent managed access", "Managed memory is not supported"]),
        )
        .on(WSL | WINDOWS),
        sign(Common, Cuda(101)).on(WSL | WINDOWS),
        sign(Common, SEGFAULT).on(WSL).with(ABOUT_CUDA),
        sign(Hint, SEGFAULT).wins_ties().on(WSL),
    ],
    check: Some(check),
    occurs_on: WSL | WINDOWS,
    ..Cause::BLANK
};

const EVIDENCE: &str = "The driver reports concurrentManagedAccess = 0";

fn check(machine: &Machine) -> Answer {
    any_of(machine.facts.gpus.iter().map(|gpu| forbids_it(machine, gpu.index)), "No GPU was seen.")?;
    let claim = match machine.blame_failures(|step| {
        step.fault() == Some(Fault::Crash) && step.failure.as_ref().is_some_and(|it| it.call == HOST_ACCESS)
    }) {
        Ok(reproduced) => reproduced.only_info().evidence(EVIDENCE),
        Err(_) if machine.variable("CUDA_LAUNCH_BLOCKING") == Some("1") => {
            return cannot_tell("CUDA_LAUNCH_BLOCKING=1 prevents the crashes here, but not the errors of prefetching.");
        }
        Err(_) => Claim::routine(EVIDENCE),
    };
    let wait = "Make every launch wait for its kernel. This costs speed, so set it only for the program that crashes.";
    let mend = "In the program, synchronise with cudaDeviceSynchronize() before the host touches managed memory.";
    Ok(claim.fix(variables::set(wait, "CUDA_LAUNCH_BLOCKING", "1")).fix(Remedy::by_hand(mend)))
}

fn forbids_it(machine: &Machine, device: Option<u32>) -> Answer<()> {
    let is_allowed = *machine.attributes(device)?.concurrent_managed_access.need("the GPU's attributes")?;
    require(!is_allowed, "The driver reports concurrentManagedAccess = 1.")
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn reproduced(machine: Machine) -> Machine {
        machine.failing_with(
            StepId::ConcurrentManaged,
            Failure::new(Fault::Crash, HOST_ACCESS, "ended its process with signal 11 (SIGSEGV)"),
        )
    }

    pub fn examples() -> Vec<Example> {
        vec![probed(reproduced(wsl()))]
    }

    #[test]
    fn the_attribute_alone_is_routine() {
        assert!(claim(&CAUSE, &wsl()).routine);
    }

    #[test]
    fn a_crash_where_the_access_is_allowed_is_not_this() {
        assert_silent(&CAUSE, &reproduced(linux()));
    }
}
