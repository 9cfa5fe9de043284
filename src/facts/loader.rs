//! Every file that the loader could pick for each of the driver's names, in its order.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::packages::Packages;
use super::spot::{Document, Place};
use super::{Context, files, variables, wsl};
use crate::gpu::{Driver, Library};
use crate::report::{Fact, Lossy};

pub const SYSTEM_FOLDERS: [&str; 6] = match cfg!(target_arch = "aarch64") {
    true => ["/lib/aarch64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/lib64", "/usr/lib64", "/lib", "/usr/lib"],
    false => ["/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu", "/lib64", "/usr/lib64", "/lib", "/usr/lib"],
};

const JIT_COMPILER: &str = "libnvidia-ptxjitcompiler.so.1";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Loader {
    pub libcuda: Vec<Candidate>,
    pub libcuda_unversioned: Vec<Candidate>,
    pub nvml: Vec<Candidate>,
    /// Only under WSL, whose driver takes any file of this name in place of its own in the driver store.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub jit_compiler: Option<Candidate>,
    /// The line of `ld.so.conf` that lists WSL's folder.
    pub wsl_folder_listed_at: Option<Place>,
    /// The names of CUDA's libraries in the loader's cache.
    pub cached_libraries: Fact<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Candidate {
    pub path: String,
    /// The file that the path's links lead to.
    pub file: String,
    pub kind: LibraryKind,
    #[serde(flatten)]
    pub source: Source,
    pub package: Option<String>,
    /// The worker really loaded this one.
    pub mapped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LibraryKind {
    Wsl,
    LinuxDriver,
    Stub,
    Compat,
    Other,
}

/// What puts a file in the loader's way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "source", rename_all = "snake_case")]
pub enum Source {
    Variable {
        variable: String,
        entry: String,
    },
    Cache {
        listed_at: Option<Place>,
    },
    Preload {
        place: Place,
    },
    SystemFolder,
    /// Loaded by a rule that is not modelled here, such as a loader with its own search path.
    Unknown,
}

impl Loader {
    pub fn candidates(&self, library: Library) -> &[Candidate] {
        match library {
            Library::Cuda => &self.libcuda,
            Library::CudaUnversioned => &self.libcuda_unversioned,
            Library::Nvml => &self.nvml,
        }
    }

    pub fn candidates_mut(&mut self, library: Library) -> &mut Vec<Candidate> {
        match library {
            Library::Cuda => &mut self.libcuda,
            Library::CudaUnversioned => &mut self.libcuda_unversioned,
            Library::Nvml => &mut self.nvml,
        }
    }

    /// The file that was loaded or, when loading failed, the one that the loader came to first.
    pub fn winner(&self, library: Library) -> Option<&Candidate> {
        let candidates = self.candidates(library);
        candidates.iter().find(|candidate| candidate.mapped).or(candidates.first())
    }

    /// Marks the files that the workers loaded, and names the packages that own the candidates.
    pub(super) fn identify(&mut self, driver: &Driver, packages: Option<&Packages>) {
        for library in Library::ALL {
            let candidates = self.candidates_mut(library);
            if let Some(loaded) = driver.file(library).map(|path| Candidate::new(Path::new(path), Source::Unknown)) {
                match candidates.iter_mut().find(|candidate| candidate.file == loaded.file) {
                    Some(candidate) => candidate.mapped = true,
                    None => candidates.push(Candidate { mapped: true, ..loaded }),
                }
            }
            candidates.iter_mut().for_each(|candidate| candidate.find_owner(packages));
        }
        self.jit_compiler.iter_mut().for_each(|candidate| candidate.find_owner(packages));
    }
}

impl Candidate {
    fn find_owner(&mut self, packages: Option<&Packages>) {
        let owner = packages.and_then(|packages| packages.owner_of(&self.file));
        self.package = owner.map(|package| package.name.clone());
        if self.kind == LibraryKind::Other && owner.is_some_and(|package| package.is_driver) {
            self.kind = LibraryKind::LinuxDriver;
        }
    }

    fn new(path: &Path, source: Source) -> Self {
        Self::at(files::show(path), files::show(files::resolved(path)), source)
    }

    pub fn at(path: String, file: String, source: Source) -> Self {
        Self { kind: kind_of(&file), path, file, source, package: None, mapped: false }
    }
}

/// The version in a Linux driver's file name, as in `libcuda.so.535.183.01`.
pub fn driver_version(file: &str) -> Option<&str> {
    let version = file.rsplit_once(".so.")?.1;
    version
        .split_once('.')
        .is_some_and(|(branch, _)| branch.len() >= 3 && branch.parse::<u32>().is_ok())
        .then_some(version)
}

/// By place and name. Size says nothing: WSL's real libcuda is about as small as the stub.
pub fn kind_of(file: &str) -> LibraryKind {
    let in_folder = |name: &str| file.split('/').rev().skip(1).take(2).any(|folder| folder.starts_with(name));
    if file.starts_with("/usr/lib/wsl/") {
        LibraryKind::Wsl
    } else if in_folder("stubs") {
        LibraryKind::Stub
    } else if in_folder("compat") || in_folder("cuda-compat") {
        LibraryKind::Compat
    } else if driver_version(file).is_some() {
        LibraryKind::LinuxDriver
    } else {
        LibraryKind::Other
    }
}

pub(super) fn collect(context: &Context) -> Fact<Loader> {
    let (environment, cache) = (&context.target.environment, cache(context));
    let listed =
        listed_paths([files::matching("/etc", "ld.so.conf.d/*.conf"), files::matching("/etc", "ld.so.conf")].concat());
    let preloads = listed_paths(vec!["/etc/ld.so.preload".into()]);
    let listed_at = |folder: &Path| {
        let folder = files::resolved(folder);
        listed.iter().find(|(listed, _)| files::resolved(listed) == folder).map(|(_, place)| place.clone())
    };
    let is_cuda = |name: &&String| ["libcu", "libnv", "libnccl", "libnpp"].iter().any(|it| name.starts_with(it));
    let is_other = |name: &&String| ["libcups", "libcurl", "libcurs", "libnvme"].iter().any(|it| name.starts_with(it));
    let mut loader = Loader {
        wsl_folder_listed_at: listed_at(Path::new(wsl::LIB)),
        cached_libraries: cache.clone().map(|entries| {
            let mut names: Vec<_> =
                entries.iter().map(|(name, _)| name).filter(is_cuda).filter(|it| !is_other(it)).cloned().collect();
            names.dedup();
            names
        }),
        ..Loader::default()
    };

    let candidates = |name: &str| {
        let from_variable = |variable: &str, file_for: &dyn Fn(&str) -> Option<PathBuf>| -> Vec<_> {
            let value = environment.get(variable).unwrap_or_default();
            let source = |entry: &str| Source::Variable { variable: variable.to_owned(), entry: entry.to_owned() };
            variables::entries(variable, &value)
                .into_iter()
                .filter_map(|it| Some((file_for(it)?, source(it))))
                .collect()
        };
        // A preloaded library answers to its SONAME, which for every libcuda is `libcuda.so.1`.
        let stem = name.strip_suffix(".1").map(|stem| format!("/{stem}"));
        let preloaded =
            from_variable("LD_PRELOAD", &|entry| entry.contains(stem.as_ref()?).then(|| environment.absolute(entry)));
        let system_preloads = preloads.iter().filter(|(file, _)| stem.as_ref().is_some_and(|stem| file.contains(stem)));
        let preloaded = preloaded
            .into_iter()
            .chain(system_preloads.map(|(file, place)| (file.into(), Source::Preload { place: place.clone() })));
        let on_path = from_variable("LD_LIBRARY_PATH", &|entry| Some(environment.absolute(entry).join(name)));
        let cached = cache.items().iter().filter(|(cached, _)| cached == name);
        let cached =
            cached.map(|(_, path)| (path.clone(), Source::Cache { listed_at: path.parent().and_then(listed_at) }));
        let system = SYSTEM_FOLDERS.iter().map(|folder| (Path::new(folder).join(name), Source::SystemFolder));

        let mut found: Vec<Candidate> = Vec::new();
        for (path, source) in preloaded.chain(on_path).chain(cached).chain(system).filter(|it| it.0.exists()) {
            let candidate = Candidate::new(&path, source);
            let is_repeat = |known: &Candidate| {
                known.file == candidate.file
                    && (candidate.source == Source::SystemFolder || known.source == candidate.source)
            };
            if !found.iter().any(is_repeat) {
                found.push(candidate);
            }
        }
        found
    };
    for library in Library::ALL {
        *loader.candidates_mut(library) = candidates(library.name());
    }
    if context.platform.is_wsl() {
        loader.jit_compiler = candidates(JIT_COMPILER).into_iter().next();
    }
    Fact::present(loader)
}

/// `ldconfig` reads the cache in whichever format this glibc writes it.
fn cache(context: &Context) -> Fact<Vec<(String, PathBuf)>> {
    let Some(ldconfig) = files::system_program("ldconfig") else {
        return Fact::unreadable("ldconfig is not installed");
    };
    context.ask(&ldconfig, &["-p"]).map(|listing| listing.lines().filter_map(cache_entry).collect())
}

pub fn cache_entry(line: &str) -> Option<(String, PathBuf)> {
    let (description, path) = line.trim().split_once(" => ")?;
    let (name, flavour) = description.split_once(" (")?;
    flavour.contains("64").then(|| (name.to_owned(), PathBuf::from(path)))
}

fn listed_paths(lists: Vec<PathBuf>) -> Vec<(String, Place)> {
    let mut paths = Vec::new();
    for list in lists.into_iter().filter_map(|file| Document::read(file).into_option()) {
        for (line, range) in list.lines() {
            let path = list.text[range].split('#').next().unwrap_or_default().trim();
            if path.starts_with('/') {
                paths.push((
                    path.to_owned(),
                    Place { file: list.path.clone(), line, spot: list.spot_in_line(line, path) },
                ));
            }
        }
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::{LibraryKind::*, kind_of};
    use crate::testing::damage::assert_sturdy;

    #[test]
    fn a_file_is_known_by_its_place_and_name() {
        for (file, kind) in [
            ("/usr/lib/wsl/drivers/nv_dispi.inf_amd64_1/libcuda.so.1.1", Wsl),
            ("/usr/local/cuda-12.4/targets/x86_64-linux/lib/stubs/libcuda.so", Stub),
            ("/usr/local/cuda-12.4/compat/libcuda.so.550.54.15", Compat),
            ("/usr/local/cuda/compat/lib.real/libcuda.so.550.54.15", Compat),
            ("/usr/lib/x86_64-linux-gnu/libnvidia-ml.so.535.183.01", LinuxDriver),
            ("/home/compat/project/lib/libcuda.so.1.1", Other),
        ] {
            assert_eq!(kind_of(file), kind, "{file}");
        }
    }

    #[test]
    fn damaged_input_is_survived() {
        assert_sturdy("\tlibcuda.so.1 (libc6,x86-64) => /lib/libcuda.so.550.54.15\n", super::cache_entry);
        assert_sturdy("/lib/libcuda.so.550.54.15", |file| (kind_of(file), super::driver_version(file).map(str::len)));
    }
}
