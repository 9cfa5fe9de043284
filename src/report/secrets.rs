//! Keeps tokens and passwords out of the lines that a report quotes.

use std::sync::LazyLock;

use regex::Regex;

const MASKED: &str = "$1$2$3$5***$4";
const LONGEST_QUOTE: usize = 400;

/// The capture groups are what stays readable.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r#"(?i-u:([\w-]*(?:token|secret|passw(?:or)?d|credential|api[_-]?key|_key|_pass|_pat)\b[\w-]*["']?\s*[=:]\s*))(?:"[^"]*"|'[^']*'|[^\s;&]+)"#,
        r#"|(?i-u:(--(?:token|password|secret|api-key)\s+|bearer\s+))[^\s;&]+"#,
        r"|(://[^/\s:@]+:)[^/\s@]+(@)",
        r"|(?-u:\b)(hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[abp]-|AKIA|nvapi-)[A-Za-z0-9_-]{16,}",
    ))
    .expect("the pattern is valid")
});

/// A line fit to store: secrets masked, control characters dropped, and cut to a readable length.
pub fn quote(line: &str) -> String {
    let printable: String = line.trim().replace('\t', " ").chars().filter(|c| !c.is_control()).collect();
    super::shortened(&SECRET.replace_all(&printable, MASKED), LONGEST_QUOTE)
}

/// A variable's value, whole, unless its name or its content marks a secret.
pub fn mask_value(name: &str, value: &str) -> String {
    if SECRET.is_match(&format!("{name}=x")) {
        "***".to_owned()
    } else {
        SECRET.replace_all(value, MASKED).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::quote;
    use crate::mangling::assert_sturdy;

    #[test]
    fn secrets_are_masked_and_the_rest_is_kept() {
        for (line, expected) in [
            ("export HF_TOKEN=abc123 CUDA_VISIBLE_DEVICES=1", "export HF_TOKEN=*** CUDA_VISIBLE_DEVICES=1"),
            ("AWS_SECRET_ACCESS_KEY='a b'; run", "AWS_SECRET_ACCESS_KEY=***; run"),
            ("pip -i https://me:hunter2@example.org/simple", "pip -i https://me:***@example.org/simple"),
            ("login --token abc", "login --token ***"),
            ("using hf_abcdefghijklmnopqrstuvwx now", "using hf_*** now"),
            ("export LD_LIBRARY_PATH=/usr/local/cuda/lib64", "export LD_LIBRARY_PATH=/usr/local/cuda/lib64"),
        ] {
            assert_eq!(quote(line), expected);
        }
    }

    #[test]
    fn a_quote_is_short_and_cannot_drive_a_terminal() {
        assert_eq!(quote("a\x1b[2Jb\r"), "a[2Jb");
        assert_eq!(quote(&"é".repeat(900)).chars().count(), 401);
    }

    #[test]
    fn a_port_is_no_password() {
        assert_eq!(
            super::quote("http://viewer:7373 and http://ann:pw@proxy:3128"),
            "http://viewer:7373 and http://ann:***@proxy:3128"
        );
    }

    #[test]
    fn damaged_input_is_survived() {
        assert_sturdy("export HF_TOKEN=\"a b\" --password é https://u:p@host\n", super::quote);
    }
}
