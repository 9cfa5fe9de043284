//! A device such as `nvidia.com/gpu=all`, in the specifications that a container engine reads.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Found;
use crate::child::Environment;
use crate::facts::containers::CDI_FOLDERS;
use crate::facts::files;
use crate::report::Lossy;

pub fn find(device: &str, environment: &Environment) -> Found {
    let (kind, name) = device.split_once('=').unwrap_or((device, "all"));
    let home = PathBuf::from(environment.get("HOME").unwrap_or_default());
    let read = folders_of_podman(&home).unwrap_or_else(|| CDI_FOLDERS.map(PathBuf::from).into());
    let others =
        CDI_FOLDERS.map(PathBuf::from).into_iter().chain([home.join(".config/cdi"), "/usr/local/etc/cdi".into()]);
    let mut found = Found::Absent;
    for folder in read.clone().into_iter().chain(others) {
        for file in ["*.yaml", "*.json"].iter().flat_map(|pattern| files::matching(&folder, pattern)) {
            let text = files::text(&file).into_option().unwrap_or_default();
            let spec: Value = serde_saphyr::from_str(&text).unwrap_or_default();
            let mut names =
                spec["devices"].as_array().into_iter().flatten().map(|it| it["name"].to_string().replace('"', ""));
            match (spec["kind"] == kind, names.any(|known| known == name)) {
                (true, true) if read.contains(&folder) => return Found::Fine(files::show(file)),
                (true, true) => return Found::OffThePath(files::show(file)),
                (true, false) => found = Found::OtherVersion(files::show(file)),
                (false, _) => {}
            }
        }
    }
    found
}

/// The user's own settings override the system's.
fn folders_of_podman(home: &Path) -> Option<Vec<PathBuf>> {
    [home.join(".config/containers/containers.conf"), "/etc/containers/containers.conf".into()].iter().find_map(
        |file| {
            let settings: Value = toml::from_str(files::text(file).get()?).ok()?;
            serde_json::from_value(settings["engine"]["cdi_spec_dirs"].clone()).ok()
        },
    )
}
