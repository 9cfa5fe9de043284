use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("exclusive-compute-mode"),
    title: "The GPU's compute mode keeps this process out",
    explanation: "In the mode Prohibited no process may use the GPU, and in Exclusive Process only one at a time. \
        The others get \"devices are busy or unavailable\".",
    not_this: "An exclusive GPU that is idle, or shared through MPS.",
    fix: "Use another GPU, wait for the holder, or have the administrator run nvidia-smi -c DEFAULT.",
    avoid: &["A smaller batch does not help: no memory is short."],
    signs: &[
        sign(Strong, Cuda(46)).on(LINUX | CONTAINER),
        sign(Decisive, Cuda(46)).with(Says(&["E. Process", "Exclusive_Process", "exclusive mode", "Prohibited"])),
    ],
    check: Some(check),
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    let failure = machine.failure_at(StepId::Context)?;
    let mode = mode(machine, failure.device)?;
    require(mode == "prohibited", format!("The GPU's compute mode is {mode}."))?;
    Ok(Claim::failure(failure).evidence("Its compute mode is Prohibited"))
}

fn weigh(machine: &Machine, _: &Log) -> Answer {
    let answers = machine.facts.gpus.iter().map(|gpu| {
        let mode = mode(machine, gpu.index)?;
        require(mode == "exclusive process", format!("The GPU's compute mode is {mode}."))?;
        Ok(Claim::warning(format!("{} admits one process at a time", gpu.display_name())))
    });
    any_of(answers, "No GPU was seen.")
}

fn mode(machine: &Machine, device: Option<u32>) -> Answer<&str> {
    Ok(machine.attributes(device)?.compute_mode.need("the GPU's compute mode")?)
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn in_mode(mode: &str) -> Machine {
        linux().with(|it| it.facts.gpus[0].attributes.as_mut().unwrap().compute_mode = text(mode))
    }

    pub fn examples() -> Vec<Example> {
        vec![
            probed(in_mode("prohibited").failing(StepId::Context, "cuDevicePrimaryCtxRetain", 46)),
            logged(in_mode("exclusive process"), "cudaErrorDevicesUnavailable", Confirmed),
            logged(in_mode("default"), "cudaErrorDevicesUnavailable", RuledOut),
        ]
    }

    #[test]
    fn an_idle_exclusive_gpu_is_fine() {
        assert_silent(&CAUSE, &in_mode("exclusive process"));
    }
}
