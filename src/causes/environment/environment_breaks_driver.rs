use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("environment-breaks-driver"),
    title: "A variable makes the driver fail",
    explanation: "The probe failed inside the driver, and passed without this setting. A tool's hook, a \
        preloaded library or a folder with another copy of some library can do that.",
    not_this: "A driver that fails in a clean environment too.",
    fix: "Take that setting out, or set it only for the program that needs it.",
    avoid: &["The driver is sound, so reinstalling it does not help."],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    let failure = machine.first_failure()?;
    require(super::cuda_visible_devices_hides_gpu::CAUSE.checked(machine).is_err(), "Every GPU is hidden.")?;
    // If there are several, the trials come to each in turn.
    let culprits = machine.fatal_settings();
    let (culprit, others) = culprits.split_first().or_cannot_tell("No trial has shown a setting to be at fault.")?;
    let others = others.iter().map(|it| format!("{} must go too", it.entry.as_ref().unwrap_or(&it.variable)));
    let setting = match &culprit.entry {
        Some(entry) => Setting::entry(machine, &culprit.variable, entry),
        None => Setting::harmful(machine, &culprit.variable, |_| false),
    };
    Ok(Claim::failure(failure).evidence_from(setting.evidence()).evidence_from(others).fixes(setting.removal()))
}

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![{
            let crash =
                Failure::new(crate::report::Fault::Crash, "cuInit", "ended its process with signal 11 (SIGSEGV)");
            let hook = crate::facts::variables::Part { variable: "CUDA_INJECTION64_PATH".into(), entry: None };
            let hooked = linux().with_bashrc("export CUDA_INJECTION64_PATH=/opt/hook.so");
            probed(
                hooked
                    .failing_with(crate::report::StepId::Init, crash)
                    .with(|it| it.readings.works_without = Some(vec![hook])),
            )
        }]
    }
}
