use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("msvc-32-bit-compiler"),
    title: "nvcc is calling Microsoft's 32-bit compiler",
    explanation: "The plain Developer Command Prompt has the x86 cl.exe on PATH, and CUDA builds only 64-bit code.",
    not_this: "A compiler that nvcc refuses by its version.",
    fix: "Build in Visual Studio's x64 Native Tools prompt, in a fresh folder.",
    avoid: &["Reinstalling the toolkit does not help."],
    signs: &[
        sign(Decisive, Says(&["asm operand type size(8) does not match", "32 bit compilation is only supported"]))
            .on(WINDOWS),
        sign(Strong, Says(&["'cudafe++' died with status 0xC0000005"])).on(WINDOWS),
    ],
    nature: Nature::Build,
    occurs_on: WINDOWS,
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn weigh(machine: &Machine, _: &Log) -> Answer {
    match machine.build_tools()?.cl_on_path.as_ref().filter(|file| file.to_lowercase().ends_with(r"\x86\cl.exe")) {
        Some(file) => Ok(Claim::warning(format!("The cl.exe on PATH is {file}"))),
        None => cannot_tell("No 32-bit cl.exe is on PATH here. Run this in the prompt that you build in."),
    }
}

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        let machine =
            native_windows().with_build_tools(|it| it.cl_on_path = Some(r"C:\VS\bin\Hostx86\x86\cl.exe".into()));
        vec![logged(machine, "error: asm operand type size(8) does not match", Confirmed)]
    }
}
