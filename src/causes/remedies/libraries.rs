//! A wrong driver library that the loader picks: why it wins, and how to make it lose.

use std::collections::BTreeMap;
use std::path::Path;

use super::variables::{Setting, prepend};
use crate::check::{Answer, Claim, Machine, Miss, no};
use crate::facts::loader::{Candidate, LibraryKind, Source};
use crate::facts::lookup::file_name;
use crate::facts::spot::Place;
use crate::facts::wsl;
use crate::fix::action::{Action, Edit, Remedy};
use crate::gpu::Library;
use crate::report::{Need, Step, StepId};

/// The names that lead to a wrong file, which then fails. There is at least one.
pub struct Captures<'a> {
    machine: &'a Machine,
    all: Vec<Capture<'a>>,
}

struct Capture<'a> {
    library: Library,
    winner: &'a Candidate,
    failure: &'a Step,
}

pub fn captures(machine: &Machine, is_wrong: impl Fn(&Candidate, &Step) -> bool) -> Answer<Captures<'_>> {
    let mut all = Vec::new();
    for library in Library::ALL {
        match capture(machine, library) {
            Ok(capture) if is_wrong(capture.winner, capture.failure) => all.push(capture),
            Err(doubt @ (Miss::CannotTell(_) | Miss::Unreadable(_))) if library == Library::Cuda => return Err(doubt),
            _ => {}
        }
    }
    if all.is_empty() {
        return no(format!("{}.", describe(Library::Cuda, machine.winner(Library::Cuda)?)));
    }
    Ok(Captures { machine, all })
}

fn capture(machine: &Machine, library: Library) -> Answer<Capture<'_>> {
    let winner = machine.winner(library)?;
    // The same file under its second name is not started again, and would fail in the same way.
    let is_libcuda = machine.winner(Library::Cuda).is_ok_and(|first| first.file == winner.file);
    let failure = match library {
        Library::Nvml => machine.failure_at(StepId::Nvml)?,
        _ if is_libcuda => machine.start_failure()?,
        _ => machine.failure_at(StepId::LibraryUnversioned)?,
    };
    Ok(Capture { library, winner, failure })
}

