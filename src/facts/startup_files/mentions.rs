//! The lines that give a variable a value in any language: Python, a notebook, JSON, YAML, a Makefile or a unit.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::assignment::{Assignment, Guard, Syntax};
use crate::facts::spot::Document;
use crate::report::text::pattern;
use crate::report::{secrets, variables};

/// A notebook has a backslash before each double quotation mark.
const QUOTE: &str = r#"\\?["']"#;
const LITERAL: &str = r#"(?<value>\\?"[^"\\]*\\?"|'[^']*')"#;

/// A way to set a variable, by what stands before its name and after it. The group `own` has the text that does so.
struct Form {
    syntax: Syntax,
    before: Regex,
    after: Regex,
}

static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\b[A-Z][A-Z0-9_]+\b"));
static LAST_LITERAL: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"{LITERAL}[\s,)]*$")));

/// The first that fits counts. One without a `value` has a value that the program works out.
static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| {
    let statement = format!(r#"(?:^|[;:"]|\\n)\s*(?<own>[\w.]+(?:\[|\.setdefault\(|\.putenv\(){QUOTE})"#);
    let (assigns, end) = (format!(r"{QUOTE}(?:\]\s*=|\s*,)\s*"), r#"\s*(?:$|[;#"]|\\n)"#);
    let (key, item_end) = (format!("(?<own>{QUOTE})"), r"\s*(?:$|[,)}#]|\\n)");
    let word = r#"(?<value>"[^"]*"|'[^']*'|[^\s"';\\]*)"#;
    let forms = [
        (Syntax::Statement, &*statement, format!(r"(?<own>{assigns}{LITERAL}\)?){end}")),
        (Syntax::Unknown, &statement, format!("{assigns}[^=]")),
        (Syntax::Statement, r"(?<own>%(?:set_)?env\s+)", format!(r"(?<own>[= ]{word})")),
        (Syntax::Item, &key, format!(r"(?<own>{QUOTE}\s*:\s*{LITERAL}){item_end}")),
        (Syntax::Item, r"[(,]\s*(?<own>)", format!(r"(?<own>\s*=\s*{LITERAL}){item_end}")),
        (Syntax::Unknown, &key, format!(r"{QUOTE}\s*[:,]\s*(?:{LITERAL}\s*\))?")),
        (Syntax::List, r#"^(?<own>(?:-\s*|export\s+)?)"#, format!(r"(?<own>(?:\s*[:?]?=\s*|:\s+){word})\s*(?:$|#)")),
        (Syntax::Word, r#"(?:^|[\s"'!@])(?<own>)"#, format!(r"(?<own>={word}\s+)[^\s#]")),
        (Syntax::Unknown, "", format!("={word}")),
    ];
    // Unicode's letters and spaces would take many times as long to compile.
    let compile = |text: String| pattern(&text.replace(r"\w", "A-Za-z0-9_").replace(r"\s", "[ \t]"));
    let form = |(syntax, before, after)| Form {
        syntax,
        before: compile(format!("{before}$")),
        after: compile(format!("^{after}")),
    };
    forms.into_iter().map(form).collect()
});

/// Only the name and the value are recorded, and not what else the line has.
pub fn assignments(document: &Document) -> Vec<Assignment> {
    let is_a_notebook = document.path.ends_with(".ipynb");
    let (mut found, mut is_in_a_cell) = (Vec::new(), false);
    for (number, range) in document.lines() {
        let line = &document.text[range.clone()];
        is_in_a_cell =
            line.contains("\"source\":") || (is_in_a_cell && !line.starts_with(']') && !line.contains("\"outputs\":"));
        if line.starts_with(';') || (is_a_notebook && !is_in_a_cell) {
            continue;
        }
        for name in NAME.find_iter(line).filter(|name| variables::bears_on_cuda(name.as_str())) {
            let place = range.start + name.start()..range.start + name.end();
            found.extend(mention(document, &range, place).map(|it| Assignment { line: number, ..it }));
        }
    }
    found
}

fn mention(document: &Document, line: &Range<usize>, place: Range<usize>) -> Option<Assignment> {
    let text = &document.text;
    // A line of minified code can be very long.
    let start =
        text[line.start..place.start].char_indices().rev().nth(200).map_or(line.start, |(at, _)| line.start + at);
    let (before, name, after) = (&text[start..place.start], &text[place.clone()], &text[place.end..line.end]);
    let only_reads =
        [".get(", "getenv(", ".pop("].iter().any(|call| before.trim_end_matches(['"', '\'', '\\']).ends_with(call));
    if before.contains('#') || only_reads || after.trim_start().starts_with("==") {
        return None;
    }
    let fits = |form: &'static Form| Some((form.syntax, form.before.captures(before)?, form.after.captures(after)?));
    let (mut syntax, lead, rest) = FORMS.iter().find_map(fits)?;
    let written = rest.name("value").map(|value| value.as_str().trim_matches(['"', '\'', '\\']));
    let value = written.filter(|value| !value.contains(['$', '(', '{']));
    let is_code = [".py", ".ipynb"].iter().any(|extension| document.path.ends_with(extension));
    if value.is_none() || document.path.ends_with(".service") || (is_code && syntax == Syntax::List) {
        syntax = Syntax::Unknown;
    }
    let own = lead.name("own").zip(rest.name("own")).filter(|_| syntax != Syntax::Unknown);
    let own = own.map(|(lead, rest)| start + lead.start()..place.end + rest.end());
    let own = own.map(|own| if syntax == Syntax::Item { with_its_comma(text, own) } else { own });
    let edited = own.map(|own| Assignment::new(document, own, syntax, name, "")).unwrap_or_default();
    let shown = value.map_or("…".to_owned(), |value| secrets::mask_value(name, value));
    Some(Assignment {
        variable: name.to_owned(),
        file: document.path.clone(),
        text: secrets::quote(&format!("{name}={shown}")),
        value: shown,
        is_computed: value.is_none(),
        // Code may never run, and words may be those of a message.
        guard: if is_code || value.is_none() || syntax == Syntax::Word { Guard::Unseen } else { Guard::Condition },
        ..edited
    })
}

/// The comma after an item goes with it, or for the last item the one before.
fn with_its_comma(text: &str, item: Range<usize>) -> Range<usize> {
    if let Some(rest) = text[item.end..].trim_start().strip_prefix(',') {
        return item.start..text.len() - rest.trim_start().len();
    }
    text[..item.start].trim_end().strip_suffix(',').map_or(item.start, str::len)..item.end
}

/// A statement or an item with another text between its quotation marks.
pub fn with_literal(text: &str, value: &str) -> Option<String> {
    let Some(literal) = LAST_LITERAL.captures(text).and_then(|found| found.name("value")) else {
        return Some(format!("{}{value}", &text[..=text.rfind(['=', ' '])?]));
    };
    let quote = &literal.as_str()[..=literal.as_str().find(['"', '\''])?];
    Some([&text[..literal.start()], quote, value, quote, &text[literal.end()..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_found_in_each_way_of_setting_it_and_not_where_it_is_only_read() {
        let text = r#"os.environ["CUDA_VISIBLE_DEVICES"] = "1"
            os.environ.setdefault('CUDA_VISIBLE_DEVICES', '')
            TOKEN=x CUDA_VISIBLE_DEVICES=3 python train.py
            Environment="CUDA_VISIBLE_DEVICES=4"
            os.environ["CUDA_VISIBLE_DEVICES"] = str(rank)
            # CUDA_VISIBLE_DEVICES=6
            : # export CUDA_VISIBLE_DEVICES=6
            os.environ.get("CUDA_VISIBLE_DEVICES", "7")
            if os.environ["CUDA_VISIBLE_DEVICES"] == "8":"#;
        let found = assignments(&Document::new("", text.as_bytes()));
        assert_eq!(found.iter().map(|it| it.value.as_str()).collect::<Vec<_>>(), ["1", "", "3", "4", "…"]);
        crate::testing::damage::assert_sturdy(text, |text| assignments(&Document::new("", text.as_bytes())).len());
    }

    #[test]
    fn each_form_is_taken_out_or_changed_and_leaves_the_rest_of_its_line_sound() {
        for (file, text, without, with_zero) in [
            ("a.py", "  env['V'] = '1'  # why", "  pass  # env['V'] = '1'  # why", "  env['V'] = '0'  # why"),
            ("a.py", "if a: os.putenv(\"V\", \"\"); b()", "if a: pass; b()", "if a: os.putenv(\"V\", \"0\"); b()"),
            ("a.py", "dict(os.environ, V='1')", "dict(os.environ)", "dict(os.environ, V='0')"),
            ("a.json", "{\"V\": \"1\",\n \"A\": \"1\"}", "{\"A\": \"1\"}", "{\"V\": \"0\",\n \"A\": \"1\"}"),
            (
                "a.json",
                "{\"A\": \"1\",\r\n \"V\": \"\"\r\n}",
                "{\"A\": \"1\"\r\n}",
                "{\"A\": \"1\",\r\n \"V\": \"0\"\r\n}",
            ),
            ("a.yml", "env:\n  V: \"1\"", "env:\n  # V: \"1\"", "env:\n  V: \"0\""),
            ("Makefile", "\t@V=1 python a.py", "\t@python a.py", "\t@V=0 python a.py"),
            (
                "a.ipynb",
                "\"source\": [\n\"%env V=1\\n\",",
                "\"source\": [\n\"pass\\n\",",
                "\"source\": [\n\"%env V=0\\n\",",
            ),
            (
                "a.ipynb",
                r#""source": "a\nenv[\"V\"] = \"1\"""#,
                r#""source": "a\npass""#,
                r#""source": "a\nenv[\"V\"] = \"0\"""#,
            ),
        ] {
            let [text, without, with_zero] =
                [text, without, with_zero].map(|it| it.replace('V', "CUDA_VISIBLE_DEVICES"));
            let [found] = &assignments(&Document::new(file, text.as_bytes()))[..] else { panic!("{text}") };
            let edited =
                |new: Option<String>| text.replace(&found.spot.as_ref().expect(&text).text, &new.expect(&text));
            assert_eq!((edited(found.turned_off()), edited(found.with_value("0"))), (without, with_zero));
        }
    }

    #[test]
    fn what_a_notebook_printed_sets_nothing() {
        let notebook = "\"outputs\": [\n\"env: CUDA_VISIBLE_DEVICES=1\"\n],\n\"source\": [\n\"a\"\n]";
        assert_eq!(assignments(&Document::new("a.ipynb", notebook.as_bytes())), []);
    }
}
