use crate::causes::advice::python;
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine, Remedy};
use crate::logs::Log;
use crate::report::units;

pub static CAUSE: Cause = Cause {
    id: "cpu-only-jax",
    title: "JAX has no CUDA plugin that fits it",
    explanation: "JAX reaches the GPU through separate plugin packages, whose version must be jaxlib's. Without them \
        it falls back to the processor.",
    not_this: "JAX that is only another package's dependency. It prints the same warning when the plugin is there \
        and failed to load; then read the error above it.",
    fix: "Install \"jax[cuda12]\" or \"jax[cuda13]\".",
    avoid: &["A system toolkit does not help."],
    signs: &[sign(
        62,
        Says(&[
            "CUDA-enabled jaxlib is not installed",
            "No GPU/TPU found, falling back to CPU",
            "no platforms that are instances of gpu are present",
            "Backend 'cuda' is not in the list of known backends",
            "Unknown backend cuda",
        ]),
    )],
    check: Some(check),
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let python = machine.python().filter(|_| machine.gpu_count() > 0)?;
    let jaxlib = python.version_of("jaxlib").filter(|version| !version.contains("cuda"))?;
    let claim = match python.version_of("jax-cuda1*") {
        Some(plugin) if units::version_fields(plugin) == units::version_fields(jaxlib) => return None,
        Some(plugin) => Claim::warning(format!("{} has the plugin of version {plugin}", python.describe("jaxlib"))),
        None => Claim::info(format!("{} has no CUDA plugin", python.describe("jaxlib"))),
    };
    let suits_13 =
        machine.driver_cuda() >= Some(vec![13]) && machine.architectures().all(|(_, architecture)| architecture >= 75);
    let install = format!("install --upgrade 'jax[cuda{}]'", if suits_13 { 13 } else { 12 });
    Some(claim.fix(Remedy::new("Install JAX with its CUDA plugin.").pip(machine, python, &install)))
}

fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    python::elsewhere(machine, "jaxlib").or_else(|| check(machine).map(Answer::Confirmed))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn fires() {
        assert_fires!(linux().with_python(&[("jaxlib", "0.7.0", "")]));
    }

    #[test]
    fn the_plugin_silences_it() {
        assert_silent(&CAUSE, &linux().with_python(&[("jaxlib", "0.7.0", ""), ("jax-cuda12-plugin", "0.7.0", "")]));
    }

    #[test]
    fn a_plugin_of_another_version_is_a_warning() {
        assert_eq!(
            claim(&CAUSE, &linux().with_python(&[("jaxlib", "0.7.0", ""), ("jax-cuda12-plugin", "0.6.2", "")]))
                .severity,
            Severity::Warning
        );
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "WARNING: a CUDA-enabled jaxlib is not installed. Falling back to cpu.");
    }
}
