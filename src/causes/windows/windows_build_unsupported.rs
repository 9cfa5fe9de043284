use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("windows-build-unsupported"),
    title: "This build of Windows cannot run CUDA in WSL",
    explanation: "GPU work in WSL needs Windows 10 21H2, which is build 19044, or Windows 11. A few Insider builds \
        of 2020 and 2021 broke it as well.",
    not_this: "Builds 19044, 19045 and everything from 22000 on are fine. Windows 11 also calls itself version \
        10.0.",
    fix: "Update Windows to a current release.",
    avoid: &["Reinstalling drivers does not help, and old guides that send you to the Insider programme are \
        out of date."],
    signs: &[
        sign(Usual, Says(&["dxcore initialization failed"])).on(WSL | CONTAINER),
        sign(Usual, DRIVER_NEVER_ANSWERS).on(WSL),
        sign(Usual, NO_NVML).on(WSL).with(CONTAINER_HOOK),
        sign(Common, Any(&[NO_DRIVER, SMI_FAILS])).on(WSL),
        sign(Common, Any(&[NO_DEVICE, Cuda(46), Cuda(35)])).on(WSL),
        sign(Rare, Nvml(17)).on(WSL),
    ],
    check: Some(check),
    occurs_on: WSL,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    machine.first_failure()?;
    let build = *machine.windows()?.build.need("Windows' build")?;
    let claim = |evidence| machine.fault_beneath(StepId::Platform, evidence);
    let claim = match build {
        ..19044 => {
            let lacks_gpu_path = !machine.platform().has_dxg() || machine.wsl()?.lends("libdxcore.so") == Ok(false);
            claim(format!("Windows is build {build}, and the first that can do it is 19044"))
                .possible_if(!lacks_gpu_path)
        }
        20226..=20231 | 21327..=21354 => {
            claim(format!("Windows is build {build}, an Insider build in which CUDA is broken"))
        }
        _ => return no(format!("Windows is build {build}, which supports CUDA in WSL.")),
    };
    let open = Action::Windows(WindowsStep::Open("ms-settings:windowsupdate"));
    Ok(claim.fix(Remedy::new(CAUSE.fix, [open, Action::ByHand(None), Action::REBOOT])))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn on_build(build: u64) -> Machine {
        wsl().in_windows(|it| it.build = Fact::present(build))
    }

    pub fn examples() -> Vec<Example> {
        vec![probed(on_build(19043).without_dxg().failing_at_init(100))]
    }

    #[test]
    fn a_version_alone_is_no_error() {
        assert_silent(&CAUSE, &on_build(19043));
    }

    #[test]
    fn the_update_silences_it() {
        assert_silent(&CAUSE, &on_build(19044).without_dxg().failing_at_init(100));
    }
}
