//! Commands that change Windows' registry, from Windows itself or from WSL.

use anyhow::{Context, Result};

use super::operation::{Rights, Run};
use crate::child::Environment;
use crate::facts::windows::find_program;
use crate::fix::action::{Dialect, Words, words};

pub struct Value<'a> {
    pub key: &'a str,
    pub name: &'a str,
    pub kind: &'a str,
}

impl Value<'_> {
    /// None deletes the value.
    pub fn setting(&self, data: Option<&str>, environment: &Environment) -> Result<Run> {
        let (reg, Self { key, name, kind }) = (program("reg.exe", environment)?, self);
        let words = match data {
            Some(data) => words(&[&reg, "add", key, "/v", name, "/t", kind, "/d", data, "/f"]),
            None => words(&[&reg, "delete", key, "/v", name, "/f"]),
        };
        Ok(Run { words, rights: if key.starts_with("HKLM") { Rights::Administrator } else { Rights::Own } })
    }
}

/// Explorer, from which new terminals get their variables, hears of a change only through this call.
pub fn announcing_variables(environment: &Environment) -> Result<Run> {
    let script = "[Environment]::SetEnvironmentVariable('CUDOCTOR_NOTHING', [NullString]::Value, 'User')";
    Ok(Run { words: powershell(script, environment)?, rights: Rights::Own })
}

/// The same call of one of Windows' own programs, after Windows has asked for an administrator's consent.
pub fn elevated(command: &[String], environment: &Environment) -> Result<Words> {
    let quote = |word: &str| Dialect::PowerShell.quote(word);
    let name = command[0].rsplit(['/', '\\']).next().unwrap_or_default();
    let arguments: Vec<_> = command[1..].iter().map(|word| quote(word)).collect();
    // Double quotes would not survive the way to PowerShell, so it adds them itself.
    let script = format!(
        "$q = [char]34; $all = {} | ForEach-Object {{ $q + ($_ -replace '\\\\$', '\\\\') + $q }}; \
         exit (Start-Process {} -ArgumentList $all -Verb RunAs -WindowStyle Hidden -Wait -PassThru -ErrorAction Stop).ExitCode",
        arguments.join(", "),
        quote(name),
    );
    powershell(&script, environment)
}

fn powershell(script: &str, environment: &Environment) -> Result<Words> {
    Ok(words(&[&program("powershell.exe", environment)?, "-NoProfile", "-NonInteractive", "-Command", script]))
}

fn program(name: &str, environment: &Environment) -> Result<String> {
    let file = find_program(name, environment).with_context(|| format!("Windows' {name} was not found"))?;
    Ok(file.to_string_lossy().into_owned())
}
