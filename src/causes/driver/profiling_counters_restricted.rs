use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Machine};
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "profiling-counters-restricted",
    title: "Only administrators may read the GPU's performance counters",
    explanation: "That is the driver's default, and Nsight Compute and other profilers stop at it with \
        ERR_NVGPUCTRPERM.",
    not_this: "Nothing but profiling is affected.",
    fix: "On Linux, have the administrator set NVreg_RestrictProfilingToAdminUsers=0 for the nvidia module. \
        For WSL, allow the counters for all users in the NVIDIA Control Panel's developer settings.",
    avoid: &["Reinstalling Nsight does not help, and in WSL neither sudo nor a module option does."],
    signs: &[sign(
        94,
        Says(&[
            "ERR_NVGPUCTRPERM",
            "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES",
            "does not have permission to access NVIDIA GPU Performance Counters",
            "does not have permission to profile",
        ]),
    )],
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    Some(match machine.facts.kernel_modules.as_ref()?.profiling_needs_root.value()? {
        true => Answer::confirmed("/proc/driver/nvidia/params has RmProfilingAdminOnly: 1"),
        false => Answer::RuledOut("The driver lets every user profile.".to_owned()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn the_modules_setting_confirms_it() {
        assert_eq!(
            standing(
                &CAUSE,
                &linux().with_modules(|it| it.profiling_needs_root = Fact::present(true)),
                "ERR_NVGPUCTRPERM"
            ),
            Standing::Confirmed
        );
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "==ERROR== ERR_NVGPUCTRPERM");
    }
}
