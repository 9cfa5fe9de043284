//! What changed, the timeline, and the upkeep of stored runs.

use std::os::unix::process::CommandExt;

use serde_json::{Value, json};

use crate::support::{Ran, Report, Service, User, assert_has};

fn summaries(diff: &Value) -> Vec<&str> {
    diff["changes"].as_array().unwrap().iter().map(|change| change["summary"].as_str().unwrap()).collect()
}

#[test]
fn an_untouched_machine_has_no_changes_and_its_runs_fold_into_one_row() {
    let user = User::with_driver("");
    user.probe();
    user.driver_does("free_mib 230\nutilization 40");
    user.probe();
    assert_has(&user.run(&["diff"]).stdout, "Nothing that cudoctor records has changed");
    let history = user.run(&["history"]).stdout;
    assert!(history.lines().count() == 1 && history.contains("2 identical runs"), "{history}");
}

#[test]
fn a_broken_run_says_what_changed_and_the_three_interfaces_agree() {
    let user = User::with_driver("");
    let working = user.probe();
    user.driver_does("driver 590");
    let user = user.with("CUDA_VISIBLE_DEVICES", "-1");
    let broken = user.probe();
    let expected = [
        "CUDA_VISIBLE_DEVICES was set: -1",
        "The error \"CUDA_VISIBLE_DEVICES hides every GPU\" appeared",
        "Driver version was upgraded: 581.57 → 590.57",
    ];
    assert_eq!(summaries(&broken["since_it_worked"]), expected);

    let service = Service::start(&user);
    let query = format!("diff?from={}&to={}", working.id(), broken.id());
    assert_eq!(service.get(&format!("/api/{query}")).json(), broken["since_it_worked"]);
    for text in [
        user.run(&["show"]).stdout,
        user.run(&["history"]).stdout,
        service.get(&format!("/{query}")).text,
        service.get("/runs").text,
    ] {
        assert_has(&text, expected[0]);
    }
}

#[test]
fn a_pinned_run_is_the_baseline_and_a_chart_marks_the_new_driver() {
    let user = User::with_driver("");
    let first = user.report(&["bench", "copy"]);
    user.run(&["pin"]);
    user.driver_does("speed_percent 70\ndriver 590");
    for _ in 0..3 {
        user.report(&["bench", "copy"]).expect("warning", "slower-than-before");
    }
    let diff = Report::parse(&user.run(&["diff", "--json"]).stdout, "");
    assert!(
        diff["from"] == first.id() && summaries(&diff).contains(&"copy on GPU 0 got slower: 1.80 GB/s → 1.26 GB/s"),
        "{}",
        diff.0
    );
    let chart = Service::start(&user).get("/benchmarks").text;
    assert!(
        chart.contains("driver 590.57") && chart.contains("peak 2.00") && chart.matches("<circle").count() == 4,
        "{chart}"
    );
}

#[test]
fn an_accepted_warning_returns_only_when_its_subject_changes() {
    let user = User::with_driver("").with("CUDA_HOME", "/nowhere");
    user.write(".bashrc", "export CUDA_HOME=/nowhere\n");
    user.probe().expect("warning", "cuda-home-wrong");
    assert_eq!(user.run(&["accept", "cuda-home-wrong"]).status, Some(0));
    user.write(".bashrc", "alias l=ls\nexport CUDA_HOME=/nowhere\n");
    assert_eq!(user.probe().expect("ok", "cuda-home-wrong")["accepted"], true);
    let user = user.with("CUDA_HOME", "/elsewhere");
    user.probe().expect("warning", "cuda-home-wrong");

    user.driver_does("cuInit 999");
    user.probe();
    assert_has(&user.run(&["accept", "unexplained-failure"]).stderr, "only a warning can be accepted");
}

#[test]
fn a_note_and_a_pin_are_set_through_the_api_and_protect_their_run() {
    let user = User::with_driver("cuInit 999");
    let runs = [(); 3].map(|()| user.probe());
    let service = Service::start(&user);
    let patch =
        |run: &Report, body: Value| service.send("PATCH", &format!("/api/runs/{}", run.id()), &[], body.to_string());
    assert_eq!(patch(&runs[0], json!({"note": " before the update\r\n"})).json()["note"], "before the update");
    assert_eq!(patch(&runs[1], json!({"pinned": true})).json()["pinned"], true);
    assert_has(&patch(&runs[2], json!({"note": "x".repeat(2001)})).problem(400), "at most 2000");

    // The newest stays too, since its finding stands.
    user.probe();
    assert_has(&user.run(&["prune", "--keep", "0"]).stdout, "deleted: 1.");
    assert_eq!(service.get("/api/runs").json()["runs"].as_array().unwrap().len(), 3);
}

#[test]
fn a_retention_setting_prunes_after_each_run() {
    let user = User::with_driver("");
    let old = user.probe();
    let database = user.database();
    database.execute("UPDATE runs SET received_at = received_at - 9 * 86400", []).unwrap();
    for (days, status) in [("10", 0), ("8", 2)] {
        user.report(&["probe", "--retain-days", days]);
        assert_eq!(user.run(&["show", old.id()]).status, Some(status));
    }
}

