//! Of several suspects, the right ones are named.

use serde_json::Value;

use crate::support::{Report, User, assert_has, fake};

fn proved_changes(report: &Report) -> Vec<&str> {
    let changes = report["since_it_worked"]["changes"].as_array().unwrap().iter();
    changes.filter(|change| change["proof"].is_string()).filter_map(|change| change["summary"].as_str()).collect()
}

#[test]
fn of_two_folders_that_were_added_the_one_with_the_bad_library_is_blamed() {
    for list in ["{empty}:{bad}", "{bad}:{empty}"] {
        let user = User::with_driver("");
        user.probe();
        user.write("bad/libcuda.so.1", std::fs::read(fake().join("mismatched/libcuda.so.1")).unwrap());
        user.write("empty/readme", "");
        let [bad, empty] = ["bad", "empty"].map(|name| user.path(name).display().to_string());
        let list = format!("{}:{}/working", list.replace("{bad}", &bad).replace("{empty}", &empty), fake().display());
        assert_eq!(proved_changes(&user.with("LD_LIBRARY_PATH", &list).probe()), ["LD_LIBRARY_PATH: ~/bad was added"]);
    }
}

#[test]
fn two_variables_that_each_break_cuda_are_both_named_though_one_is_unknown() {
    let user = User::with_driver("");
    user.probe();
    let user = user.with("CUDA_FAKE_REFUSAL", "1").with("CUDA_LAUNCH_BLOCKING", "1");
    let alone = user.probe();
    assert_has(&alone.expect("broken", "environment-breaks-driver")["fixes"][0].to_string(), "unset CUDA_FAKE_REFUSAL");

    let both = user.with("CUDA_VISIBLE_DEVICES", "7").probe();
    assert_eq!(both.expect("broken", "cuda-visible-devices-hides-gpu")["fixes"][0]["trial"], "proved");
    assert_has(&both.finding("environment-breaks-driver")["evidence"].to_string(), "CUDA_FAKE_REFUSAL");
    assert!(both.lacks("unexplained-failure"), "{both}");
    let mut blamed: Vec<_> = proved_changes(&both).into_iter().filter_map(|it| it.split(' ').next()).collect();
    blamed.sort();
    assert_eq!(blamed, ["CUDA_FAKE_REFUSAL", "CUDA_VISIBLE_DEVICES"]);
}

#[test]
fn a_desktops_own_programs_keep_no_benchmark_off_an_idle_gpu() {
    let report = User::with_driver("processes 2\nfree_mib 240\ncuEventSynchronize slow").report(&["bench", "fp64"]);
    assert!(
        report.measure("fp64")["value"].is_number() && report.measure("fp64")["contended"] == Value::Null,
        "{report}"
    );
}
