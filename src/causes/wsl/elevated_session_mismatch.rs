use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("elevated-session-mismatch"),
    title: "WSL was started from a terminal with other rights",
    explanation: "Some WSL releases, from 0.70 to 1.0.3, give the GPU only to terminals with the same elevation as \
        the one that started WSL. nvidia-smi then works in one window and says \"Driver Not Loaded\" in \
        another.",
    not_this: "A Linux driver inside WSL gives the same message in every terminal.",
    fix: "Run wsl --update and wsl --shutdown, then start WSL from a terminal that is not elevated.",
    avoid: &["Do not make a habit of running as administrator."],
    signs: &[
        sign(Usual, SMI_FAILS).on(WSL).with(Says(&["Failed to properly shut down NVML: Driver Not Loaded"])),
        sign(Common, SMI_FAILS).on(WSL),
    ],
    weigh: Some(weigh),
    occurs_on: WSL,
    ..Cause::BLANK
};

fn weigh(machine: &Machine, _: &Log) -> Answer {
    let version = machine.windows()?.wsl_version.need("WSL's version")?;
    require(version.major() < 2, format!("WSL is version {version}, long past those releases."))?;
    Ok(Claim::possible(format!(
        "WSL is version {version}. See whether nvidia-smi works in a terminal with other rights."
    )))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn on_version(version: &str) -> Machine {
        wsl().in_windows(|it| it.wsl_version = text(version))
    }

    pub fn examples() -> Vec<Example> {
        vec![
            logged(on_version("2.6.1.0"), "NVML: Driver Not Loaded", RuledOut),
            logged(on_version("1.0.3.0"), "NVML: Driver Not Loaded", Possible),
        ]
    }
}
