use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("cuda-vs-integration-missing"),
    title: "This Visual Studio lacks CUDA's build files",
    explanation: "The toolkit's installer adds its MSBuild files only to a Visual Studio that is there already, \
        and never to the Build Tools.",
    not_this: "If nvcc is missing too, the toolkit is not installed.",
    fix: "Copy the files in the toolkit's extras\\visual_studio_integration\\MSBuildExtensions to Visual Studio's \
        MSBuild\\Microsoft\\VC\\v170\\BuildCustomizations, or build with Ninja.",
    avoid: &["More toolkits do not help."],
    signs: &[
        sign(
            Decisive,
            Any(&[
                Says(&["No CUDA toolset found"]),
                Near(&["BuildCustomizations"], r"buildcustomizations.cuda[0-9.]+\.props"),
            ]),
        )
        .on(WINDOWS)
        .unless(Says(&["error MSB3721"])),
        sign(Strong, Says(&["The CUDA Toolkit directory '' does not exist", "CudaToolkitDir"])).on(WINDOWS),
    ],
    nature: Nature::Build,
    occurs_on: WINDOWS,
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn weigh(machine: &Machine, _: &Log) -> Answer {
    let installs = machine.build_tools()?.visual_studios.list("the list of Visual Studios")?;
    let compiler = machine.compiler()?;
    let version = compiler.version.need("nvcc's version")?.to_string();
    let toolkit = machine.toolkits()?.installed.iter().find(|it| compiler.nvcc.starts_with(&it.root));
    let toolkit = toolkit.or_cannot_tell("The toolkit's folder is not known.")?;
    let mut lacking = installs.iter().filter(|it| !it.cuda_versions.contains(&version));
    let folder = lacking
        .find_map(|it| it.customizations.clone())
        .or_no(format!("No Visual Studio here lacks CUDA {version}.props."))?;
    let evidence = format!("{folder} has no CUDA {version}.props");
    let from = machine.path_in(&toolkit.root, r"extras\visual_studio_integration\MSBuildExtensions");
    let copy = Action::Windows(WindowsStep::CopyFiles { from, to: folder });
    // Of several Visual Studios, the build may use one that has the files.
    let another_has_them = installs.iter().any(|it| it.cuda_versions.contains(&version));
    Ok(Claim::warning(evidence)
        .possible_if(another_has_them)
        .fix(Remedy::new("Copy the toolkit's files there.", [copy])))
}

#[cfg(test)]
pub mod tests {

    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        let machine = native_windows().with_compiler("12.8", |_| ());
        let mended =
            machine.clone().with_build_tools(|it| it.visual_studios.inner()[0].cuda_versions = vec!["12.8".into()]);
        let log = "No CUDA toolset found.";
        vec![logged(machine.with_build_tools(|_| ()), log, Confirmed), logged(mended, log, RuledOut)]
    }
}
