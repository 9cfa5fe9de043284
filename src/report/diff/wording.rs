//! A change as a sentence, from where it is in the facts.

use serde_json::Value;

use crate::report::Version;

/// Places in the facts, and what people call them. Each `*` fills the next `{}`. The first that fits counts.
const NAMES: &[(&str, &str)] = &[
    ("environment variables * *", "{}: {}"),
    ("environment variables *", "{}"),
    ("environment address_space_limit_bytes", "the limit on address space"),
    ("packages installed * version", "package {}"),
    ("packages installed *", "package {}"),
    ("python packages *", "Python package {}"),
    ("python builds *", "the CUDA version that {} is built for"),
    ("python", "Python"),
    ("driver version", "driver version"),
    ("driver cuda_version", "the newest CUDA that the driver runs"),
    ("driver libcuda", "the file loaded as libcuda.so.1"),
    ("driver libcuda_unversioned", "the file loaded as libcuda.so"),
    ("driver nvml", "the file loaded as NVML"),
    ("loader libcuda *", "a candidate for libcuda.so.1, {},"),
    ("loader libcuda_unversioned *", "a candidate for libcuda.so, {},"),
    ("loader nvml *", "a candidate for NVML, {},"),
    ("gpus * attributes", "GPU {}"),
    ("gpus * board", "GPU {}"),
    ("gpus *", "GPU {}"),
    ("toolkits installed *", "toolkit {}"),
    ("toolkits hpc_sdks *", "the HPC SDK {}"),
    ("toolkits in_use host", "nvcc's host compiler"),
    ("toolkits in_use other_gccs *", "gcc {}"),
    ("toolkits in_use architectures *", "nvcc's support for sm_{}"),
    ("toolkits in_use", "the nvcc in use"),
    ("toolkits pointers * leads_to", "what {} leads to"),
    ("toolkits cudnn *", "the cuDNN library {}"),
    ("toolkits debuggers *", "the debugger {}"),
    ("toolkits nvcc_on_path", "the nvcc on PATH"),
    ("toolkits cmake_on_path", "the CMake on PATH"),
    ("toolkits nvidia_smi_on_path", "the nvidia-smi on PATH"),
    ("toolkits libcuda_for_linking", "the libcuda that the linker finds"),
    ("toolkits", "the installed tools"),
    ("platform distro", "the distro"),
    ("platform kernel_release", "the Linux kernel"),
    ("platform kernel_module", "NVIDIA's kernel module"),
    ("platform device_nodes *", "the device {}"),
    ("platform pci_gpus *", "the GPU at {}"),
    ("platform", "this machine"),
    ("kernel_modules", "the kernel"),
    ("containers", "the container set-up"),
    ("windows nvidia_smi gpus * driver_version", "the Windows driver"),
    ("windows nvidia_smi gpus *", "Windows' GPU {}"),
    ("windows adapters *", "Windows' adapter {}"),
    ("windows wsl_version", "WSL"),
    ("windows wslconfig settings * value", "{} in .wslconfig"),
    ("windows wslconfig settings *", "{} in .wslconfig"),
    ("windows wslconfig", "the file .wslconfig"),
    ("windows", "Windows"),
    ("wsl wsl_conf settings * value", "{} in /etc/wsl.conf"),
    ("wsl wsl_conf settings *", "{} in /etc/wsl.conf"),
    ("wsl wsl_conf", "the file /etc/wsl.conf"),
    ("wsl libraries *", "WSL's library {}"),
    ("wsl driver_store *", "the folder {} of Windows' driver store"),
    ("wsl", "WSL"),
];

pub fn subject(path: &[&str]) -> String {
    let name = name(path);
    // A variable, a setting or a path keeps its own spelling.
    match name.split_once(' ') {
        Some((first, rest))
            if !first.is_empty()
                && first.bytes().all(|byte| byte.is_ascii_lowercase())
                && !["nvcc", "gcc"].contains(&first) =>
        {
            format!("{}{} {rest}", first[..1].to_uppercase(), &first[1..])
        }
        _ => name,
    }
}

/// A place that has no name of its own is named after the one that holds it.
fn name(path: &[&str]) -> String {
    if let Some(name) = NAMES.iter().find_map(|(place, name)| filled(place, name, path)) {
        return name;
    }
    let Some((last, holder)) = path.split_last() else { return "this machine".to_owned() };
    let (holder, words) = (name(holder), last.replace('_', " "));
    if !last.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_') {
        format!("the entry {last} in {holder}")
    } else if last.starts_with("has_") || last.starts_with("is_") {
        format!("whether {holder} {words}")
    } else {
        format!("the {} of {holder}", words.trim_end_matches(" bytes"))
    }
}

fn filled(place: &str, name: &str, path: &[&str]) -> Option<String> {
    if place.split(' ').count() != path.len() {
        return None;
    }
    let mut pieces = name.split("{}");
    let mut text = pieces.next()?.to_owned();
    for (expected, part) in place.split(' ').zip(path) {
        match expected {
            "*" => text.extend(pieces.next().into_iter().flat_map(|piece| [*part, piece])),
            _ if expected != *part => return None,
            _ => {}
        }
    }
    Some(text)
}

pub fn coming(path: &[&str]) -> &'static str {
    match path {
        ["environment", ..] => "was set",
        [_] | [_, _] => "appeared",
        _ => "was added",
    }
}

pub fn going(path: &[&str]) -> &'static str {
    if path[0] == "environment" { "was unset" } else { "was removed" }
}

pub fn changing(name: &str, then: &Value, now: &Value) -> &'static str {
    let [before, after] = [then, now].map(|value| Version::new(value.as_str().unwrap_or_default()).numbers().to_vec());
    if before.len() < 2 || after.len() < 2 || before == after || name.starts_with("CUDA") {
        return "changed";
    }
    if before < after { "was upgraded" } else { "was downgraded" }
}

pub fn values(path: &[&str], from: Option<&str>, to: Option<&str>) -> String {
    let is_quoted = path[0] == "environment" || path.contains(&"settings");
    let plain = |value| match value {
        "true" if !is_quoted => "yes",
        "false" if !is_quoted => "no",
        other => other,
    };
    match (from.map(plain), to.map(plain)) {
        (Some(from), Some(to)) => format!(": {from} → {to}"),
        (None, Some(to)) => format!(": {to}"),
        (Some(from), None) => format!(" (it was {from})"),
        (None, None) => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::subject;

    #[test]
    fn a_place_without_a_name_is_named_after_its_holder() {
        assert_eq!(subject(&["gpus", "H200", "attributes", "compute_mode"]), "The compute mode of GPU H200");
        assert_eq!(subject(&["kernel_modules", "has_kernel_headers"]), "Whether the kernel has kernel headers");
        assert_eq!(subject(&["python", "overlaps", "/a"]), "The entry /a in the overlaps of Python");
        assert_eq!(subject(&["environment", "variables", "PATH", "{}"]), "PATH: {}");
    }
}
