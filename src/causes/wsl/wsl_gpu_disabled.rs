use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("wsl-gpu-disabled"),
    title: "WSL's GPU support is turned off",
    explanation: "A setting tells WSL not to pass the GPU through, so the device or the driver's files are missing \
        from the distro.",
    not_this: "The setting alone, while the GPU is still there: an edit takes effect only after WSL has fully \
        stopped.",
    fix: "Remove enabled=false under [gpu] in /etc/wsl.conf, or gpuSupport=false or safeMode=true in \
        .wslconfig, then run wsl --shutdown.",
    avoid: &["Do not install a Linux driver to supply the missing files. It cannot reach the GPU, and it \
        breaks CUDA once the GPU is back."],
    signs: &[
        sign(Rare, Nvml(17)).on(WSL),
        sign(Common, Says(&["/dev/dxg: No such file", "cannot access '/dev/dxg'", "cannot open /dev/dxg"])),
        sign(Rare, Any(&[NO_LIBCUDA, NO_NVML, NO_DRIVER])).on(WSL),
    ],
    check: Some(check),
    occurs_on: WSL,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    let libraries = &machine.wsl()?.libraries;
    machine.start_failure()?;
    let missing = if !machine.platform().has_dxg() {
        "There is no /dev/dxg".to_owned()
    } else if libraries.list(wsl::LIB)?.is_empty() {
        format!("{} is not mounted", wsl::LIB)
    } else {
        return no("WSL has /dev/dxg and lends its libraries.");
    };
    let mut claim = machine.fault_beneath(StepId::Device, missing);
    for switch in super::gpu_switches(machine).into_iter().flatten().flatten() {
        claim = claim.evidence(switch.describe()).fix(switch.removal());
    }
    if !claim.remedies.is_empty() {
        return Ok(claim);
    }
    // Safe mode also takes the Windows drives away, and with them the file that turns it on.
    if let Ok(line) = machine.kernel_logged(&["SAFE MODE ENABLED"]) {
        let summary = r"In Windows, take safeMode=true out of %UserProfile%\.wslconfig, then restart WSL.";
        return Ok(claim.evidence(line).fix(Remedy::new(summary, [Action::ByHand(None), Action::RESTART_WSL])));
    }
    let summary = "Update and restart WSL, in case the setting was removed since it started.";
    let restart = Remedy::new(summary, [Action::Windows(WindowsStep::UpdateWsl), Action::RESTART_WSL]);
    Ok(claim.evidence("No setting that could be read turns the GPU off").possible_if(true).fix(restart))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn broken() -> Machine {
        wsl().with_wsl_conf("[boot]\nsystemd=true\n[gpu]\nenabled=false").lending(&[]).without_libcuda()
    }

    pub fn examples() -> Vec<Example> {
        vec![probed(broken())]
    }

    #[test]
    fn a_setting_that_has_not_taken_effect_is_not_the_cause() {
        assert_silent(&CAUSE, &wsl().with_wsl_conf("[gpu]\nenabled=false").failing_at_init(999));
    }

    #[test]
    fn a_setting_that_wsl_ignores_confirms_nothing() {
        assert!(claim(&CAUSE, &broken().with_wsl_conf("; off\n[gpu]\nenabled=false")).possible);
    }

    #[test]
    fn removing_it_and_restarting_silences_it() {
        assert_silent(&CAUSE, &broken().with_wsl_conf("").lending(&["libcuda.so.1"]).passing_every_step());
    }
}
