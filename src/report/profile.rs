//! A run boiled down to what is worth laying beside other hosts'.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Report;
use super::text::shortened;
use crate::frameworks;

/// Facts by their labels.
pub type Profile = BTreeMap<String, String>;

pub const GPU: &str = "GPU";
pub const DRIVER: &str = "Driver";
pub const DISTRO: &str = "Distro";
/// Tells apart the distros of one Windows machine, which share its host name.
pub const WSL_NAME: &str = "WSL_DISTRO_NAME";

const LONGEST_TEXT: usize = 200;
const MOST_FACTS: usize = 64;

/// Where a label has two places, the later one counts if it holds anything.
const SINGLE_FACTS: [(&str, &str); 12] = [
    (DRIVER, "/windows/nvidia_smi/value/gpus/0/driver_version"),
    (DRIVER, "/driver/version/value"),
    ("Driver's CUDA", "/driver/cuda_version/value"),
    ("Driver library", "/driver/libcuda/value"),
    ("Platform", "/platform/kind"),
    (DISTRO, "/platform/distro/value/name"),
    ("Kernel", "/platform/kernel_release/value"),
    ("WSL", "/windows/wsl_version/value"),
    ("Windows build", "/windows/build/value"),
    ("nvcc", "/toolkits/in_use/version/value"),
    ("gcc", "/toolkits/in_use/host/value/gcc_version"),
    ("Python", "/python/value/version"),
];
const CONFIGS: [(&str, &str); 2] =
    [("wsl.conf", "/wsl/wsl_conf/value/settings"), (".wslconfig", "/windows/wslconfig/value/settings")];
/// These differ from one user to the next, and mean nothing by it.
const PERSONAL_VARIABLES: [&str; 5] = ["PATH", "HOME", "SHELL", "CONDA_PREFIX", "VIRTUAL_ENV"];

pub fn profile(report: &Report) -> Profile {
    let at = |pointer| report.facts.pointer(pointer).unwrap_or(&Value::Null);
    let fields = |pointer| at(pointer).as_object().into_iter().flatten().map(|(name, value)| (name.clone(), value));
    let items = |pointer| at(pointer).as_array().into_iter().flatten();

    let gpus = listed(items("/gpus").map(|gpu| &gpu["name"]["value"]))
        .or_else(|| listed(items("/windows/nvidia_smi/value/gpus").map(|gpu| &gpu["name"])));
    let drivers = items("/packages/installed/value").filter(|package| package["is_driver"] == true);
    let lists = [(GPU, gpus), ("Linux driver packages", listed(drivers.map(|package| &package["name"])))];
    let settings = CONFIGS.into_iter().flat_map(|(file, pointer)| {
        fields(pointer).map(move |(name, setting)| (format!("{file} {name}"), &setting["value"]))
    });
    let facts = (SINGLE_FACTS.into_iter().map(|(label, pointer)| (label.to_owned(), at(pointer))))
        .chain(variables(report))
        .chain(fields("/python/value/packages").filter(|(name, _)| frameworks::includes(name)))
        .chain(settings)
        .map(|(label, value)| (label, text(value)));
    let all = lists.into_iter().map(|(label, list)| (label.to_owned(), list)).chain(facts);
    all.filter_map(|(label, text)| Some((shortened(&label, LONGEST_TEXT), shortened(&text?, LONGEST_TEXT))))
        .take(MOST_FACTS)
        .collect()
}

/// Those that bear on CUDA, and mean the same for every user and terminal.
pub fn variables(report: &Report) -> impl Iterator<Item = (String, &Value)> {
    let all = report.facts["environment"]["variables"].as_object().into_iter().flatten();
    all.filter(|(name, _)| !PERSONAL_VARIABLES.contains(&name.as_str())).map(|(name, value)| (name.clone(), value))
}

fn listed<'a>(values: impl Iterator<Item = &'a Value>) -> Option<String> {
    let mut counts = BTreeMap::<_, u32>::new();
    values.filter_map(text).for_each(|name| *counts.entry(name).or_default() += 1);
    let entries = counts.into_iter().map(|(name, count)| if count > 1 { format!("{count} × {name}") } else { name });
    entries.reduce(|all, next| format!("{all}, {next}"))
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if text.is_empty() => Some("(empty)".to_owned()),
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::report::testing::report;

    #[test]
    fn a_distro_that_sees_no_gpu_is_described_by_what_windows_sees() {
        let gpu = json!({"name": "RTX 4070", "driver_version": "581.57"});
        let facts = json!({"gpus": [], "windows": {"nvidia_smi": {"value": {"gpus": [gpu, gpu]}}},
            "environment": {"variables": {"HOME": "/home/ann", "CUDA_VISIBLE_DEVICES": ""}}});
        let expected = json!({"CUDA_VISIBLE_DEVICES": "(empty)", "Driver": "581.57", "GPU": "2 × RTX 4070"});
        assert_eq!(json!(profile(&report(json!({"facts": facts})))), expected);
    }
}
