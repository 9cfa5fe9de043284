//! No argument and no secret is stored, by this release or from an earlier one.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::Stdio;

use flate2::read::ZlibDecoder;
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::{Service, User, Viewer, assert_has};

const FOLDER: &str = ".local/share/cudoctor";
const ARGUMENTS: [&str; 7] = [
    "-p",
    "hush1",
    "https://example.org/m.bin?sig=hush2",
    "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIn0.hush3",
    "postgres://me:hush/4@db",
    "postgres://me:a@hush5@db",
    "hush6",
];

/// The compressed bodies of the runs that have a secret in theirs.
fn bodies_with_secrets(database: &Connection) -> Vec<Vec<u8>> {
    let mut query = database.prepare("SELECT json_zlib FROM bodies").unwrap();
    let mut bodies: Vec<Vec<u8>> = query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
    bodies.retain(|body| std::io::read_to_string(ZlibDecoder::new(&body[..])).unwrap().contains("hush"));
    bodies
}

/// The files of the data folder that hold these bytes anywhere.
fn files_with(user: &User, bytes: &[u8]) -> Vec<String> {
    // Another process reads them, since closing a file here would drop this one's locks on it.
    let holds = |file: &Path| {
        let content = std::process::Command::new("cat").arg(file).output().unwrap().stdout;
        content.windows(bytes.len()).any(|window| window == bytes)
    };
    let files = fs::read_dir(user.path(FOLDER)).unwrap().map(Result::unwrap).filter(|file| holds(&file.path()));
    let mut names: Vec<_> = files.map(|file| file.file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_stores_no_secret(user: &User) {
    assert_eq!(files_with(user, b"hush"), [""; 0]);
    assert_eq!(bodies_with_secrets(&user.database()).len(), 0);
}

fn latest(user: &User) -> Value {
    serde_json::from_str(&user.run(&["show", "--json"]).stdout).unwrap()
}

#[test]
fn no_planted_secret_is_stored_or_exported() {
    let user = User::with_driver("")
        .with("CUDA_VISIBLE_DEVICES", "9")
        .with("CUDA_DB_PWD", "hush1")
        .with("PYTORCH_TOKEN_RW", "hush2");
    user.write(
        ".bashrc",
        "export CUDA_VISIBLE_DEVICES=9 HF_TOKEN_WRITE=hush3 MYSQL_PWD=hush4 U=https://hush5@example.org\n",
    );
    let log = "serve --hf-token hush6: CUDA_ERROR_NO_DEVICE\nAuthorization: Basic hush7 cudaErrorNoDevice\n";
    let explained = user.run(&["explain", &user.write("log", log), "--json"]).stdout;
    assert_has(&explained, "--hf-token ***");
    let mut texts = vec![explained, user.run(&["show", "--json"]).stdout];
    texts.extend(
        ["json", "markdown", "html"].map(|format| user.run(&["export", "--keep-private", "--format", format]).stdout),
    );
    for text in texts {
        assert!(text.contains("CUDA_VISIBLE_DEVICES=9") && !text.contains("hush"), "{text}");
    }
}

#[test]
fn a_watched_program_is_stored_by_name_and_what_it_repeats_of_its_arguments_is_masked() {
    let (host, viewer) = (User::with_driver(""), Viewer::start());
    host.script("train.sh", "echo \"CUDA error: out of memory in $1 $2 $3 $4 $5 $6\"; exit 3");
    host.run(&[&["run", "--", "sh", "-e", "train.sh"], &ARGUMENTS[..]].concat());
    let program = &latest(&host)["program"];
    assert_eq!(program["command"], "sh train.sh");
    assert_has(
        program["lines"][0].as_str().unwrap(),
        "out of memory in -p *** https://example.org/m.bin?sig=*** eyJ***",
    );
    viewer.report_once(&host);
    assert_stores_no_secret(&host);
    assert_stores_no_secret(&viewer.user);
}

#[test]
fn a_running_process_is_stored_by_name() {
    let user = User::with_driver("");
    user.script("serve.sh", "echo; read -r _");
    let mut command = user.shell_or_program(Path::new("bash"));
    let mut process =
        command.arg("serve.sh").args(ARGUMENTS).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    process.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let report = user.report(&["probe", "--pid", &process.id().to_string()]);
    process.wait().unwrap();
    assert_eq!(report["program"]["command"], "bash serve.sh");
    assert_stores_no_secret(&user);
}

#[test]
fn a_report_of_an_earlier_release_loses_its_secrets_at_every_way_in() {
    let mut report: Value = serde_json::from_str(include_str!("../fixtures/format-1/secrets.json")).unwrap();
    let command = format!("python train.py {}", ARGUMENTS.join(" "));
    report["program"] = json!({"command": command, "lines": [format!("failed: {}", ARGUMENTS[..6].join(" "))]});
    let text = report.to_string();

    let users = [(); 3].map(|()| User::with_driver(""));
    users[0].run(&["import", &users[0].write("run.json", &text)]);
    Service::start(&users[1]).post("/api/runs", &text);
    let form = format!("--b\r\nContent-Disposition: form-data; name=\"file\"\r\n\r\n{text}\r\n--b--\r\n");
    Service::start(&users[2]).send("POST", "/import", &[("content-type", "multipart/form-data; boundary=b")], form);
    let viewer = Viewer::start();
    let joining = json!({"protocol": 2, "host": {"id": "h", "name": "h"}, "token": "t".repeat(40)}).to_string();
    viewer.service.send_with_token("POST", "/api/agent/join", &crate::support::token(&viewer.user, "enrol"), &joining);
    viewer.service.send_with_token("POST", "/api/agent/runs", &"t".repeat(40), &text);

    for user in users.iter().chain([&viewer.user]) {
        let stored = latest(user);
        assert_eq!(stored["program"]["command"], "python train.py");
        assert_eq!(stored["findings"][0]["evidence"][2], "Set at ~/.bashrc:1: export CUDA_VISIBLE_DEVICES=9");
        assert_stores_no_secret(user);
    }
}

/// The fixture has the run of `format-1/secrets.json`, and two of a watched script with secrets in its arguments.
#[test]
fn the_upgrade_leaves_no_secret_in_any_run_free_page_log_or_copy() {
    let user = User::with_driver("");
    user.write(&format!("{FOLDER}/history.db"), include_bytes!("../fixtures/format-2/secrets.db"));
    // It stays open, as in a service that is still running, so its log stays too.
    let earlier = user.database();
    let bodies = bodies_with_secrets(&earlier);
    assert_eq!(bodies.len(), 2);
    let what_format_1_left = "
        UPDATE streaks SET first_change = 'CUDA_DB_PWD was removed: hush', run_before = 'pruned';
        UPDATE hosts SET profile = json_set(profile, '$.CUDA_DB_PWD', 'hush');
        INSERT INTO accepted_warnings VALUES ('h', 'c', 'Set at rc:1: export CUDA_HOME=/a low=hush');
        INSERT INTO viewers VALUES ('http://viewer', 't', 1, 'n', x'00');
        INSERT INTO outbox VALUES ('http://viewer', 3);
        INSERT INTO parts VALUES (0, x'', replace(hex(zeroblob(9000)), '0000', 'hush'));
        DELETE FROM parts WHERE id = 0;
        DELETE FROM runs WHERE seq = 2;";
    earlier.execute_batch(what_format_1_left).unwrap();
    earlier.execute("VACUUM INTO ?", [user.path(FOLDER).join("history-format-1.db").to_str()]).unwrap();
    assert_eq!(files_with(&user, b"hush"), ["history-format-1.db", "history.db", "history.db-wal"]);
    let marks = bodies.iter().map(|body| &body[body.len() - 32..]);
    assert!(marks.clone().all(|mark| !files_with(&user, mark).is_empty()));

    let watched = latest(&user);
    assert_eq!(watched["program"]["command"], "sh train.sh");
    assert_has(watched["program"]["lines"][0].as_str().unwrap(), "m.bin?sig=***");
    assert_has(&user.run(&["history"]).stdout, "note: after the upgrade");
    assert_has(&user.run(&["export", "470f75aa", "--keep-private"]).stdout, "export CUDA_VISIBLE_DEVICES=9");
    assert_stores_no_secret(&user);
    assert!(marks.into_iter().all(|mark| files_with(&user, mark).is_empty()));

    let number = |database: &Connection, query| database.query_one(query, [], |row| row.get::<_, u32>(0)).unwrap();
    assert_eq!(number(&earlier, "SELECT seq FROM outbox"), 3);
    assert_eq!(number(&earlier, "SELECT count(*) FROM unswept"), 0);
    let copy = Connection::open(user.path(FOLDER).join("history-format-2.db")).unwrap();
    assert_eq!([number(&copy, "PRAGMA user_version"), number(&copy, "SELECT count(*) FROM runs")], [2, 2]);
}

#[test]
fn a_file_that_cannot_be_swept_costs_no_history_and_is_swept_later() {
    let user = User::with_driver("");
    let old = include_bytes!("../fixtures/format-2/secrets.db");
    user.write(&format!("{FOLDER}/history.db"), old);
    user.write(&format!("{FOLDER}/history-format-1.db"), &old[..old.len() / 2]);
    assert_eq!(latest(&user)["program"]["command"], "sh train.sh");

    user.write(&format!("{FOLDER}/history-format-1.db"), old);
    assert_eq!(files_with(&user, b"hush"), ["history-format-1.db"]);
    latest(&user);
    assert_stores_no_secret(&user);
}
