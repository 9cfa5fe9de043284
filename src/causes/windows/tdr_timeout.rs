use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("tdr-timeout"),
    title: "Windows reset the GPU because a kernel ran too long",
    explanation: "When the GPU does not yield within about two seconds, Windows restarts the display driver. The \
        program then gets \"launch timed out\", \"unspecified launch failure\" or \"unknown error\", some \
        seconds into a kernel.",
    not_this: "An error that comes at once, or with no Display 4101 or nvlddmkm entry in Windows' Event Viewer.",
    fix: "Split the work into shorter kernels. Or raise the DWORD TdrDelay under \
        HKLM\\SYSTEM\\CurrentControlSet\\Control\\GraphicsDrivers, and restart Windows.",
    avoid: &["Do not set TdrLevel to 0: a hung GPU then freezes the whole desktop."],
    signs: &[
        sign(Decisive, Cuda(702)),
        sign(Decisive, Says(&["nvlddmkm stopped responding", "VIDEO_TDR_FAILURE", "DXGI_ERROR_DEVICE_HUNG"])),
        sign(Usual, Cuda(719)).on(WSL | WINDOWS),
        sign(Common, Cuda(999)).wins_ties().on(WINDOWS).unless(AT_START_UP),
        sign(Rare, Cuda(999)).on(WSL).unless(AT_START_UP),
    ],
    weigh: Some(weigh),
    ..Cause::BLANK
};

const STOCK_SECONDS: u32 = 2;
const LONG_SECONDS: u32 = 60;

fn weigh(machine: &Machine, _: &Log) -> Answer {
    if !machine.has_windows_driver() {
        return cannot_tell("On Linux, only a GPU that drives a display has such a limit.");
    }
    let windows = machine.windows()?;
    require(
        windows.tdr_level.read("Windows' registry")? != Some(&0),
        "TdrLevel is 0, so Windows never resets the GPU.",
    )?;
    let saved = windows.tdr_delay_seconds.read("Windows' registry")?.copied();
    let seconds = saved.unwrap_or(STOCK_SECONDS);
    let raise = Action::Registry {
        key: crate::facts::windows::GRAPHICS_KEY,
        name: "TdrDelay",
        from: saved,
        to: Some(LONG_SECONDS),
    };
    let longer = Remedy::new(format!("Allow {LONG_SECONDS} s, and restart Windows."), [raise, Action::REBOOT])
        .side_effect("The screen can then freeze for that long.");
    let doubt =
        format!("Windows here allows a kernel {seconds} s. After a reset, its Event Viewer has an entry by nvlddmkm.");
    Ok(Claim::possible(doubt)
        .fix(Remedy::by_hand("Split the work into shorter kernels."))
        .fixes((seconds < LONG_SECONDS).then_some(longer)))
}

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        let log = "CUDA_ERROR_LAUNCH_TIMEOUT";
        let never_resets = native_windows().in_windows(|it| it.tdr_level = Fact::present(0));
        vec![logged(native_windows(), log, Possible), logged(never_resets, log, RuledOut)]
    }
}
