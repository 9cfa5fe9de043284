//! Fixes on the Windows side of WSL.

use crate::check::{Answer, Machine};
use crate::facts::wsl::config::{Config, Setting};
use crate::fix::action::{Action, Edit, Remedy, WindowsStep};
use crate::report::Need;

/// A setting in wsl.conf or .wslconfig.
pub struct Switch<'a> {
    config: &'a Config,
    key: &'a str,
    setting: &'a Setting,
}

impl<'a> Switch<'a> {
    pub fn find(config: Answer<Option<&'a Config>>, key: &'a str) -> Answer<Option<Self>> {
        let Some(config) = config? else { return Ok(None) };
        Ok(config.setting(key).map(|setting| Self { config, key, setting }))
    }

    /// Only a flag that has this value.
    pub fn set_to(config: Answer<Option<&'a Config>>, key: &'a str, value: bool) -> Answer<Option<Self>> {
        Ok(Self::find(config, key)?.filter(|switch| switch.config.flag_set_to(key, value).is_some()))
    }

    pub fn describe(&self) -> String {
        let (section, name) = self.key.split_once('.').unwrap_or_default();
        format!("{}:{} has {name}={} under [{section}]", self.config.path, self.setting.line, self.setting.value)
    }

    /// WSL reads its settings only when it starts.
    pub fn removal(&self) -> Remedy {
        let turn_off = match &self.setting.spot {
            Some(spot) => Action::Edit(Edit::commenting_out(spot)),
            None => Action::ByHand(None),
        };
        let summary = format!("Turn off line {} of {}, then restart WSL.", self.setting.line, self.config.path);
        Remedy::new(summary, [turn_off, Action::RESTART_WSL])
    }
}

pub fn restart_wsl() -> Remedy {
    Remedy::new("Restart WSL, which connects it to the Windows driver afresh.", [Action::RESTART_WSL])
}

/// WSL sees a change of the GPU only when it starts.
pub fn then_restart_wsl(machine: &Machine, summary: &str, action: Action) -> Remedy {
    if machine.on_windows() {
        return Remedy::new(format!("{summary}."), [action]);
    }
    Remedy::new(format!("{summary}, and restart WSL."), [action, Action::RESTART_WSL])
}

pub fn install_driver(summary: &str) -> Remedy {
    let download = Action::Windows(WindowsStep::Open("https://www.nvidia.com/drivers"));
    Remedy::new(summary, [download, Action::ByHand(Some(Need::Administrator)), Action::REBOOT])
}

/// Backs this distro up, and then takes a step with its name. A service does not know the name.
pub fn after_a_backup(machine: &Machine, summary: &str, step: fn(String) -> WindowsStep) -> Remedy {
    let Some(name) = machine.variable("WSL_DISTRO_NAME") else {
        return Remedy::by_hand(summary).side_effect("Run cudoctor in a WSL terminal to get the commands for this.");
    };
    Remedy::new(summary, [WindowsStep::BackUpDistro(name.to_owned()), step(name.to_owned())].map(Action::Windows))
}

/// The Windows driver's version and age: a first-time user has no history to show a recent update.
pub fn describe_driver(machine: &Machine) -> Option<String> {
    let windows = machine.windows().ok()?;
    let version = windows.gpus().unwrap_or_default().first().and_then(|gpu| gpu.driver_version.as_deref());
    let day = windows.driver_installed_at.map(|time| time.strftime("%Y-%m-%d"));
    match (version, day) {
        (Some(version), Some(day)) => Some(format!("The Windows driver is {version}, installed on {day}")),
        (Some(version), None) => Some(format!("The Windows driver is {version}")),
        (None, Some(day)) => Some(format!("The Windows driver was installed on {day}")),
        (None, None) => None,
    }
}
