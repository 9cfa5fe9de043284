//! What Windows' own nvidia-smi sees.

use serde::{Deserialize, Serialize};

use super::interop::{Interop, Reply};
use crate::report::{Fact, Version};

/// nvidia-smi is never translated, which tells its own complaints from those of a broken interop.
const COMPLAINTS: [&str; 5] = [
    "NVIDIA-SMI has failed",
    "NVIDIA-SMI couldn't",
    "No devices were found",
    "Failed to initialize NVML",
    "Unable to determine",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Smi {
    pub gpus: Vec<WindowsGpu>,
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WindowsGpu {
    pub name: String,
    pub driver_version: Option<String>,
    /// WDDM, TCC or MCDM.
    pub driver_model: Option<String>,
}

pub fn ask(interop: &Interop) -> Fact<Smi> {
    let query = |version: &str| {
        interop.run(
            "nvidia-smi.exe",
            &[&format!("--query-gpu=name,{version},driver_model.current"), "--format=csv,noheader"],
        )
    };
    // The second name came with driver 595, and the first is to go with CUDA 14.
    query("driver_version").and_then(|reply| match reply.first_line().contains("not a valid field") {
        true => query("kmd_version").and_then(|reply| parse(&reply)),
        false => parse(&reply),
    })
}

fn parse(reply: &Reply) -> Fact<Smi> {
    let mut lines = reply.stdout.lines().chain(reply.stderr.lines()).map(str::trim);
    let error = lines.find(|line| COMPLAINTS.iter().any(|complaint| line.starts_with(complaint))).map(str::to_owned);
    let gpus: Vec<_> = reply.stdout.lines().filter_map(gpu).collect();
    if gpus.is_empty() && error.is_none() {
        return Fact::unreadable(format!("nvidia-smi.exe gave no usable answer: {}", reply.first_line()));
    }
    Fact::present(Smi { gpus, error })
}

fn gpu(line: &str) -> Option<WindowsGpu> {
    let fields: Vec<_> = line.split(',').map(str::trim).collect();
    let find =
        |is_wanted: fn(&str) -> bool| fields.iter().skip(1).find(|field| is_wanted(field)).map(|it| it.to_string());
    let driver_version = find(|field| Version::new(field).numbers().len() >= 2);
    let driver_model = find(|field| ["WDDM", "TCC", "MCDM"].contains(&field));
    (driver_version.is_some() || driver_model.is_some()).then(|| WindowsGpu {
        name: fields[0].to_owned(),
        driver_version,
        driver_model,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Lossy;
    use crate::testing::damage::assert_sturdy;

    fn parsed(stdout: &str, stderr: &str) -> Fact<Smi> {
        parse(&Reply { succeeded: false, stdout: stdout.to_owned(), stderr: stderr.to_owned() })
    }

    #[test]
    fn gpus_are_listed_with_their_driver_model() {
        let smi = parsed("NVIDIA L40S, 581.57, TCC\r\nNVIDIA T400, 581.57, [N/A]\r\n", "").into_option().unwrap();
        let models: Vec<_> = smi.gpus.iter().map(|gpu| (gpu.name.as_str(), gpu.driver_model.as_deref())).collect();
        assert_eq!(models, [("NVIDIA L40S", Some("TCC")), ("NVIDIA T400", None)]);
    }

    #[test]
    fn a_broken_interop_is_not_a_broken_driver() {
        let interop = parsed("", "<3>WSL (9) ERROR: UtilAcceptVsock:250: accept4 failed 110");
        assert!(matches!(interop, Fact::Unreadable { .. }));
        assert!(parsed("No devices were found\r\n", "").get().is_some_and(|smi| smi.error.is_some()));
    }

    #[test]
    fn damaged_input_is_survived() {
        assert_sturdy("NVIDIA L40S, 581.57, TCC\nNo devices were found\n", |text| parsed(text, ""));
    }
}
