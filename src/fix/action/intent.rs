//! What an edit of start-up files is meant to do to a new terminal. Nothing else may change there.

use super::quoting::Dialect;
use crate::facts::variables::entries;

#[derive(Clone, Debug, PartialEq)]
pub enum Intent {
    /// The variable loses its harmful value, and has one of these instead. None is unset.
    Replace {
        name: String,
        by_one_of: Vec<Option<String>>,
    },
    /// The list loses an entry, however often it has it.
    ReplaceEntry {
        name: String,
        entry: String,
        by: Option<String>,
    },
    AddEntry {
        name: String,
        entry: String,
    },
    LiftAddressSpaceLimit,
}

/// Commands for the end of a start-up file. Each acts only on the harmful value, so that the lines above it still count
/// on another machine that shares the file, or once the user has corrected them.
#[derive(Clone, Debug, PartialEq)]
pub enum Override {
    Value { name: String, harmful: String, by: Option<String> },
    Entry { name: String, harmful: String, by: Option<String> },
    AddressSpaceLimit,
}

impl Intent {
    /// None for a limit.
    pub fn variable(&self) -> Option<&str> {
        match self {
            Self::Replace { name, .. } | Self::ReplaceEntry { name, .. } | Self::AddEntry { name, .. } => Some(name),
            Self::LiftAddressSpaceLimit => None,
        }
    }

    /// The same with each of its values converted.
    pub fn map(&self, convert: fn(&str) -> String) -> Self {
        let optional = |value: &Option<String>| value.as_deref().map(convert);
        match self.clone() {
            Self::Replace { name, by_one_of } => {
                Self::Replace { name, by_one_of: by_one_of.iter().map(optional).collect() }
            }
            Self::ReplaceEntry { name, entry, by } => {
                Self::ReplaceEntry { name, entry: convert(&entry), by: optional(&by) }
            }
            Self::AddEntry { name, entry } => Self::AddEntry { name, entry: convert(&entry) },
            limit @ Self::LiftAddressSpaceLimit => limit,
        }
    }

    /// Whether a variable has changed by exactly these intents, which are all for it.
    pub fn are_met(intents: &[Self], before: Option<&str>, after: Option<&str>) -> bool {
        let name = intents.first().and_then(Self::variable).unwrap_or_default();
        let list = |value| entries(name, Option::unwrap_or_default(value));
        let (mut expected, mut got): (Vec<&str>, Vec<&str>) = (list(before), list(after));
        for intent in intents.iter().rev() {
            if let Self::Replace { by_one_of, .. } = intent {
                return before != after && by_one_of.iter().any(|value| value.as_deref() == after);
            }
        }
        for intent in intents {
            match intent {
                Self::ReplaceEntry { entry, by: None, .. } => expected.retain(|it| !is_same_entry(it, entry)),
                Self::ReplaceEntry { entry, by: Some(new), .. } => {
                    expected.iter_mut().filter(|it| is_same_entry(it, entry)).for_each(|it| *it = new);
                    // Only the first copy of an entry counts.
                    for list in [&mut expected, &mut got] {
                        let mut copies = 0;
                        list.retain(|it| it != new || std::mem::replace(&mut copies, 1) == 0);
                    }
                }
                Self::AddEntry { entry, .. } if got.contains(&entry.as_str()) => {
                    [&mut expected, &mut got].into_iter().for_each(|list| list.retain(|it| it != entry));
                }
                _ => return false,
            }
        }
        // A list of one empty entry is the empty list.
        before != after && expected.join(":") == got.join(":")
    }
}

impl Override {
    pub fn line(&self, dialect: Dialect) -> String {
        let commands = if dialect == Dialect::Fish { self.for_fish() } else { self.for_sh(dialect) };
        format!("{commands} # added by cudoctor fix")
    }

    /// In POSIX's words alone, since a display manager reads .profile with sh.
    fn for_sh(&self, dialect: Dialect) -> String {
        match self {
            Self::Value { name, harmful, by } => {
                let change =
                    by.as_ref().map_or(format!("unset {name}"), |new| format!("export {name}={}", dialect.quote(new)));
                format!("if [ \"${{{name}-unset}}\" = {} ]; then {change}; fi", dialect.quote(harmful))
            }
            Self::Entry { name, harmful, by } => {
                let old = dialect.quote(&format!(":{harmful}:"));
                let new = dialect.quote(&by.as_ref().map_or(":".to_owned(), |new| format!(":{new}:")));
                format!(
                    "while case :${{{name}-}}: in *{old}*) true ;; *) false ;; esac; do {name}=:${name}:; \
                     {name}=${{{name}%%{old}*}}{new}${{{name}#*{old}}}; {name}=${{{name}#:}}; {name}=${{{name}%:}}; done"
                )
            }
            Self::AddressSpaceLimit => "ulimit -Sv unlimited".to_owned(),
        }
    }

    fn for_fish(&self) -> String {
        let quote = |word: &str| Dialect::Fish.quote(word);
        match self {
            Self::Value { name, harmful, by } => {
                let change =
                    by.as_ref().map_or(format!("set -e {name}"), |new| format!("set -gx {name} {}", quote(new)));
                format!("if set -q {name}; and test \"${name}\" = {}; {change}; end", quote(harmful))
            }
            Self::Entry { name, harmful, by } => {
                let (old, place) = (quote(harmful), format!("{name}[(contains -i -- {} ${name})]", quote(harmful)));
                let change = by.as_ref().map_or(format!("set -e {place}"), |new| format!("set {place} {}", quote(new)));
                format!("while contains -- {old} ${name}; {change}; end; true")
            }
            Self::AddressSpaceLimit => "ulimit -Sv unlimited".to_owned(),
        }
    }
}

/// A slash at the end, or the return of a Windows line ending, does not make it another folder.
pub fn is_same_entry(a: &str, b: &str) -> bool {
    a.trim_end_matches(['/', '\r']) == b.trim_end_matches(['/', '\r'])
}
