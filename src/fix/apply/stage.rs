//! Shows this process, and its children, the machine as an overlay has it. No other process sees that.
//!
//! Every file is written in a scratch folder and then mounted over its place, so nothing here can change a real one.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::unistd::{getgid, getuid};

use super::overlay::{Node, Overlay};
use crate::facts::files;

const LOADER_CACHE: &str = "/etc/ld.so.cache";
/// ldconfig keeps notes here, wherever it is told to put the cache.
const LDCONFIGS_NOTES: &str = "/var/cache/ldconfig";
const NONE: Option<&str> = None;

/// Only for a process of one thread. `scratch` is an empty folder.
pub fn enter(overlay: &Overlay, scratch: &Path) -> Result<()> {
    leave_the_shared_namespace(scratch).context("this machine allows no private namespace")?;
    show(&overlay.nodes, &scratch.join("files"))?;
    if overlay.rebuilds_loader_cache {
        let cache = rebuilt_cache(&scratch.join("ld.so.cache"))?;
        show(&BTreeMap::from([(files::resolved(LOADER_CACHE), Node::Content(cache))]), &scratch.join("cache"))?;
    }
    Ok(())
}

fn leave_the_shared_namespace(scratch: &Path) -> Result<()> {
    let (user, group) = (getuid(), getgid());
    if unshare(CloneFlags::CLONE_NEWNS).is_err() {
        unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)?;
        // The user stays who they are, so that their start-up files behave as ever.
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)?;
    cover(scratch)
}

fn show(nodes: &BTreeMap<PathBuf, Node>, scratch: &Path) -> Result<()> {
    fs::create_dir(scratch)?;
    let mut by_folder: BTreeMap<&Path, Vec<(&Path, &Node)>> = BTreeMap::new();
    for (number, (path, node)) in nodes.iter().enumerate() {
        match node {
            Node::Content(bytes) if path.is_file() => {
                let copy = scratch.join(format!("file-{number}"));
                fs::write(&copy, bytes)?;
                fs::set_permissions(&copy, path.metadata()?.permissions())?;
                bind(&copy, path)?;
            }
            Node::Other => {}
            Node::Missing if path.symlink_metadata().is_err() => {}
            _ => {
                let folder = path.ancestors().skip(1).find(|it| it.is_dir()).context("a path has no folder")?;
                by_folder.entry(folder).or_default().push((path.strip_prefix(folder)?, node));
            }
        }
    }
    for (number, (folder, entries)) in by_folder.into_iter().enumerate() {
        mirror(folder, &entries, &scratch.join(format!("folder-{number}")))?;
    }
    Ok(())
}

/// Replaces a folder with one that has its entries, but for those given. An overlay file system would hide what is
/// mounted inside, and lets no user delete a file of root's.
fn mirror(folder: &Path, changed: &[(&Path, &Node)], copy: &Path) -> Result<()> {
    fs::create_dir(copy)?;
    for entry in fs::read_dir(folder)? {
        let (name, real) = entry.map(|entry| (entry.file_name(), entry.path()))?;
        let place = copy.join(&name);
        if changed.iter().any(|(path, _)| path.starts_with(&name)) {
            continue;
        } else if let Ok(target) = fs::read_link(&real) {
            symlink(target, place)?;
            continue;
        }
        if real.is_dir() { fs::create_dir(&place) } else { fs::write(&place, "") }?;
        bind(&real, &place)?;
    }
    for (path, node) in changed {
        let place = copy.join(path);
        fs::create_dir_all(place.parent().unwrap_or(copy))?;
        match node {
            Node::Content(bytes) => fs::write(place, bytes)?,
            Node::Link(target) => symlink(target, place)?,
            Node::Missing | Node::Other => {}
        }
    }
    bind(copy, folder)
}

/// `-X` keeps ldconfig from making links in the real folders.
fn rebuilt_cache(file: &Path) -> Result<Vec<u8>> {
    if Path::new(LDCONFIGS_NOTES).is_dir() {
        cover(Path::new(LDCONFIGS_NOTES))?;
    }
    let ldconfig = files::system_program("ldconfig").context("ldconfig is not installed")?;
    let output = Command::new(ldconfig).args(["-X", "-C"]).arg(file).output()?;
    ensure!(output.status.success(), "ldconfig failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(fs::read(file)?)
}

fn cover(folder: &Path) -> Result<()> {
    Ok(mount(Some("none"), folder, Some("tmpfs"), MsFlags::empty(), NONE)?)
}

fn bind(source: &Path, place: &Path) -> Result<()> {
    let bound = mount(Some(source), place, NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE);
    bound.with_context(|| format!("cannot mount over {}", place.display()))
}
