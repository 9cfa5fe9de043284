use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("profiling-counters-restricted"),
    title: "Only administrators may read the GPU's performance counters",
    explanation: "That is the driver's default, and Nsight Compute and other profilers stop at it with \
        ERR_NVGPUCTRPERM.",
    not_this: "Nothing but profiling is affected.",
    fix: "On Linux, have the administrator set NVreg_RestrictProfilingToAdminUsers=0 for the nvidia module. \
        For Windows and WSL, allow the counters for all users in the NVIDIA Control Panel's developer settings.",
    avoid: &["Reinstalling Nsight does not help, and in WSL neither root nor a module option does."],
    signs: &[sign(
        Specific,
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

fn weigh(machine: &Machine, _: &Log) -> Answer {
    if machine.has_windows_driver() {
        return cannot_tell("The setting is in the NVIDIA Control Panel, which cudoctor cannot read.");
    }
    let needs_root = *machine.kernel_modules()?.profiling_needs_root.need("the driver's parameters")?;
    require(needs_root, "The driver lets every user profile.")?;
    Ok(Claim::warning("/proc/driver/nvidia/params has RmProfilingAdminOnly: 1"))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn needing_root(needs_root: bool) -> Machine {
        linux().with_modules(|it| it.profiling_needs_root = Fact::present(needs_root))
    }

    pub fn examples() -> Vec<Example> {
        vec![
            logged(needing_root(true), "ERR_NVGPUCTRPERM", Confirmed),
            logged(needing_root(false), "ERR_NVGPUCTRPERM", RuledOut),
            logged(wsl(), "ERR_NVGPUCTRPERM", Possible),
        ]
    }
}
