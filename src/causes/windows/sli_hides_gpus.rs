use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("sli-hides-gpus"),
    title: "WSL sees fewer GPUs than Windows, as it does under SLI",
    explanation: "With SLI on, Windows presents the linked cards to WSL as one.",
    not_this: "A subset chosen by CUDA_VISIBLE_DEVICES, or a card in TCC mode.",
    fix: "Turn SLI off in the NVIDIA Control Panel, then run wsl --shutdown.",
    check: Some(check),
    occurs_on: WSL,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    machine.after(StepId::Init)?;
    if machine.variable("CUDA_VISIBLE_DEVICES").is_some() {
        return cannot_tell("CUDA_VISIBLE_DEVICES chooses which GPUs CUDA sees.");
    }
    let on_windows =
        machine.windows()?.gpus()?.iter().filter(|gpu| gpu.driver_model.as_deref() == Some("WDDM")).count();
    let in_wsl = machine.facts.gpus.iter().filter(|gpu| gpu.index.is_some()).count();
    require(in_wsl < on_windows, "WSL sees every GPU that Windows has in WDDM mode.")?;
    let turn_off = Remedy::by_hand("In the NVIDIA Control Panel, choose \"Disable SLI\", then restart WSL.");
    Ok(Claim::warning(format!("Windows has {on_windows} GPUs in WDDM mode, and CUDA in WSL sees {in_wsl}"))
        .possible_if(true)
        .fix(turn_off.then(Action::RESTART_WSL)))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn two_on_windows() -> Machine {
        wsl().in_windows(|it| {
            it.nvidia_smi = it
                .nvidia_smi
                .clone()
                .map(|smi| crate::facts::windows::Smi { gpus: vec![smi.gpus[0].clone(); 2], ..smi })
        })
    }

    pub fn examples() -> Vec<Example> {
        vec![probed(two_on_windows())]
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
