//! Which change comes first, and which runs are compared.

use serde_json::{Value, json};

use crate::support::{Report, Service, User, assert_has};

fn with_harmless_changes(user: User) -> User {
    let variables = [
        ("CUDA_LAUNCH_BLOCKING", "1"),
        ("CUDA_DEVICE_ORDER", "PCI_BUS_ID"),
        ("CUDA_CACHE_MAXSIZE", "1000000"),
        ("TORCH_CUDA_ARCH_LIST", "8.9"),
    ];
    variables.into_iter().fold(user, |user, (name, value)| user.with(name, value))
}

/// Those that bear on the failure.
fn culprits(diff: &Value) -> Vec<&str> {
    let changes = diff["changes"].as_array().unwrap().iter().take_while(|change| change["bears_on_failure"] == true);
    changes.map(|change| change["summary"].as_str().unwrap()).collect()
}

#[test]
fn the_driver_or_the_compute_mode_outranks_harmless_variables() {
    for (settings, culprit) in [
        ("driver 590\ncuInit 803", "Driver version was upgraded: 581.57 → 590.57"),
        ("driver 590\ncuInit 999", "Driver version was upgraded: 581.57 → 590.57"),
        (
            "driver 590\ncompute_mode 2\ncuDevicePrimaryCtxRetain 46",
            "The compute mode of GPU NVIDIA GeForce Fake changed: default → prohibited",
        ),
    ] {
        let user = User::with_driver("");
        user.probe();
        user.driver_does(settings);
        let broken = with_harmless_changes(user).probe();
        assert_eq!(culprits(&broken["since_it_worked"]), [culprit], "{}", broken["since_it_worked"]);
        assert!(!broken.to_string().contains("This was the one"));
    }
}

#[test]
fn the_variable_that_broke_cuda_is_proved_and_outranks_one_that_only_warns() {
    let user = User::with_driver("");
    user.probe();
    let user = with_harmless_changes(user).with("CUDA_HOME", "/nowhere").with("CUDA_VISIBLE_DEVICES", "3");
    let diff = user.probe()["since_it_worked"].clone();
    assert_eq!(culprits(&diff), ["CUDA_VISIBLE_DEVICES was set: 3"]);
    assert_eq!(diff.to_string().matches("CUDA_HOME was").count(), 1, "{diff}");
    assert_has(&user.run(&["diff"]).stdout, "This was the one: in a trial with only this taken back, CUDA worked");
}

#[test]
fn the_entry_that_brought_a_stub_comes_first_even_where_nothing_can_be_tried() {
    let (user, fake) = (User::with_driver(""), crate::support::fake().display());
    let working = user.probe();
    let user = user.with("LD_LIBRARY_PATH", &format!("/harmless:{fake}/stub:{fake}/working"));
    let broken = user.report(&["probe", "--data-dir", "other"]);
    user.run(&["import", &user.write("run.json", broken.0.to_string())]);
    let diff = Report::parse(&user.run(&["diff", "--json", working.id(), broken.id()]).stdout, "");
    assert_eq!(culprits(&diff)[0], format!("LD_LIBRARY_PATH: {fake}/stub was added"));
    assert!(!culprits(&diff).concat().contains("harmless"));
}

#[test]
fn runs_in_two_environments_are_compared_with_a_caveat() {
    let user = User::with_driver("");
    user.probe();
    assert_has(&user.report(&["--fresh-shell"])["since_it_worked"]["caveat"].to_string(), "need not have changed");
    assert!(!user.run(&["history"]).stdout.contains("changed:"));
    assert_has(&user.run(&["diff"]).stdout, "One run probed the environment");
}

#[test]
fn an_import_is_neither_latest_nor_its_hosts_state_when_it_is_older() {
    let user = User::with_driver("");
    let own = user.probe();
    let service = Service::start(&user);
    for (id, year, verdict) in [("new", 2026, "broken"), ("old", 2025, "ok")] {
        let run = json!({"schema": 1, "id": id, "created_at": format!("{year}-01-01T00:00:00Z"),
            "host": {"id": "theirs", "name": id}, "tool_version": "1", "kind": "quick", "verdict": verdict});
        assert_eq!(service.post("/api/runs", run.to_string()).status, 201);
    }
    assert_eq!(service.get("/api/diff?to=new").json()["from"], "old");
    user.run(&["prune", "--keep", "1"]);
    let host = service.get("/api/hosts/theirs").json();
    assert_eq!([&host["name"], &host["latest"]["verdict"]], ["new", "broken"]);
    assert_eq!(user.report(&["show"]).id(), own.id());
}

#[test]
fn any_run_can_be_picked_but_never_against_itself() {
    let user = User::with_driver("");
    let [pinned, plain, noted, _] = [(); 4].map(|()| user.probe());
    user.run(&["pin", pinned.id()]);
    user.run(&["note", noted.id(), "before the update"]);
    let service = Service::start(&user);
    service.send(
        "PATCH",
        &format!("/api/hosts/{}", pinned["host"]["id"].as_str().unwrap()),
        &[],
        r#"{"label": "Bench 3"}"#,
    );
    let page = service.get("/diff").text;
    assert_eq!(page.matches(&format!(r#"<option value="{}""#, pinned.id())).count(), 1);
    assert_has(&page, "UTC · Bench 3 · ok · quick · own environment · before the update");

    let picker = service.get(&format!("/runs?against={}", noted.id())).text;
    assert_has(&picker, &format!("/diff?from={}&amp;to={}", plain.id(), noted.id()));
    assert!(!picker.contains(&format!("from={0}&amp;to={0}", noted.id())));
}
