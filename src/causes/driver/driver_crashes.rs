use crate::causes::advice::windows;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};
use crate::gpu::deep::HOST_ACCESS;
use crate::report::{Fault, Step};

pub static CAUSE: Cause = Cause {
    id: "driver-crashes",
    title: "The driver crashes the program that calls it",
    explanation: "The probe's process died inside a call into the driver, before any code of a CUDA program could \
        be at fault.",
    not_this: "A Linux driver inside WSL can crash in the same way, and is named instead when it is the library \
        in use.",
    fix: "Restart WSL or the machine. If the crash returns, install another version of the driver, older \
        or newer.",
    signs: &[
        sign(80, SEGFAULT).with(Says(&["in cuInit", "cuInit () from", "from /usr/lib/wsl/drivers", "in libcuda.so"])),
        sign(26, Says(&["munmap_chunk(): invalid pointer", "free(): double free detected"])).on(WSL),
        sign(22, SEGFAULT).on(WSL),
    ],
    check: Some(check),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let is_forbidden = |step: &Step| {
        let attributes = machine.gpu(step.device).and_then(|gpu| gpu.attributes.as_ref());
        step.detail.starts_with(HOST_ACCESS)
            && attributes.is_some_and(|it| it.concurrent_managed_access.value() == Some(false))
    };
    let crashes = machine.failures().filter(|step| step.fault() == Some(Fault::Crash) && !is_forbidden(step));
    let last_words =
        machine.readings.driver_output.last().map(|line| format!("In {} it printed: {}", line.call, line.text));
    let claim = Claim::failures(crashes)?.evidence_from(last_words).evidence_from(windows::describe_driver(machine));
    Some(claim.fixes(super::restart_then_reinstall(machine)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn crash(call: &str) -> Failure {
        Failure::new(Fault::Crash, call, "ended its process with signal 11 (SIGSEGV)")
    }

    #[test]
    fn fires() {
        assert_fires!(linux().failing_with(StepId::Init, crash("cuInit")));
    }

    #[test]
    fn the_probe_that_is_meant_to_die_is_no_driver_crash() {
        assert_silent(&CAUSE, &wsl().failing_with(StepId::ConcurrentManaged, crash(HOST_ACCESS)));
    }
}
