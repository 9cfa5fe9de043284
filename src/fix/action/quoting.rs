//! The shells that commands are written for, and how each takes a word as it is.

use crate::report::Shell;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Bash,
    Zsh,
    Fish,
    PowerShell,
}

impl Dialect {
    /// From the value of `SHELL`.
    pub fn of_shell(path: &str) -> Self {
        match path.rsplit('/').next() {
            Some("zsh") => Self::Zsh,
            Some("fish") => Self::Fish,
            _ => Self::Bash,
        }
    }

    pub fn shell(self) -> Shell {
        match self {
            Self::Bash | Self::Zsh => Shell::Bash,
            Self::Fish => Shell::Fish,
            Self::PowerShell => Shell::Powershell,
        }
    }

    /// The file in the home folder that every new terminal reads.
    pub fn startup_file(self) -> &'static str {
        match self {
            Self::Zsh => ".zshrc",
            Self::Fish => ".config/fish/config.fish",
            Self::Bash | Self::PowerShell => ".bashrc",
        }
    }

    pub fn quote(self, word: &str) -> String {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-+:,@=".contains(c);
        match self {
            Self::PowerShell => powershell(word),
            // zsh takes a word that starts with "=" for the path of a command.
            _ if !word.is_empty() && word.chars().all(is_plain) && !word.starts_with('=') => word.to_owned(),
            _ => self.in_single_quotes(word),
        }
    }

    pub fn join(self, words: &[impl AsRef<str>]) -> String {
        words.iter().map(|word| self.quote(word.as_ref())).collect::<Vec<_>>().join(" ")
    }

    /// A control character is written as an escape, since it would not survive being printed and pasted.
    fn in_single_quotes(self, word: &str) -> String {
        let mut quoted = String::from("'");
        for character in word.chars() {
            match (self, character) {
                (Self::Fish, '\'' | '\\') => quoted.extend(['\\', character]),
                (Self::Fish, control) if control.is_ascii_control() => quoted += &format!("'\\x{:02x}'", control as u8),
                (_, control) if control.is_ascii_control() => quoted += &format!("'$'\\x{:02x}''", control as u8),
                (_, '\'') => quoted += "'\\''",
                _ => quoted.push(character),
            }
        }
        quoted + "'"
    }
}

/// PowerShell also ends a string at a typographic quote.
fn powershell(word: &str) -> String {
    let doubled = word.chars().flat_map(|c| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 }));
    format!("'{}'", doubled.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shell_syntax_in_a_name_stays_text() {
        let nasty = "/opt/my $(rm -rf) `x` 'kit';!";
        assert_eq!(shlex::split(&Dialect::Bash.quote(nasty)), Some(vec![nasty.to_owned()]));
        assert_eq!(Dialect::Fish.quote("it's\\\r"), r"'it\'s\\'\x0d''");
        assert_eq!(Dialect::PowerShell.quote("Bob's ’box’ $env:X"), "'Bob''s ’’box’’ $env:X'");
    }
}
