//! What a system's package manager would do, asked of that manager before it does it.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::operation::{Rights, Run};
use crate::child::{self, Environment};
use crate::facts::files;
use crate::facts::packages::Manager;
use crate::fix::action::{PackageChange, Words, package_command, words};
use crate::report::secrets;

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Packages<'a> {
    pub manager: Manager,
    pub names: &'a [String],
    pub environment: &'a Environment,
}

pub struct Simulation {
    pub command: Run,
    pub way_back: Option<Run>,
    /// The installed packages that would go or be upgraded, and that can be kept.
    pub replaced: Vec<String>,
    /// All that would go or come, as sentences.
    pub effects: Vec<String>,
}

impl Packages<'_> {
    pub fn simulate(&self, change: PackageChange) -> Result<Simulation> {
        let command = as_root(package_command(self.manager, change), self.names)?;
        match change {
            PackageChange::Remove => self.simulate_removal(command),
            PackageChange::Install => self.simulate_installation(command),
        }
    }

    /// The shared libraries that go with the packages.
    pub fn libraries(&self) -> Result<Vec<PathBuf>> {
        let listing = self.ask(match self.manager {
            Manager::Apt => &["dpkg-query", "--listfiles"],
            Manager::Pacman => &["pacman", "-Qlq"],
            Manager::Rpm => &["rpm", "--query", "--list"],
        })?;
        let is_library = |file: &PathBuf| file.is_absolute() && files::show(file).contains(".so") && !file.is_dir();
        Ok(listing.lines().map(PathBuf::from).filter(is_library).collect())
    }

    fn simulate_removal(&self, command: Run) -> Result<Simulation> {
        let (test, versions): (&[_], &[_]) = match self.manager {
            Manager::Apt => (
                &["dpkg", "--simulate", "--log=/dev/null", "--remove"],
                &["dpkg-query", "--show", "--showformat=${binary:Package}=${Version}\\n"],
            ),
            Manager::Pacman => (&["pacman", "-R", "--print"], &["pacman", "-Q"]),
            Manager::Rpm => (&["rpm", "--erase", "--test"], &["rpm", "--query"]),
        };
        self.ask(test)?;
        let going: Words = self.ask(versions)?.lines().map(|line| line.replace(' ', "=")).collect();
        let effects = vec![format!("In a simulation, exactly these go and none comes: {}.", going.join(", "))];
        let (reinstall, source): (_, &[_]) = match self.manager {
            Manager::Apt => return Ok(Simulation { command, way_back: None, replaced: self.names.to_vec(), effects }),
            Manager::Pacman => ("pacman -S --noconfirm", &["pacman", "-S", "--print"]),
            Manager::Rpm => ("dnf install --assumeyes", &["dnf", "list", "--available", "--showduplicates"]),
        };
        for version in going.chunks(1) {
            let offer = Packages { names: version, ..*self }.ask(source);
            offer.with_context(|| format!("no repository has {}, so undo could not bring it back", version[0]))?;
        }
        Ok(Simulation { command, way_back: Some(as_root(reinstall, &going)?), replaced: Vec::new(), effects })
    }

    fn simulate_installation(&self, command: Run) -> Result<Simulation> {
        ensure!(self.manager == Manager::Apt, "only apt's packages can be installed");
        let listing = self.ask(&["apt-get", "--simulate", "--no-remove", "install"])?;
        let (mut coming, mut upgraded) = (Vec::new(), Vec::new());
        for line in listing.lines() {
            // "Inst name (version …)", with "[old version]" after the name for an upgrade.
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["Inst", name, old, ..] if old.starts_with('[') => upgraded.push(name.to_owned()),
                ["Inst", name, ..] => coming.push(name.to_owned()),
                _ => {}
            }
        }
        ensure!(!coming.is_empty(), "apt has {} installed already", self.names.join(" and "));
        let mut effects = vec![format!("In a simulation, these come and none goes: {}.", coming.join(", "))];
        if !upgraded.is_empty() {
            effects.push(format!("These are upgraded: {}.", upgraded.join(", ")));
        }
        let way_back = Some(as_root(package_command(self.manager, PackageChange::Remove), &coming)?);
        Ok(Simulation { command, way_back, replaced: upgraded, effects })
    }

    pub fn ask(&self, command: &[&str]) -> Result<String> {
        let mut child = child::command(system_program(command[0])?, self.environment);
        // dpkg looks for ldconfig, which is not on a user's PATH.
        child.args(&command[1..]).args(self.names).env("LC_ALL", "C").env("PATH", Environment::STOCK_PATH);
        let output = child::output(&mut child, Instant::now() + PATIENCE)?;
        let complaint = String::from_utf8_lossy(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
        ensure!(output.status.success(), "{} refuses: {}", command[0], secrets::quote(&complaint));
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

/// What runs as root is named by its whole path, so that what is shown is what runs.
pub fn as_root(command: &str, arguments: &[String]) -> Result<Run> {
    let mut words = [&words(&command.split(' ').collect::<Vec<_>>()), arguments].concat();
    words[0] = files::show(system_program(&words[0])?);
    Ok(Run { words, rights: Rights::Root })
}

fn system_program(name: &str) -> Result<PathBuf> {
    files::system_program(name).with_context(|| format!("{name} is not installed"))
}
