use crate::causes::advice::variables;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine, Remedy};
use crate::gpu::deep::HOST_ACCESS;
use crate::report::{Fault, Step};

pub static CAUSE: Cause = Cause {
    id: "no-concurrent-managed-access",
    title: "The host may not touch managed memory while a kernel runs",
    explanation: "Under Windows, and so in WSL, all managed memory belongs to the GPU from a launch until the next \
        synchronisation. A program that touches any of it in between dies of a segmentation fault, \
        though it runs on native Linux. Prefetching and memory advice fail with \"invalid device \
        ordinal\" for the same reason.",
    not_this: "The limit itself is normal, and managed memory works within it.",
    fix: "Call cudaDeviceSynchronize before the host touches managed memory, or use device memory. \
        CUDA_LAUNCH_BLOCKING=1 works around it.",
    avoid: &["Another driver does not lift the limit, and it is not true that managed memory is unsupported."],
    signs: &[
        sign(86, Any(&[Cuda(101), Cuda(801)])).on(WSL | WINDOWS).with(Says(&[
            "prefetch",
            "MemAdvise",
            "managed_memory",
        ])),
        sign(82, SEGFAULT).on(WSL | WINDOWS).with(Says(&[
            "cudaMallocManaged",
            "managed memory",
            "unified memory",
            "stdpar",
            "stdexec",
            "nvc++",
        ])),
        sign(70, Says(&["concurrentManagedAccess", "concurrent managed access", "Managed memory is not supported"]))
            .on(WSL | WINDOWS),
        sign(50, Cuda(101)).on(WSL | WINDOWS),
        sign(45, SEGFAULT).on(WSL).with(ABOUT_CUDA),
        sign(24, SEGFAULT).on(WSL),
    ],
    check: Some(check),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let lacks_it = |gpu: &&crate::gpu::Gpu| {
        gpu.attributes.as_ref().is_some_and(|it| it.concurrent_managed_access.value() == Some(false))
    };
    machine.facts.gpus.iter().find(lacks_it)?;
    let evidence = "The driver reports concurrentManagedAccess = 0";
    let died =
        |step: &&Step| step.failure.as_ref().is_some_and(|it| it.fault == Fault::Crash && it.call == HOST_ACCESS);
    let claim = match Claim::failures(machine.failures().filter(died)) {
        Some(reproduced) => reproduced.only_info().evidence(evidence),
        None => Claim::routine(evidence),
    };
    let summary =
        "Make every launch wait for its kernel. This costs speed, so set it only for the program that crashes.";
    Some(claim.fix(variables::set(summary, "CUDA_LAUNCH_BLOCKING", "1")).fix(Remedy::new(
        "In the program, synchronise with cudaDeviceSynchronize() before the host touches managed memory.",
    )))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn reproduced(machine: Machine) -> Machine {
        machine.failing_with(
            StepId::ConcurrentManaged,
            Failure::new(Fault::Crash, HOST_ACCESS, "ended its process with signal 11 (SIGSEGV)"),
        )
    }

    #[test]
    fn fires() {
        assert_fires!(reproduced(wsl()));
    }

    #[test]
    fn the_attribute_alone_is_routine() {
        assert!(claim(&CAUSE, &wsl()).routine);
    }

    #[test]
    fn a_crash_where_the_access_is_allowed_is_not_this() {
        assert_silent(&CAUSE, &reproduced(linux()));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WSL, "cudaMemPrefetchAsync failed: invalid device ordinal");
    }
}
