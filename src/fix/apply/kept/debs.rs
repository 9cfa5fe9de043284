//! Makes a .deb of an installed package, from its files as they are.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::child::Environment;
use crate::facts::files;
use crate::facts::packages::Manager;
use crate::fix::apply::operation::Run;
use crate::fix::apply::system_packages::{Packages, as_root};
use crate::os;

/// dpkg's own notes on an installed package, which no .deb has.
const NOTES: [&str; 3] = ["Status:", "Conffiles:", "Config-Version:"];

pub fn keep(names: &[String], folder: &Path) -> Result<()> {
    for missing in Vec::from_iter(folder.ancestors().take_while(|it| !it.exists())).into_iter().rev() {
        os::create_shared_folder(missing)?;
    }
    for name in names.chunks(1) {
        let package = Packages { manager: Manager::Apt, names: name, environment: &Environment::default() };
        let tree = folder.join("tree");
        os::create_shared_folder(&tree)?;
        copy_out(&package, &tree).with_context(|| format!("cannot keep {}", name[0]))?;
        // Compressing a toolkit would take minutes.
        run(Command::new(program("dpkg-deb")?)
            .args(["-Znone", "--nocheck", "--build"])
            .arg(&tree)
            .arg(folder.join(format!("{}.deb", name[0]))))?;
        fs::remove_dir_all(tree)?;
    }
    Ok(())
}

pub fn installing(folder: &Path) -> Result<Run> {
    let debs: Vec<_> = files::matching(folder, "*.deb").iter().map(files::show).collect();
    ensure!(!debs.is_empty(), "{} is gone, so the old packages cannot be brought back.", folder.display());
    as_root("dpkg --force-confold --install", &debs)
}

fn copy_out(package: &Packages, tree: &Path) -> Result<()> {
    let control = tree.join("DEBIAN");
    os::create_shared_folder(&control)?;
    let status = package.ask(&["dpkg-query", "--status"])?;
    let mut is_a_note = false;
    let fields = status.split_inclusive('\n').filter(|line| {
        is_a_note = if line.starts_with(' ') { is_a_note } else { NOTES.iter().any(|note| line.starts_with(note)) };
        !is_a_note
    });
    fs::write(control.join("control"), fields.collect::<String>())?;
    for file in package.ask(&["dpkg-query", "--control-path"])?.lines() {
        fs::copy(file, control.join(file.rsplit('.').next().unwrap_or_default()))?;
    }

    // Edited settings stay where they are. In the package they would pass for its own, which an upgrade overwrites.
    let changed = package.ask(&["dpkg", "--verify"]).unwrap_or_default();
    let edited: Vec<_> = changed.lines().filter_map(|line| Some(line.split_once(" c ")?.1)).collect();
    if let Ok(settings) = fs::read_to_string(control.join("conffiles")) {
        let rest = settings.split_inclusive('\n').filter(|line| !edited.contains(&line.trim_end()));
        fs::write(control.join("conffiles"), rest.collect::<String>())?;
    }

    let listing = package.ask(&["dpkg-query", "--listfiles"])?;
    let mut lines = listing.lines().peekable();
    while let Some(line) = lines.next() {
        // A diverted file is followed by a line that says where it is.
        let diversion = lines.next_if(|next| !next.starts_with('/')).filter(|next| next.contains("diverted"));
        let source = Path::new(diversion.and_then(|it| it.split_once(": ")).map_or(line, |(_, place)| place));
        let copy = tree.join(line.trim_start_matches('/'));
        let is_a_folder = source.is_dir() && (!source.is_symlink() || listing.contains(&format!("\n{line}/")));
        if is_a_folder {
            fs::create_dir_all(&copy)?;
            fs::set_permissions(&copy, source.metadata()?.permissions())?;
        } else if source.symlink_metadata().is_ok() && !edited.contains(&line) {
            fs::create_dir_all(copy.parent().unwrap_or(tree))?;
            if fs::hard_link(source, &copy).is_err() {
                run(Command::new(program("cp")?).arg("--archive").arg(source).arg(copy))?;
            }
        }
    }
    Ok(())
}

fn program(name: &str) -> Result<std::path::PathBuf> {
    files::system_program(name).with_context(|| format!("{name} is not installed"))
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}
