//! What kind of machine this is, read from files: a service has none of WSL's variables.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::files;
use crate::report::{Fact, Lossy};

const NVIDIA_VENDOR: &str = "0x10de";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Platform {
    pub kind: Kind,
    pub container: bool,
    /// In a container that was probed from its host: a kernel ran there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub works_on_host: bool,
    pub kernel_release: Fact<String>,
    pub distro: Fact<Distro>,
    pub has_battery: bool,
    pub has_sudo: bool,
    /// `/dev/dxg` on WSL, and `/dev/nvidia*` on Linux.
    pub device_nodes: Vec<DeviceNode>,
    /// NVIDIA's display devices on the PCI bus, which WSL never shows.
    pub pci_gpus: Fact<Vec<PciGpu>>,
    /// The version of the loaded `nvidia` kernel module.
    pub kernel_module: Fact<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Linux,
    Wsl1,
    Wsl2,
    Windows,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Distro {
    pub id: String,
    pub version: String,
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceNode {
    pub path: String,
    /// Whether this user may read and write it.
    pub accessible: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PciGpu {
    pub address: String,
    pub device_id: String,
    /// The kernel driver that has claimed it.
    pub driver: Option<String>,
}

impl Platform {
    /// A WSL2 distro itself, as opposed to a container that runs on one.
    pub fn is_wsl2_distro(&self) -> bool {
        self.kind == Kind::Wsl2 && !self.container
    }

    /// WSL1, WSL2, or a container on either.
    pub fn is_wsl(&self) -> bool {
        matches!(self.kind, Kind::Wsl1 | Kind::Wsl2)
    }

    pub fn has_node(&self, path: &str) -> bool {
        self.device_nodes.iter().any(|node| node.path == path)
    }

    pub fn has_dxg(&self) -> bool {
        self.has_node("/dev/dxg")
    }

    pub fn release(&self) -> &str {
        self.kernel_release.get().map_or("of unknown release", String::as_str)
    }

    pub fn describe(&self) -> String {
        let kind = match self.kind {
            Kind::Linux => "Linux",
            Kind::Wsl1 => "WSL1",
            Kind::Wsl2 => "WSL2",
            Kind::Windows => return format!("Windows {}", self.release()),
        };
        let container = if self.container { "a container on " } else { "" };
        let distro = self.distro.get().map(|distro| format!("{}, ", distro.name)).unwrap_or_default();
        format!("{distro}{container}{kind}, kernel {}", self.release())
    }
}

pub fn collect() -> Platform {
    let exists = |path: &str| Path::new(path).exists();
    let kernel_release = files::line("/proc/sys/kernel/osrelease");
    let started_by_wsl =
        exists("/run/WSL") || fs::read_link("/bin/wslpath").is_ok_and(|target| target == Path::new("/init"));
    let nodes = ["dxg", "nvidiactl", "nvidia-uvm", "nvidia[0-9]*", "nvgpu", "nvhost-gpu"];
    Platform {
        kind: kind(kernel_release.get().map_or("", String::as_str), exists("/dev/dxg"), started_by_wsl),
        // A distro that was imported from a Docker image keeps the marker file.
        container: (exists("/.dockerenv") || exists("/run/.containerenv")) && !started_by_wsl,
        works_on_host: false,
        kernel_release,
        distro: files::text("/etc/os-release").map(|text| distro(&text)),
        has_sudo: files::system_program("sudo").is_some(),
        has_battery: !files::matching("/sys/class/power_supply", "BAT*").is_empty(),
        device_nodes: nodes.iter().flat_map(|name| files::matching("/dev", name)).map(|it| device_node(&it)).collect(),
        pci_gpus: files::names("/sys/bus/pci/devices").map(|all| all.into_iter().filter_map(pci_gpu).collect()),
        kernel_module: files::line("/sys/module/nvidia/version"),
    }
}

/// WSL's own test for WSL1 is the capital M. A custom WSL2 kernel may be called anything.
fn kind(release: &str, has_dxg: bool, started_by_wsl: bool) -> Kind {
    let lower = release.to_lowercase();
    let is_wsl1_version = release.starts_with("4.4.") || release.starts_with("3.4.");
    if release.contains("Microsoft") && is_wsl1_version {
        Kind::Wsl1
    } else if lower.contains("microsoft") || lower.contains("wsl") || has_dxg || started_by_wsl {
        Kind::Wsl2
    } else {
        Kind::Linux
    }
}

fn distro(os_release: &str) -> Distro {
    let field = |name: &str| {
        let value = os_release.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix('='));
        value.map(|value| value.trim_matches(['"', '\'']).to_owned())
    };
    let (id, version) = (field("ID").unwrap_or_default(), field("VERSION_ID").unwrap_or_default());
    Distro { name: field("PRETTY_NAME").unwrap_or_else(|| format!("{id} {version}")), id, version }
}

fn device_node(path: &Path) -> DeviceNode {
    DeviceNode { path: files::show(path), accessible: crate::os::may_read_and_write(path) }
}

fn pci_gpu(address: String) -> Option<PciGpu> {
    let folder = Path::new("/sys/bus/pci/devices").join(&address);
    let read = |name| files::line(folder.join(name)).into_option();
    (read("vendor")? == NVIDIA_VENDOR && read("class")?.starts_with("0x03")).then(|| PciGpu {
        address,
        device_id: read("device").unwrap_or_default(),
        driver: fs::read_link(folder.join("driver")).ok().and_then(|link| link.file_name().map(files::show)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::damage::assert_sturdy;

    #[test]
    fn kernels_are_told_apart() {
        assert_eq!(kind("4.4.0-19041-Microsoft", false, true), Kind::Wsl1);
        assert_eq!(kind("4.19.128-microsoft-standard", false, false), Kind::Wsl2);
        assert_eq!(kind("6.6.36-Microsoft-custom", true, true), Kind::Wsl2);
        assert_eq!(kind("6.9.0-xanmod1", false, true), Kind::Wsl2);
        assert_eq!(kind("6.8.0-1021-azure", false, false), Kind::Linux);
    }

    #[test]
    fn os_release_is_read_with_or_without_quotes() {
        let found = distro("NAME=\"Ubuntu\"\r\nVERSION_ID=\"18.04\"\r\nID_LIKE=debian\r\nID=ubuntu\r\n");
        assert_eq!(
            (found.id.as_str(), found.version.as_str(), found.name.as_str()),
            ("ubuntu", "18.04", "ubuntu 18.04")
        );
    }

    #[test]
    fn damaged_input_is_survived() {
        assert_sturdy("ID=ubuntu\nVERSION_ID=\"18.04\"\nPRETTY_NAME='Ubuntu'\n", distro);
    }
}
