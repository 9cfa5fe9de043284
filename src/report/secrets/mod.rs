//! Keeps tokens and passwords out of the lines that a report quotes.
//!
//! This is the second guard. The first is that collectors record only what is evidence. Text is masked where it
//! enters, so whatever is stored may be shown and exported as it is.

mod earlier;

use std::sync::LazyLock;

use regex::{Captures, Regex};

pub use earlier::{scrub, scrub_evidence, scrub_facts};

use super::text::{pattern, shortened};
use super::variables;

const MASK: &str = "***";
const LONGEST_QUOTE: usize = 400;

/// A value as a shell or JSON writes it.
const VALUE: &str = r#"(?:"[^"]*"|'[^']*'|[^\s;&"',]|,[^\s;&"'])+"#;
const TELLING_NAME: &str = r"[\w.-]*(?:token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|account|private)[_-]?key|[_-](?:key|pass|pwd|pw|pat|auth))(?:[_-][\w-]*)?";

/// In each, the group `keep` stays readable, and so does `end`.
static SECRETS: LazyLock<[Regex; 12]> = LazyLock::new(|| {
    [
        r#"(?i)(?<keep>(?:authorization|x-api-key|cookie)["']?\s*[:=]\s*["']?(?:(?:basic|bearer|token|digest)\s+)?|bearer\s+)[^\s"']+"#.to_owned(),
        // A name after a slash is a folder, as in /opt/llvm_pass:/opt/x.
        format!(r#"(?i)(?<keep>(?:^|[^\w./\\-])(?:{TELLING_NAME}|pwd|pass)["']?\s*[=:]\s*){VALUE}"#),
        format!(r"(?i)(?<keep>(?:^|[\s'\x22])--(?:{TELLING_NAME}|key|pass|pwd|auth)['\x22]?,?\s+){VALUE}"),
        // After `-p`, a path is what mkdir and conda take.
        r#"(?<keep>(?:^|[\s'"])-p['"]?,?\s+['"])[^'"/.~$][^'"]*"#.to_owned(),
        r#"(?<keep>(?:^|\s)-p\s+)[^\s'"/.~$-]\S*"#.to_owned(),
        r#"(?<keep>(?:^|[\s'"])(?:-u|--user)['"]?,?[\s=]+['"]?[^\s:'"]+:)[^\s'"]+"#.to_owned(),
        // Any part of a query may be what signs it.
        r#"(?i)(?<keep>\?[\w.%-]+=|&(?:sig|signature)=)[^\s"']+"#.to_owned(),
        // A password may hold a slash or an at sign, so it reaches to the last at sign.
        r"(?<keep>://[^/\s:]*:)\S+(?<end>@)".to_owned(),
        r"(?<keep>://)[^/\s:]+(?<end>@)".to_owned(),
        r#"(?<keep>(?:^|[\s'"=])[\w.-]{2,}:)[^\s/\\:]\S*(?<end>@)"#.to_owned(),
        // A JSON Web Token starts with `{"` in Base64.
        r"(?<keep>eyJ)[\w-]{5,}(?:\.[\w-]*){2,}".to_owned(),
        r"(?<keep>(?:^|[^\w/])(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[abp]-|AKIA|nvapi-))[\w-]{16,}".to_owned(),
    ]
    .map(|text| pattern(&text))
});

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r#"(?<before>^|[\s;("'])(?<export>export )?(?<name>[A-Z][A-Z0-9_]*)=(?<value>{VALUE})?"#))
});

/// A line fit to store: secrets masked, control characters dropped, and cut to a readable length.
pub fn quote(line: &str) -> String {
    let printable: String = line.trim().replace('\t', " ").chars().filter(|c| !c.is_control()).collect();
    shortened(&mask(&printable), LONGEST_QUOTE)
}

/// A variable's value as it may be stored.
pub fn mask_value(name: &str, value: &str) -> String {
    if variables::holds_paths(name) {
        value.to_owned()
    } else if variables::is_known(name) {
        mask_patterns(value)
    } else {
        MASK.to_owned()
    }
}

pub fn mask(text: &str) -> String {
    // Most lines have nothing to mask, and a probe need not compile the patterns for them.
    if !text.contains(['=', ':', '@', '-', '_']) && !text.contains("eyJ") && !text.to_lowercase().contains("bearer") {
        return text.to_owned();
    }
    mask_patterns(&ASSIGNMENT.replace_all(text, mask_unknown_variable))
}

