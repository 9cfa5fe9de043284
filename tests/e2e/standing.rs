//! A finding stands until something that could see it says otherwise. Each look is a new service, as after a restart.

use serde_json::Value;

use crate::support::{Service, User, Viewer, assert_has, fake};

fn host(user: &User) -> Value {
    Service::start(user).get("/api/hosts").json()["hosts"][0].clone()
}

fn standing(user: &User) -> Vec<String> {
    let describe =
        |it: &Value| format!("{}: {}", it["subject"]["name"].as_str().unwrap(), it["cause"].as_str().unwrap());
    host(user)["standing"].as_array().unwrap().iter().map(describe).collect()
}

fn with_a_login(user: User) -> User {
    user.write(".profile", format!("export FAKE_DRIVER=~/driver LD_LIBRARY_PATH={}/working\n", fake().display()));
    user
}

#[test]
fn what_a_measure_found_stays_until_that_measure_passes_on_an_idle_gpu() {
    let (copy, burn) = (&["bench", "copy"][..], &["bench", "burn", "--burn-seconds", "1"][..]);
    for (fault, bench, verdict, cause) in [
        ("copy miscompute", copy, "broken", "wrong-results"),
        ("speed_percent 70", copy, "warning", "slower-than-before"),
        ("throttle_bits 32", burn, "warning", "gpu-throttled"),
        ("copy crash", copy, "warning", "driver-crashes"),
    ] {
        let user = with_a_login(User::with_driver(""));
        user.report(bench);
        user.driver_does(fault);
        user.report(bench).expect(verdict, cause);
        user.driver_does("utilization 95");
        user.report(&[bench, &["--force"]].concat());
        user.driver_does("");
        user.report(&["bench", "read"]).expect_healthy();
        assert_has(&user.run(&["probe"]).stdout, &format!("cudoctor bench {}", bench[1]));
        user.run(&["prune", "--keep", "1"]);

        let service = Service::start(&user);
        assert_has(&service.get("/metrics").text, &format!(r#"cause="{cause}""#));
        for page in ["/machine", "/benchmarks", "/hosts"] {
            assert_has(&service.get(page).text, "GPU 0: The ");
        }
        assert_eq!((&host(&user)["verdict"], standing(&user)), (&verdict.into(), vec![format!("GPU 0: {cause}")]));
        user.report(bench).expect_healthy();
        assert_eq!((&host(&user)["verdict"], standing(&user).len()), (&"ok".into(), 0));
    }
}

#[test]
fn an_agents_next_probe_leaves_its_host_broken_on_the_viewer() {
    let (mut viewer, host) = (Viewer::start(), User::with_driver("copy miscompute"));
    host.report(&["bench", "copy"]);
    viewer.report_once(&host);
    viewer.kill();
    viewer.start_again();
    assert_eq!(viewer.hosts()[0]["latest"]["verdict"], "ok");
    assert_has(&viewer.send("GET", "/hosts", "").text, "CUDA is broken on 1 of 1 host");
    let metrics = viewer.send("GET", "/metrics", "").text;
    assert!(metrics.lines().any(|line| line.starts_with("cudoctor_host_broken") && line.ends_with(" 1")), "{metrics}");
}

#[test]
fn a_gpu_that_is_taken_out_takes_its_findings_and_figures_along_and_a_hidden_one_does_not() {
    let user = User::with_driver("gpus 2");
    user.report(&["bench", "copy"]);
    user.driver_does("gpus 2\nspeed_percent 70");
    user.report(&["bench", "copy", "--device", "1"]);
    let user = user.with("CUDA_VISIBLE_DEVICES", "0");
    for settings in ["gpus 2", "nvmlInit 999", ""] {
        user.driver_does(settings);
        user.probe();
        let is_there = !settings.is_empty();
        assert_eq!(standing(&user).contains(&"GPU 1: slower-than-before".to_owned()), is_there, "{settings}");
        assert_eq!(Service::start(&user).get("/metrics").text.contains(r#"device="1""#), is_there);
    }
    assert_has(&Service::start(&user).get("/benchmarks").text, "no longer in this host");
}

#[test]
fn a_terminal_that_is_older_than_a_fault_does_not_clear_it_and_is_offered_for_comparison() {
    let user = with_a_login(User::with_driver(""));
    let working = user.probe();
    let profile = std::fs::read_to_string(user.path(".profile")).unwrap();
    user.write(".profile", format!("{profile}export CUDA_VISIBLE_DEVICES=5\n"));
    let broken = user.report(&["probe", "--fresh-shell"]);
    assert_eq!(broken["since_it_worked"]["from"], working.id());
    assert_has(broken["since_it_worked"]["changes"][0]["proof"].as_str().unwrap(), "This was the one");

    assert_has(&user.run(&["probe"]).stdout, "cudoctor probe --fresh-shell");
    assert_eq!(host(&user)["verdict"], "broken");
    user.write(".profile", profile);
    user.report(&["probe", "--fresh-shell"]);
    assert!(standing(&user).is_empty());
}

#[test]
fn an_accepted_warning_goes_at_once_and_hides_no_other_variable() {
    let user = User::with_driver("").with("CUDA_HOME", "/nowhere");
    user.probe().expect("warning", "cuda-home-wrong");
    user.run(&["accept", "cuda-home-wrong"]);
    assert!(standing(&user).is_empty());
    user.probe().expect_healthy();
    let user = user.with("CUDACXX", "/gone/nvcc");
    assert_has(&user.probe().expect("warning", "cuda-home-wrong").to_string(), "CUDACXX");
}

#[test]
fn only_a_slowdown_that_stands_becomes_the_level_and_that_can_be_undone() {
    let user = User::with_driver("");
    let at_speed =
        |percent: u32| (user.driver_does(&format!("speed_percent {percent}")), user.report(&["bench", "copy"])).1;
    let [_, old, _, slow] = [100, 60, 100, 70].map(at_speed);
    let accept = |run: &str| user.run(&["accept", "slower-than-before", "--run", run]);
    assert_has(&accept(old.id()).stderr, "no longer stands");
    assert!(!Service::start(&user).get(&format!("/runs/{}", old.id())).text.contains("Accept this as the new level"));

    accept(slow.id());
    assert!(standing(&user).is_empty());
    assert_has(&Service::start(&user).get("/benchmarks").text, "Undo that");
    user.run(&["accept", "slower-than-before", "--undo"]);
    assert_eq!(standing(&user), ["GPU 0: slower-than-before"]);
}

#[test]
fn a_chart_marks_a_change_of_driver_once_and_also_at_the_start_of_a_page() {
    let user = User::with_driver("");
    for settings in ["", "nvmlInit 999", "", "driver 590", "driver 590"] {
        user.driver_does(settings);
        user.report(&["bench", "copy"]);
    }
    let service = Service::start(&user);
    for (page, count) in [("/benchmarks", 1), ("/benchmarks?limit=2", 1), ("/benchmarks?limit=1", 0)] {
        assert_eq!(service.get(page).text.matches(r#"class="event""#).count(), count, "{page}");
    }
}

#[test]
fn a_hosts_table_has_all_its_gpus_and_a_filters_days_are_in_the_zone_that_it_names() {
    let user = User::with_driver("gpus 8");
    let run = user.report(&["bench", "small-copy"]);
    let service = Service::start(&user);
    assert_has(&service.get(&format!("/hosts/{}", run["host"]["id"].as_str().unwrap())).text, "GPU 7");

    let time: jiff::Timestamp = run["created_at"].as_str().unwrap().parse().unwrap();
    let day = time.in_tz("Pacific/Kiritimati").unwrap().date();
    let count =
        |zone| service.get(&format!("/api/runs?since={day}&zone={zone}")).json()["runs"].as_array().unwrap().len();
    assert_eq!(["Pacific/Kiritimati", "Pacific/Pago_Pago"].map(count), [1, 0]);
    assert_has(&service.get("/api/runs?zone=Mars").problem(400), "time zone");
}

#[test]
fn exports_keep_each_gpu_apart_are_compared_by_date_and_give_way_to_the_named_one() {
    let (user, helper) = (User::with_driver("gpus 2"), User::with_driver(""));
    let export = |user: &User, run: &str, more: &[&str]| user.run(&[&["export", run, "--json"], more].concat()).stdout;
    let import = |text: &str| helper.run(&["import", &helper.write("run.json", text)]).stdout;
    let alias = |text: &str| serde_json::from_str::<Value>(text).unwrap()["benchmarks"][0]["device_uuid"].clone();
    let second = export(&user, user.report(&["bench", "copy", "--device", "1"]).id(), &[]);
    let user = user.with("CUDA_VISIBLE_DEVICES", "1");
    assert_eq!(alias(&second), alias(&export(&user, user.report(&["bench", "copy"]).id(), &[])));

    user.driver_does("gpus 2\ncuInit 803");
    let broken = user.probe();
    user.driver_does("gpus 2");
    for run in [user.probe().id(), broken.id()] {
        import(&export(&user, run, &[]));
    }
    let compared = || Service::start(&helper).get(&format!("/api/diff?to={}", broken.id()));
    assert_has(&compared().problem(404), "no pinned or earlier working run");
    import(&second);
    assert_has(&second, compared().json()["from"].as_str().unwrap());

    helper.run(&["note", broken.id(), "from Ann"]);
    assert_has(&import(&export(&user, broken.id(), &["--keep-private"])), "was imported");
    assert_eq!(
        serde_json::from_str::<Value>(&helper.run(&["show", broken.id(), "--json"]).stdout).unwrap()["host"],
        broken["host"]
    );
    assert_has(&import(&export(&user, broken.id(), &[])), "was here already");
    helper.probe();
    let page = Service::start(&helper).get(&format!("/runs/{}", broken.id())).text;
    assert!(page.contains("Compare with this machine") && page.contains("from Ann"), "{page}");
}
