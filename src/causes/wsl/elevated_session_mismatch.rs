use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Machine};
use crate::logs::Log;
use crate::report::units;

pub static CAUSE: Cause = Cause {
    id: "elevated-session-mismatch",
    title: "WSL was started from a terminal with other rights",
    explanation: "Some WSL releases, from 0.70 to 1.0.3, give the GPU only to terminals with the same elevation as \
        the one that started WSL. nvidia-smi then works in one window and says \"Driver Not Loaded\" in \
        another.",
    not_this: "A Linux driver inside WSL gives the same message in every terminal.",
    fix: "Run wsl --update and wsl --shutdown, then start WSL from a terminal that is not elevated.",
    avoid: &["Do not make a habit of running as administrator."],
    signs: &[
        sign(68, SMI_FAILS).on(WSL).with(Says(&["Failed to properly shut down NVML: Driver Not Loaded"])),
        sign(45, SMI_FAILS).on(WSL),
    ],
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    let version = machine.windows()?.wsl_version.get()?;
    (units::version_fields(version) >= vec![2])
        .then(|| Answer::RuledOut(format!("WSL is version {version}, long past those releases.")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn a_current_wsl_rules_it_out() {
        assert_eq!(
            standing(&CAUSE, &wsl().in_windows(|it| it.wsl_version = text("2.6.1.0")), "NVML: Driver Not Loaded"),
            Standing::RuledOut
        );
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WSL, "Failed to properly shut down NVML: Driver Not Loaded");
    }
}
