use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("gpu-in-tcc-mode"),
    title: "A GPU is in TCC mode, which WSL cannot use",
    explanation: "WSL reaches a GPU through Windows' display driver model, WDDM. Data-centre and some workstation \
        cards start in TCC mode instead, and one such card can stop the others from working in WSL too.",
    not_this: "TCC is the right mode for native Windows work. The words \"TCC/WDDM\" in nvidia-smi's header say \
        nothing about the mode.",
    fix: "Switch the card to WDDM with nvidia-smi -dm 0 and restart Windows. Tesla cards may need a GRID \
        driver for that, and the H100 PCIe cannot do it.",
    avoid: &["Do not force a Quadro driver's INF file onto the card."],
    signs: &[
        sign(Usual, Nvml(17)).wins_ties().on(WSL),
        sign(Usual, SMI_SEES_NOTHING).on(WSL),
        sign(Common, Says(&["no adapters were found"])),
        sign(Strong, Near(&["TCC"], r"[a-z0-9]tcc\|")).on(WSL),
    ],
    check: Some(check),
    occurs_on: WSL,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    let (mut evidence, mut switches) = (Vec::new(), Vec::new());
    for (index, gpu) in machine.windows()?.gpus()?.iter().enumerate() {
        if gpu.driver_model.as_deref() == Some("TCC") {
            evidence.push(format!("On Windows, GPU {index} ({}) is in TCC mode", gpu.name));
            switches.push(Action::Windows(WindowsStep::SwitchToWddm(index)));
        }
    }
    let claim = match machine.start_failure() {
        Ok(_) => Claim::from_lines(|first| machine.fault_beneath(StepId::WindowsDriver, first), evidence),
        Err(_) => Claim::from_lines(Claim::info, evidence),
    };
    let summary = "Switch to WDDM, then restart Windows. Tesla cards may need a GRID driver for it.";
    Ok(claim.or_no("Windows lists no GPU in TCC mode.")?.fix(Remedy::new(summary, switches).then(Action::REBOOT)))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    use crate::facts::windows::{Smi, WindowsGpu};

    fn in_mode(model: &str) -> Machine {
        let gpu = WindowsGpu { name: "NVIDIA L40S".into(), driver_model: Some(model.into()), driver_version: None };
        wsl().in_windows(|it| it.nvidia_smi = Fact::present(Smi { gpus: vec![gpu], error: None }))
    }

    pub fn examples() -> Vec<Example> {
        vec![probed(in_mode("TCC").failing_at_init(100))]
    }

    #[test]
    fn a_card_kept_for_windows_work_is_only_a_note() {
        assert_eq!(claim(&CAUSE, &in_mode("TCC")).severity, Severity::Info);
    }

    #[test]
    fn wddm_silences_it() {
        assert_silent(&CAUSE, &in_mode("WDDM").failing_at_init(100));
    }
}
