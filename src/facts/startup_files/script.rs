//! The commands of a bash or zsh script that set a variable or a limit, or read another script.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::{Node, Parser, Tree};

use super::assignment::{Guard, Syntax};
use super::word::{Part, Word};
use crate::report::text::pattern;
use crate::report::variables;

static CONTINUED_WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^([^#\n]*=\S*[^\s\\])\\\n(\S)"));

static PLAIN_VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$([A-Za-z_])"));
static ESCAPE_OR_VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)\\.|\$[A-Za-z_]\w*"));

#[derive(Clone)]
pub struct Command {
    pub kind: Kind,
    /// The text that does it, and nothing else.
    pub range: Range<usize>,
    /// With the commands that it is chained to. A shell reports one of these lines.
    pub statement: Range<usize>,
    pub syntax: Syntax,
    pub guard: Guard,
}

#[derive(Clone)]
pub enum Kind {
    Sets { name: String, value: Word },
    LimitsAddressSpace,
    Reads(Word),
}

/// In the order that they are written. What the parser cannot read, such as zsh's own syntax, is passed over.
pub fn commands(source: &str) -> Vec<Command> {
    let Some(tree) = parse(source) else { return Vec::new() };
    let mut found = Vec::new();
    let mut waiting = vec![tree.root_node()];
    while let Some(node) = waiting.pop() {
        match node.kind() {
            "variable_assignment" => found.extend(assignment(node, source)),
            // An assignment before a command, or in a subshell, is gone when that ends.
            "command" => found.extend(simple_command(node, source)),
            "subshell" | "command_substitution" | "heredoc_body" => {}
            _ => waiting.extend(children(node).into_iter().rev()),
        }
    }
    found
}

/// The assignments that stand before a command, and so count for that command alone.
pub fn prefixes(source: &str) -> Vec<Command> {
    let Some(tree) = parse(source) else { return Vec::new() };
    let (mut found, mut waiting) = (Vec::new(), vec![tree.root_node()]);
    while let Some(node) = waiting.pop() {
        let is_a_prefix =
            node.kind() == "variable_assignment" && node.parent().is_some_and(|it| it.kind() == "command");
        if is_a_prefix && let Some(mut prefix) = assignment(node, source) {
            prefix.range.end += usize::from(source[prefix.range.end..].starts_with(' '));
            let guard = if prefix.guard == Guard::None { Guard::Condition } else { prefix.guard };
            found.push(Command { syntax: Syntax::Word, guard, ..prefix });
        }
        waiting.extend(children(node).into_iter().rev());
    }
    found
}

/// The value of the first assignment to `variable` in a text.
pub fn value_in(source: &str, variable: &str) -> Option<Word> {
    commands(source).into_iter().find_map(|command| match command.kind {
        Kind::Sets { name, value } if name == variable => Some(value),
        _ => None,
    })
}

/// Where a command such as `export` has its last assignment to `variable`.
pub fn word_in(declaration: &str, variable: &str) -> Option<Range<usize>> {
    let tree = parse(declaration)?;
    let operands = children(tree.root_node().named_child(0)?);
    let is_the_one = |it: &Node| it.child_by_field_name("name").is_some_and(|name| text(name, declaration) == variable);
    Some(operands.into_iter().rfind(is_the_one)?.byte_range())
}

/// Where the arguments of `ulimit` lower the address-space limit, and whether they set another limit too.
pub fn address_space_option(source: &str, arguments: &[Range<usize>]) -> Option<(Range<usize>, bool)> {
    let words: Vec<_> = arguments.iter().map(|range| source.get(range.clone()).unwrap_or_default()).collect();
    let is_ours = |word: &str| word.starts_with("--virtual") || (!word.starts_with("--") && word.contains('v'));
    let flag = words.iter().position(|word| word.starts_with('-') && is_ours(word))?;
    let value = if words[flag].ends_with(|it: char| it.is_ascii_digit()) { flag } else { flag + 1 };
    let is_another = |word: &&str| !is_ours(word) && word.starts_with('-') && !["-S", "-H"].contains(word);
    let range = arguments[flag].start..arguments.get(value)?.end;
    (words[value] != "unlimited").then(|| (range, words.iter().any(is_another)))
}

fn parse(source: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    // The grammar takes a line's continuation for a space even inside a word, as in NVIDIA's own instructions.
    // It is shown an escaped letter of the same length there.
    let joined = CONTINUED_WORD.replace_all(source, r"$1\x$2");
    // It also ends a word such as `$A/a:$B/b:$C` too early, so it is shown each plain `$NAME` as letters.
    parser.parse(&*PLAIN_VARIABLE.replace_all(&joined, "_$1"), None)
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

fn text<'a>(node: Node, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}

fn assignment(node: Node, source: &str) -> Option<Command> {
    let name = text(node.child_by_field_name("name")?, source).to_owned();
    let mut value = Word::default();
    if let Some(written) = node.child_by_field_name("value") {
        add_parts(written, source, &mut value);
    }
    let parent = node.parent()?;
    // zsh needs no semicolon before a closing brace, which the grammar then takes for one more operand.
    let mut operands = children(parent);
    operands.retain(|it| !text(*it, source).starts_with('-'));
    operands.truncate(operands.iter().position(|it| text(*it, source).starts_with('}')).unwrap_or(operands.len()));
    let is_ours =
        |operand: &Node| text(*operand, source).split_once('=').is_some_and(|(name, _)| variables::is_known(name));
    let (range, syntax) = match parent.kind() {
        "declaration_command" if operands.len() == 1 => (parent.start_byte()..node.end_byte(), Syntax::Command),
        // Taking out each of its words by itself would leave a bare `export`, which prints every variable.
        "declaration_command" if operands.iter().all(is_ours) => {
            (parent.start_byte()..operands.last()?.end_byte(), Syntax::Declaration)
        }
        "declaration_command" | "variable_assignments" => (node.byte_range(), Syntax::Word),
        _ => (node.byte_range(), Syntax::Command),
    };
    Some(command(Kind::Sets { name, value }, node, range, syntax))
}

fn simple_command(node: Node, source: &str) -> Option<Command> {
    let mut arguments: Vec<_> = node.children_by_field_name("argument", &mut node.walk()).collect();
    arguments.retain(|argument| text(*argument, source) != "}");
    let whole = node.start_byte()..arguments.last()?.end_byte();
    match text(node.child_by_field_name("name")?, source) {
        "source" | "." | "\\." => {
            let mut file = Word::default();
            add_parts(arguments[0], source, &mut file);
            Some(command(Kind::Reads(file), node, whole, Syntax::Command))
        }
        "ulimit" => {
            Some(match address_space_option(source, &Vec::from_iter(arguments.iter().map(Node::byte_range)))? {
                (option, true) => command(Kind::LimitsAddressSpace, node, option, Syntax::Word),
                (_, false) => command(Kind::LimitsAddressSpace, node, whole, Syntax::Command),
            })
        }
        _ => None,
    }
}

fn command(kind: Kind, node: Node, range: Range<usize>, syntax: Syntax) -> Command {
    let around: Vec<_> = std::iter::successors(node.parent(), Node::parent).collect();
    let is_inside = |kinds: &[&str]| around.iter().any(|outer| kinds.contains(&outer.kind()));
    let guard = if is_inside(&["function_definition"]) {
        Guard::Function
    } else if is_inside(&["if_statement", "case_statement", "list"]) {
        Guard::Condition
    } else {
        Guard::None
    };
    let chain = ["declaration_command", "variable_assignments", "redirected_statement", "list"];
    let statement =
        around.iter().take_while(|outer| chain.contains(&outer.kind())).last().unwrap_or(&node).byte_range();
    Command { kind, range, statement, syntax, guard }
}

fn add_parts(node: Node, source: &str, word: &mut Word) {
    let (written, range) = (text(node, source), node.byte_range());
    match node.kind() {
        "concatenation" | "string" => children(node).into_iter().for_each(|part| add_parts(part, source, word)),
        "word" | "number" => add_text(written, range.start, false, word),
        "string_content" => add_text(written, range.start, true, word),
        "raw_string" => word.push_text(written.trim_matches('\''), range.start + 1, true),
        "simple_expansion" | "expansion" => word.push(expansion(written), range),
        _ => word.push(Part::Computed, range),
    }
}

fn add_text(written: &str, offset: usize, is_quoted: bool, word: &mut Word) {
    let mut done = 0;
    for found in ESCAPE_OR_VARIABLE.find_iter(written) {
        let is_a_continuation = is_quoted && found.as_str() == "\\\n";
        if found.as_str().starts_with('\\') && !is_a_continuation {
            continue;
        }
        word.push_text(&written[done..found.start()], offset + done, is_quoted);
        if !is_a_continuation {
            word.push(expansion(found.as_str()), offset + found.start()..offset + found.end());
        }
        done = found.end();
    }
    word.push_text(&written[done..], offset + done, is_quoted);
}

fn expansion(written: &str) -> Part {
    let inner = written.trim().trim_start_matches(['$', '{']);
    let inner = inner.strip_suffix('}').unwrap_or(inner);
    let (name, rest) =
        inner.split_at(inner.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(inner.len()));
    let operation = rest.strip_prefix(':').unwrap_or(rest);
    match operation.strip_prefix(['-', '=']) {
        _ if operation.starts_with('+') => Part::IfSet,
        _ if rest.is_empty() => Part::Variable { name: name.to_owned(), fallback: String::new() },
        Some(fallback) if !fallback.contains(['$', '`']) => {
            Part::Variable { name: name.to_owned(), fallback: fallback.replace(['"', '\''], "") }
        }
        _ => Part::Computed,
    }
}
