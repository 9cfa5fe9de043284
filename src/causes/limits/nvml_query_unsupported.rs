use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};
use crate::report::{Fact, StepId};

pub static CAUSE: Cause = Cause {
    id: "nvml-query-unsupported",
    title: "NVML does not answer every query here",
    explanation: "WSL's NVML leaves out some queries, such as processor affinity and the list of processes. A tool \
        that takes an answer for granted fails with \"not supported\", though CUDA works.",
    not_this: "When NVML does not start at all, the cause is another.",
    fix: "Upgrade the tool that asks. For DALI, set DALI_DISABLE_NVML=1.",
    avoid: &["Reinstalling the driver does not add the queries."],
    signs: &[
        sign(80, Says(&["nvmlDeviceGet"])).on(WSL).with(Says(&["Not Supported", "Unknown Error"])),
        sign(86, Nvml(3)),
        sign(84, Nvml(999)).on(WSL).unless(Says(&["Failed to initialize NVML", "nvmlInit"])),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let gpu = machine.readings.gpus.first().filter(|_| machine.on_wsl2() && machine.passed(StepId::Nvml))?;
    let mut refusals = [&gpu.utilization_percent, &gpu.compute_processes, &gpu.power_watts, &gpu.temperature_celsius]
        .into_iter()
        .filter_map(|answer| if let Fact::Unreadable { reason } = answer { Some(reason.clone()) } else { None });
    Some(Claim::routine(refusals.next()?).evidence_from(refusals))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn refusing() -> Machine {
        wsl().with(|it| {
            it.readings.gpus[0].compute_processes =
                Fact::unreadable(Failure::nvml("nvmlDeviceGetComputeRunningProcesses", 3))
        })
    }

    #[test]
    fn fires() {
        assert_fires!(refusing());
    }

    #[test]
    fn an_nvml_that_does_not_start_is_not_this() {
        assert_silent(&CAUSE, &refusing().failing(StepId::Nvml, "nvmlInit", 9));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WSL, "pynvml.NVMLError_NotSupported: Not Supported");
    }
}
