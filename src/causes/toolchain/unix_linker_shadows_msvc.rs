use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("unix-linker-shadows-msvc"),
    title: "Another link.exe comes before Microsoft's linker",
    explanation: "Git for Windows, MSYS2 and Cygwin each have a link.exe that makes hard links. Where it comes \
        first on PATH, a build calls it in place of the linker.",
    not_this: "Errors that start with LNK come from the right linker.",
    fix: "Build from Visual Studio's x64 Native Tools prompt, or move that usr\\bin folder behind Visual \
        Studio's on PATH.",
    avoid: &["Do not delete that link.exe: its own package needs it."],
    signs: &[sign(Specific, Says(&["link: extra operand", "link: missing operand"])).on(WINDOWS)],
    nature: Nature::Build,
    occurs_on: WINDOWS,
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn weigh(machine: &Machine, _: &Log) -> Answer {
    match machine.build_tools()?.link_on_path.as_ref().filter(|file| !file.contains("MSVC")) {
        Some(file) => Ok(Claim::warning(format!("The first link.exe on PATH is {file}"))),
        None => cannot_tell("No other link.exe comes first here. Git's and MSYS2's own terminals have another PATH."),
    }
}

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        let machine =
            native_windows().with_build_tools(|it| it.link_on_path = Some(r"C:\msys64\usr\bin\link.exe".into()));
        vec![logged(machine, "link: extra operand '/DLL'", Confirmed)]
    }
}
