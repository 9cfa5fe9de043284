//! Seeded start-up files from a grammar of real constructs. SHELL_CASES says how many for each shell, and
//! SHELL_CASES_FROM the number of the first.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::{Home, Shell};

type Texts = &'static [&'static str];

/// `@` stands for a command, `NAME` for a variable and `VALUE` for its value. After `>>` follows another file.
struct Grammar {
    settings: Texts,
    lists: Texts,
    /// Other faults, whole.
    faults: Texts,
    places: Texts,
    /// Lines that rely on the one before them.
    followers: Texts,
    bystanders: Texts,
    /// No terminal runs these, so they must stay as they are.
    decoys: Texts,
    driver: &'static str,
}

const BASH: Grammar = Grammar {
    settings: &[
        "export NAME=VALUE",
        "export NAME=\"VALUE\"",
        "declare -gx NAME=VALUE",
        "export K=1 NAME=VALUE M='a b'",
        "NAME=VALUE; export NAME",
        "export NAME; NAME=VALUE",
        "export K=2 \\\n  NAME=VALUE",
        "export NAME=$(echo VALUE)",
        "my_value=VALUE; export NAME=$my_value",
        "eval \"export NAME=VALUE\"",
    ],
    lists: &[
        "STUBS",
        "STUBS:/a",
        "/a:STUBS/:/b",
        "$HOME/stubs:/a",
        "$HOME/x:STUBS:STUBS",
        "STUBS:${L-}",
        "/a:STUBS${L:+:$L}",
        "STUBS:$my_folder",
    ],
    faults: &[
        "export V=9 J=1",
        "export V=${V:-5}",
        ": ${V:=5}; export V",
        "ulimit -Sv 2000000",
        "ulimit -s 4096 -v 2000000",
        "set -a; V=5; set +a",
    ],
    places: &[
        "@",
        "@",
        "  @ # V=5, é",
        "if true; then\n\t@\nfi",
        "if [ -d /nowhere ]; then :; else @; fi",
        "[ -n \"$HOME\" ] && { @; }",
        "[ -d /nowhere ] ||\n  { @; }",
        "export M=1; @; export O=2",
        "{ @; } && export AFTER=1",
        "for my_i in 1 2; do @; done",
        "case a in a) @ ;; esac",
        "my_setup() {\n  @\n}\nmy_setup",
        ". ~/gpu.sh >> gpu.sh @",
        "for my_file in ~/rc.d/*.sh; do source \"$my_file\"; done >> rc.d/10.sh @",
    ],
    followers: &[
        "",
        "",
        "",
        "L=/opt/a:${L-}",
        "export L=/opt/a${L:+:$L}",
        "export COPY=${V-}",
        "echo \"GPUs: ${V-all}\"",
        "set -u; my_seen=${V+$V}; set +u",
        "[ -n \"${V-}\" ] && alias my_gpu=true",
    ],
    bystanders: &[
        "",
        "export NOTE='export V=5'",
        "alias my_cpu='V=5 python'",
        "export TEXT=\"two\nlines ü\"",
        "export NOISE=$RANDOM$RANDOM",
        "echo NOISE $(date +%N)",
        "echo Welcome",
        "export PATH=~/bin:$PATH",
        "export V=${V-0}",
        "ulimit -Sn 900",
        "my_list=(a b)",
    ],
    decoys: &[
        "# export V=5",
        "cat > /dev/null <<END\nexport V=5 L=STUBS\nEND",
        "my_unused() { export V=5 L=STUBS; }",
        "(export L=STUBS V=5)",
        "V=5 true",
        "if [ \"$HOSTNAME\" = cluster ]; then\n  export V=5\nfi",
        "[ \"$HOSTNAME\" = cluster ] && export V=5 L=STUBS; true",
    ],
    driver: "export L=${L:+$L:}WORKING",
};

const ZSH: Grammar = Grammar {
    faults: &[
        "export V=9 J=1",
        "[[ -d /tmp ]] && { export V=5 }",
        "typeset -gx V=5",
        "() { export V=$1 } 5",
        "for my_i (5) export V=$my_i",
        "if [[ -d /tmp ]] { export J=1 }",
        "ulimit -s 4096 -v 2000000",
    ],
    bystanders: &[
        "",
        "my_parts=(${(s.:.)PATH})",
        "setopt extended_glob",
        "my_files=(/etc/hosts(N.))",
        "alias my_cpu='V=5 python'",
        "export NOISE=$RANDOM$RANDOM",
        "path=(~/bin $path)",
        "export V=${V-0}",
        "repeat 2 my_count+=x",
        "print -P '%F{red}Welcome%f'",
    ],
    ..BASH
};

