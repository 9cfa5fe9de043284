use crate::causes::advice::builds;
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine};
use crate::logs::Log;
use crate::program::Program;

pub static CAUSE: Cause = Cause {
    id: "ptx-newer-than-driver",
    title: "The program's PTX is newer than the driver can compile",
    explanation: "Without machine code for this very GPU, a program relies on the driver to compile its PTX, and a \
        driver refuses PTX from a later toolkit. A program that does not check its launches just prints \
        zeros.",
    not_this: "The same gap in versions is harmless for a program that carries this GPU's machine code.",
    fix: "Build for this GPU with -arch=native, or update the driver, on Windows if this is WSL.",
    avoid: &["The message says \"unsupported toolchain\", but a newer nvcc makes it worse, and a clean rebuild \
        alone changes nothing."],
    signs: &[
        sign(95, Cuda(222)),
        sign(55, Cuda(218)),
        sign(50, Near(&["Unsupported .version"], r"unsupported \.version [0-9.]+; current version")),
        sign(86, Near(&["ptxas application ptx input"], r"ptxas application ptx input .{0,40}unsupported \.version")),
    ],
    check: Some(check),
    weigh: Some(weigh),
    inspect: Some(inspect),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let (compiler, driver) = (machine.compiler()?, machine.driver_cuda().filter(|_| machine.works())?);
    let toolkit = compiler.version_fields();
    // nvcc's default target is sm_52 before version 13, and sm_75 from then on.
    let default_major = if toolkit < vec![13] { 5 } else { 7 };
    let (_, gpu) = machine.architectures().find(|(_, gpu)| gpu / 10 > default_major)?;
    (toolkit.first() == driver.first() && newest_ptx(&toolkit)? > newest_ptx(&driver)?).then(|| {
        let evidence = format!("{}, and the driver runs CUDA up to {}.{}", compiler.describe(), driver[0], driver[1]);
        Claim::warning(evidence)
            .evidence("Only programs built without this GPU's -arch are affected")
            .fix(builds::rebuild(gpu))
    })
}

fn weigh(machine: &Machine, log: &Log) -> Option<Answer> {
    let (version, (_, gpu)) = (machine.facts.driver.cuda_version.get()?, machine.architectures().next()?);
    let claim =
        Claim::warning(format!("The driver compiles PTX up to that of CUDA {version}")).fix(builds::rebuild(gpu));
    log.find(Cuda(222)).filter(|_| machine.works()).map(|_| Answer::Confirmed(claim))
}

fn inspect(machine: &Machine, program: &Program) -> Option<Answer> {
    let (limit, (_, gpu)) = (newest_ptx(&machine.driver_cuda()?)?, machine.architectures().next()?);
    let usable: Vec<_> = program.images.iter().filter(|image| image.runs_on(gpu)).collect();
    usable.first()?;
    Some(match usable.iter().all(|image| image.ptx_version > Some(limit)) {
        true => Answer::Confirmed(
            Claim::warning(format!(
                "{}, and the driver compiles PTX up to {}.{}",
                builds::describe(program),
                limit.0,
                limit.1
            ))
            .fix(builds::rebuild(gpu)),
        ),
        false => Answer::RuledOut(format!("{}.", builds::describe(program))),
    })
}

/// PTX is numbered four below its CUDA version, except that 12.6 added none.
fn newest_ptx(cuda: &[u64]) -> Option<(u32, u32)> {
    match *cuda {
        [12, minor @ (6..)] => Some((8, minor as u32 - 1)),
        [major @ 11..100, minor] => Some((major as u32 - 4, minor as u32)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn behind() -> Machine {
        linux().with(|it| it.facts.driver.cuda_version = text("12.4"))
    }

    #[test]
    fn fires() {
        assert_fires!(behind().with_compiler("12.9", |_| ()));
    }

    #[test]
    fn a_driver_as_new_as_the_toolkit_is_fine() {
        assert_silent(&CAUSE, &behind().with_compiler("12.4", |_| ()));
    }

    #[test]
    fn only_a_program_without_this_gpus_machine_code_is_affected() {
        let of = |machine_code, ptx| inspected(&CAUSE, &behind(), &[(machine_code, None), (52, Some(ptx))]);
        assert_eq!(
            [of(52, (8, 8)), of(86, (8, 8)), of(52, (8, 4))].map(Option::unwrap),
            [Standing::Confirmed, Standing::RuledOut, Standing::RuledOut]
        );
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "launch failed: cudaErrorUnsupportedPtxVersion");
    }
}
