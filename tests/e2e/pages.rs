//! The pages over time: whose environment they follow, and what they show while a job runs or after a restart.

use nix::sys::signal::Signal;

use crate::support::{Reply, Service, User, assert_has, eventually, fake, signal};

const NO_GPU: &str = "log=RuntimeError%3A+No+CUDA+GPUs+are+available";

/// A fresh shell has the fake driver too.
fn user_with_profile(more: &str) -> User {
    let user = User::with_driver("").with("SHELL", "/bin/bash").with("CUDOCTOR_DRIVER_TIMEOUT", "3600");
    user.write(
        ".bash_profile",
        format!("export FAKE_DRIVER=~/driver LD_LIBRARY_PATH={}/working\n{more}", fake().display()),
    );
    user
}

/// Presses a button that starts a job, and returns the page of its run.
fn press(service: &Service, path: &str, form: &str) -> String {
    let started = service.post(path, form);
    assert_eq!(started.status, 303, "{}", started.text);
    let ended = eventually(|| Some(service.get(started.header("location"))).filter(|reply| reply.status == 303));
    service.get(ended.header("location")).text
}

fn home(service: &Service) -> String {
    eventually(|| {
        Some(service.get("/").text).filter(|page| !page.contains("data-job") && !page.contains("the last report"))
    })
}

fn hanging_benchmark(user: &User, service: &Service) -> String {
    user.driver_does("triad hang");
    let job = service.post("/bench", "measures=triad").header("location").to_owned();
    eventually(|| service.get(&job).text.contains("measuring triad").then_some(()));
    job
}

