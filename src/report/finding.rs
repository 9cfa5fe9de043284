use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::StepId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub cause: String,
    pub severity: Severity,
    #[serde(default)]
    pub title: String,
    #[serde(default)]
    pub explanation: String,
    /// The evidence fits this cause without singling it out.
    #[serde(default)]
    pub possible: bool,
    /// The stock state of the platform, listed only for the user who wonders.
    #[serde(default)]
    pub routine: bool,
    /// A warning that the user has accepted, and that is a note until its subject changes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub accepted: bool,
    /// It rests on a check of WSL or Windows that has so far run only on stand-ins, and no trial has proved it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stand_in_only: bool,
    /// The step that this cause breaks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<StepId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<u32>,
    /// What a warning is about, without the figures and line numbers that drift. Accepting it accepts these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subjects: Vec<String>,
    #[serde(default)]
    pub evidence: Vec<String>,
    /// The gentlest first.
    #[serde(default)]
    pub fixes: Vec<Fix>,
    /// Popular advice that does not help, or does harm.
    #[serde(default)]
    pub avoid: Vec<String>,
}

impl Finding {
    /// For a reader who weighs how far to trust it.
    pub fn provenance(&self) -> Option<&'static str> {
        self.stand_in_only.then_some(
            "This check follows published sources, and has so far been tested on simulated machines only. \
             `cudoctor capture` makes a file with which you can tell us whether it was right.",
        )
    }

    /// The one that `cudoctor fix` applies.
    pub fn applicable_fix(&self) -> Option<&Fix> {
        self.fixes.iter().find(|fix| fix.apply_with.is_some())
    }

    /// All but the best.
    pub fn other_fixes(&self) -> impl Iterator<Item = &Fix> {
        self.fixes.iter().filter(|&fix| Some(fix) != self.best_fix())
    }

    pub fn best_fix(&self) -> Option<&Fix> {
        let first_with = |trial| self.fixes.iter().find(|fix| fix.trial == trial);
        self.applicable_fix().or(first_with(Trial::Proved)).or(first_with(Trial::Untried)).or(first_with(Trial::Failed))
    }

    /// The title, with the GPU and the doubt where there are any.
    pub fn heading(&self) -> String {
        let doubt = if self.possible { "Possible: " } else { "" };
        let gpu = self.device.map(|index| format!(" (GPU {index})")).unwrap_or_default();
        let title = if self.title.is_empty() { &self.cause } else { &self.title };
        format!("{}{doubt}{title}{gpu}", if self.accepted { "Accepted: " } else { "" })
    }
}

/// Ordered from the most to the least serious.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
    #[default]
    #[serde(other)]
    Info,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Fix {
    pub summary: String,
    pub trial: Trial,
    /// What happened in the trial, or why there was none.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub trial_detail: String,
    /// The `cudoctor fix` command that applies it, on the machine that was probed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub apply_with: Option<String>,
    /// What it changes for good. A line starts with `@@ ` and a place, with `-` or with `+`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diff: Vec<String>,
    /// Part of the diff is a change of files, which `cudoctor fix` or a person makes, and no other command.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub changes_files: bool,
    pub commands: Vec<Command>,
    pub needs: Vec<Need>,
    /// What else the commands stop or remove.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub side_effects: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<Risk>,
    /// The commands that take back a change of one shell.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undo: Vec<Command>,
}

/// How far a fix reaches, from the gentlest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    /// It ends with the shell that it is pasted into.
    ThisShell,
    /// It lasts, and can be taken back.
    Reversible,
    /// It lasts, and cudoctor knows no way back.
    OneWay,
    /// It stops running programs, or removes software.
    Disruptive,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trial {
    Proved,
    Failed,
    #[default]
    #[serde(other)]
    Untried,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Command {
    pub shell: Shell,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Shell {
    /// These commands also run in zsh.
    Bash,
    Fish,
    Powershell,
    PowershellAdmin,
    #[serde(other)]
    Unknown,
}

impl Shell {
    pub fn label(self) -> &'static str {
        match self {
            Self::Bash => "bash or zsh",
            Self::Fish => "fish",
            Self::Powershell => "PowerShell, on Windows",
            Self::PowershellAdmin => "PowerShell as administrator, on Windows",
            Self::Unknown => "another shell",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    Root,
    Administrator,
    NewShell,
    NewLogin,
    WslRestart,
    Reboot,
    #[serde(other)]
    Unknown,
}

impl Fix {
    /// The commands, as blocks to paste.
    pub fn scripts(&self) -> Vec<Command> {
        joined(&self.commands)
    }

    /// The diff, unless the commands that are shown make all of it.
    pub fn changes_to_show(&self) -> &[String] {
        if self.apply_with.is_some() || self.changes_files { &self.diff } else { &[] }
    }

    pub fn undo_scripts(&self) -> Vec<Command> {
        joined(&self.undo)
    }

    /// What the fix needs and what else it does, as sentences.
    pub fn cautions(&self) -> Vec<String> {
        let needs = self.needs.iter().map(|need| match need {
            Need::Root => "root",
            Need::Administrator => "a Windows administrator",
            Need::NewShell => "a new terminal",
            Need::NewLogin => "a new login",
            Need::WslRestart => "a restart of WSL",
            Need::Reboot => "a restart of the computer",
            Need::Unknown => "something that this version cannot show",
        });
        let needs = needs.collect::<Vec<_>>().join(" and ");
        let needs = (!needs.is_empty()).then(|| format!("Needs {needs}."));
        needs.into_iter().chain(self.side_effects.iter().cloned()).collect()
    }
}

/// Consecutive commands for one shell, joined so that they can be pasted at once.
fn joined(commands: &[Command]) -> Vec<Command> {
    let mut scripts: Vec<Command> = Vec::new();
    for command in commands {
        match scripts.last_mut() {
            Some(script) if script.shell == command.shell => script.text += &format!("\n{}", command.text),
            _ => scripts.push(command.clone()),
        }
    }
    scripts
}
