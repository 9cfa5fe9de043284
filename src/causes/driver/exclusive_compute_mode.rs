use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine};
use crate::logs::Log;
use crate::report::StepId;

pub static CAUSE: Cause = Cause {
    id: "exclusive-compute-mode",
    title: "The GPU's compute mode keeps this process out",
    explanation: "In the mode Prohibited no process may use the GPU, and in Exclusive Process only one at a time. \
        The others get \"devices are busy or unavailable\".",
    not_this: "An exclusive GPU that is idle, or shared through MPS.",
    fix: "Use another GPU, wait for the holder, or have the administrator run nvidia-smi -c DEFAULT.",
    avoid: &["A smaller batch does not help: no memory is short."],
    signs: &[
        sign(70, Cuda(46)).on(LINUX | CONTAINER),
        sign(86, Cuda(46)).with(Says(&["E. Process", "Exclusive_Process", "exclusive mode", "Prohibited"])),
    ],
    check: Some(check),
    weigh: Some(weigh),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let failure =
        machine.failure_at(StepId::Context).filter(|step| mode(machine, step.device) == Some("prohibited"))?;
    Some(Claim::failure(failure).evidence("Its compute mode is Prohibited"))
}

fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    let gpu = machine.facts.gpus.iter().find(|gpu| mode(machine, gpu.index) == Some("exclusive process"))?;
    Some(Answer::confirmed(format!("{} admits one process at a time", gpu.display_name())))
}

fn mode(machine: &Machine, device: Option<u32>) -> Option<&str> {
    machine.gpu(device)?.attributes.as_ref()?.compute_mode.get().map(String::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn in_mode(mode: &str) -> Machine {
        linux().with(|it| it.facts.gpus[0].attributes.as_mut().unwrap().compute_mode = text(mode))
    }

    #[test]
    fn fires() {
        assert_fires!(in_mode("prohibited").failing(StepId::Context, "cuDevicePrimaryCtxRetain", 46));
    }

    #[test]
    fn an_idle_exclusive_gpu_is_fine() {
        assert_silent(&CAUSE, &in_mode("exclusive process"));
    }

    #[test]
    fn an_exclusive_gpu_explains_a_log() {
        assert_eq!(standing(&CAUSE, &in_mode("exclusive process"), "cudaErrorDevicesUnavailable"), Standing::Confirmed);
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "all CUDA-capable devices are busy or unavailable");
    }
}
