use crate::causes::advice::variables::Setting;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};
use crate::report::codes;

pub static CAUSE: Cause = Cause {
    id: "cuda-visible-devices-hides-gpu",
    title: "CUDA_VISIBLE_DEVICES hides every GPU",
    explanation: "CUDA reads this variable as a list of GPU numbers or UUIDs, and stops at the first entry that it \
        does not know. Empty, -1, \"all\", a number that is too high or a stray quotation mark all leave \
        no GPU. nvidia-smi ignores the variable, and so looks fine.",
    not_this: "An unset variable, a valid subset or a value that a scheduler chose. A script may also set it \
        for itself, which no shell shows.",
    fix: "Unset the variable, or set it to GPU numbers that exist; they start at 0.",
    avoid: &["Reinstalling changes nothing, and neither does setting the variable after the program has \
        started CUDA."],
    signs: &[
        sign(85, NO_DEVICE)
            .with(Near(&["CUDA_VISIBLE_DEVICES"], r"cuda_visible_devices (?:=|:|is set to) (?:\x22\x22|''|\x22?-1|$)")),
        sign(60, NO_DEVICE),
        sign(45, Cuda(101)),
        sign(40, GPU_UNUSED),
    ],
    check: Some(check),
    knows_windows: true,
    ..Cause::BLANK
};

const VARIABLE: &str = "CUDA_VISIBLE_DEVICES";

fn check(machine: &Machine) -> Option<Claim> {
    let failure = machine.init_failure(codes::NO_DEVICE)?;
    let first = machine.variable(VARIABLE)?.split(',').next().unwrap_or_default().trim();
    // Zero means that nothing could count the GPUs, and then only the trial can tell.
    let is_certain = match (first.parse::<usize>(), machine.gpu_count()) {
        (Ok(0), _) => return None,
        (Ok(_), 0) => false,
        (Ok(index), count) if index < count => return None,
        (Ok(_), _) => true,
        (Err(_), _) => !first.starts_with("GPU-") && !first.starts_with("MIG-"),
    };
    let setting = Setting::whole(machine, VARIABLE);
    Some(Claim::failure(failure).possible_if(!is_certain).evidence_from(setting.evidence()).fixes(setting.removal()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn hiding(value: &str) -> Machine {
        wsl().with_variable(VARIABLE, value).set_in_bashrc(VARIABLE, value).failing_at_init(100)
    }

    #[test]
    fn fires() {
        assert_fires!(hiding("1"));
    }

    #[test]
    fn every_value_that_names_no_gpu_is_certain() {
        assert!(["", "-1", "all", "\"0\"", "7,0"].iter().all(|value| !claim(&CAUSE, &hiding(value)).possible));
    }

    #[test]
    fn a_value_that_names_a_gpu_is_not_the_cause() {
        for value in ["0", " 0", "0,7"] {
            assert_silent(&CAUSE, &hiding(value));
        }
    }

    #[test]
    fn unsetting_it_silences_it() {
        assert_silent(&CAUSE, &hiding("").without_variable(VARIABLE));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "RuntimeError: No CUDA GPUs are available");
    }
}
