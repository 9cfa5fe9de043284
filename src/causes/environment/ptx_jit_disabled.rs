use crate::causes::advice::variables::Setting;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};
use crate::report::StepId;

pub static CAUSE: Cause = Cause {
    id: "ptx-jit-disabled",
    title: "A variable turns off the driver's PTX compiler",
    explanation: "A program that has no machine code for this GPU relies on the driver to compile its PTX. With \
        that turned off it fails, or works only for as long as the driver's cache still holds an earlier \
        result.",
    not_this: "Programs that carry machine code for this very GPU are not affected.",
    fix: "Unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT.",
    signs: &[sign(92, Cuda(223))],
    check: Some(check),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let failure = machine.failure_at(StepId::Jit).filter(|step| step.code().is_some())?;
    let is_on = |name: &&str| machine.variable(name).is_some_and(|value| !["", "0"].contains(&value.trim()));
    let setting = Setting::whole(machine, ["CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"].into_iter().find(is_on)?);
    Some(Claim::failure(failure).evidence_from(setting.evidence()).fixes(setting.removal()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn with_switch(value: &str) -> Machine {
        linux().with_variable("CUDA_DISABLE_PTX_JIT", value).failing(StepId::Jit, "cuModuleLoadData", 223)
    }

    #[test]
    fn fires() {
        assert_fires!(with_switch("1"));
    }

    #[test]
    fn a_zero_leaves_the_compiler_on() {
        assert_silent(&CAUSE, &with_switch("0"));
    }

    #[test]
    fn unsetting_it_silences_it() {
        assert_silent(&CAUSE, &with_switch("1").without_variable("CUDA_DISABLE_PTX_JIT"));
    }
}
