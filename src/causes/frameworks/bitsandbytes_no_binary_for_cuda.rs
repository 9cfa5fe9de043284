use crate::causes::advice::python;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine, Remedy};

pub static CAUSE: Cause = Cause {
    id: "bitsandbytes-no-binary-for-cuda",
    title: "bitsandbytes has no binary for this CUDA version",
    explanation: "It carries one library for each CUDA version that it knew of, and falls back to a CPU one that \
        lacks most functions.",
    not_this: "Its warning that libcudart.so is in no environment path is harmless by itself.",
    fix: "Upgrade bitsandbytes.",
    avoid: &["Do not copy a CUDA library over the CPU one."],
    signs: &[
        sign(
            93,
            Says(&[
                "Required library version not found: libbitsandbytes",
                "Could not find the bitsandbytes CUDA binary",
                "CUDA binary not found at",
                "libbitsandbytes_cpu.so: undefined symbol",
            ]),
        ),
        sign(
            74,
            Says(&["bitsandbytes was compiled without GPU support", "CUDA Setup failed despite GPU being available"]),
        ),
    ],
    check: Some(check),
    weigh: Some(|machine, _| python::elsewhere(machine, "bitsandbytes")),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let python =
        machine.python().filter(|python| python.has("bitsandbytes") && !python.bitsandbytes_builds.is_empty())?;
    let number = machine.variable("BNB_CUDA_VERSION").or(python.cuda_of("torch"))?.replace('.', "");
    let wanted = format!("libbitsandbytes_cuda{number}.so");
    let upgrade = Remedy::new(CAUSE.fix).pip(machine, python, "install --upgrade bitsandbytes");
    // Recent releases settle for another minor version.
    let has_same_major = python.bitsandbytes_builds.iter().any(|name| name.get(..22) == wanted.get(..22));
    let evidence = format!("{} has no {wanted}", python.describe("bitsandbytes"));
    let claim = if has_same_major { Claim::info(evidence) } else { Claim::warning(evidence) };
    (!python.bitsandbytes_builds.contains(&wanted)).then(|| claim.fix(upgrade))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn with_build(name: &str) -> Machine {
        linux()
            .with_python(&[("torch", "2.8.0", "12.8"), ("bitsandbytes", "0.41.0", "")])
            .in_python(|it| it.bitsandbytes_builds = vec![name.into()])
    }

    #[test]
    fn fires() {
        assert_fires!(with_build("libbitsandbytes_cuda118.so"));
    }

    #[test]
    fn the_upgrade_silences_it() {
        assert_silent(&CAUSE, &with_build("libbitsandbytes_cuda128.so"));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "Could not find the bitsandbytes CUDA binary at libbitsandbytes_cuda130.so");
    }
}
