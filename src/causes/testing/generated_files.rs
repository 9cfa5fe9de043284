//! Mends generated start-up files with the real reader and the real writer, and asks the real shell what has changed.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, TestRunner};

use super::wsl;
use crate::causes::advice::variables::Setting;
use crate::child::Environment;
use crate::data_dir::DataDir;
use crate::mending::{Console, Draft, Journal, Reversal, State, Transaction};
use crate::watcher::Unwatched;

const BAD: &str = "/opt/cuda/stubs";

#[derive(Clone, Copy, Debug)]
enum Intent {
    Unset,
    Correct,
    DropEntry,
    ReplaceEntry,
}

/// In `settings`, N stands for the variable and V for its value. In `places`, S stands for a setting.
struct Grammar {
    shell: &'static [&'static str],
    file: &'static str,
    settings: &'static [&'static str],
    lists: &'static [&'static str],
    places: &'static [&'static str],
    bystanders: &'static [&'static str],
}

const BASH: Grammar = Grammar {
    shell: &["bash", "--norc"],
    file: ".bashrc",
    settings: &[
        "export N=V",
        "export N=\"V\"",
        "declare -x N=V",
        "export K=1 N=V L='a b'",
        "N=V; export N",
        "export  N=V K=2",
    ],
    lists: &[
        "BAD",
        "BAD:/a",
        "/a:BAD",
        "/a:BAD/:/b",
        "$ROOT/stubs:/a",
        "/a:${ROOT}/stubs",
        "$HOME/x:BAD:BAD",
        "$ROOT/a:$ROOT/stubs:$N",
        "$ROOT/stubs:$ROOT/a/b:$ROOT:$N",
        "BAD:$N",
        "/a:BAD${N:+:$N}",
    ],
    places: &[
        "S",
        "  S # CUDA_HOME=/x, é",
        "if true; then\n\tS\nfi",
        "[ -n \"$HOME\" ] && S",
        "export M=1; S; export O=2",
        "for i in 1; do S; done",
        "case a in a) S ;; esac",
        "{ S; }",
    ],
    bystanders: &[
        "",
        "# export CUDA_HOME=/opt/cuda/stubs",
        "export NOTE='export CUDA_HOME=/opt/cuda/stubs'",
        "alias cpu='CUDA_HOME=/opt/cuda/stubs python'",
        "cat > /dev/null <<END\nexport LD_LIBRARY_PATH=/opt/cuda/stubs\nEND",
        "unused() { export CUDA_HOME=/opt/cuda/stubs; }",
        "(export LD_LIBRARY_PATH=/opt/cuda/stubs)",
        "CUDA_HOME=/opt/cuda/stubs true",
        "export MY_CUDA_HOME=/opt/cuda/stubs",
        "export WINDOWS=line\r",
        "export TEXT=\"two\nlines ü\"",
    ],
};

const ZSH: Grammar = Grammar { shell: &["zsh", "-f"], file: ".zshrc", ..BASH };

const FISH: Grammar = Grammar {
    shell: &["fish", "--no-config"],
    file: "config.fish",
    settings: &["set -gx N V", "set --global --export N V", "set -x N V"],
    lists: &["BAD", "BAD /a", "/a \"BAD\"", "/a BAD /b", "$ROOT/stubs /a", "BAD $N", "/a:BAD"],
    places: &["S", "  S # é", "true; and S", "set -gx M 1; S; set -gx O 2"],
    bystanders: &[
        "",
        "# set -gx CUDA_HOME /opt/cuda/stubs",
        "set -gx MY_CUDA_HOME /opt/cuda/stubs",
        "set -e NOTHING; true",
    ],
};

impl Console for Unwatched {
    fn say(&self, _: &str) {}
}

