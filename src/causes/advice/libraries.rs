//! A wrong driver library that the loader picks: why it wins, and how to make it lose.

use std::path::Path;

use super::variables::{Setting, prepend};
use super::{comment_out, word};
use crate::causes::remedy::sh;
use crate::causes::{Claim, Machine, Remedy};
use crate::facts::libraries::{LibraryFile, is_run_time_library};
use crate::facts::loader::{Candidate, LibraryKind, Source};
use crate::facts::wsl;
use crate::gpu::Library;
use crate::program::Program;
use crate::report::Step;

/// A name that leads to a file which then fails.
pub struct Capture<'a> {
    pub library: Library,
    pub winner: &'a Candidate,
    pub failure: &'a Step,
}

pub fn captures(machine: &Machine, is_wrong: impl Fn(&Candidate, &Step) -> bool) -> Vec<Capture<'_>> {
    let capture = |library| {
        let winner = machine.winner(library)?;
        // The same file under its second name is not started again, and would fail in the same way.
        let is_same_file = library == Library::CudaUnversioned
            && winner.file == machine.winner(Library::Cuda).map_or("", |it| &it.file);
        let failure = machine.failure_through(if is_same_file { Library::Cuda } else { library })?;
        is_wrong(winner, failure).then_some(Capture { library, winner, failure })
    };
    Library::ALL.into_iter().filter_map(capture).collect()
}

/// The failures, then each file and what puts it first.
pub fn claim(machine: &Machine, captures: &[Capture]) -> Option<Claim> {
    let mut failures: Vec<_> = captures.iter().map(|capture| capture.failure).collect();
    failures.dedup_by_key(|step| step.id);
    let files = captures.iter().map(|capture| describe(capture.library, capture.winner));
    let reasons = sources(captures).into_iter().flat_map(|winner| match &winner.source {
        Source::Variable { variable, entry } => Setting::entry(machine, variable, entry).evidence(),
        Source::Cache { listed_at: Some(place) } => {
            vec![format!("{}:{} puts its folder in the loader's cache", place.file, place.line)]
        }
        Source::Preload { place } => vec![format!("{}:{} preloads it into every program", place.file, place.line)],
        _ => Vec::new(),
    });
    // The lowest failure's story comes first, and the other names follow.
    let (mut files, mut failures) = (files, failures.into_iter());
    let claim = Claim::failure(failures.next()?).evidence_from(files.next()).evidence_from(reasons);
    Some(failures.fold(claim, Claim::also).evidence_from(files))
}

pub fn describe(library: Library, winner: &Candidate) -> String {
    let file = if winner.file == winner.path { String::new() } else { format!(", which is {}", winner.file) };
    let package = winner.package.as_ref().map(|name| format!(", from the package {name}")).unwrap_or_default();
    format!("{} leads to {}{file}{package}", library.name(), winner.path)
}

/// The gentlest way past the wrong files, which a trial can prove, and the lasting ways that need no purge.
pub fn ways_past(machine: &Machine, captures: &[Capture]) -> Vec<Remedy> {
    let mut remedies = Vec::new();
    let mut needs_a_detour = false;
    for winner in sources(captures) {
        match &winner.source {
            Source::Variable { variable, entry } => {
                remedies.extend(Setting::entry(machine, variable, entry).removal());
                // A system folder is searched anyway, with or without the variable.
                needs_a_detour |= is_system_folder(winner);
            }
            Source::Cache { listed_at: Some(place) }
                if !is_system_folder(winner) && winner.kind != LibraryKind::Other =>
            {
                let summary =
                    format!("Take its folder out of the loader's cache by turning off {}:{}.", place.file, place.line);
                remedies.push(
                    Remedy::new(summary).root(comment_out(machine, &place.file, place.line, "#")).root("ldconfig"),
                );
                needs_a_detour = true;
            }
            Source::Preload { place } => {
                let turn_off = comment_out(machine, &place.file, place.line, "#");
                remedies.push(Remedy::new(format!("Turn off {}:{}.", place.file, place.line)).root(turn_off));
            }
            _ => needs_a_detour = true,
        }
    }
    if let Some(folder) = right_folder(machine).filter(|_| needs_a_detour) {
        if sources(captures).into_iter().all(is_system_folder) {
            remedies.clear();
        }
        let summary =
            format!("For now, have the loader look in {folder} first. This hides the fault from this shell only.");
        remedies.insert(0, prepend(summary, "LD_LIBRARY_PATH", &folder));
    }
    remedies
}

