use crate::causes::advice::{builds, python};
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine};
use crate::logs::Log;
use crate::report::{StepId, units};

pub static CAUSE: Cause = Cause {
    id: "gpu-too-new-for-build",
    title: "The program was not built for a GPU this new",
    explanation: "Machine code runs only on its own generation of GPU. A build with none for this one, and no PTX to \
        fall back on, sees the GPU and fails at its first kernel with \"no kernel image is available\".",
    not_this: "Code for an earlier member of the same generation does run, such as sm_86 on sm_89.",
    fix: "Install or make a build for this GPU. RTX 50 cards need PyTorch 2.7 or later, built for CUDA 12.8 \
        or later, and its extensions rebuilt.",
    avoid: &["A newer system toolkit, TORCH_CUDA_ARCH_LIST and CUDA_LAUNCH_BLOCKING do not change a prebuilt \
        wheel."],
    signs: &[
        sign(85, Says(&["Unsupported SM: 0x", "is not supported by this TensorRT release"])),
        sign(93, Where(&GPU_NOT_IN_BUILD, |groups| number(groups) >= 8)).unless(Says(&[
            "Minimum and Maximum cuda capability supported by this version of PyTorch is (8.0) - (12.0)",
        ])),
        sign(66, Cuda(209)),
        sign(55, Any(&[Cuda(98), Cuda(200)])),
    ],
    check: Some(check),
    weigh: Some(weigh),
    inspect: Some(|machine, program| builds::unfit_for_gpu(machine, program, true)),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let python = machine.python().filter(|_| !machine.passed(StepId::Torch))?;
    let cuda = python.cuda_of("torch")?;
    let first_cuda = |architecture| {
        if architecture >= 100 {
            vec![12, 8]
        } else if architecture >= 90 {
            vec![11, 8]
        } else if architecture >= 80 {
            vec![11]
        } else {
            vec![]
        }
    };
    let (gpu, architecture) = machine.architectures().find(|(_, it)| units::version_fields(cuda) < first_cuda(*it))?;
    let evidence = format!(
        "{} is built for CUDA {cuda}, which came before {} (sm_{architecture})",
        python.describe("torch"),
        gpu.display_name()
    );
    Some(Claim::warning(evidence).fix(python::reinstall_torch(machine, python)))
}

fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    let (gpu, architecture) = machine.architectures().max_by_key(|(_, architecture)| *architecture)?;
    let seen = format!("{} is sm_{architecture}.", gpu.display_name());
    Some(match architecture {
        ..75 => Answer::RuledOut(seen),
        _ => Answer::Possible(
            Claim::warning(format!("{seen} `cudoctor run` reads what a program was built for."))
                .fix(builds::rebuild(architecture)),
        ),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn fires() {
        assert_fires!(linux().with_capability("12.0").with_python(&[("torch", "2.6.0", "12.4")]));
    }

    #[test]
    fn the_right_build_silences_it() {
        assert_silent(&CAUSE, &linux().with_capability("12.0").with_python(&[("torch", "2.8.0", "12.8")]));
    }

    #[test]
    fn a_programs_own_code_decides() {
        assert_eq!(
            [&[(75, None)][..], &[(86, None)], &[(75, Some((8, 4)))]]
                .map(|images| inspected(&CAUSE, &linux(), images).unwrap()),
            [Standing::Confirmed, Standing::RuledOut, Standing::RuledOut]
        );
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(
            &CAUSE,
            LINUX,
            "RTX 5090 with CUDA capability sm_120 is not compatible with the current PyTorch installation.",
        );
    }
}
