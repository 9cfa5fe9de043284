use crate::causes::prelude::*;
use crate::fix::action::Line;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("uvm-hmm-init-failure"),
    title: "The driver's HMM support keeps CUDA from starting",
    explanation: "On some kernels, drivers 570 to 580 fail to set up heterogeneous memory management. cuInit then \
        says \"not initialized\", with nothing in the kernel's log.",
    not_this: "The same code in a forked child, while a fresh process works.",
    fix: "Set the option uvm_disable_hmm=1 for the nvidia_uvm module, and restart.",
    avoid: &["Reinstalling the framework does not help."],
    signs: &[
        sign(Usual, Cuda(3)).on(LINUX | CONTAINER).with(Says(&[
            "cuInit",
            "cudaGetDeviceCount",
            "library init failure",
            "CUDA driver initialization failed",
            "failed to initialize CUDA",
            "driver init*",
        ])),
        sign(Common, Cuda(3)).on(LINUX | CONTAINER).unless(Says(&["NCCL*"])),
    ],
    check: Some(check),
    occurs_on: LINUX | CONTAINER,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    let modules = machine.kernel_modules()?;
    let failure = machine.init_failure(3)?;
    machine.outside_container()?;
    machine.after(StepId::Nvml)?;
    require(!*modules.hmm_disabled.need("nvidia_uvm's options")?, "HMM is off already.")?;
    let option = Action::AddLine {
        file: "/etc/modprobe.d/nvidia-uvm-hmm.conf".to_owned(),
        line: Line::Text("options nvidia_uvm uvm_disable_hmm=1".to_owned()),
    };
    let turn_off = Remedy::new("Turn HMM off, and restart.", [option, Action::REBOOT]);
    Ok(Claim::failure(failure).possible_if(true).evidence("NVML works, and HMM is on").fix(turn_off))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn hmm_off(is_off: bool) -> Machine {
        linux().with_modules(|it| it.hmm_disabled = Fact::present(is_off))
    }

    pub fn examples() -> Vec<Example> {
        vec![probed(hmm_off(false).failing_at_init(3))]
    }

    #[test]
    fn the_option_silences_it() {
        assert_silent(&CAUSE, &hmm_off(true).failing_at_init(3));
    }
}
