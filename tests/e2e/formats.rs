//! What a released version stored opens, whole, in this one. The fixtures are never edited.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Service, User, assert_has};

const HISTORY: &str = ".local/share/cudoctor/history.db";

fn fixture(name: &str) -> PathBuf {
    Path::new("tests/fixtures/format-1").join(name)
}

fn read_json(name: &str) -> Value {
    serde_json::from_slice(&fs::read(fixture(name)).unwrap()).unwrap()
}

#[test]
fn a_history_of_format_1_keeps_its_runs_marks_tokens_hosts_and_queue() {
    open_whole(&fixture("history.db"));
}

/// Its fixture is that of format 1, upgraded, in which one more host has joined and been revoked.
#[test]
fn a_history_of_format_2_also_keeps_who_is_kept_out_and_the_hosts_id() {
    assert_has_what_format_2_added(&open_whole(Path::new("tests/fixtures/format-2/history.db")));
}

/// Its fixture is that of format 2, upgraded.
#[test]
fn a_history_of_format_3_keeps_the_same() {
    assert_has_what_format_2_added(&open_whole(Path::new("tests/fixtures/format-3/history.db")));
}

/// Its fixture is that of format 3, upgraded.
#[test]
fn a_history_of_format_4_keeps_the_same() {
    assert_has_what_format_2_added(&open_whole(Path::new("tests/fixtures/format-4/history.db")));
}

fn assert_has_what_format_2_added(user: &User) {
    let text = |query: &str| user.database().query_one(query, [], |row| row.get::<_, String>(0)).unwrap();
    assert_eq!(text("SELECT host_id FROM members WHERE revoked_with NOT NULL"), "kept-out");
    assert_eq!(text("SELECT DISTINCT host_id FROM bans"), "kept-out");
    assert_eq!(user.probe()["host"]["id"], "d06856c2-a00d-408b-a297-33a14b655df9");
}

fn open_whole(history: &Path) -> User {
    let user = User::with_driver("");
    user.write(HISTORY, fs::read(history).unwrap());
    let (service, expected) =
        (Service::start_with(&user, &["--listen=0", "--require-auth"]), read_json("expected.json"));
    let send = |method, path: &str, token: &str, body: &str| {
        service.send_with_token(method, path, expected[token].as_str().unwrap(), body)
    };
    let get = |path: &str| send("GET", path, "read_token", "");

    let listed = get("/api/runs").json()["runs"].as_array().unwrap().clone();
    let whole: Vec<_> =
        listed.iter().map(|run| get(&format!("/api/runs/{}", run["id"].as_str().unwrap())).json()).collect();
    assert_eq!(json!(whole), expected["runs"]);
    for run in &listed {
        assert_has(&get(&format!("/runs/{}", run["id"].as_str().unwrap())).text, "The way to a verified kernel");
    }
    assert_has(&get("/runs").text, "The baseline</a>: <q>fine on Friday</q>");
    assert_has(&get("/hosts").text, "Bench 3");
    let hosts = get("/api/hosts").json()["hosts"].as_array().unwrap().clone();
    assert_has(&hosts.iter().map(|host| host["standing"].to_string()).collect::<String>(), "linux-driver-in-wsl");

    let check_in = json!({"protocol": 2, "name": "n", "agent_version": "0.1.0", "turn": 99, "nonce": "n".repeat(40), "wait_seconds": 0, "silent_after_seconds": 1});
    assert_eq!(send("POST", "/api/agent/check-in", "host_token", &check_in.to_string()).json()["clone"], false);
    let count = |table: &str| {
        user.database().query_one(&format!("SELECT count(*) FROM {table}"), [], |row| row.get::<_, u32>(0)).unwrap()
    };
    assert_eq!(["accepted_warnings", "viewers", "outbox"].map(count), [1, 1, 4]);
    assert!(user.probe()["warnings"].is_null());
    user
}

#[test]
fn an_export_of_format_1_is_imported_whole_however_windows_has_saved_it() {
    let text = fs::read_to_string(fixture("export.json")).unwrap();
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |unit: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    for bytes in
        [text.clone().into_bytes(), marked.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
    {
        let user = User::with_driver("");
        assert_eq!(user.run(&["import", &user.write("run.json", bytes)]).status, Some(0));
        assert_eq!(
            serde_json::from_str::<Value>(&user.run(&["show", "--json"]).stdout).unwrap(),
            read_json("export.json")
        );
        assert_has(&user.run(&["show"]).stdout, "[linux-driver-in-wsl]");
    }
}

#[test]
fn a_history_that_is_newer_damaged_or_foreign_is_named_and_left_untouched() {
    let sound = fs::read(fixture("history.db")).unwrap();
    let patched = |at: usize, bytes: &[u8]| [&sound[..at], bytes, &sound[at + bytes.len()..]].concat();
    // SQLite has its user_version at byte 60, and its application_id at 68.
    for (bytes, reason) in [
        (patched(60, &[0, 0, 1, 0]), "written by a later cudoctor"),
        (patched(68, b"else"), "another program's database"),
        (patched(4096, &[0xAA; 4096]), "it is damaged"),
        (sound[..sound.len() / 2].to_vec(), "it is damaged"),
        (b"someone's text ".repeat(20), "it is damaged"),
    ] {
        let user = User::with_driver("");
        let file = user.write(HISTORY, &bytes);
        assert_has(&user.probe()["warnings"].to_string(), reason);
        for command in [&["history"][..], &["prune", "--keep", "0"], &["serve", "--listen=0", "--require-auth"]] {
            let ran = user.run(command);
            assert!(ran.status == Some(2) && ran.stderr.contains(reason) && ran.stderr.contains(&file), "{ran:?}");
        }
        assert!(fs::read(file).unwrap() == bytes, "{reason}");
    }
}
