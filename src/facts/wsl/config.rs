//! wsl.conf and .wslconfig as WSL reads them: the settings that hold, and the lines that it ignores.

use std::collections::BTreeMap;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};

use super::syntax::{self, Line};
use crate::facts::files;
use crate::facts::spot::{Document, Spot};
use crate::report::{Fact, secrets};

pub use super::syntax::size;

pub const WSL_CONF: &str = "/etc/wsl.conf";

#[derive(Clone, Copy, PartialEq)]
pub enum File {
    /// `/etc/wsl.conf`, for one distro.
    Distro,
    /// `%UserProfile%\.wslconfig`, for the whole VM.
    Machine,
}

#[derive(Clone, Copy)]
enum Type {
    Boolean,
    Integer,
    Size,
    Text,
}

/// The settings that bear on CUDA or on reaching the service. Other keys are never recorded, and
/// never called wrong: a later WSL may know them.
const KEYS: &[(File, &str, Type)] = &[
    (File::Distro, "gpu.enabled", Type::Boolean),
    (File::Distro, "gpu.appendLibPath", Type::Boolean),
    (File::Distro, "automount.enabled", Type::Boolean),
    (File::Distro, "automount.ldconfig", Type::Boolean),
    (File::Distro, "automount.root", Type::Text),
    (File::Distro, "interop.enabled", Type::Boolean),
    (File::Distro, "interop.appendWindowsPath", Type::Boolean),
    (File::Distro, "boot.systemd", Type::Boolean),
    (File::Machine, "wsl2.memory", Type::Size),
    (File::Machine, "wsl2.swap", Type::Size),
    (File::Machine, "wsl2.processors", Type::Integer),
    (File::Machine, "wsl2.gpuSupport", Type::Boolean),
    (File::Machine, "wsl2.safeMode", Type::Boolean),
    (File::Machine, "wsl2.kernel", Type::Text),
    (File::Machine, "wsl2.networkingMode", Type::Text),
    (File::Machine, "experimental.networkingMode", Type::Text),
    (File::Machine, "wsl2.vmIdleTimeout", Type::Integer),
    (File::Machine, "general.instanceIdleTimeout", Type::Integer),
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Config {
    pub path: String,
    pub utf16: bool,
    pub settings: BTreeMap<String, Setting>,
    pub ignored: Vec<Ignored>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub value: String,
    pub line: usize,
    /// Its key.
    pub spot: Option<Spot>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ignored {
    pub line: usize,
    pub text: String,
    pub reason: String,
    /// The known settings that have no effect because of this line.
    pub lost: Vec<String>,
}

impl Config {
    pub fn setting(&self, key: &str) -> Option<&Setting> {
        self.settings.get(key)
    }

    /// The setting, if it is there and has this value.
    pub fn flag_set_to(&self, key: &str, value: bool) -> Option<&Setting> {
        self.setting(key).filter(|setting| syntax::boolean(&setting.value) == Some(value))
    }
}

pub fn wsl_conf() -> Fact<Config> {
    read(File::Distro, Path::new(WSL_CONF))
}

pub fn read(file: File, path: &Path) -> Fact<Config> {
    Fact::from(files::bytes(path)).map(|bytes| parse(file, &files::show(path), &bytes))
}

pub fn parse(file: File, path: &str, bytes: &[u8]) -> Config {
    let (text, encoding, _) = UTF_8.decode(bytes);
    let document = Document::new(path, bytes);
    let mut config = Config { path: path.to_owned(), utf16: encoding != UTF_8, ..Config::default() };
    // In wsl.conf the first syntax error ends the reading. A byte-order mark is such an error.
    let mut fatal = (file == File::Distro && Encoding::for_bom(bytes).is_some()).then(|| {
        let mark = format!("the file is saved as {} with a byte-order mark", encoding.name());
        (ignored(1, text.lines().next().unwrap_or_default(), &mark, None), 0)
    });
    let (mut section, mut seen) = (String::new(), Vec::new());

    for (number, line) in syntax::logical_lines(&text) {
        let mut ignore = |reason: &str, lost| config.ignored.push(ignored(number, &line, reason, lost));
        match syntax::parse(&line) {
            Ok(Line::Blank) => {}
            Ok(Line::Section(name)) => section = name.to_owned(),
            Ok(Line::Setting { key, value }) => {
                let full_key = format!("{section}.{key}");
                let known = KEYS.iter().find(|(home, name, _)| *home == file && name.eq_ignore_ascii_case(&full_key));
                if let Some((error, later_settings)) = &mut fatal {
                    *later_settings += 1;
                    error.lost.extend(known.map(|(_, name, _)| name.to_string()));
                } else if let Some(&(_, name, kind)) = known {
                    if seen.contains(&name) {
                        let is_same = config.settings.get(name).is_some_and(|it| it.value.eq_ignore_ascii_case(&value));
                        if !is_same {
                            ignore("this key was set above, and the first one wins", Some(name));
                        }
                    } else if let Some(reason) = objection(kind, &value) {
                        ignore(reason, Some(name));
                    } else {
                        config.settings.insert(
                            name.to_owned(),
                            Setting { value, line: number, spot: document.spot_in_line(number, key) },
                        );
                    }
                    seen.push(name);
                } else if let Some((home, name)) = rightful_place(&full_key, key) {
                    ignore(&format!("this key belongs {}", describe_place(home, name)), Some(name));
                }
            }
            Err(reason) if file == File::Distro => {
                fatal.get_or_insert_with(|| (ignored(number, &line, reason, None), usize::from(!is_remark(&line))));
            }
            Err(_) if is_remark(&line) => {}
            Err(reason) => ignore(reason, None),
        }
    }
    if let Some((error, 1..)) = fatal {
        let reason = format!("{}; WSL stops reading there, so nothing from there on has any effect", error.reason);
        config.ignored.push(Ignored { reason, ..error });
    }
    config
}

fn ignored(line: usize, text: &str, reason: &str, lost: Option<&str>) -> Ignored {
    let lost = lost.map(str::to_owned).into_iter().collect();
    Ignored { line, text: secrets::quote(text), reason: reason.to_owned(), lost }
}

fn is_remark(line: &str) -> bool {
    line.trim_start().starts_with(';')
}

fn objection(kind: Type, value: &str) -> Option<&'static str> {
    match kind {
        Type::Boolean if syntax::boolean(value).is_none() => Some("the value must be true or false"),
        Type::Integer if !syntax::is_integer(value) => Some("the value must be a whole number"),
        Type::Size if size(value).is_none() => {
            Some("a size must be a whole number and a unit in capitals, such as 8GB")
        }
        _ => None,
    }
}

/// Where a known key belongs when it turns up in another section or in the other file.
fn rightful_place(full_key: &str, key: &str) -> Option<(File, &'static str)> {
    let is_distinctive = !["enabled", "root"].contains(&key.to_lowercase().as_str());
    let matches = |name: &str| {
        name.eq_ignore_ascii_case(full_key)
            || (is_distinctive && name.rsplit('.').next().is_some_and(|it| it.eq_ignore_ascii_case(key)))
    };
    KEYS.iter().find(|(_, name, _)| matches(name)).map(|&(home, name, _)| (home, name))
}

fn describe_place(home: File, name: &str) -> String {
    let file = if home == File::Distro { WSL_CONF } else { r"%UserProfile%\.wslconfig" };
    format!("under [{}] in {file}", name.split('.').next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::damage::{assert_sturdy, assert_sturdy_on_bytes};

    fn settings(config: &Config) -> Vec<String> {
        config.settings.iter().map(|(key, setting)| format!("{}: {key}={}", setting.line, setting.value)).collect()
    }

    fn ignored_lines(config: &Config) -> Vec<(usize, String)> {
        config.ignored.iter().map(|ignored| (ignored.line, ignored.lost.join(" "))).collect()
    }

    #[test]
    fn case_spaces_quotes_comments_and_crlf_change_nothing() {
        let config =
            parse(File::Distro, "", b"# mine\r\n [GPU] # why\r\n\tEnabled = \"FALSE\"  # off\r\n[user]\r\ndefault=me");
        assert_eq!(settings(&config), ["3: gpu.enabled=FALSE"]);
        assert!(config.flag_set_to("gpu.enabled", false).is_some() && config.ignored.is_empty());
    }

    #[test]
    fn a_syntax_error_loses_the_rest_of_wsl_conf_but_one_line_of_wslconfig() {
        let distro = parse(File::Distro, "", b"[boot]\nsystemd=true\n; off\n[gpu]\nenabled=false\n");
        assert_eq!(settings(&distro), ["2: boot.systemd=true"]);
        assert_eq!(ignored_lines(&distro), [(3, "gpu.enabled".to_owned())]);

        let machine = parse(File::Machine, "", b"[wsl2]\n; note\nkernel=C:\\kernels\\mine\nmemory=8GB\n");
        assert_eq!(settings(&machine), ["4: wsl2.memory=8GB"]);
        assert_eq!(ignored_lines(&machine), [(3, String::new())]);
    }

    #[test]
    fn a_semicolon_remark_that_costs_nothing_is_not_reported() {
        assert!(parse(File::Distro, "", b"[boot]\nsystemd=true\n; the end\n").ignored.is_empty());
    }

    #[test]
    fn the_first_of_two_keys_wins_even_when_its_value_is_refused() {
        let config = parse(File::Machine, "", b"[wsl2]\nmemory=8gb\nmemory=8GB\nswap=0\nswap=0\n");
        assert_eq!(settings(&config), ["4: wsl2.swap=0"]);
        assert_eq!(ignored_lines(&config), [(2, "wsl2.memory".to_owned()), (3, "wsl2.memory".to_owned())]);
    }

    #[test]
    fn a_key_in_the_wrong_place_is_named_and_an_unknown_key_is_not() {
        let config =
            parse(File::Distro, "", b"[wsl2]\nmemory=32GB\n[time]\nenabled=true\nuseWindowsTimezone=true\ngpu=true\n");
        assert_eq!(ignored_lines(&config), [(2, "wsl2.memory".to_owned())]);
        assert!(config.ignored[0].reason.ends_with(r"under [wsl2] in %UserProfile%\.wslconfig"));
    }

    #[test]
    fn a_byte_order_mark_is_fatal_only_in_wsl_conf() {
        let distro = parse(File::Distro, "", "\u{feff}[gpu]\nenabled=false\n".as_bytes());
        assert!(distro.settings.is_empty() && distro.ignored[0].reason.contains("byte-order mark"));

        let utf16: Vec<u8> = "\u{feff}[wsl2]\r\nmemory=8GB\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(settings(&parse(File::Machine, "", &utf16)), ["2: wsl2.memory=8GB"]);
    }

    #[test]
    fn lines_that_end_in_cr_alone_are_named_as_the_fault() {
        let config = parse(File::Machine, "", b"[wsl2]\rmemory=8GB\r");
        assert!(config.settings.is_empty() && config.ignored[0].reason.ends_with("not in CR alone"));
    }

    #[test]
    fn escapes_and_continued_lines_are_read_as_wsl_reads_them() {
        let config = parse(File::Machine, "", b"[wsl2]\nkernel=C:\\\\k\\\nernel\nswap=1T\n");
        assert_eq!(settings(&config), ["2: wsl2.kernel=C:\\kernel", "4: wsl2.swap=1T"]);
        assert_eq!(["8GB", "8", "8 GB", "1.5GB", "8GiB"].map(size), [Some(8 << 30), Some(8), None, None, None]);
    }

    #[test]
    fn damaged_input_is_survived() {
        let text = "[wsl2]\nmemory = 8GB # more\ngpuSupport=false\nkernel=\"C:\\\\a b\"\n[boot]\nsystemd=true\n[automount]\nroot=/a\n";
        // As in WSL itself, a backslash continues a line only before a bare LF.
        let continued = format!("{text}options=a\\\nb\n");
        for file in [super::File::Distro, super::File::Machine] {
            assert_sturdy(text, |text| {
                let mut config = super::parse(file, "", text.as_bytes());
                // A spot names the file's exact bytes.
                config.settings.values_mut().for_each(|setting| setting.spot = None);
                config
            });
            assert_sturdy_on_bytes(continued.as_bytes(), |bytes| super::parse(file, "", bytes));
        }
    }
}