/// Only what looks like a secret, where `mask` also hides the value of any variable that cudoctor does not know.
pub fn mask_patterns(text: &str) -> String {
    let mut text = text.to_owned();
    for secret in SECRETS.iter() {
        text = secret.replace_all(&text, "${keep}***${end}").into_owned();
    }
    text
}

fn mask_unknown_variable(found: &Captures) -> String {
    match found.name("value") {
        Some(value) if !variables::is_known(&found["name"]) => {
            format!("{}{MASK}", &found[0][..found[0].len() - value.len()])
        }
        _ => found[0].to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::damage::assert_sturdy;

    #[test]
    fn secrets_are_masked_and_the_rest_is_kept() {
        for (line, expected) in [
            ("export HF_TOKEN=abc123 CUDA_VISIBLE_DEVICES=1", "export HF_TOKEN=*** CUDA_VISIBLE_DEVICES=1"),
            ("AWS_SECRET_ACCESS_KEY='a b'; run", "AWS_SECRET_ACCESS_KEY=***; run"),
            ("env MYSQL_PWD=b U=x CUDA_DB_PWD=c", "env MYSQL_PWD=*** U=*** CUDA_DB_PWD=***"),
            ("pip -i https://me:hunter2@example.org/simple", "pip -i https://me:***@example.org/simple"),
            ("clone https://abc@example.org/x", "clone https://***@example.org/x"),
            ("login --token abc --hf-token def --api_key=g", "login --token *** --hf-token *** --api_key=***"),
            ("['serve', '--hf-token', 'abc']", "['serve', '--hf-token', ***"),
            ("-H 'Authorization: Basic YTpi' failed", "-H 'Authorization: Basic ***' failed"),
            (r#"{"db_password": "a b", "n": 1}"#, r#"{"db_password": ***, "n": 1}"#),
            ("using hf_abcdefghijklmnopqrstuvwx now", "using hf_*** now"),
            ("mysql -p hunter2 -h db", "mysql -p *** -h db"),
            ("Command '['login', '-p', '2 hunters']' failed", "Command '['login', '-p', '***']' failed"),
            ("curl -u me:hunter2 example.org", "curl -u me:*** example.org"),
            ("GET https://example.org/m.bin?sig=abc%2Fdef: 403", "GET https://example.org/m.bin?sig=*** 403"),
            ("with url: /m.bin?sv=2024&sig=abc&se=1 (refused)", "with url: /m.bin?sv=*** (refused)"),
            ("sv=2024&sig=abc", "sv=2024&sig=***"),
            ("as eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIn0.c2ln now", "as eyJ*** now"),
            ("postgres://me:hun/ter2@db/x", "postgres://me:***@db/x"),
            ("postgres://me:hun@ter2@db/x", "postgres://me:***@db/x"),
            ("redis://:h/u@n@db", "redis://:***@db"),
            ("https://me@example.org:hun/ter2@db", "https://***@example.org:***@db"),
            ("dial me:hun/t@r2@tcp(db)", "dial me:***@tcp(db)"),
        ] {
            assert_eq!(quote(line), expected);
            assert_eq!(quote(expected), expected);
        }
    }

    #[test]
    fn what_only_resembles_a_secret_stays() {
        for line in [
            "export LD_LIBRARY_PATH=/opt/llvm_pass:/opt/x",
            "http://viewer:7373",
            "tokenizer: loading max_tokens=512 --max-tokens 5",
            "mkdir -p /opt/x && docker run nvidia/cuda:12.4@sha256:ab",
            "pip install git+https://example.org/a/b@main",
            "undefined reference to std::cout@@GLIBCXX_3.4",
            "nvcc -DCMAKE_CUDA_ARCHITECTURES=89",
        ] {
            assert_eq!(quote(line), line);
        }
    }

    #[test]
    fn a_quote_is_short_and_cannot_drive_a_terminal() {
        assert_eq!(quote("a\x1b[2Jb\r"), "a[2Jb");
        assert_eq!(quote(&"é".repeat(900)).chars().count(), 401);
    }

    #[test]
    fn damaged_input_is_survived() {
        let line = "export HF_TOKEN=\"a b\" CUDA_HOME=/a --password é https://u:p@host\n";
        assert_sturdy(line, quote);
    }
}