const FISH: Grammar = Grammar {
    settings: &[
        "set -gx NAME VALUE",
        "set --global --export NAME VALUE",
        "set -gx NAME \\\n  VALUE",
        "set -gx NAME (string split ' ' -- (echo VALUE))",
        "set my_value VALUE; set -gx NAME $my_value",
        "eval 'set -gx NAME VALUE'",
    ],
    lists: &[
        "STUBS",
        "STUBS /a",
        "/a \"STUBS\"",
        "/a \\\n  STUBS \\\n  /b",
        "~/stubs /a",
        "STUBS $L",
        "STUBS $my_folder",
    ],
    faults: &[
        "export V=5",
        "export L=/a:STUBS",
        "set -gxp L STUBS",
        "ulimit -Sv 2000000",
        "echo 'set -gx V 5' | source",
    ],
    places: &[
        "@",
        "  @ # é",
        "true; and @",
        "set -q my_nothing; or \\\n  @",
        "@ && set -gx AFTER 1",
        "test -d /tmp &&\n  @",
        "set -gx M 1; @; set -gx O 2",
        "if status is-interactive\n  @\nend",
        "begin; @; end",
        "switch a\ncase a\n  @\nend",
        "function my_setup\n  @\nend\nmy_setup",
        "true >> .config/fish/conf.d/gpu.fish @",
        "for my_file in ~/rc.d/*.fish; source $my_file; end >> rc.d/10.fish @",
    ],
    followers: &[
        "",
        "",
        "",
        "set -gx L /opt/a $L",
        "set -gx COPY $V",
        "echo \"GPUs: $V\"",
        "set -q V; and alias my_gpu true",
    ],
    bystanders: &[
        "",
        "set -gx NOTE 'set -gx V 5'",
        "set -gx NOISE (random)(random)",
        "echo Welcome",
        "set -q V; or set -gx V 0",
        "abbr --add my_short long",
        "set -gx PATH ~/bin $PATH",
    ],
    decoys: &[
        "# set -gx V 5",
        "function my_unused\n  set -gx V 5\n  set -gx L STUBS\nend",
        "V=5 true",
        "begin; set -lx V 5; end",
        "if test $hostname = cluster\n  set -gx V 5\nend",
        "test $hostname = cluster; and set -gx V 5; true",
    ],
    driver: "set -gx L $L WORKING",
};