impl Captures<'_> {
    pub fn any_failed_with(&self, code: i32) -> bool {
        self.all.iter().any(|capture| capture.failure.code() == Some(code))
    }

    /// The lowest failure's story comes first: its file, and what puts that first. The other names follow.
    pub fn claim(&self) -> Claim {
        let (first, others) = (&self.all[0], &self.all[1..]);
        let mut claim = Claim::failure(first.failure).evidence(describe(first.library, first.winner));
        for winner in self.sources() {
            claim = claim.evidence_from(self.why_it_wins(winner));
        }
        for capture in others {
            if !claim.covers(capture.failure) {
                claim = claim.also(capture.failure);
            }
        }
        claim.evidence_from(others.iter().map(|capture| describe(capture.library, capture.winner)))
    }

    /// The gentlest way past the wrong files, which a trial can prove, and the lasting ways that remove no package.
    pub fn ways_past(&self) -> Vec<Remedy> {
        let mut remedies = Vec::new();
        let mut needs_a_detour = false;
        for winner in self.sources() {
            match &winner.source {
                Source::Variable { variable, entry } => {
                    remedies.extend(self.without_entry(winner, variable, entry));
                    // A system folder is searched anyway, with or without the variable.
                    needs_a_detour |= is_system_folder(winner);
                }
                Source::Cache { listed_at: Some(place) }
                    if !is_system_folder(winner) && winner.kind != LibraryKind::Other =>
                {
                    let summary = format!("Take its folder out of the loader's cache by turning off {place}.");
                    let link = keep_the_short_name(self.machine, |it| it.source == winner.source);
                    remedies.push(
                        Remedy::new(summary, [turn_off(place)].into_iter().chain(link))
                            .then(Action::RebuildLoaderCache),
                    );
                    needs_a_detour = true;
                }
                Source::Cache { listed_at: None } if !is_system_folder(winner) => {
                    let summary = "Rebuild the loader's cache: no list names that folder any more.";
                    remedies.push(Remedy::new(summary, [Action::RebuildLoaderCache]));
                    needs_a_detour = true;
                }
                Source::Preload { place } => {
                    remedies.push(Remedy::new(format!("Turn off {place}."), [turn_off(place)]))
                }
                _ => needs_a_detour = true,
            }
        }
        if needs_a_detour && let Some(folder) = right_folder(self.machine) {
            let summary = format!("Have the loader look in {folder} first.");
            remedies.insert(0, prepend(summary, "LD_LIBRARY_PATH", &folder));
        }
        remedies
    }

    /// Such an entry was mostly added for the sake of libcuda.so, which must go on loading.
    fn without_entry(&self, winner: &Candidate, variable: &str, entry: &str) -> Vec<Remedy> {
        let setting = Setting::entry(self.machine, variable, entry);
        let Some(link) = keep_the_short_name(self.machine, |it| it.source == winner.source) else {
            return setting.removal();
        };
        if self.machine.wsl_lends_libcuda() == Ok(true) {
            return setting.replaced_by(Some(wsl::LIB)).removal();
        }
        let with_link = |remedy: Remedy| remedy.then(link.clone()).then(Action::RebuildLoaderCache);
        setting.removal().into_iter().map(with_link).collect()
    }

    /// Moves away files that no package owns, where no variable or list is to blame for finding them.
    pub fn set_aside(&self) -> Option<Remedy> {
        let mut by_folder: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for winner in self.all.iter().map(|capture| capture.winner).filter(|winner| is_stray(winner)) {
            let names = by_folder.entry(folder(&winner.path)).or_default();
            // ldconfig would make a new link to a library that stayed behind in the folder.
            let file = is_beside_its_file(winner).then_some(&winner.file);
            // It would also delete the links that are left leading nowhere.
            let links = self.other_names_of(winner);
            for name in [&winner.path].into_iter().chain(links).chain(file).map(|path| file_name(path).to_owned()) {
                if !names.contains(&name) {
                    names.push(name);
                }
            }
        }
        if by_folder.is_empty() {
            return None;
        }
        let moves = by_folder.into_iter().map(|(folder, names)| Action::move_aside(folder, names));
        let is_moved = |it: &Candidate| self.all.iter().any(|capture| capture.winner.file == it.file);
        let actions = moves.chain(keep_the_short_name(self.machine, is_moved));
        Some(Remedy::new("Move those files out of the loader's way.", actions).then(Action::RebuildLoaderCache))
    }

    fn other_names_of(&self, winner: &Candidate) -> Vec<&String> {
        let candidates =
            self.machine.loader().into_iter().flat_map(|loader| Library::ALL.map(|it| loader.candidates(it)));
        let is_beside_it = |it: &&Candidate| it.file == winner.file && folder(&it.path) == folder(&winner.path);
        candidates.flatten().filter(is_beside_it).map(|it| &it.path).collect()
    }

    /// One winner for each distinct reason why the wrong files are found.
    fn sources(&self) -> Vec<&Candidate> {
        let mut winners: Vec<&Candidate> = Vec::new();
        for Capture { winner, .. } in &self.all {
            if !winners.iter().any(|known| known.source == winner.source) {
                winners.push(winner);
            }
        }
        winners
    }

    fn why_it_wins(&self, winner: &Candidate) -> Vec<String> {
        match &winner.source {
            Source::Variable { variable, entry } => Setting::entry(self.machine, variable, entry).evidence(),
            Source::Cache { listed_at: Some(place) } => vec![format!("{place} puts its folder in the loader's cache")],
            Source::Preload { place } => vec![format!("{place} preloads it into every program")],
            _ => Vec::new(),
        }
    }
}