#[test]
fn the_pages_follow_a_fresh_shell_and_say_when_the_services_environment_differs() {
    let user = user_with_profile("").with("CUDA_VISIBLE_DEVICES", "3");
    let service = Service::start(&user);
    service.get("/api/probe").report().expect("broken", "cuda-visible-devices-hides-gpu");
    for page in [home(&service), press(&service, "/probe", "")] {
        assert_has(&page, "CUDA works: a kernel ran");
        assert!(page.contains("matters only to scripts") && !page.contains(r#"class="notice""#), "{page}");
    }
    assert_has(&service.get("/hosts").text, "CUDA works on 1 of 1 host");
    service.get("/api/probe");
    assert_has(&service.get("/diff").text, "Nothing that cudoctor records differs");
    assert!(!service.get("/runs").text.contains("was unset"));
    assert!(!service.submit("/explain", NO_GPU).text.contains(r#"data-state="confirmed""#));

    press(&service, "/probe", "environment=caller");
    let service = Service::start(&user);
    assert_has(&home(&service), "A fresh login shell gets another verdict: CUDA works");
    assert_has(&service.submit("/explain", NO_GPU).text, r#"data-state="confirmed""#);
}

#[test]
fn a_python_that_only_a_fresh_shell_has_is_offered_used_and_remembered() {
    let user = user_with_profile("export VIRTUAL_ENV=~/.hidden/env");
    user.script(".hidden/env/bin/python", r#"echo '{"version": "3.9", "path": [], "include": "none"}'"#);
    let service = Service::start(&user);
    let page = home(&service);
    let option = page.lines().find(|line| line.contains("<option") && line.contains(".hidden")).unwrap();
    press(&service, "/probe", &format!("python={}", option.split('"').nth(1).unwrap()));

    let service = Service::start(&user);
    assert_has(&home(&service), " selected>with /");
    assert_eq!(service.get("/api/runs/latest").json()["facts"]["python"]["value"]["chosen_by"], "request");
    std::fs::remove_dir_all(user.path(".hidden")).unwrap();
    assert_has(&home(&service), "CUDA works");
}

#[test]
fn every_page_links_to_a_running_job_and_none_waits_for_it() {
    let user = user_with_profile("");
    let service = Service::start(&user);
    home(&service);
    let job = hanging_benchmark(&user, &service);
    let get = |path: &str| service.send("GET", path, &[("accept", "text/html")], "");
    let paths =
        ["/", "/hosts", "/explain", "/runs", "/runs/latest", "/benchmarks", "/import", "/causes", "/api", "/nowhere"];
    let explained = service.submit("/explain", NO_GPU);
    assert!(
        explained.text.contains("checked against its last run") && explained.text.contains("are available</textarea>")
    );
    for Reply { text, .. } in paths.map(get).into_iter().chain([explained]) {
        assert_has(&text, &format!(r#"<a href="{job}">A benchmark"#));
    }
    assert_has(&get("/").text, "This is the last report, made ");
    assert_has(&Service::start(&user).get("/").text, "The GPU is in use by a cudoctor benchmark");
}

#[test]
fn a_job_that_a_restart_ended_says_so_and_one_that_was_done_still_leads_to_its_run() {
    for ending in [Signal::SIGTERM, Signal::SIGKILL] {
        let user = user_with_profile("");
        let mut service = Service::start(&user);
        let done = service.post("/probe", "").header("location").to_owned();
        eventually(|| (service.get(&done).status == 303).then_some(()));
        let job = hanging_benchmark(&user, &service);
        signal(service.process.id(), ending);
        service.process.wait().unwrap();

        let service = Service::start(&user);
        assert_has(&service.get(&job).text, "The benchmark was interrupted");
        assert_has(service.get(&format!("/api{job}")).json()["error"].as_str().unwrap(), "restarted");
        assert_has(service.get(&done).header("location"), "/runs/");
    }
}

#[test]
fn the_form_chooses_the_gpu_the_measures_the_burn_and_force() {
    let user = user_with_profile("");
    user.driver_does("gpus 2\nutilization 95");
    let service = Service::start(&user);
    home(&service);
    assert_has(&service.get("/benchmarks").text, r#"<option value="1">1: "#);
    press(&service, "/bench", "measures=copy&measures=burn&device=1&burn_seconds=1&force=true");
    let run = service.get("/api/runs/latest").report();
    let measured = run.list("benchmarks").iter().map(|it| format!("{} {} {}", it["name"], it["device"], it["status"]));
    assert_eq!(measured.collect::<Vec<_>>(), [r#""copy" 1 "passed""#, r#""burn" 1 "passed""#]);
    assert_has(&press(&service, "/bench", "measures=copy&device=&burn_seconds=30"), "Nothing was measured");
}

#[test]
fn a_page_that_was_opened_earlier_erases_no_note() {
    let user = User::with_driver("");
    let (path, service) = (format!("/runs/{}", user.probe().id()), Service::start(&user));
    let note_after = |form: &str| {
        service.post(&path, form);
        service.get("/api/runs").json()["runs"][0]["note"].as_str().unwrap().to_owned()
    };
    assert_eq!(note_after("seen=&note=one%0D%0Atwo"), "one\ntwo");
    assert_has(&service.get(&path).text, ">one\ntwo</textarea>");
    assert_eq!(note_after("seen=&note=&pinned=true"), "one\ntwo");
    assert_eq!(note_after("seen=&note=three"), "one\ntwo\nthree");
    assert_eq!(note_after("seen=one%0D%0Atwo%0D%0Athree&note=four"), "four");
    let long = "x".repeat(2000);
    assert_has(&service.post(&path, format!("seen=&note={long}")).problem(400), &long);
}

#[test]
fn causes_are_found_by_their_messages() {
    let service = Service::start(&User::with_driver(""));
    for (message, cause) in [
        ("unknown error", "windows-driver-broken"),
        ("no CUDA-capable device is detected", "cuda-visible-devices-hides-gpu"),
        ("Torch not compiled with CUDA enabled", "cpu-only-torch"),
        ("GPU access blocked by the operating system", "wsl-gpu-disabled"),
        ("NO KERNEL IMAGE", "gpu-too-new-for-build"),
        ("libcudart.so.12: cannot open shared object file", "cuda-library-missing"),
        ("driver/library version mismatch", "driver-library-version-mismatch"),
    ] {
        let page = service.get(&format!("/causes?{}", serde_urlencoded::to_string([("q", message)]).unwrap())).text;
        assert!(
            page.contains(&format!("/causes/{cause}\"")) && !page.contains("/causes/slower-than"),
            "{message}: {page}"
        );
    }
    assert_has(&service.get("/causes?q=%3Cb%3Ebanana").text, "No cause has that");
    assert_has(&service.get("/causes/gpu-too-new-for-build").text, "<li>no kernel image is available</li>");
}

#[test]
fn headers_past_their_limit_are_refused() {
    let service = Service::start(&User::with_driver(""));
    let status = |size| service.send("GET", "/healthz", &[("x-large", &"x".repeat(size))], "").status;
    assert_eq!([60_000, 66_000, 100_000].map(status), [200, 431, 431]);
}
