use crate::causes::advice::python;
use crate::causes::remedy::sh;
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine, Remedy};
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "pip-cuda-wheels-mixed",
    title: "NVIDIA's wheels for two CUDA versions have overwritten each other",
    explanation: "The cu11, cu12 and cu13 wheels of cuDNN and NCCL install the same files, so a framework can end up \
        with the other version's.",
    not_this: "Both versions are fine where their files have different names.",
    fix: "Uninstall both wheels and reinstall the one that the framework needs, or make a new environment.",
    avoid: &["Removing just one of them deletes the other's files too."],
    signs: &[
        sign(72, Says(&["undefined symbol: nccl"])),
        sign(
            45,
            Says(&[
                "CUDNN_STATUS_NOT_INITIALIZED",
                "libnccl.so.2: cannot open",
                "libcudnn.so.9: cannot open",
                "CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH",
                "cuDNN version incompatibility",
            ]),
        ),
    ],
    check: Some(check),
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let python = machine.python()?;
    let overlap = python.overlaps.first()?;
    let [older, newer] = &overlap.packages;
    let major = python.cuda_of("torch").and_then(|cuda| cuda.split('.').next());
    let wanted = if major.is_some_and(|major| older.ends_with(major)) { older } else { newer };
    let pinned = python.version_of(wanted).map_or_else(|| wanted.clone(), |version| format!("{wanted}=={version}"));
    let reinstall = Remedy::new(format!("Keep only {wanted}."))
        .pip(machine, python, &format!("uninstall {} {}", sh(older), sh(newer)))
        .pip(machine, python, &format!("install --no-deps {}", sh(&pinned)));
    // The one that won may be the one that is needed.
    Some(Claim::info(format!("{older} and {newer} both installed {}", overlap.file)).fix(reinstall))
}

fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    python::elsewhere(machine, "nvidia-*")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn fires() {
        assert_fires!(linux().with_python(&[]).in_python(|it| it.overlaps = vec![crate::facts::python::Overlap {
            file: "nvidia/nccl/lib/libnccl.so.2".into(),
            packages: ["nvidia-nccl-cu12".into(), "nvidia-nccl-cu13".into()]
        }]));
    }

    #[test]
    fn wheels_with_files_of_their_own_are_fine() {
        assert_silent(
            &CAUSE,
            &linux().with_python(&[("nvidia-cublas-cu11", "11", ""), ("nvidia-cublas-cu12", "12", "")]),
        );
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "libtorch_cuda.so: undefined symbol: ncclCommResume");
    }
}
