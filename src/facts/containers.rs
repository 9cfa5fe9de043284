//! The container set-up: of this container from the inside, or of the engines on this host.

use std::path::Path;

use serde::Serialize;

use super::{Context, files};

pub const RUNTIME_CONFIG: &str = "/etc/nvidia-container-runtime/config.toml";

#[derive(Clone, Debug, Default, Serialize)]
pub struct Containers {
    /// Inside a container, the size of `/dev/shm`.
    pub shared_memory_bytes: Option<u64>,
    /// A Docker engine of this machine's own, as opposed to Docker Desktop's.
    pub has_dockerd: bool,
    pub docker_context: Option<String>,
    pub has_container_toolkit: bool,
    /// The line of the runtime's settings that has `no-cgroups = true`.
    pub no_cgroups_line: Option<usize>,
    pub stale_cdi_spec: Option<StaleSpec>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct StaleSpec {
    pub file: String,
    pub missing: String,
}

pub(super) fn collect(context: &Context) -> Option<Containers> {
    if context.platform.container {
        let size = crate::os::file_system_bytes("/dev/shm");
        return Some(Containers { shared_memory_bytes: size, ..Containers::default() });
    }
    let docker_config = context
        .environment
        .get("HOME")
        .and_then(|home| files::text(format!("{home}/.docker/config.json")).into_option());
    let docker_config = docker_config.and_then(|text| serde_json::from_str::<serde_json::Value>(&text).ok());
    let is_on = |line: &str| {
        line.split('#').next().unwrap_or_default().split_whitespace().collect::<String>() == "no-cgroups=true"
    };
    Some(Containers {
        shared_memory_bytes: None,
        has_dockerd: files::system_program("dockerd").is_some(),
        docker_context: docker_config.and_then(|config| Some(config["currentContext"].as_str()?.to_owned())),
        has_container_toolkit: ["nvidia-ctk", "nvidia-container-runtime-hook"]
            .iter()
            .any(|it| files::system_program(it).is_some()),
        no_cgroups_line: files::text(RUNTIME_CONFIG)
            .get()
            .and_then(|text| text.lines().position(is_on))
            .map(|index| index + 1),
        stale_cdi_spec: ["/etc/cdi", "/var/run/cdi"]
            .iter()
            .flat_map(|it| files::matching(it, "*nvidia*"))
            .find_map(|it| stale(&it)),
    })
}

/// Device files are left out: some appear only when the GPU is first used.
fn stale(spec: &Path) -> Option<StaleSpec> {
    let text = files::text(spec).into_option()?;
    let paths = text
        .split("hostPath")
        .skip(1)
        .filter_map(|rest| rest.trim_start_matches(['"', ':', ' ']).split(['"', '\n', '\r']).next());
    let missing = paths
        .filter(|path| path.starts_with("/usr/") || path.starts_with("/lib"))
        .find(|path| !Path::new(path).exists())?;
    Some(StaleSpec { file: files::show(spec), missing: missing.to_owned() })
}
