//! Fixes on the Windows side of WSL.

use super::comment_out;
use crate::causes::remedy::ps;
use crate::causes::{Machine, Remedy};
use crate::facts::wsl::config::{Config, Setting, WSL_CONF};
use crate::report::Need;

pub fn restart_wsl() -> Remedy {
    Remedy::new("Restart WSL, which connects it to the Windows driver afresh.").restart_wsl()
}

/// WSL sees a change of the GPU only when it starts.
pub fn then_restart_wsl(machine: &Machine, summary: &str, steps: impl FnOnce(Remedy) -> Remedy) -> Remedy {
    match machine.on_windows() {
        true => steps(Remedy::new(format!("{summary}."))),
        false => steps(Remedy::new(format!("{summary}, and restart WSL."))).restart_wsl(),
    }
}

pub fn install_driver(summary: &str) -> Remedy {
    Remedy::new(summary)
        .powershell("Start-Process https://www.nvidia.com/drivers")
        .needs(Need::Administrator)
        .needs(Need::Reboot)
}

/// This distro's name as a PowerShell word. A service does not know it, so then the command asks.
pub fn distro_name(machine: &Machine) -> String {
    machine.variable("WSL_DISTRO_NAME").map_or_else(|| "(Read-Host 'Name of this distro in wsl --list')".to_owned(), ps)
}

pub fn back_up_distro(machine: &Machine, remedy: Remedy) -> Remedy {
    let backup = "\"$HOME\\wsl-backup-$(Get-Date -Format yyyyMMdd-HHmmss).tar\"";
    remedy
        .powershell(format!("wsl --export {} {backup}", distro_name(machine)))
        .side_effect("The backup stops this distro, and takes as much disk space as its files do.")
}

pub fn describe_setting(config: &Config, key: &str, setting: &Setting) -> String {
    let (section, name) = key.split_once('.').unwrap_or_default();
    format!("{}:{} has {name}={} under [{section}]", config.path, setting.line, setting.value)
}

/// Turns a line of wsl.conf or .wslconfig off. WSL reads them only when it starts.
pub fn remove_setting(machine: &Machine, config: &Config, line: usize) -> Remedy {
    let remedy = Remedy::new(format!("Turn off line {line} of {}, then restart WSL.", config.path));
    match config.path.as_str() {
        _ if config.utf16 => edit(config, remedy),
        WSL_CONF => remedy.root(comment_out(machine, WSL_CONF, line, "#")),
        path => remedy.bash(comment_out(machine, path, line, "#")),
    }
    .restart_wsl()
}

pub fn edit(config: &Config, remedy: Remedy) -> Remedy {
    match config.path.as_str() {
        WSL_CONF => remedy.root(format!("\"${{EDITOR:-nano}}\" {WSL_CONF}")),
        _ => edit_wslconfig(remedy),
    }
}

pub fn edit_wslconfig(remedy: Remedy) -> Remedy {
    remedy.powershell("Start-Process -Wait notepad \"`\"$HOME\\.wslconfig`\"\"")
}

/// The Windows driver's version and age: a first-time user has no history to show a recent update.
pub fn describe_driver(machine: &Machine) -> Option<String> {
    let windows = machine.windows()?;
    let version = windows.gpus().first().and_then(|gpu| gpu.driver_version.as_deref());
    let day = windows.driver_installed_at.map(|time| time.strftime("%Y-%m-%d"));
    match (version, day) {
        (Some(version), Some(day)) => Some(format!("The Windows driver is {version}, installed on {day}")),
        (Some(version), None) => Some(format!("The Windows driver is {version}")),
        (None, day) => day.map(|day| format!("The Windows driver was installed on {day}")),
    }
}
