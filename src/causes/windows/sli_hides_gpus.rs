use crate::causes::{Cause, Claim, Machine, Remedy};
use crate::report::StepId;

pub static CAUSE: Cause = Cause {
    id: "sli-hides-gpus",
    title: "WSL sees fewer GPUs than Windows, as it does under SLI",
    explanation: "With SLI on, Windows presents the linked cards to WSL as one.",
    not_this: "A subset chosen by CUDA_VISIBLE_DEVICES, or a card in TCC mode.",
    fix: "Turn SLI off in the NVIDIA Control Panel, then run wsl --shutdown.",
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    if !machine.passed(StepId::Init) || machine.variable("CUDA_VISIBLE_DEVICES").is_some() {
        return None;
    }
    let on_windows = machine.windows()?.gpus().iter().filter(|gpu| gpu.driver_model.as_deref() == Some("WDDM")).count();
    let in_wsl = machine.facts.gpus.iter().filter(|gpu| gpu.index.is_some()).count();
    (in_wsl < on_windows).then(|| {
        Claim::warning(format!("Windows has {on_windows} GPUs in WDDM mode, and CUDA in WSL sees {in_wsl}"))
            .possible_if(true)
            .fix(Remedy::new("In the NVIDIA Control Panel, choose \"Disable SLI\", then restart WSL.").restart_wsl())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn two_on_windows() -> Machine {
        wsl().in_windows(|it| {
            it.nvidia_smi = it
                .nvidia_smi
                .clone()
                .map(|smi| crate::facts::windows::Smi { gpus: vec![smi.gpus[0].clone(); 2], ..smi })
        })
    }

    #[test]
    fn fires() {
        assert_fires!(two_on_windows());
    }

    #[test]
    fn a_chosen_subset_is_not_this() {
        assert_silent(&CAUSE, &two_on_windows().with_variable("CUDA_VISIBLE_DEVICES", "0"));
    }

    #[test]
    fn seeing_both_silences_it() {
        assert_silent(&CAUSE, &two_on_windows().with(|it| it.facts.gpus.push(it.facts.gpus[0].clone())));
    }
}
