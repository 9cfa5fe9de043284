//! The commands of a fish script that set a variable or a limit, or read another script.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::assignment::{Guard, Syntax};
use super::script::{Command, Kind, address_space_option};
use super::word::Word;
use crate::report::text::pattern;

/// A comment, the end of a command, or a word. A word may have quotes, escapes and one level of substitution.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?s)#[^\n]*|\\\n|&&|\|\||[;|&\n]|(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\([^)]*\)|\\.|[^\s;|&])+"#)
});
const LEADING_WORDS: [&str; 9] = ["and", "or", "not", "if", "else", "while", "begin", "builtin", "command"];

/// In the order that they are written.
pub fn commands(source: &str) -> Vec<Command> {
    let (mut found, mut words) = (Vec::new(), Vec::new());
    for token in TOKEN.find_iter(source) {
        match token.as_str() {
            "&&" | "||" | ";" | "|" | "&" | "\n" => found.extend(command(source, &std::mem::take(&mut words))),
            "\\\n" => {}
            word if word.starts_with('#') || (words.is_empty() && LEADING_WORDS.contains(&word)) => {}
            _ => words.push(token.range()),
        }
    }
    found.extend(command(source, &words));
    found
}

fn command(source: &str, words: &[Range<usize>]) -> Option<Command> {
    let statement = words.first()?.start..words.last()?.end;
    let text = &source[statement.clone()];
    let (kind, range, syntax) = match &source[words[0].clone()] {
        "source" => {
            let file = Word::of_fish_command(&format!("set _ {}", &source[words.get(1)?.clone()]))?.1;
            (Kind::Reads(file), statement.clone(), Syntax::Fish)
        }
        "ulimit" => match address_space_option(source, &words[1..])? {
            (option, true) => (Kind::LimitsAddressSpace, option, Syntax::Word),
            (_, false) => (Kind::LimitsAddressSpace, statement.clone(), Syntax::Fish),
        },
        _ => {
            let (name, value) = Word::of_fish_command(text)?;
            (Kind::Sets { name: name.to_owned(), value }, statement.clone(), Syntax::Fish)
        }
    };
    Some(Command { kind, range, statement, syntax, guard: Guard::None })
}