/// For one file that no package owns, with the file that it leads to.
pub fn set_aside(stray: &Candidate) -> Remedy {
    let mut names = vec![file_name(&stray.path).to_owned()];
    if is_beside_its_file(stray) && file_name(&stray.file) != names[0] {
        names.push(file_name(&stray.file).to_owned());
    }
    let moving = Action::move_aside(folder(&stray.path), names);
    Remedy::new("Move that file out of the loader's way.", [moving, Action::RebuildLoaderCache])
}

/// A link to the right driver, if libcuda.so would lead nowhere once the files that go are out of the way.
pub fn keep_the_short_name(machine: &Machine, goes: impl Fn(&Candidate) -> bool) -> Option<Action> {
    let name = Library::CudaUnversioned.name();
    let winner = machine.winner(Library::CudaUnversioned).ok().filter(|winner| goes(winner))?;
    let is_foreign = |it: &Candidate| {
        it.kind == LibraryKind::Stub || (machine.on_wsl2() && it.kind != LibraryKind::Wsl && machine.wsl().is_ok())
    };
    let is_wrong = |it: &Candidate| goes(it) || it.file == winner.file || is_foreign(it);
    if !machine.loader().ok()?.libcuda_unversioned.iter().all(is_wrong) {
        return None;
    }
    let right = right_folder(machine)?;
    let (place, target) = match right.as_str() {
        wsl::LIB if is_system_folder(winner) => (folder(&winner.path), name),
        wsl::LIB => ("/usr/lib", name),
        other => (other, Library::Cuda.name()),
    };
    Some(Action::Link { path: format!("{place}/{name}"), from: None, to: Some(format!("{right}/{target}")) })
}

pub fn describe(library: Library, winner: &Candidate) -> String {
    let file = if winner.file == winner.path { String::new() } else { format!(", which is {}", winner.file) };
    let package = winner.package.as_ref().map(|name| format!(", from the package {name}")).unwrap_or_default();
    format!("{} leads to {}{file}{package}", library.name(), winner.path)
}

pub fn is_system_folder(candidate: &Candidate) -> bool {
    let folder = folder(&candidate.path).trim_start_matches("/usr");
    ["/lib", "/lib64", "/lib/x86_64-linux-gnu", "/lib/aarch64-linux-gnu", "/local/lib"].contains(&folder)
}

fn turn_off(place: &Place) -> Action {
    place.spot.as_ref().map_or(Action::ByHand(Some(Need::Root)), |spot| Action::Edit(Edit::commenting_out(spot)))
}

fn is_stray(winner: &Candidate) -> bool {
    if winner.package.is_some() && is_beside_its_file(winner) {
        return false;
    }
    match &winner.source {
        Source::Variable { .. } => is_system_folder(winner),
        Source::Cache { .. } => {
            is_system_folder(winner) || winner.kind == LibraryKind::Other || !is_beside_its_file(winner)
        }
        Source::SystemFolder => true,
        Source::Preload { .. } | Source::Unknown => false,
    }
}

/// The folder of the driver library that should have won.
fn right_folder(machine: &Machine) -> Option<String> {
    if machine.wsl_lends_libcuda() == Ok(true) {
        return Some(wsl::LIB.to_owned());
    }
    let candidates = &machine.loader().ok()?.libcuda;
    let real = candidates.iter().find(|it| !matches!(it.kind, LibraryKind::Stub | LibraryKind::Compat))?;
    Some(folder(&real.path).to_owned())
}

/// Whether the path and the file that it leads to are in one folder. `/lib` is often a link to `/usr/lib`.
fn is_beside_its_file(candidate: &Candidate) -> bool {
    let (of_path, of_file) = (folder(&candidate.path), folder(&candidate.file));
    let have_one_name = !is_system_folder(candidate) && file_name(of_path) == file_name(of_file);
    have_one_name || of_path.trim_start_matches("/usr") == of_file.trim_start_matches("/usr")
}

fn folder(path: &str) -> &str {
    Path::new(path).parent().and_then(Path::to_str).unwrap_or_default()
}
