use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};

pub static CAUSE: Cause = Cause {
    id: "sysmem-fallback-slowdown",
    title: "Windows moves GPU memory to system RAM instead of refusing it",
    explanation: "Since driver 536.40, an allocation that no longer fits on the GPU succeeds and lands in system \
        RAM. The program does not fail: it runs many times slower.",
    not_this: "A framework that reserves most of the GPU for its own pool is not spilling.",
    fix: "Use less GPU memory. On Windows itself, \"Prefer No Sysmem Fallback\" in the NVIDIA Control \
        Panel turns it off; WSL is reported to ignore that.",
    avoid: &["Going back to driver 531 is outdated advice, and loses current CUDA."],
    signs: &[
        sign(45, Says(&["shared GPU memory", "sysmem fallback"])).on(WSL | WINDOWS),
        sign(20, Near(&["s/it"], r"[,\[][1-9][0-9]+\.[0-9]+s/it\]")).on(WINDOWS),
    ],
    check: Some(check),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let spill = machine.benchmarks.iter().find(|it| it.name == "spill" && it.limit_found && !it.contended)?;
    machine
        .has_windows_driver()
        .then(|| Claim::info(format!("{} could be allocated at full speed; {}", spill.figure(), spill.detail)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn fires() {
        assert_fires!(wsl().measuring("spill", 10.5, |it| (it.limit_found, it.detail) =
            (true, "past this, reading fell from 470 to 190 GB/s".into())));
    }

    #[test]
    fn reaching_our_own_cap_is_no_spill() {
        assert_silent(&CAUSE, &wsl().measuring("spill", 8.0, |_| ()));
    }
}