fn variables_after(grammar: &Grammar, file: &Path) -> BTreeMap<String, String> {
    let mut shell = Command::new(grammar.shell[0]);
    shell.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", file.parent().unwrap()).env("ROOT", "/opt/cuda");
    let output =
        shell.args(&grammar.shell[1..]).arg("-c").arg(format!("source {}; env -0", file.display())).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{}", fs::read_to_string(file).unwrap());
    let printed = String::from_utf8(output.stdout).unwrap();
    let pairs = printed.split('\0').filter_map(|pair| pair.split_once('='));
    // A variable that is set and empty has no entries, as one that is unset has none.
    pairs
        .filter(|pair| *pair != ("LD_LIBRARY_PATH", ""))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

fn intended(intent: Intent, value: &str) -> Vec<&str> {
    let mut entries: Vec<_> = value.split(':').collect();
    let is_bad = |entry: &&str| entry.trim_end_matches('/') == BAD;
    if matches!(intent, Intent::Correct | Intent::ReplaceEntry) {
        let first = entries.iter().position(is_bad).unwrap();
        entries[first] = "/new";
    }
    entries.retain(|entry| !is_bad(entry) && !entry.is_empty());
    entries
}

fn mend_and_undo(grammar: &Grammar, intent: Intent, name: &str, [above, line, below]: [&str; 3]) {
    let home = tempfile::tempdir().unwrap();
    let (file, text) = (home.path().join(grammar.file), [above, line, below].concat());
    fs::write(&file, &text).unwrap();
    let mut before = variables_after(grammar, &file);
    let value = before.remove(name).unwrap();

    let mut machine = wsl().with_variable(name, &value);
    let mut known = Environment::default();
    [("ROOT", "/opt/cuda"), ("HOME", home.path().to_str().unwrap())]
        .iter()
        .for_each(|(name, value)| known.set(name, value));
    let mut reader = crate::facts::startup_files::Reader::new(&known);
    reader.read(&file);
    *machine.facts.startup_files.inner() = reader.finish();
    let setting = match intent {
        Intent::Unset | Intent::Correct => Setting::harmful(&machine, name, |_| false),
        Intent::DropEntry | Intent::ReplaceEntry => Setting::entry(&machine, name, BAD),
    };
    let substitute = matches!(intent, Intent::Correct | Intent::ReplaceEntry).then_some("/new");
    let remedy = setting.replaced_by(substitute).lasting_removal().unwrap();
    assert!(remedy.can_be_applied(), "{text}");

    let journal = Journal::open(&DataDir::open(Some(home.path())).unwrap(), &Unwatched).unwrap();
    let mut entry = journal.new_entry(Draft::new(&known).with(&remedy.actions, &machine.reader()).unwrap().steps);
    let transaction = Transaction { journal: &journal, environment: &known, console: &Unwatched };
    transaction.apply(&mut entry).unwrap();
    let (mended, mut after) = (fs::read_to_string(&file).unwrap(), variables_after(grammar, &file));
    assert!(mended.starts_with(above) && mended.ends_with(below), "{text}\nbecame\n{mended}");
    let new_value = after.remove(name).unwrap_or_default();
    assert_eq!(Vec::from_iter(new_value.split(':').filter(|it| !it.is_empty())), intended(intent, &value), "{mended}");
    let empty_entries =
        |list: &str| list.split_terminator(':').filter(|it| it.is_empty()).count() + usize::from(list.ends_with(':'));
    assert!(empty_entries(&new_value) <= empty_entries(&value), "{text}\nbecame\n{mended}");
    assert_eq!(after, before, "{mended}");

    let reversal = Reversal::of(&entry).unwrap();
    transaction.take_back(&mut entry, &reversal, State::Undone).unwrap();
    assert_eq!(fs::read_to_string(&file).unwrap(), text);
}

fn only_the_intended_value_changes(grammar: &Grammar, cases: u32) {
    let bystanders = || prop::collection::vec(select(grammar.bystanders), 0..4).prop_map(|lines| lines.join("\n"));
    let intents = select(&[Intent::Unset, Intent::Correct, Intent::DropEntry, Intent::ReplaceEntry][..]);
    let parts =
        (intents, select(grammar.settings), select(grammar.lists), select(grammar.places), bystanders(), bystanders());
    let config = Config { cases, ..crate::mangling::seeded() };
    let outcome = TestRunner::new(config).run(&parts, |(intent, setting, list, place, above, below)| {
        let (name, value) = match intent {
            Intent::Unset | Intent::Correct => ("CUDA_HOME", BAD.to_owned()),
            _ => ("LD_LIBRARY_PATH", list.replace('N', "LD_LIBRARY_PATH").replace("BAD", BAD)),
        };
        let line = place.replace('S', &setting.replace('N', name).replace('V', &value));
        let below = if below.is_empty() { below } else { format!("\n{below}") };
        mend_and_undo(grammar, intent, name, [&(above + "\n"), &line, &below]);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn only_the_intended_value_changes_in_bash() {
    only_the_intended_value_changes(&BASH, 500);
}

#[test]
#[ignore = "needs zsh and fish"]
fn only_the_intended_value_changes_in_zsh_and_fish() {
    only_the_intended_value_changes(&ZSH, 200);
    only_the_intended_value_changes(&FISH, 200);
}
