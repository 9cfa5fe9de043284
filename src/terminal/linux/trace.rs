//! Starts a shell with a hook that reports each command which sets a variable. Each shell needs its own way in.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::start::{Printed, Start};
use crate::child::Environment;
use crate::facts::files;
use crate::facts::startup_files::{Event, TracedStart};
use crate::fix::action::Dialect;
use crate::report::Lossy;
use crate::report::text::pattern;

const NAMES: &str = "CUDOCTOR_NAMES";
const BASH_HOOK: &str = include_str!("scripts/trace.bash");
const FISH_HOOK: &str = include_str!("scripts/trace.fish");
/// fish reads the files of conf.d in the order of their names, digits first.
const FISH_HOOK_FILE: &str = "conf.d/0000-cudoctor.fish";

static FISH_CALL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\t.* line ([0-9]+) of file (.*)$"));

/// With the environment that the shell hands on, if it got that far.
pub fn run(start: &Start, names: &[String]) -> Result<(TracedStart, Option<Environment>)> {
    let mut hooked = start.clone();
    hooked.environment.set(NAMES, names.join(" "));
    let home = start.home();
    let scratch = tempfile::tempdir()?;
    let reads_its_own_files = start.scripts.is_empty();
    let (printed, last_file) = match (start.dialect(), reads_its_own_files) {
        (Dialect::Zsh, _) => in_zsh(hooked, &home, scratch.path())?,
        (Dialect::Fish, true) => in_fish(hooked, &home, scratch.path())?,
        (_, true) => in_bash(hooked)?,
        (dialect, false) => {
            let hook = if dialect == Dialect::Fish { FISH_HOOK } else { BASH_HOOK };
            (hooked.run_commands(&(hook.to_owned() + &start.reading(&start.scripts)))?, start.scripts.last().cloned())
        }
    };
    let events = printed.records.iter().filter_map(|record| event(record, start.dialect(), &home)).collect();
    Ok((TracedStart { events, last_file: last_file.map(files::show) }, printed.environment().ok()))
}

/// bash takes no hook from outside, so it is told to read the files that it would have read by itself. It also stands
/// in for the plainer shells.
fn in_bash(mut start: Start) -> Result<(Printed, Option<PathBuf>)> {
    let is_a_login = start.options.contains(&"-l");
    let own_file = if is_a_login { start.profile() } else { Some(start.home().join(".bashrc")) };
    let mut files = files::matching("/etc", if is_a_login { "profile" } else { "bash.bashrc" });
    files.extend(own_file.clone());
    if !start.is_bash() {
        start.shell = super::bash(&start.environment)?;
    }
    start.options.splice(..0, ["--noprofile", "--norc"]);
    Ok((start.run_commands(&(BASH_HOOK.to_owned() + &start.reading(&files)))?, own_file))
}

/// zsh reads our .zshenv in place of the user's. It installs the hook, and then puts the real folder back.
fn in_zsh(mut start: Start, home: &Path, scratch: &Path) -> Result<(Printed, Option<PathBuf>)> {
    let hook = include_str!("scripts/trace.zsh");
    fs::write(scratch.join(".zshenv"), format!("{hook}unset ZDOTDIR\n[[ ! -f ~/.zshenv ]] || source ~/.zshenv\n"))?;
    start.environment.set("ZDOTDIR", scratch);
    let printed = start.run_commands("builtin printf '\\0cudoctor\\0folder\\0%s\\0' \"${ZDOTDIR-}\"\n")?;
    let folder = printed.records.iter().find_map(|record| match &record[..] {
        [kind, folder, ..] if kind == "folder" && !folder.is_empty() => Some(Path::new(folder)),
        _ => None,
    });
    let last_file =
        [".zlogin", ".zshrc"].map(|name| folder.unwrap_or(home).join(name)).into_iter().find(|it| it.exists());
    Ok((printed, last_file))
}

/// fish is given a folder of links to the user's settings, with the hook as the first of them.
fn in_fish(mut start: Start, home: &Path, scratch: &Path) -> Result<(Printed, Option<PathBuf>)> {
    let (real, mirror) = (home.join(".config/fish"), scratch.join("fish"));
    fs::create_dir_all(mirror.join("conf.d"))?;
    for folder in ["", "conf.d"] {
        for name in files::names(real.join(folder)).into_option().unwrap_or_default() {
            let (file, link) = (real.join(folder).join(&name), mirror.join(folder).join(&name));
            match name.as_str() {
                "conf.d" => {}
                // fish would write through a link.
                "fish_variables" => drop(fs::copy(file, link)?),
                _ => symlink(file, link)?,
            }
        }
    }
    fs::write(mirror.join(FISH_HOOK_FILE), format!("set --erase XDG_CONFIG_HOME\n{FISH_HOOK}"))?;
    start.environment.set("XDG_CONFIG_HOME", scratch);
    let mut printed = start.run("")?;
    for field in printed.records.iter_mut().filter(|record| record[0] == "set").flatten() {
        *field = field.replace(&files::show(&mirror), &files::show(&real));
    }
    Ok((printed, Some(real.join("config.fish"))))
}

fn event(record: &[String], dialect: Dialect, home: &Path) -> Option<Event> {
    let [kind, variable, place, value, ..] = record else { return None };
    if kind != "set" {
        return None;
    }
    let (file, line) = if dialect == Dialect::Fish { innermost_call(place) } else { place.rsplit_once(':')? };
    Some(Event {
        variable: variable.clone(),
        file: file.strip_prefix("~/").map_or_else(|| file.to_owned(), |rest| files::show(home.join(rest))),
        line: line.parse().unwrap_or_default(),
        value: value.strip_prefix('=').map(str::to_owned),
    })
}

/// The file and the line of the first call outside the hook. fish lists its own call of a handler, which has no true
/// line, above the command that set it off.
fn innermost_call(calls: &str) -> (&str, &str) {
    let from_the_user = calls.rsplit_once("in event handler").map_or(calls, |(_, rest)| rest);
    let places = FISH_CALL.captures_iter(from_the_user).map(|call| call.extract().1);
    let mut places = places.filter(|[_, file]| !file.ends_with(FISH_HOOK_FILE));
    places.next().map_or(("", ""), |[line, file]| (file, line))
}
