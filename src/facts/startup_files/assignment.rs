//! One place that sets a variable, and its text with that taken out.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::mentions;
use super::script::{self, Command, Kind};
use super::word::Word;
use crate::facts::spot::{Document, Spot};
use crate::facts::variables::entries;
use crate::report::{secrets, variables};

/// Stands for the address-space limit where a variable's name is expected.
pub const ADDRESS_SPACE: &str = "ulimit -v";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Assignment {
    pub variable: String,
    /// Empty for code that a program has printed for the shell to run.
    pub file: String,
    /// 0 where only the file is known.
    pub line: usize,
    /// Only this assignment, whatever else its line does.
    pub text: String,
    /// What it contributes: other variables expanded, the variable's old value left out.
    pub value: String,
    /// The line does nothing else.
    pub alone: bool,
    pub syntax: Syntax,
    /// A command works the value out, so `value` is not all of it.
    pub is_computed: bool,
    /// A later line of its file relies on the value, if only in a real terminal.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_used_below: bool,
    /// It is in a launcher or a `.env`, which a new terminal does not read.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_the_programs_own: bool,
    pub guard: Guard,
    pub spot: Option<Spot>,
    /// The last file of the user's that the same shell reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_file: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Syntax {
    /// A whole command of bash or zsh.
    Command,
    /// One of several words in a command such as `export`.
    Word,
    /// A whole command such as `export` that sets several variables, all of which bear on CUDA.
    Declaration,
    Fish,
    /// A line of a list in which `#` starts a comment, such as /etc/environment.
    List,
    /// A whole statement of Python, or a notebook's `%env`.
    Statement,
    /// An item of a dictionary, of a JSON object or of a call's arguments, with a comma beside it.
    Item,
    /// A line of the file in which fish keeps what `set -U` has set.
    Universal,
    /// A variable that `conda env config vars` keeps.
    Conda,
    /// A variable that Windows has saved. `file` is its key.
    Registry,
    #[default]
    #[serde(other)]
    Unknown,
}

/// What decides whether a line is run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Guard {
    Condition,
    Function,
    /// It stands in a program's text, and was not seen to run.
    Unseen,
    /// It was seen to set the variable, to a value that comes from elsewhere.
    Indirect,
    #[default]
    #[serde(other)]
    None,
}

impl Assignment {
    pub(super) fn new(document: &Document, range: Range<usize>, syntax: Syntax, name: &str, value: &str) -> Self {
        let text = &document.text;
        let before = text[..range.start].rsplit('\n').next().unwrap_or_default();
        let after = text[range.end..].split('\n').next().unwrap_or_default().trim();
        let is_known = name == ADDRESS_SPACE || variables::is_known(name);
        Self {
            variable: name.to_owned(),
            file: document.path.clone(),
            line: document.line_at(range.start),
            text: if is_known { secrets::quote(&text[range.clone()]) } else { format!("{name}=***") },
            value: if name == ADDRESS_SPACE { String::new() } else { secrets::mask_value(name, value) },
            alone: syntax != Syntax::Word && before.trim().is_empty() && (after.is_empty() || after.starts_with('#')),
            syntax,
            spot: if is_known { document.spot(range) } else { None },
            ..Self::default()
        }
    }

    pub(super) fn of_command(document: &Document, command: &Command, name: &str, value: &str) -> Self {
        let mut found = Self::new(document, command.range.clone(), command.syntax, name, value);
        if matches!(&command.kind, Kind::Sets { value, .. } if value.is_computed()) {
            // The command's arguments are not ours to record.
            (found.text, found.spot, found.is_computed) = (format!("{name}=…"), None, true);
        }
        found
    }

    /// Makes one of the edits below to just its own word of a declaration.
    fn in_declaration(&self, edit: impl Fn(&Self) -> Option<String>) -> Option<String> {
        let spot = self.spot.as_ref()?;
        let own = script::word_in(&spot.text, &self.variable)?;
        let word = Spot { text: spot.text[own.clone()].to_owned(), ..spot.clone() };
        let new = edit(&Self { syntax: Syntax::Word, spot: Some(word), ..self.clone() })?;
        let before = &spot.text[..own.start];
        let before = if new.is_empty() { before.strip_suffix(' ').unwrap_or(before) } else { before };
        Some([before, &new, &spot.text[own.end..]].concat())
    }

