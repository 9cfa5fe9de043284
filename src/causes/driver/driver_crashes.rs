use crate::causes::prelude::*;
use crate::gpu::deep::HOST_ACCESS;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("driver-crashes"),
    title: "The driver crashes the program that calls it",
    explanation: "The probe's process died inside a call into the driver, before any code of a CUDA program could \
        be at fault.",
    not_this: "A Linux driver inside WSL can crash in the same way, and is named instead when it is the library \
        in use.",
    fix: "Restart WSL or the machine. If the crash returns, install another version of the driver, older \
        or newer.",
    signs: &[
        sign(Strong, SEGFAULT).with(Says(&[
            "in cuInit",
            "cuInit () from",
            "from /usr/lib/wsl/drivers",
            "in libcuda.so",
        ])),
        sign(Hint, Says(&["munmap_chunk(): invalid pointer", "free(): double free detected"])).on(WSL),
        sign(Hint, SEGFAULT).on(WSL),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    require(machine.fatal_settings().is_empty(), "In a clean environment the driver works.")?;
    let claim =
        machine.blame_failures(|step| step.fault() == Some(Fault::Crash) && !was_meant_to_die(machine, step))?;
    let last_words =
        machine.readings.driver_output.last().map(|line| format!("In {} it printed: {}", line.call, line.text));
    let when_clean = machine.readings.works_without.as_ref().filter(|settings| settings.is_empty());
    Ok(claim
        .evidence_from(last_words)
        .evidence_from(when_clean.map(|_| "It also crashes in a clean environment".to_owned()))
        .evidence_from(windows::describe_driver(machine))
        .fixes(super::restart_then_reinstall(machine)))
}

/// The deep probe touches managed memory during a kernel, which some platforms forbid.
fn was_meant_to_die(machine: &Machine, step: &Step) -> bool {
    let is_allowed = machine.attributes(step.device).map(|it| it.concurrent_managed_access.need("that attribute"));
    step.failure.as_ref().is_some_and(|it| it.call == HOST_ACCESS) && is_allowed != Ok(Ok(&true))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn crash(call: &str) -> Failure {
        Failure::new(Fault::Crash, call, "ended its process with signal 11 (SIGSEGV)")
    }

    pub fn examples() -> Vec<Example> {
        vec![probed(linux().failing_with(StepId::Init, crash("cuInit")))]
    }

    #[test]
    fn the_probe_that_is_meant_to_die_is_no_driver_crash() {
        assert_silent(&CAUSE, &wsl().failing_with(StepId::ConcurrentManaged, crash(HOST_ACCESS)));
    }
}
