//! A host is who it says it is, and its requests end.

use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::{Agent, User, Viewer, assert_has, eventually, signal, token};

fn copy_of(original: &User) -> User {
    let copy = User::with_driver("cuMemAlloc 4242");
    assert!(Command::new("cp").arg("-a").arg(original.path(".local")).arg(copy.path("")).status().unwrap().success());
    copy
}

fn hanging_request(viewer: &Viewer, host: &User) -> Value {
    host.driver_does("triad hang");
    let request = viewer.send("POST", "/api/hosts/all/bench?measures=triad", "").json()["requests"][0].clone();
    eventually(|| (state_of(viewer, &request) == "running").then_some(request.clone()))
}

fn state_of(viewer: &Viewer, request: &Value) -> Value {
    viewer.send("GET", &format!("/api/requests/{}", request["id"].as_str().unwrap()), "").json()["state"].clone()
}

#[test]
fn a_revoked_host_and_its_clones_stay_out_with_any_older_line_until_they_are_let_back() {
    let (mut viewer, host) = (Viewer::start(), User::with_driver(""));
    viewer.report_once(&host);
    let (id, clone) = (viewer.host_with(None), copy_of(&host));
    for user in [&host, &clone] {
        user.run(&viewer.agent(&["--once"]));
    }
    let clones_id = viewer.host_with(Some("unexplained-failure"));
    let second_line = token(&viewer.user, "enrol");
    viewer.send("POST", &format!("/api/hosts/{id}/revoke"), "");
    viewer.kill();
    viewer.start_again();

    let with_line = |user: &User, line: &str| user.run(&viewer.agent(&["--once", "--token", line]));
    for user in [&host, &clone] {
        assert_has(&with_line(user, &second_line).stderr, "revoked or removed after that line was made");
    }
    let revoked = || viewer.hosts().iter().filter(|host| host["revoked"] == true).count();
    assert_eq!((revoked(), viewer.hosts().len()), (2, 2));
    viewer.send("POST", &format!("/api/hosts/{id}/let-back"), "");
    assert_eq!([&host, &clone].map(|user| with_line(user, &second_line).status), [Some(0); 2]);
    assert_eq!((revoked(), viewer.hosts().len()), (0, 2));

    viewer.send("POST", &format!("/api/hosts/{id}/revoke"), "");
    viewer.report_once(&clone);
    assert_eq!((revoked(), viewer.hosts()[0]["id"].as_str()), (1, Some(clones_id.as_str())));
    viewer.send("DELETE", &format!("/api/hosts/{clones_id}"), "");
    assert_eq!(with_line(&clone, &second_line).status, Some(2));
}

#[test]
fn join_lines_are_listed_and_revoked() {
    let viewer = Viewer::start();
    let secret = viewer.send("POST", "/api/invitations", "").json()["token"].as_str().unwrap().to_owned();
    let path =
        format!("/invitations/{}/revoke", viewer.list("/api/invitations", "invitations")[0]["id"].as_str().unwrap());
    let page = viewer.send("GET", "/hosts", "").text;
    assert!(page.contains(&path) && !page.contains(&secret));
    viewer.send("POST", &path, "");
    assert_has(&User::with_driver("").run(&viewer.agent(&["--token", &secret])).stderr, "has been revoked");
}

#[test]
fn a_copy_of_a_connected_host_is_the_clone_whether_that_waits_or_works() {
    for is_working in [false, true] {
        let (viewer, host) = (Viewer::start(), User::with_driver("").with("CUDOCTOR_DRIVER_TIMEOUT", "3600"));
        let _agent = viewer.join(&host);
        let id = viewer.host_with(None);
        // Its third check-in is the one that waits.
        let turn =
            || viewer.user.database().query_one("SELECT turn FROM members", [], |row| row.get::<_, u32>(0)).unwrap();
        eventually(|| (turn() >= 3).then_some(()));
        let request = is_working.then(|| hanging_request(&viewer, &host));

        // A backup is a copy that is whole, even while the agent writes.
        let copy = User::with_driver("cuMemAlloc 4242");
        copy.write(".local/share/cudoctor/other", "");
        host.run(&["backup", copy.path(".local/share/cudoctor/history.db").to_str().unwrap()]);
        let _copys_agent = Agent::start(&copy, &viewer.agent(&[]));
        let clone =
            viewer.send("GET", &format!("/api/hosts/{}", viewer.host_with(Some("unexplained-failure"))), "").json();
        assert_eq!((clone["clone_of"].as_str(), viewer.host_with(None)), (Some(id.as_str()), id.clone()));
        assert!(!Agent::log(&host).contains("copy of another"));
        assert!(request.is_none_or(|request| state_of(&viewer, &request) == "running"));
    }
}

