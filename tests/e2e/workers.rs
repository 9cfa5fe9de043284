//! The life and death of worker processes.

use std::process::Stdio;

use nix::sys::signal::Signal;

use crate::support::{Ran, User, assert_has, eventually, is_alive, signal};

#[test]
fn a_hung_worker_is_killed_at_its_deadline() {
    let user = User::with_driver("cuInit hang").impatient();
    user.probe().expect("broken", "driver-hangs");
    assert!(!is_alive(user.worker()));
}

#[test]
fn a_worker_dies_with_its_parent() {
    let user = User::with_driver("cuInit hang").with("CUDOCTOR_DRIVER_TIMEOUT", "3600");
    let mut parent = user.command(&["probe"]).spawn().unwrap();
    let worker = user.worker();
    parent.kill().and_then(|()| parent.wait()).unwrap();
    eventually(|| (!is_alive(worker)).then_some(()));
}

#[test]
fn ctrl_c_cancels_a_run_and_stores_nothing() {
    let user = User::with_driver("copy hang");
    let bench = user.command(&["bench"]).stderr(Stdio::piped()).spawn().unwrap();
    let worker = eventually(|| user.driver_log().iter().filter(|(event, _)| event == "retain").nth(1).map(|it| it.1));
    signal(bench.id(), Signal::SIGINT);
    assert_eq!(Ran::from(bench.wait_with_output().unwrap()).status, Some(130));
    assert!(!is_alive(worker));
    assert_has(&user.run(&["history"]).stdout, "No stored run");
}

#[test]
fn no_worker_starts_beside_one_that_cannot_be_killed() {
    let user = User::with_driver("cuInit unkillable").impatient();
    assert_has(&user.probe().expect("broken", "driver-hangs")["evidence"].to_string(), "cannot be killed");
    user.driver_does("");
    assert_has(&user.probe().expect("broken", "driver-hangs")["evidence"].to_string(), "no new probe was started");
    assert_eq!(user.driver_log().len(), 1);

    let worker = user.worker();
    std::fs::remove_file(user.path("driver")).unwrap();
    eventually(|| (!is_alive(worker)).then_some(()));
    user.probe().expect_healthy();
}

#[test]
fn processes_take_turns_on_the_gpu_and_a_wait_names_the_holder() {
    let user = User::with_driver("cuDeviceGetCount slow");
    let start = || user.command(&["probe"]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let ran = [start(), start(), start()].map(|probe| Ran::from(probe.wait_with_output().unwrap()));
    assert!(ran.iter().all(|ran| ran.status == Some(0)), "{ran:?}");
    assert!(ran.iter().any(|ran| ran.stderr.contains("Waiting for a cudoctor probe (process ")), "{ran:?}");
    let events: Vec<_> = user.driver_log().into_iter().map(|(event, _)| event).collect();
    assert_eq!(events, ["init", "retain"].repeat(3));
    assert_eq!(user.run(&["history", "--all"]).stdout.lines().count(), 3);
}
