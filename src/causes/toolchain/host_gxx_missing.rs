use crate::causes::advice::packages;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine, Remedy};
use crate::report::Fact;

pub static CAUSE: Cause = Cause {
    id: "host-gxx-missing",
    title: "nvcc has no C++ compiler to call",
    explanation: "nvcc hands the host's part of each file to gcc, which needs the g++ of its very own version to \
        compile C++.",
    not_this: "gcc and g++ may differ in version as long as each is whole.",
    fix: "Install the g++ with the same version as gcc.",
    avoid: &["A plain g++ package may be another version than gcc, and reinstalling CUDA changes nothing."],
    signs: &[
        sign(
            94,
            Says(&[
                "cannot execute 'cc1plus'",
                "error trying to exec 'cc1plus'",
                "Cannot find compiler 'cl.exe' in PATH",
            ]),
        ),
        sign(80, Says(&["Failed to preprocess host compiler properties", "Failed to run host compiler"])),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let compiler = machine.compiler()?;
    let (claim, package) = match &compiler.host {
        // A toolkit is often installed only for its libraries.
        Fact::Absent => (Claim::info("There is no gcc on PATH"), "g++".to_owned()),
        Fact::Present { value } if !value.compiles_cxx => (
            Claim::warning(format!("{} cannot run cc1plus", value.program)),
            format!("g++-{}", compiler.gcc_fields().first()?),
        ),
        _ => return None,
    };
    Some(claim.evidence(compiler.describe()).fix(packages::install(
        machine,
        Remedy::new(format!("Install {package}.")),
        &package,
    )))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn fires() {
        assert_fires!(linux().with_compiler("12.4", |it| it.host =
            it.host.clone().map(|host| crate::facts::toolkits::HostCompiler { compiles_cxx: false, ..host })));
    }

    #[test]
    fn a_whole_gcc_silences_it() {
        assert_silent(&CAUSE, &linux().with_compiler("12.4", |_| ()));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "gcc: error trying to exec 'cc1plus': execvp");
    }
}
