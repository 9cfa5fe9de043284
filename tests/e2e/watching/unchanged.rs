//! Each line of shell must print and end the same with `$RUN` empty as with cudoctor in it.

use std::path::Path;

use crate::support::{Ran, User, assert_has, binary};

/// Returns what both printed.
#[track_caller]
fn same(script: &str) -> String {
    let [without, with] = [String::new(), format!("{} run --", binary().display())].map(|run| {
        let user = User::with_driver("").with("RUN", &run).with("TERM", "xterm");
        user.write("terminal.py", include_str!("terminal.py"));
        let waiting = "await() { for _ in {1..3000}; do \"$@\" && return; sleep 0.02; done; echo never: \"$@\"; }";
        let ran = Ran::from(
            user.shell_or_program(Path::new("bash")).args(["-c", &format!("{waiting}\n{script}")]).output().unwrap(),
        );
        (ran.status, ran.stdout)
    });
    assert_eq!(with, without, "{script}");
    assert!(!with.1.contains("never:"), "{}", with.1);
    with.1
}

/// Counts each signal that it traps, until it is told to stop.
const COUNTER: &str =
    r#"echo 'trap "echo $1" $1; touch ready; until [ -e stop ]; do sleep 0.02; done 2>/dev/null' > counter"#;

#[test]
fn an_ignored_signal_stays_ignored() {
    let script = "nohup $RUN sh -c 'touch ready; sleep 0.5; echo alive' 2>&1 & await test -e ready; kill -HUP $!; wait $!; echo $?";
    assert_eq!(same(script), "alive\n0\n");
}

#[test]
fn a_signal_arrives_once_whether_it_is_sent_to_the_group_or_to_the_process() {
    for (signal, whom) in [("TERM", "-$!"), ("USR1", "-$!"), ("TERM", "$!"), ("ALRM", "$!"), ("XCPU", "$!")] {
        let send = format!(
            "await test -e ready; sleep 0.3; kill -{signal} -- {whom}; await test -s log; sleep 0.3; touch stop"
        );
        let script = format!("{COUNTER}; setsid $RUN bash counter {signal} > log & {send}; wait $!; echo $?; cat log");
        assert_eq!(same(&script), format!("0\n{signal}\n"));
    }
}

#[test]
fn no_signal_leaves_the_program_behind() {
    for signal in ["ALRM", "KILL"] {
        let is_gone = "gone() { ! grep -qs '^State:.[RS]' /proc/$(cat pid)/status; }; await gone";
        same(&format!(
            "$RUN sh -c 'echo $$ > pid; exec sleep 99' & await test -s pid; kill -{signal} $!; wait $!; echo $?; {is_gone}"
        ));
    }
}

#[test]
fn a_child_that_is_left_running_goes_on_and_is_not_waited_for() {
    let late = "sh -c '(until [ -e go ]; do sleep 0.02; done; echo e; /bin/touch done) & echo started'";
    assert_eq!(same(&format!("$RUN {late} > log 2>&1; touch go; await test -e done; cat log")), "started\ne\n");
    assert_eq!(same(&format!("{{ $RUN {late} 2>&1; touch go; }} | cat")), "started\ne\n");
    let chatty = "sh -c '(until [ -e stop ]; do echo chatter; done) &'";
    assert_eq!(same(&format!("{{ $RUN {chatty}; touch stop; echo returned >&3; }} 3>&2 2>&1 | cat > /dev/null")), "");
}

#[test]
fn a_failure_to_write_is_the_programs_own_and_a_slow_reader_loses_nothing() {
    assert_eq!(same("$RUN /bin/echo hi > /dev/full; echo $?"), "1\n");
    assert_eq!(same("$RUN yes | head -1; echo ${PIPESTATUS[0]}"), "y\n141\n");
    assert_eq!(same("$RUN bash -c 'ulimit -f 0; /bin/echo hi' | cat"), "hi\n");
    let unblock = "perl -MFcntl -e 'fcntl(STDOUT, F_SETFL, O_NONBLOCK); exec @ARGV'";
    let writer =
        r#"perl -e '$left = 300000; $left -= syswrite(STDOUT, "x" x ($left > 4096 ? 4096 : $left)) while $left'"#;
    assert_eq!(same(&format!("{unblock} $RUN {writer} | {{ sleep 0.5; wc -c; }}")), "300000\n");
}

#[test]
fn a_deleted_data_folder_adds_nothing_to_the_output() {
    assert_eq!(same("$RUN sh -c 'rm -rf ~/.local; /bin/echo a; sh -c \"/bin/echo b\"' 2>&1"), "a\nb\n");
}

#[test]
fn the_loaders_variables_and_the_open_files_are_the_users_own() {
    for own in ["", "LD_PRELOAD=", "LD_PRELOAD=libm.so.6"] {
        let show = "env | grep ^LD_ | sort; grep -z ^LD_ /proc/$$/environ | sort -z; ls /proc/self/fd";
        assert_has(&same(&format!("{own} $RUN sh -c '{show}' 2>&1")), "LD_LIBRARY_PATH=");
    }
}

#[test]
fn the_kernels_values_still_follow_the_variables() {
    let walk = "int main(int count, char** words, char** variables) { while (*variables++); return !*variables; }";
    assert_eq!(same(&format!("cc -x c - -o walk <<< '{walk}'; $RUN ./walk && $RUN env ./walk; echo $?")), "0\n");
}

#[test]
#[ignore = "needs root"]
fn machines_add_nothing_to_the_output_of_another_users_child() {
    assert_eq!(same("$RUN setpriv --reuid nobody /bin/echo a 2>&1"), "a\n");
}

#[test]
#[ignore = "needs less, and Python with curses"]
fn full_screen_programs_get_single_keys() {
    assert_eq!(same("seq 500 > text; python3 terminal.py text q $RUN less text"), "0 restored\n");
    let curses = "import curses, sys; sys.exit(curses.wrapper(lambda s: (s.addstr(\"ready\"), s.getch())[1]))";
    assert_eq!(same(&format!("python3 terminal.py ready A $RUN python3 -c '{curses}'")), "65 restored\n");
    assert_eq!(
        same("python3 terminal.py ready $'seven\\n' $RUN sh -c 'echo ready; read line; exit ${#line}'"),
        "5 restored\n"
    );
}

#[test]
fn a_script_runs_without_a_first_line_and_one_with_windows_line_ends_is_told_so() {
    assert_eq!(same("echo 'echo $1; exit 4' > plain; chmod +x plain; $RUN ./plain hello; echo $?"), "hello\n4\n");
    let user = User::with_driver("");
    for first_line in ["#!/bin/sh", "#!/usr/bin/env sh"] {
        let ran = user.run(&["run", &user.write("script", format!("{first_line}\r\necho hi\r\n"))]);
        assert_eq!(ran.status, Some(127));
        assert_has(&ran.stderr, "ends in CR LF");
    }
}