/// What the user adds before one `fix`.
#[derive(Clone, Debug)]
struct Round {
    faults: Vec<String>,
    follower: &'static str,
    bystanders: [&'static str; 2],
    decoy: &'static str,
}

fn fault(grammar: &'static Grammar) -> impl Strategy<Value = String> {
    let values = select(&[("V", "5"), ("V", "-1"), ("V", "2,3"), ("J", "1")][..]);
    let values = prop_oneof![values, select(grammar.lists).prop_map(|list| ("L", list))];
    let setting = (select(grammar.settings), values)
        .prop_map(|(setting, (name, value))| setting.replace("NAME", name).replace("VALUE", value));
    let command = prop_oneof![4 => setting, 1 => select(grammar.faults).prop_map(str::to_owned)];
    (select(grammar.places), command).prop_map(|(place, command)| place.replace('@', &command))
}

/// The rounds, and the order in which their fixes are taken back.
fn case(grammar: &'static Grammar) -> impl Strategy<Value = (Vec<Round>, Vec<u32>)> {
    let faults = prop_oneof![3 => Just(1), 1 => Just(2)]
        .prop_flat_map(move |count| prop::collection::vec(fault(grammar), count));
    let round = (
        faults,
        select(grammar.followers),
        [select(grammar.bystanders), select(grammar.bystanders)],
        select(grammar.decoys),
    )
        .prop_map(|(faults, follower, bystanders, decoy)| Round { faults, follower, bystanders, decoy });
    let round = round.boxed();
    let rounds =
        select(&[1, 1, 1, 1, 2, 3][..]).prop_flat_map(move |count| prop::collection::vec(round.clone(), count));
    (rounds, Just(vec![1, 2, 3, 4, 5, 6]).prop_shuffle())
}

/// Whether every round was mended. The error is the harm that was done.
fn mend_and_undo(shell: Shell, grammar: &Grammar, rounds: &[Round], order: &[u32]) -> Result<bool, String> {
    let home = Home::new(shell);
    let mut written: BTreeMap<String, String> = BTreeMap::new();
    let mut append = |file: &str, text: &str| {
        home.append(file, &format!("{text}\n"));
        *written.entry(file.to_owned()).or_default() += &home.spelt_out(&format!("{text}\n"));
    };
    append(
        shell.file(),
        if shell == Shell::Fish { "set -g my_folder (echo /opt/mine)" } else { "my_folder=$(echo /opt/mine)" },
    );
    let mut is_mended = true;
    for round in rounds {
        append(shell.file(), round.bystanders[0]);
        for fault in &round.faults {
            let (own, other) = fault.split_once(" >> ").unwrap_or((fault, ""));
            append(shell.file(), own);
            other.split_once(' ').into_iter().for_each(|(file, text)| append(file, text));
        }
        for text in [round.decoy, round.follower, round.bystanders[1], grammar.driver] {
            append(shell.file(), text);
        }
        let copies = || home.read(shell.file()).matches(&home.spelt_out(&format!("\n{}\n", round.decoy))).count();
        let decoys = copies();
        let answer = home.fix(&["--fresh-shell"]).map_err(|harm| format!("{}\n{harm}", home.read(shell.file())))?;
        if copies() != decoys {
            return Err(format!("a line that no terminal runs was edited:\n{}", home.read(shell.file())));
        }
        // A later line may have put the fault right by itself.
        if !["mended", "nothing_to_mend"].contains(&answer["outcome"].as_str().unwrap()) {
            println!("Not mended: {round:#?}\n{}\n{}", answer["summary"], answer["left"]);
            is_mended = false;
        }
    }
    let fixes = std::fs::read_dir(home.user.path(".local/share/cudoctor/fixes")).unwrap().count() - 1;
    for id in order.iter().filter(|id| **id as usize <= fixes) {
        let undone = home.user.run(&["undo", &id.to_string(), "--yes"]);
        if undone.status != Some(0) {
            return Err(format!("undo {id} failed: {undone:?}"));
        }
    }
    match written.iter().find(|(file, text)| home.read(file) != **text) {
        Some((file, _)) => Err(format!("after undo in the order {order:?}, {file} is\n{}", home.read(file))),
        None => Ok(is_mended),
    }
}

fn nothing_else_changes(shell: Shell, grammar: &'static Grammar) {
    let number_in = |variable, default: u32| std::env::var(variable).map_or(default, |text| text.parse().unwrap());
    let (first, count) = (number_in("SHELL_CASES_FROM", 0), number_in("SHELL_CASES", 10));
    let (mut runner, cases) = (TestRunner::deterministic(), case(grammar));
    let (mut mended, mut harms) = (0, 0);
    let seeded = std::iter::repeat_with(|| cases.new_tree(&mut runner).unwrap().current());
    for (number, (rounds, order)) in (0..first + count).zip(seeded).skip(first as usize) {
        match mend_and_undo(shell, grammar, &rounds, &order) {
            Ok(is_mended) => mended += u32::from(is_mended),
            Err(harm) => {
                println!("Harm in case {number}: {rounds:#?}\n{harm}");
                harms += 1;
            }
        }
    }
    println!("{shell:?}: {mended} of {count} mended, {harms} harmed");
    assert!(harms == 0 && mended * 100 >= count * 95);
}

#[test]
fn nothing_else_changes_in_bash() {
    nothing_else_changes(Shell::Bash, &BASH);
}

#[test]
#[ignore = "needs zsh"]
fn nothing_else_changes_in_zsh() {
    nothing_else_changes(Shell::Zsh, &ZSH);
}

#[test]
#[ignore = "needs fish"]
fn nothing_else_changes_in_fish() {
    nothing_else_changes(Shell::Fish, &FISH);
}