/// Renames files that no package owns, where no variable or list is to blame for finding them.
pub fn set_aside(machine: &Machine, captures: &[Capture]) -> Option<Remedy> {
    let is_stray = |winner: &&Candidate| match &winner.source {
        Source::Variable { .. } => is_system_folder(winner),
        Source::Cache { .. } => {
            is_system_folder(winner)
                || winner.kind == LibraryKind::Other
                || winner.path != winner.file && !same_folder(winner)
        }
        Source::SystemFolder => true,
        Source::Preload { .. } | Source::Unknown => false,
    };
    let strays = captures.iter().map(|capture| capture.winner).filter(is_stray);
    let mut files = Vec::new();
    for winner in strays.filter(|winner| winner.package.is_none() || !same_folder(winner)) {
        files.push(word(machine, &winner.path));
        // ldconfig would make a new link to a library that stayed behind in the folder.
        if same_folder(winner) && file_name(&winner.path) != file_name(&winner.file) {
            files.push(word(machine, &winner.file));
        }
    }
    files.sort();
    files.dedup();
    let backup = "/var/backups/cudoctor";
    (!files.is_empty()).then(|| {
        Remedy::new(format!("Move those files out of the loader's way, into {backup}."))
            .root(format!("mkdir -p {backup}"))
            .root(format!("mv --backup=numbered {} {}", files.join(" "), sh(backup)))
            .root("ldconfig")
    })
}

/// Every copy of a CUDA run-time library that was found: Python's first, since those belong together.
pub fn copies(machine: &Machine) -> impl Iterator<Item = &LibraryFile> {
    let in_python = machine.python().into_iter().flat_map(|python| &python.libraries);
    in_python.chain(machine.toolkits().into_iter().flat_map(|toolkits| &toolkits.libraries))
}

/// Names from a log come in lower case.
pub fn copy_of<'a>(machine: &'a Machine, name: &str) -> Option<&'a LibraryFile> {
    copies(machine).find(|file| file.name.eq_ignore_ascii_case(name))
}

pub fn is_cached(machine: &Machine, name: &str) -> bool {
    machine
        .facts
        .loader
        .iter()
        .flat_map(|loader| loader.cached_libraries.items())
        .any(|it| it.eq_ignore_ascii_case(name))
}

/// The first CUDA run-time library that a program needs and the loader does not find.
pub fn unresolved(program: &Program) -> Option<&str> {
    program.unresolved_libraries.iter().map(String::as_str).find(|name| is_run_time_library(name))
}

/// One winner for each distinct reason why the wrong files are found.
fn sources<'a>(captures: &[Capture<'a>]) -> Vec<&'a Candidate> {
    let mut winners: Vec<&Candidate> = Vec::new();
    for Capture { winner, .. } in captures {
        if !winners.iter().any(|known| known.source == winner.source) {
            winners.push(winner);
        }
    }
    winners
}

/// The folder of the driver library that should have won.
fn right_folder(machine: &Machine) -> Option<String> {
    if machine.wsl_lends_libcuda() {
        return Some(wsl::LIB.to_owned());
    }
    let is_real = |candidate: &&Candidate| {
        matches!(candidate.kind, LibraryKind::Wsl | LibraryKind::LinuxDriver | LibraryKind::Other)
    };
    Some(folder(&machine.facts.loader.as_ref()?.libcuda.iter().find(is_real)?.path).to_owned())
}

pub fn is_system_folder(candidate: &Candidate) -> bool {
    let folder = folder(&candidate.path);
    ["/lib", "/lib64", "/lib/x86_64-linux-gnu", "/lib/aarch64-linux-gnu", "/local/lib"]
        .contains(&folder.trim_start_matches("/usr"))
}

/// Whether the path and the file that it leads to are neighbours. `/lib` is often a link to `/usr/lib`.
fn same_folder(candidate: &Candidate) -> bool {
    !is_system_folder(candidate) && file_name(folder(&candidate.path)) == file_name(folder(&candidate.file))
        || folder(&candidate.path).trim_start_matches("/usr") == folder(&candidate.file).trim_start_matches("/usr")
}

fn folder(path: &str) -> &str {
    Path::new(path).parent().and_then(Path::to_str).unwrap_or_default()
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}
