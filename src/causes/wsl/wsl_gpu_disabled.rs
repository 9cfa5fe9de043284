use crate::causes::advice::windows;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine, Remedy};
use crate::facts::wsl;
use crate::report::{Fact, StepId};

pub static CAUSE: Cause = Cause {
    id: "wsl-gpu-disabled",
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
        sign(44, Nvml(17)).on(WSL),
        sign(49, Says(&["/dev/dxg: No such file", "cannot access '/dev/dxg'", "cannot open /dev/dxg"])),
        sign(35, Any(&[NO_LIBCUDA, NO_NVML, NO_DRIVER])).on(WSL),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    machine.start_failure()?;
    let is_unmounted =
        matches!(&machine.wsl()?.libraries, Fact::Absent) || machine.wsl()?.libraries.get().is_some_and(Vec::is_empty);
    let missing = match (machine.platform().has_dxg(), is_unmounted) {
        (true, false) => return None,
        (true, true) => format!("{} is not mounted", wsl::LIB),
        (false, _) => "There is no /dev/dxg".to_owned(),
    };
    let switches = [
        (machine.wsl_conf(), "gpu.enabled", false),
        (machine.wslconfig(), "wsl2.gpuSupport", false),
        (machine.wslconfig(), "wsl2.safeMode", true),
    ];
    let set =
        switches.into_iter().filter_map(|(config, key, off)| Some((config?, key, config?.flag_set_to(key, off)?)));
    let (evidence, fixes): (Vec<_>, Vec<_>) = set
        .map(|(config, key, it)| {
            (windows::describe_setting(config, key, it), windows::remove_setting(machine, config, it.line))
        })
        .unzip();
    let claim = Claim::beneath(machine, StepId::Device, missing);
    if evidence.is_empty() {
        let restart = Remedy::new("Update and restart WSL, in case the setting was removed since it started.");
        let unseen = claim.evidence("No setting that could be read turns the GPU off");
        return Some(unseen.possible_if(true).fix(restart.powershell("wsl --update").restart_wsl()));
    }
    Some(claim.evidence_from(evidence).fixes(fixes))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn broken() -> Machine {
        wsl().with_wsl_conf("[boot]\nsystemd=true\n[gpu]\nenabled=false").lending(&[]).without_libcuda()
    }

    #[test]
    fn fires() {
        assert_fires!(broken());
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
        assert_silent(&CAUSE, &broken().with_wsl_conf("").lending(&["libcuda.so.1"]).working());
    }
}
