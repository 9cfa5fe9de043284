use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("ptx-newer-than-driver"),
    title: "The program's PTX is newer than the driver can compile",
    explanation: "Without machine code for this very GPU, a program relies on the driver to compile its PTX, and a \
        driver refuses PTX from a later toolkit. A program that does not check its launches just prints \
        zeros.",
    not_this: "The same gap in versions is harmless for a program that carries this GPU's machine code.",
    fix: "Build for this GPU with -arch=native, or update the driver, on Windows if this is WSL.",
    avoid: &["The message says \"unsupported toolchain\", but a newer nvcc makes it worse, and a clean rebuild \
        alone changes nothing."],
    nature: Nature::Build,
    signs: &[
        sign(Specific, Cuda(222)),
        sign(Usual, Cuda(218)),
        sign(Common, Near(&["Unsupported .version"], r"unsupported \.version [0-9.]+; current version")),
        sign(
            Decisive,
            Near(&["ptxas application ptx input"], r"ptxas application ptx input .{0,40}unsupported \.version"),
        ),
    ],
    check: Some(check),
    weigh: Some(weigh),
    reads: None,
    inspect: Some(inspect),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    machine.working()?;
    let (compiler, driver) = (machine.compiler()?, machine.driver_cuda()?);
    let toolkit = compiler.version.need("nvcc's version")?;
    // nvcc's default target is sm_52 before version 13, and sm_75 from then on.
    let default_generation = if toolkit.major() < 13 { 5 } else { 7 };
    let needs_ptx = machine.architectures()?.into_iter().find(|(_, gpu)| gpu / 10 > default_generation);
    let (_, gpu) = needs_ptx.or_no("nvcc builds machine code for this GPU by default.")?;
    let evidence = format!("{}, and the driver runs CUDA up to {driver}", compiler.describe());
    require(toolkit.major() == driver.major() && newest_ptx(toolkit)? > newest_ptx(driver)?, format!("{evidence}."))?;
    Ok(Claim::warning(evidence)
        .evidence("Only programs built without this GPU's -arch are affected")
        .fix(builds::rebuild(gpu)))
}

fn weigh(machine: &Machine, log: &Log) -> Answer {
    if !log.has(Cuda(222)) {
        return cannot_tell("`cudoctor run` reads the PTX version from a program's file.");
    }
    machine.working()?;
    let (driver, (_, gpu)) = (machine.driver_cuda()?, machine.architectures()?[0]);
    let evidence = format!("The driver refused the program's PTX. It compiles PTX up to that of CUDA {driver}");
    Ok(Claim::warning(evidence).fix(builds::rebuild(gpu)))
}

fn inspect(machine: &Machine, program: &Program) -> Answer {
    let (limit, (_, gpu)) = (newest_ptx(machine.driver_cuda()?)?, machine.architectures()?[0]);
    let usable: Vec<_> = program.code.images.iter().filter(|image| image.runs_on(gpu)).collect();
    if usable.is_empty() {
        return cannot_tell("The program's file has no code for this GPU.");
    }
    let described = builds::describe(program);
    require(usable.iter().all(|image| image.ptx_version > Some(limit)), format!("{described}."))?;
    let (major, minor) = limit;
    Ok(Claim::warning(format!("{described}, and the driver compiles PTX up to {major}.{minor}"))
        .fix(builds::rebuild(gpu)))
}

/// PTX is numbered four below its CUDA version, except that 12.6 added none.
fn newest_ptx(cuda: &Version) -> Answer<(u32, u32)> {
    match *cuda.numbers() {
        [12, minor @ (6..)] => Ok((8, minor as u32 - 1)),
        [major @ 11..100, minor] => Ok((major as u32 - 4, minor as u32)),
        _ => cannot_tell(format!("The PTX version of CUDA {cuda} is not known.")),
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn behind() -> Machine {
        linux().with(|it| it.facts.driver.cuda_version = text("12.4"))
    }

    pub fn examples() -> Vec<Example> {
        vec![
            probed(behind().with_compiler("12.9", |_| ())),
            logged(behind(), "cudaErrorUnsupportedPtxVersion", Confirmed),
            logged(behind(), "PTX JIT compilation failed", Possible),
        ]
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
}
