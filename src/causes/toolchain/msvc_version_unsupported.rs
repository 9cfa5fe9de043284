use crate::causes::prelude::*;
use crate::facts::toolkits::msvc::Toolset;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("msvc-version-unsupported"),
    title: "This Visual Studio is outside the range that nvcc accepts",
    explanation: "Each toolkit checks the exact version of cl.exe. Visual Studio 2022 from 17.10 on needs toolkit \
        12.4 or later, although the message says that 2022 is supported.",
    not_this: "It arises only when building on Windows itself.",
    fix: "Install a toolkit whose range holds this compiler, or an older toolset in the Visual Studio \
        Installer.",
    avoid: &["Editing the header or passing -allow-unsupported-compiler is risky."],
    nature: Nature::Build,
    signs: &[sign(
        Specific,
        Says(&["unsupported Microsoft Visual Studio version", "STL1002: Unexpected compiler version"]),
    )],
    check: Some(check),
    occurs_on: WINDOWS,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    require(machine.on_windows(), "This is not Windows itself.")?;
    let compiler = machine.compiler()?;
    let msvc = compiler.msvc.as_ref().or_cannot_tell("Visual Studio was not looked for.")?;
    let [lowest, highest] = *msvc.allowed.need("the toolkit's range of compilers")?;
    let fits = |toolset: &Toolset| (lowest..=highest).contains(&toolset.msc_ver);
    let fitting = msvc.installed.iter().find(|toolset| fits(toolset));
    let toolset = match (&msvc.on_path, fitting) {
        (Some(on_path), _) => on_path,
        (None, Some(_)) => {
            return cannot_tell("No cl.exe is on PATH, and a developer prompt may choose one that fits.");
        }
        (None, None) => msvc.installed.last().or_cannot_tell("No Visual Studio compiler was found.")?,
    };
    let seen = format!("{} has _MSC_VER {}", toolset.path, toolset.msc_ver);
    require(!fits(toolset), format!("{seen}, which nvcc accepts."))?;
    let way_out =
        fitting.map(|it| format!("This toolset fits, and vcvarsall.bat picks it with -vcvars_ver: {}", it.path));
    Ok(Claim::warning(seen)
        .evidence(format!("{}, and its host_config.h allows {lowest} to {highest}", compiler.describe()))
        .evidence_from(way_out))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn with_toolsets(on_path: Option<u64>, installed: &[u64]) -> Machine {
        let toolset = |msc_ver| Toolset { path: format!(r"C:\VS\14.{}", msc_ver % 100), msc_ver };
        let installed = installed.iter().copied().map(toolset).collect();
        let msvc = crate::facts::toolkits::msvc::Msvc {
            allowed: Fact::present([1910, 1939]),
            on_path: on_path.map(toolset),
            installed,
        };
        native_windows().with_compiler("12.3", |compiler| compiler.msvc = Some(msvc))
    }

    pub fn examples() -> Vec<Example> {
        vec![probed(with_toolsets(Some(1940), &[1939, 1940]))]
    }

    #[test]
    fn a_compiler_past_the_toolkits_range() {
        assert_eq!(claim(&CAUSE, &with_toolsets(None, &[1944])).severity, Severity::Warning);
    }

    #[test]
    fn a_newer_toolset_that_need_not_be_used_is_no_fault() {
        for machine in
            [with_toolsets(Some(1939), &[1944]), with_toolsets(None, &[1939, 1944]), with_toolsets(None, &[])]
        {
            assert_silent(&CAUSE, &machine);
        }
    }
}
