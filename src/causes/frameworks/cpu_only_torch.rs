use crate::causes::advice::python;
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine};
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "cpu-only-torch",
    title: "This PyTorch was built without CUDA",
    explanation: "PyTorch comes in separate builds, and no driver or toolkit can add the GPU to a CPU one. conda's \
        solver and pip on Windows often pick it.",
    not_this: "On Linux, pip's default build has CUDA although its version has no +cu.",
    fix: "Uninstall PyTorch, then install it from the index for your CUDA version.",
    avoid: &["Installing the toolkit or cuDNN does not help, and without the uninstall pip says \"already \
        satisfied\"."],
    signs: &[
        sign(
            95,
            Says(&[
                "Torch not compiled with CUDA enabled",
                "PyTorch is not linked with support for cuda devices",
                "'torch._C' has no attribute '_cuda_setDevice'",
                "Cannot initialize CUDA without ATen_cuda",
            ]),
        ),
        sign(86, GPU_UNUSED).with(Near(&["cpu"], r"[0-9]\.[0-9]+\+cpu")),
        sign(52, GPU_UNUSED).unless(Says(&["TensorFlow", "Keras", "Num GPUs"])),
        sign(45, Says(&["Attempting to deserialize object on a CUDA device"])),
    ],
    check: Some(check),
    weigh: Some(weigh),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    cpu_build(machine).filter(|_| machine.gpu_count() > 0)
}

fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    python::elsewhere(machine, "torch").or_else(|| cpu_build(machine).map(Answer::Confirmed))
}

fn cpu_build(machine: &Machine) -> Option<Claim> {
    let python = machine.python().filter(|python| python.builds.get("torch").is_some_and(|build| build == "cpu"))?;
    Some(
        Claim::warning(format!("{} has cuda = None in its version.py", python.describe("torch")))
            .fix(python::reinstall_torch(machine, python)),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn fires() {
        assert_fires!(linux().with_python(&[("torch", "2.9.0+cpu", "cpu"), ("torchvision", "0.24.0+cpu", "cpu")]));
    }

    #[test]
    fn without_a_gpu_it_is_the_right_build() {
        assert_silent(&CAUSE, &linux().without_libcuda().with_python(&[("torch", "2.9.0+cpu", "cpu")]));
    }

    #[test]
    fn a_cuda_build_silences_it() {
        assert_silent(&CAUSE, &linux().with_python(&[("torch", "2.9.0", "12.8")]));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WINDOWS, "AssertionError: Torch not compiled with CUDA enabled");
    }
}
