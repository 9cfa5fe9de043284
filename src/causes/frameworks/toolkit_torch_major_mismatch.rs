use crate::causes::advice::{python, variables};
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};
use crate::report::units;

pub static CAUSE: Cause = Cause {
    id: "toolkit-torch-major-mismatch",
    title: "nvcc and PyTorch are for different major versions of CUDA",
    explanation: "PyTorch refuses to build an extension with a toolkit of another major version than its own. pip's \
        isolated builds can also fetch a different PyTorch than the installed one.",
    not_this: "It matters only when building an extension, and a difference in the minor version is fine.",
    fix: "Install a toolkit of PyTorch's major version or the other way round, and build with \
        --no-build-isolation.",
    avoid: &["Do not delete the check, and leave the driver alone."],
    signs: &[sign(
        94,
        Says(&[
            "mismatches the version that was used to compile",
            "does not match the version torch was compiled with",
            "does not match the version used to compile Pytorch binaries",
        ]),
    )],
    check: Some(check),
    weigh: Some(|machine, _| python::elsewhere(machine, "torch")),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let (python, toolkits) = (machine.python()?, machine.toolkits()?);
    let cuda = python.cuda_of("torch")?;
    let major = units::version_fields(cuda).first().copied();
    // PyTorch prefers the variables to PATH.
    let named = toolkits
        .pointers
        .iter()
        .filter(|it| it.name.starts_with("CUDA_"))
        .find_map(|it| toolkits.installed.iter().find(|kit| Some(&kit.root) == it.root.as_ref()));
    let version = named.map_or(&toolkits.in_use.as_ref()?.version, |toolkit| &toolkit.version).get()?;
    let matching =
        toolkits.installed.iter().find(|it| it.nvcc.is_some() && it.version_fields().first().copied() == major);
    (units::version_fields(version).first().copied() != major).then(|| {
        Claim::routine(format!(
            "{} is built for CUDA {cuda}, and would use toolkit {version}",
            python.describe("torch")
        ))
        .fixes(matching.map(|it| variables::set("Have PyTorch use the toolkit that suits it.", "CUDA_HOME", &it.root)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn fires() {
        assert_fires!(linux().with_compiler("11.8", |_| ()).with_python(&[("torch", "2.8.0", "12.8")]));
    }

    #[test]
    fn a_minor_difference_is_fine() {
        assert_silent(&CAUSE, &linux().with_compiler("12.4", |_| ()).with_python(&[("torch", "2.8.0", "12.8")]));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(
            &CAUSE,
            LINUX,
            "The detected CUDA version (13.0) mismatches the version that was used to compile PyTorch (12.8).",
        );
    }
}
