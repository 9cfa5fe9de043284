use crate::causes::advice::windows;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};
use crate::facts::loader::LibraryKind;
use crate::gpu::Library;
use crate::report::StepId;

pub static CAUSE: Cause = Cause {
    id: "windows-driver-replaced",
    title: "The Windows driver was replaced while WSL was running",
    explanation: "WSL connects to the driver when its virtual machine starts. After an update, which Windows may \
        install by itself, WSL still holds the old connection and the old libraries.",
    not_this: "An update after which the probe still passes needs nothing.",
    fix: "Run wsl --shutdown, then open the distro again.",
    avoid: &["Nothing needs reinstalling, on either side. Closing the terminal is not enough: the virtual \
        machine keeps running."],
    signs: &[
        sign(38, Any(&[NO_DEVICE, Cuda(999), Cuda(803), Cuda(304), Nvml(17), Nvml(18), Nvml(999), GPU_UNUSED])).on(WSL)
    ],
    check: Some(check),
    ..Cause::BLANK
};

/// Files that are written as WSL starts differ by this much without either being the later.
const SAME_MOMENT_SECONDS: i64 = 60;

fn check(machine: &Machine) -> Option<Claim> {
    machine.first_failure().filter(|step| step.id <= StepId::Context)?;
    machine.winner(Library::Cuda).filter(|winner| winner.kind == LibraryKind::Wsl)?;
    let windows = machine.windows()?;
    let started = machine.readings.wsl.as_ref().and_then(|session| session.started_at);
    let times = windows.driver_installed_at.zip(started);
    let later = times.filter(|(installed, started)| installed.as_second() > started.as_second() + SAME_MOMENT_SECONDS);
    let evidence = match later
        .map(|(installed, started)| [installed, started].map(|time| time.strftime("%Y-%m-%d %H:%M UTC")))
    {
        Some([installed, started]) => {
            format!("The driver was installed at {installed}, and WSL has run since {started}")
        }
        None if windows.libcuda_is_outdated => "Windows' copy of libcuda is no longer the one that WSL sees".to_owned(),
        None => return None,
    };
    Some(
        Claim::beneath(machine, StepId::WindowsDriver, evidence)
            .evidence_from(windows::describe_driver(machine))
            .fix(windows::restart_wsl()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn updated() -> Machine {
        wsl().in_windows(|it| it.driver_installed_at = "2026-12-25T10:30:00Z".parse().ok())
    }

    #[test]
    fn fires() {
        assert_fires!(updated().failing_at_init(100));
    }

    #[test]
    fn an_update_that_broke_nothing_is_fine() {
        assert_silent(&CAUSE, &updated());
    }

    #[test]
    fn the_restart_silences_it() {
        let restarted = updated().with(|it| it.readings.wsl.as_mut().unwrap().started_at = Some(it.readings.now));
        assert_silent(&CAUSE, &restarted.failing_at_init(100));
    }
}
