use crate::causes::advice::python;
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine, Remedy};
use crate::facts::python::Python;
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "onnxruntime-cpu-shadows-gpu",
    title: "ONNX Runtime's CPU package has overwritten its GPU package",
    explanation: "onnxruntime and onnxruntime-gpu install into the same folder, and the one installed last wins. \
        Other packages often pull the CPU one in.",
    not_this: "The GPU package alone is fine.",
    fix: "Uninstall both, then install onnxruntime-gpu.",
    avoid: &["Uninstalling only the CPU package deletes files that both share."],
    signs: &[
        sign(78, Says(&["CUDAExecutionProvider"])).with(Says(&["available providers"])),
        sign(
            80,
            Says(&[
                "'CUDAExecutionProvider' is not in available provider names",
                "CUDAExecutionProvider is not available",
                "Asked to use CUDAExecutionProvider",
            ]),
        ),
    ],
    check: Some(check),
    weigh: Some(weigh),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let python = machine.python().filter(|python| python.has("onnxruntime") && python.has("onnxruntime-gpu"))?;
    // Only running it shows which of the two won.
    Some(Claim::info(format!("{} has both packages", python.interpreter)).fix(reinstall(machine, python)))
}

fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    python::elsewhere(machine, "onnxruntime*").or_else(|| {
        let python = machine.python().filter(|python| python.has("onnxruntime"))?;
        Some(Answer::Confirmed(
            Claim::warning(format!("{} is the CPU package", python.describe("onnxruntime")))
                .fix(reinstall(machine, python)),
        ))
    })
}

fn reinstall(machine: &Machine, python: &Python) -> Remedy {
    Remedy::new(CAUSE.fix).pip(machine, python, "uninstall onnxruntime onnxruntime-gpu").pip(
        machine,
        python,
        "install onnxruntime-gpu",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn fires() {
        assert_fires!(linux().with_python(&[("onnxruntime", "1.22.0", ""), ("onnxruntime-gpu", "1.22.0", "")]));
    }

    #[test]
    fn the_gpu_package_alone_is_fine() {
        assert_silent(&CAUSE, &linux().with_python(&[("onnxruntime-gpu", "1.22.0", "")]));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "Specified provider 'CUDAExecutionProvider' is not in available provider names.");
    }
}