    /// The entries that it adds to a list.
    pub fn entries(&self) -> Vec<&str> {
        entries(&self.variable, &self.value).into_iter().filter(|entry| !entry.is_empty()).collect()
    }

    /// The text to put in its spot so that it sets nothing.
    pub fn turned_off(&self) -> Option<String> {
        let text = &self.spot.as_ref()?.text;
        let can_be_a_comment = self.alone && !text.contains('\n');
        // A command that does nothing stays behind, since this one may be the whole body of an `if`.
        match self.syntax {
            // Programs that are no shell read such a file too.
            Syntax::Command if can_be_a_comment && self.file.contains(".env") => Some(format!("# {text}")),
            Syntax::Command if can_be_a_comment => Some(format!(": # {text}")),
            Syntax::Command => Some(":".to_owned()),
            Syntax::Word | Syntax::Item => Some(String::new()),
            Syntax::Statement if can_be_a_comment => Some(format!("pass  # {text}")),
            Syntax::Statement => Some("pass".to_owned()),
            Syntax::Declaration => self.in_declaration(Self::turned_off),
            Syntax::Fish if can_be_a_comment => Some(format!("true # {text}")),
            Syntax::List | Syntax::Universal if can_be_a_comment => Some(format!("# {text}")),
            Syntax::Fish => Some("true".to_owned()),
            _ => None,
        }
    }

    /// The text to put in its spot so that it sets another value, which is given as its file would spell it.
    pub fn with_value(&self, value: &str) -> Option<String> {
        let text = &self.spot.as_ref()?.text;
        match self.syntax {
            Syntax::Declaration => self.in_declaration(|word| word.with_value(value)),
            Syntax::Fish => Some(format!("{}{value}", &text[..Word::start_in_fish_command(text)?])),
            Syntax::Statement | Syntax::Item => mentions::with_literal(text, value),
            Syntax::List if !text.contains('=') => mentions::with_literal(text, value),
            Syntax::Command | Syntax::Word | Syntax::List => {
                let space = &text[text.trim_end_matches(' ').len()..];
                Some(format!("{}={value}{space}", text.split_once('=')?.0.trim_end_matches('+')))
            }
            _ => None,
        }
    }

    pub fn is_at(&self, other: &Self) -> bool {
        (&self.file, self.line, &self.variable) == (&other.file, other.line, &other.variable)
    }

    /// Of several lines that could have set a variable, only those with the least doubt count.
    pub fn doubt(&self) -> u8 {
        match self.guard {
            Guard::None | Guard::Condition => 0,
            // A launcher's function such as `cpu_only` is there on purpose.
            Guard::Function => 1,
            Guard::Unseen if !self.is_computed => 2,
            Guard::Indirect => 3,
            Guard::Unseen => 4,
        }
    }

    /// A login reads its file, and a new terminal does not.
    pub fn is_read_at_login(&self) -> bool {
        ["/etc/security/", "/environment.d/", "/.pam_environment"].iter().any(|part| self.file.contains(part))
    }

    /// The text to put in its spot so that it adds all of its entries but the unwanted ones.
    pub fn without_entries(&self, is_unwanted: &dyn Fn(&str) -> bool, substitute: Option<&str>) -> Option<String> {
        if self.syntax == Syntax::Declaration {
            return self.in_declaration(|word| word.without_entries(is_unwanted, substitute));
        }
        let unwanted: Vec<bool> = self.entries().into_iter().map(is_unwanted).collect();
        if !unwanted.contains(&false) && !self.is_computed && substitute.is_none() {
            return self.turned_off();
        }
        let text = &self.spot.as_ref()?.text;
        let word = match self.syntax {
            Syntax::Command | Syntax::Word | Syntax::List => script::value_in(text, &self.variable)?,
            Syntax::Fish => Word::of_fish_command(text)?.1,
            _ => return None,
        };
        word.without_entries(text, &self.variable, &unwanted, substitute)
    }
}
