use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("mixed-toolkits"),
    title: "Two CUDA toolkits are in use at once",
    explanation: "PATH, CUDA_HOME and /usr/local/cuda lead to different versions, so one build can take its compiler \
        from one toolkit and its headers or assembler from another.",
    not_this: "Several toolkits side by side are fine while one is used throughout.",
    fix: "Put one toolkit first on PATH, point CUDA_HOME at the same one, and start from a fresh build \
        folder.",
    avoid: &["Appending to PATH leaves the old nvcc first. Purging nvidia-* takes the driver with it."],
    nature: Nature::Build,
    signs: &[
        sign(
            Specific,
            Says(&[
                "CUDA compiler and CUDA toolkit headers are incompatible",
                "FindCUDA says CUDA version is",
                "Found two conflicting CUDA installs",
            ]),
        ),
        sign(Strong, Near(&["Unsupported .version"], r"unsupported \.version [0-9.]+; current version")),
        sign(Usual, Says(&["Ptx assembly aborted due to errors"])),
        sign(Strong, Says(&["ptxas fatal : Value 'sm_30' is not defined"])),
        sign(
            Usual,
            Says(&["The CUDA compiler identification is unknown", "is not able to compile a simple test program"]),
        )
        .with(ABOUT_CUDA)
        .unless(Says(&["No CMAKE_CUDA_COMPILER could be found"])),
        sign(Common, Any(&[UNSUPPORTED_ARCHITECTURE, Says(&["mismatches the version that was used to compile"])])),
        sign(Rare, Any(&[NO_NVCC, Says(&["std_function.h"])])).with(Says(&["CMAKE_CUDA_COMPILER", "parameter packs"])),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    let (toolkits, compiler) = (machine.toolkits()?, machine.compiler()?);
    if toolkits.nvcc_on_path.is_none() {
        return cannot_tell("No nvcc is on PATH, so the build chooses its own.");
    }
    let on_path = compiler.version.need("nvcc's version")?;
    for pointer in &toolkits.pointers {
        let Some(toolkit) = toolkits.behind(pointer)?.filter(|it| it.nvcc.is_some()) else { continue };
        let version = toolkit.version.need("a toolkit's version")?;
        if version == on_path {
            continue;
        }
        let evidence = format!("{} leads to toolkit {version}, but {}", pointer.name, compiler.describe());
        // Nobody chose the link, and a compiler on PATH overrides it in most builds.
        let claim = if pointer.name.starts_with('/') { Claim::info(evidence) } else { Claim::warning(evidence) };
        let summary = format!("Put toolkit {version} first.");
        let folder = machine.path_in(&toolkit.root, "bin");
        let for_good = variables::prepend_for_good(machine, "PATH", &folder);
        return Ok(claim.fix(variables::prepend(summary, "PATH", &folder)).fix(for_good));
    }
    no(format!("Every setting here leads to toolkit {on_path}. A build folder may have cached another."))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn home(version: &str) -> crate::facts::toolkits::Pointer {
        let root = format!("/usr/local/cuda-{version}");
        crate::facts::toolkits::Pointer {
            name: "CUDA_HOME".into(),
            value: root.clone(),
            resolved: Fact::present(root),
            leads_to: crate::facts::toolkits::Destination::Compiler,
        }
    }

    pub fn examples() -> Vec<Example> {
        vec![probed(
            linux()
                .with_toolkit("12.8")
                .with_compiler("11.5", |_| ())
                .with_tools(|it| it.pointers = vec![home("12.8")]),
        )]
    }

    #[test]
    fn one_toolkit_throughout_is_fine() {
        assert_silent(
            &CAUSE,
            &linux()
                .with_toolkit("12.8")
                .with_compiler("11.5", |_| ())
                .with_tools(|it| it.pointers = vec![home("11.5")]),
        );
    }
}
