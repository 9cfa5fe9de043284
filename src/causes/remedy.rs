use crate::report::{Command, Fix, Need, Shell};

/// A fix, with the way to try it in a child process where there is one.
#[derive(Clone, Debug)]
pub struct Remedy {
    pub fix: Fix,
    /// Exactly what the commands change. Empty for a fix that cannot be tried without being applied.
    pub changes: Vec<Change>,
    /// The trial runs this program and arguments, instead of the failed steps.
    pub program: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Set(String, String),
    Unset(String),
    /// Put an entry first in a list.
    Prepend(String, String),
    /// Take an entry out of a list.
    Remove(String, String),
    LiftAddressSpaceLimit,
}

impl Change {
    /// None for what Windows does not have.
    pub fn in_powershell(&self) -> Option<String> {
        match self {
            Self::Set(name, value) => Some(format!("$env:{name} = {}", ps(value))),
            Self::Unset(name) => Some(format!("Remove-Item Env:{name}")),
            Self::Prepend(name, folder) => Some(format!("$env:{name} = {} + $env:{name}", ps(&format!("{folder};")))),
            Self::Remove(..) | Self::LiftAddressSpaceLimit => None,
        }
    }
}

impl Remedy {
    pub fn new(summary: impl Into<String>) -> Self {
        Self { fix: Fix { summary: summary.into(), ..Fix::default() }, changes: Vec::new(), program: None }
    }

    pub fn bash(self, command: impl Into<String>) -> Self {
        self.command(Shell::Bash, command)
    }

    pub fn root(self, command: impl AsRef<str>) -> Self {
        self.bash(format!("sudo {}", command.as_ref())).needs(Need::Root)
    }

    pub fn powershell(self, command: impl Into<String>) -> Self {
        self.command(Shell::Powershell, command)
    }

    pub fn administrator(self, command: impl Into<String>) -> Self {
        self.command(Shell::PowershellAdmin, command).needs(Need::Administrator)
    }

    pub fn restart_wsl(self) -> Self {
        let stops =
            "wsl --shutdown stops every distro and Docker Desktop, with all that runs in them. Save your work first.";
        self.powershell("wsl --shutdown").needs(Need::WslRestart).side_effect(stops)
    }

    pub fn needs(mut self, need: Need) -> Self {
        if !self.fix.needs.contains(&need) {
            self.fix.needs.push(need);
        }
        self
    }

    pub fn side_effect(mut self, sentence: impl Into<String>) -> Self {
        self.fix.side_effects.push(sentence.into());
        self
    }

    pub fn trying(mut self, change: Change) -> Self {
        self.changes.push(change);
        self
    }

    /// On Windows itself there is no bash, so the changes are spelt for PowerShell instead.
    pub fn for_windows(mut self) -> Self {
        self.fix.commands.retain(|command| command.shell != Shell::Bash);
        self.changes.clone().iter().filter_map(Change::in_powershell).fold(self, Self::powershell)
    }

    pub fn proved_by(self, program: &[&str]) -> Self {
        Self { program: Some(program.iter().map(|word| word.to_string()).collect()), ..self }
    }

    fn command(mut self, shell: Shell, text: impl Into<String>) -> Self {
        self.fix.commands.push(Command { shell, text: text.into() });
        self
    }
}

/// One word for bash.
pub fn sh(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| "''".to_owned(), Into::into)
}

/// One word for PowerShell, which also ends a string at a typographic quote.
pub fn ps(word: &str) -> String {
    let doubled = word.chars().flat_map(|c| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 }));
    format!("'{}'", doubled.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shell_syntax_in_a_name_stays_text() {
        let nasty = "/opt/my $(rm -rf) `x` 'kit';!";
        assert_eq!(shlex::split(&sh(nasty)), Some(vec![nasty.to_owned()]));
        assert_eq!(ps("Bob's ’box’ $env:X"), "'Bob''s ’’box’’ $env:X'");
    }
}
