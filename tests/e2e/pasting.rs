//! Printed commands, pasted into the real shells that they are written for.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use serde_json::Value;

use crate::support::{Ran, User, assert_has, binary, fake};

const HIDES: &str = "cuda-visible-devices-hides-gpu";

fn script(fix: &Value, field: &str) -> String {
    let commands = fix[field].as_array().unwrap().iter().map(|command| command["text"].as_str().unwrap());
    commands.collect::<Vec<_>>().join("\n")
}

fn paste(user: &User, shell: &str, script: &str) -> Ran {
    let mut command = user.shell_or_program(Path::new(shell));
    let ran = Ran::from(command.args(["-c", script]).stdin(Stdio::null()).output().unwrap());
    assert_eq!(ran.status, Some(0), "{script}\n{}{}", ran.stdout, ran.stderr);
    ran
}

fn read(user: &User, name: &str) -> String {
    fs::read_to_string(user.path(name)).unwrap()
}

/// The fix for one shell works and is taken back, and the lasting one runs although cudoctor is not on PATH.
fn fixes_work_in(shell: &str, file: &str, setting: &str) {
    let user = User::with_driver("").with("SHELL", &format!("/usr/bin/{shell}")).with("CUDA_VISIBLE_DEVICES", "3");
    user.write(".profile", ". ~/.bashrc\n");
    let driver = format!("export LD_LIBRARY_PATH={}/working\n", fake().display());
    user.write(file, format!("{driver}{setting}\necho last > /dev/null\n"));
    let report = user.probe();
    let fixes = &report.expect("broken", HIDES)["fixes"];
    let (mend, undo) = (script(&fixes[0], "commands"), script(&fixes[0], "undo"));
    paste(&user, shell, &format!("{mend}\n{} probe", binary().display()));
    assert_has(&paste(&user, shell, &format!("{mend}\n{undo}\nenv")).stdout, "CUDA_VISIBLE_DEVICES=3");

    paste(&user, shell, &(script(&fixes[1], "commands") + " --yes"));
    let after = read(&user, file);
    assert!(!paste(&user, shell, &format!("{mend}\nsource ~/{file}\nenv")).stdout.contains("CUDA_VISIBLE"), "{after}");
    assert!(after.starts_with(&driver) && after.ends_with("\necho last > /dev/null\n"), "{after}");
}

#[test]
fn fixes_work_in_bash() {
    fixes_work_in("bash", ".bashrc", "export CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES:-3}");
    fixes_work_in("bash", ".profile", "if true; then\n  export CUDA_VISIBLE_DEVICES='3' # why|not & so on\nfi");
    fixes_work_in("bash", ".bashrc", "export CUDA_VISIBLE_DEVICES=5\nexport A=1 CUDA_VISIBLE_DEVICES=3 B=2");
}

#[test]
#[ignore = "needs zsh"]
fn fixes_work_in_zsh() {
    fixes_work_in("zsh", ".zshrc", "[[ -n $HOME ]] && export CUDA_VISIBLE_DEVICES=\"3\"");
}

#[test]
#[ignore = "needs fish"]
fn fixes_work_in_fish() {
    fixes_work_in("fish", ".config/fish/config.fish", "set -gx CUDA_VISIBLE_DEVICES 3");
}

#[test]
fn every_place_that_sets_a_harmful_value_is_named() {
    let user = User::with_driver("").with("CUDA_VISIBLE_DEVICES", "3");
    user.write(".profile", "export CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES:-3}\n. ~/.bashrc\n");
    user.write(".bashrc", "export CUDA_VISIBLE_DEVICES=7\nexport CUDA_VISIBLE_DEVICES=3\n");
    user.write("env/conda-meta/state", r#"{"env_vars": {"CUDA_VISIBLE_DEVICES": "3"}}"#);
    let prefix = user.path("env");
    let evidence = user.with("CONDA_PREFIX", prefix.to_str().unwrap()).probe().finding(HIDES)["evidence"].to_string();
    for place in ["~/.profile:1", "~/.bashrc:1", "~/.bashrc:2", "~/env/conda-meta/state"] {
        assert_has(&evidence, place);
    }
}

#[test]
fn a_proved_command_is_the_one_that_was_tried() {
    let rest = format!("/opt/llvm_pass:/opt/x:{}/working", fake().display());
    let user = User::with_driver("");
    let stubs = user.path("stubs");
    user.write("stubs/libcuda.so.1", fs::read(fake().join("stub/libcuda.so.1")).unwrap());
    let report = user.with("LD_LIBRARY_PATH", &format!("{}:{rest}", stubs.display())).probe();
    let fix = &report.expect("broken", "stub-libcuda-loaded")["fixes"][0];
    assert_eq!(
        (fix["trial"].as_str(), script(fix, "commands")),
        (Some("proved"), format!("export LD_LIBRARY_PATH={rest}"))
    );
}