#[test]
fn an_agent_that_is_stopped_or_killed_during_a_request_fails_it_and_is_silent() {
    for ending in [Signal::SIGTERM, Signal::SIGKILL] {
        let (viewer, host) = (Viewer::start(), User::with_driver("").with("CUDOCTOR_DRIVER_TIMEOUT", "3600"));
        let agent = viewer.join(&host);
        viewer.host_with(None);
        let request = hanging_request(&viewer, &host);
        signal(agent.0.id(), ending);
        assert_has(viewer.ended(&request)["error"].as_str().unwrap(), "the agent was stopped");
        eventually(|| (viewer.hosts()[0]["silent"] == true).then_some(()));
    }
}

#[test]
fn a_request_waits_for_the_next_visit_of_a_host_that_reports_once() {
    let (viewer, host) = (Viewer::start(), User::with_driver(""));
    viewer.report_once(&host);
    let request = viewer.send("POST", "/api/hosts/all/probe", "").json()["requests"][0].clone();
    viewer.user.database().execute("UPDATE requests SET expires_at = expires_at - 86400", []).unwrap();
    viewer.report_once(&host);
    assert_eq!(state_of(&viewer, &request), "done");
}

#[test]
fn a_viewer_whose_history_was_deleted_takes_nothing_and_turns_no_host_away() {
    let (viewer, host) = (Viewer::start(), User::with_driver(""));
    viewer.report_once(&host);
    viewer.user.run(&["backup", "copy.db"]);
    std::fs::remove_dir_all(viewer.user.path(".local")).unwrap();
    assert_has(&host.run(&viewer.agent(&["--once"])).stderr, "it has been deleted");
    viewer.user.write(".local/share/cudoctor/history.db", std::fs::read(viewer.user.path("copy.db")).unwrap());
    assert_eq!((host.run(&viewer.agent(&["--once"])).status, viewer.list("/api/runs", "runs").len()), (Some(0), 3));
}

#[test]
fn a_removed_clone_that_joins_again_leaves_its_revoked_original_alone() {
    let (viewer, host) = (Viewer::start(), User::with_driver(""));
    viewer.report_once(&host);
    let (id, clone) = (viewer.host_with(None), copy_of(&host));
    for user in [&host, &clone] {
        user.run(&viewer.agent(&["--once"]));
    }
    viewer.send("POST", &format!("/api/hosts/{id}/revoke"), "");
    viewer.send("DELETE", &format!("/api/hosts/{}", viewer.host_with(Some("unexplained-failure"))), "");
    viewer.report_once(&clone);
    assert_ne!(viewer.host_with(Some("unexplained-failure")), id);
    assert_eq!(viewer.send("GET", &format!("/api/hosts/{id}"), "").json()["revoked"], true);
}

#[test]
fn copies_that_start_together_never_take_a_connected_hosts_identity() {
    let (viewer, host) = (Viewer::start(), User::with_driver(""));
    let _agent = viewer.join(&host);
    let id = viewer.host_with(None);
    for round in 1..=3 {
        let copies = [(); 3].map(|()| User::with_driver("cuMemAlloc 4242"));
        for copy in &copies {
            copy.write(".local/share/cudoctor/other", "");
            host.run(&["backup", copy.path(".local/share/cudoctor/history.db").to_str().unwrap()]);
        }
        let _agents = copies.each_ref().map(|copy| Agent::start(copy, &viewer.agent(&[])));
        let count_clones = || viewer.hosts().iter().filter(|host| host["latest"]["verdict"] == "broken").count();
        eventually(|| (count_clones() == 3 * round).then_some(()));
        assert!(viewer.host_with(None) == id && !Agent::log(&host).contains("copy of another"));
    }
}

#[test]
fn the_hosts_page_says_that_a_request_has_expired_until_the_next_one() {
    let (viewer, host) = (Viewer::start(), User::with_driver("cuInit 803"));
    viewer.report_once(&host);
    viewer.ask("/api/hosts/all/probe?expires_in=1");
    assert_has(&viewer.send("GET", "/hosts", "").text, "Its last request expired");
    viewer.send("POST", "/api/hosts/all/probe", "");
    assert!(!viewer.send("GET", "/hosts", "").text.contains("expired"));
    assert_eq!(
        viewer.send("GET", &format!("/hosts/{}/compare", viewer.hosts()[0]["id"].as_str().unwrap()), "").status,
        303
    );
}
