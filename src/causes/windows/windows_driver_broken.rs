use crate::causes::advice::windows;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine, Remedy};
use crate::report::{Need, StepId};

pub static CAUSE: Cause = Cause {
    id: "windows-driver-broken",
    title: "The NVIDIA driver is broken on Windows itself",
    explanation: "nvidia-smi cannot reach the driver on Windows itself, so no program, toolkit or WSL distro \
        is at fault or can mend it. Programs get \"unknown error\", sometimes only at their first managed allocation.",
    not_this: "A failure of WSL's nvidia-smi alone, or a missing NVSMI folder: current drivers put the tool in \
        System32.",
    fix: "Restart Windows. If that does not help, reinstall the driver with its clean-install option; a \
        laptop may need its maker's version.",
    avoid: &["Do not copy nvml.dll or nvcuda.dll from elsewhere, and do not install anything inside WSL."],
    signs: &[
        sign(70, SMI_FAILS).on(WINDOWS),
        sign(
            66,
            Any(&[Nvml(12), Says(&["failed to load nvml.dll", "couldn't find nvml.dll", "Can't load NVML library"])]),
        )
        .on(WINDOWS),
        sign(65, Cuda(999)).on(WSL | WINDOWS).with(Says(&["cudaMallocManaged", "cuMemAllocManaged"])),
        sign(45, Any(&[Cuda(999), Nvml(999), SMI_SEES_NOTHING])).on(WSL | WINDOWS),
        sign(42, SMI_FAILS).on(WSL),
    ],
    check: Some(check),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    machine.first_failure()?;
    let windows = machine.windows().filter(|windows| windows.gpus().is_empty())?;
    let adapter = windows.nvidia_adapter();
    let stopped = adapter.and_then(|adapter| Some((adapter, adapter.problem?)));
    let is_switched_off = matches!(stopped, Some((_, 22 | 45)))
        || (adapter.is_none() && windows.known_adapters().is_some() && machine.start_failure().is_some());
    if is_switched_off || !machine.has_windows_library() {
        return None;
    }
    let said = windows.smi_error().map(|error| format!("nvidia-smi on Windows says: {error}"));
    let stopped = stopped.map(|(adapter, code)| format!("Device Manager shows problem {code} for {}", adapter.name));
    // Those two messages are also what a GPU that is switched off gives.
    let is_vague = adapter.is_none()
        && windows.smi_error().is_some_and(|it| it.contains("No devices") || it.contains("permissions"));
    let mut evidence = said.into_iter().chain(stopped);
    Some(
        Claim::beneath(machine, StepId::WindowsDriver, evidence.next()?)
            .possible_if(is_vague)
            .evidence_from(evidence)
            .evidence_from(windows::describe_driver(machine))
            .fix(Remedy::new("Restart Windows, which finishes a pending driver update.").needs(Need::Reboot))
            .fix(windows::install_driver(
                "Reinstall the driver, choosing Custom and then \"Perform a clean installation\".",
            )),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    const UNREACHABLE: &str = "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.";

    #[test]
    fn fires() {
        assert_fires!(wsl().with_smi_error(UNREACHABLE).failing(StepId::Managed, "cuMemAllocManaged", 999));
    }

    #[test]
    fn a_windows_that_cannot_be_asked_is_not_broken() {
        assert_silent(
            &CAUSE,
            &wsl().in_windows(|it| it.nvidia_smi = Fact::unreadable("interop is off")).failing_at_init(999),
        );
    }

    #[test]
    fn a_failure_of_wsls_own_nvml_is_not_this() {
        assert_silent(&CAUSE, &wsl().failing(StepId::Nvml, "nvmlInit", 9));
    }

    #[test]
    fn the_reinstall_silences_it() {
        assert_silent(&CAUSE, &wsl().with_adapters(&[("NVIDIA GeForce RTX 4070", None)]));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WSL, "cudaMallocManaged failed: unknown error");
    }
}