#[test]
fn a_backup_made_beside_the_service_opens_whole_and_overwrites_nothing() {
    let user = User::with_driver("");
    let service = Service::start(&user);
    let made = service.get("/api/probe").report();
    user.write("copy/other", "");
    assert_eq!(user.run(&["backup", "copy/history.db"]).status, Some(0));
    assert_eq!(user.report(&["show", "--data-dir", "copy"]).0, made.0);
    assert_eq!(user.report(&["probe", "--data-dir", "copy"])["host"], made["host"]);
    assert_has(&user.run(&["backup", "copy/other"]).stderr, "File exists");
}

#[test]
fn a_deleted_data_folder_is_made_anew_under_a_running_service() {
    let user = User::with_driver("");
    let service = Service::start(&user);
    let mut run = service.get("/api/probe").json();
    std::fs::remove_dir_all(user.path(".local")).unwrap();
    run["id"] = "uploaded".into();
    assert_eq!(service.post("/api/runs", run.to_string()).status, 201);
    drop(service);
    assert_eq!(user.report(&["show", "uploaded"]).0, run);
}

#[test]
fn a_read_only_folder_is_read_and_backed_up_even_in_format_1() {
    let user = User::with_driver("");
    user.write("old/history.db", std::fs::read("tests/fixtures/format-1/history.db").unwrap());
    user.write("old/host-id", "old\n");
    let made = user.report(&["probe", "--data-dir", "new"]);
    let cudoctor = user.write("cudoctor", std::fs::read(crate::support::binary()).unwrap());
    let chmod =
        |words: &[&str]| assert!(user.shell_or_program("chmod".as_ref()).args(words).status().unwrap().success());
    chmod(&["-R", "a=rX", "old", "new"]);
    chmod(&["a=rwx", "."]);
    let run = |words: &[&str]| {
        let mut command = user.shell_or_program(cudoctor.as_ref());
        // Root may write anywhere.
        if nix::unistd::getuid().is_root() {
            command.uid(65534);
        }
        Ran::from(command.args(words).output().unwrap())
    };
    let ran = [
        &["history", "--data-dir", "old"][..],
        &["show", "--data-dir", "new", "--json"],
        &["pin", "--data-dir", "new"],
        &["backup", "copy.db", "--data-dir", "old"],
    ]
    .map(run);
    chmod(&["-R", "u+w", "old", "new"]);
    assert_has(&ran[0].stdout, "fine on Friday");
    assert_has(&ran[1].stdout, made.id());
    assert_has(&ran[2].stderr, "readonly");
    assert_eq!(ran[3].status, Some(0), "{ran:?}");
}

#[test]
fn the_history_is_filtered_and_paged_both_ways_and_always_shows_the_pinned_run() {
    let user = User::with_driver("").with("TZ", "UTC");
    let service = Service::start(&user);
    for day in 11..20 {
        let run = json!({"schema": 1, "id": format!("day{day}"), "created_at": format!("2026-03-{day}T23:00:00Z"),
            "host": {"id": "h", "name": "box"}, "tool_version": "1", "kind": "quick", "verdict": "ok"});
        service.post("/api/runs", run.to_string());
        user.run(&if day == 11 { vec!["pin", "day11"] } else { vec!["note", "latest", "seen"] });
    }
    let page = |query: &str| service.get(&format!("/api/runs?{query}")).json();
    let ids = |page: &Value| {
        page["runs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|run| &run["id"].as_str().unwrap()[3..])
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(ids(&page("since=2026-03-13&until=2026-03-14")), "14 13");
    assert_eq!([ids(&page("pinned=true")), ids(&page("noted=false"))], ["11", "11"]);
    assert_eq!(user.run(&["history", "--noted", "--since", "2026-03-18"]).stdout.lines().count(), 2);

    let second = page(&format!("limit=4&cursor={}", page("limit=4")["next"].as_str().unwrap()));
    let first = page(&format!("limit=4&newer_than={}", second["previous"].as_str().unwrap()));
    assert_eq!([ids(&second), ids(&first)], ["15 14 13 12", "19 18 17 16"]);
    assert!(first["previous"].is_null());
    assert_has(&service.get("/runs").text, "The baseline</a>");
    assert_has(&service.get("/runs?since=2026-03-19&until=").text, r#"Pinned: <a href="/runs/day11">"#);
    assert_has(&service.get("/api/runs?since=Friday").problem(400), "since");
}

#[test]
fn every_reference_in_the_openapi_document_resolves_and_every_route_exists() {
    let user = User::with_driver("");
    let service = Service::start(&user);
    let document = service.get("/api/openapi.json").json();
    for reference in document.to_string().split("\"$ref\":\"#").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(document.pointer(reference).is_some(), "{reference} leads nowhere");
    }
    let page = service.get("/api").text;
    for path in [
        "/api/probe",
        "/api/bench",
        "/api/explain",
        "/api/runs",
        "/api/runs/{id}",
        "/api/diff",
        "/api/hosts",
        "/api/jobs/{id}",
        "/healthz",
    ] {
        assert!(document["paths"][path].is_object() && page.contains(path), "{path}");
    }
}
