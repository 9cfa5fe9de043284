//! One Python and its GPU packages, read from their metadata. Nothing is imported, so this stays quick.

mod environments;
mod site;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use environments::{Interpreter, find_all};
pub use site::Overlap;

use super::libraries::{self, LibraryFile};
use super::{Context, files};
use crate::report::{Fact, StepId};
use crate::{child, os};

/// The first statement keeps a `json.py` in the current folder from being run.
const DESCRIBE: &str = "import sys; sys.path = [p for p in sys.path if p]; import json, sysconfig; \
    print(); print(json.dumps({'version': '%d.%d' % sys.version_info[:2], 'path': sys.path, \
    'include': sysconfig.get_paths()['include']}))";

/// Each framework's step, with the starts of its distributions' names.
const FRAMEWORKS: [(StepId, &[&str]); 6] = [
    (StepId::Torch, &["torch"]),
    (StepId::Jax, &["jaxlib"]),
    (StepId::Tensorflow, &["tensorflow", "tensorflow-gpu", "tf-nightly"]),
    (StepId::Cupy, &["cupy", "cupy-cuda*"]),
    (StepId::Numba, &["numba"]),
    (StepId::Onnxruntime, &["onnxruntime-gpu"]),
];

#[derive(Clone, Debug, Default, Serialize)]
pub struct Python {
    pub interpreter: String,
    pub chosen_by: String,
    pub version: String,
    /// Only those that bear on CUDA, by their normalised names.
    pub packages: BTreeMap<String, String>,
    /// The CUDA version that torch and its companions were built for, or `cpu` or `rocm`.
    pub builds: BTreeMap<String, String>,
    /// Files that two NVIDIA wheels both installed.
    pub overlaps: Vec<Overlap>,
    /// As in `libbitsandbytes_cuda124.so`.
    pub bitsandbytes_builds: Vec<String>,
    pub has_headers: bool,
    #[serde(skip)]
    pub has_libdevice: bool,
    #[serde(skip)]
    pub libraries: Vec<LibraryFile>,
}

impl Python {
    /// A name may end in `*`.
    pub fn version_of(&self, name: &str) -> Option<&str> {
        let is_it = |known: &str| name.strip_suffix('*').map_or(known == name, |start| known.starts_with(start));
        self.packages.iter().find(|(known, _)| is_it(known)).map(|(_, version)| version.as_str())
    }

    pub fn has(&self, name: &str) -> bool {
        self.version_of(name).is_some()
    }

    /// None for a build without CUDA.
    pub fn cuda_of(&self, package: &str) -> Option<&str> {
        self.builds.get(package).map(String::as_str).filter(|build| build.starts_with(|c: char| c.is_ascii_digit()))
    }

    pub fn frameworks(&self) -> impl Iterator<Item = StepId> {
        FRAMEWORKS.iter().filter(|(_, names)| names.iter().any(|name| self.has(name))).map(|(step, _)| *step)
    }

    /// "torch 2.7.0 in /env/bin/python"
    pub fn describe(&self, package: &str) -> String {
        format!("{package} {} in {}", self.version_of(package).unwrap_or("is not installed"), self.interpreter)
    }
}

#[derive(Deserialize)]
struct Description {
    version: String,
    path: Vec<PathBuf>,
    include: PathBuf,
}

pub(super) fn collect(context: &Context) -> Option<Fact<Python>> {
    let Some((interpreter, chosen_by)) = choose(context) else { return Some(Fact::Absent) };
    let said =
        Fact::from(child::text_of(&interpreter, &["-B", "-c", DESCRIBE], &context.environment, context.deadline));
    Some(said.and_then(|text| match serde_json::from_str::<Description>(text.lines().last().unwrap_or_default()) {
        Ok(description) => Fact::present(read(&interpreter, chosen_by, description)),
        Err(_) => Fact::unreadable(format!("{} does not answer as Python does", interpreter.display())),
    }))
}

/// The interpreter of a conda or virtual environment.
pub fn in_prefix(folder: &Path) -> Option<PathBuf> {
    os::PYTHON_IN_PREFIX.iter().map(|file| folder.join(file)).find(|file| os::is_executable(file))
}

fn choose(context: &Context) -> Option<(PathBuf, String)> {
    let environment = &context.environment;
    let in_prefix = |name: &str| Some((in_prefix(Path::new(&environment.get(name)?))?, name.to_owned()));
    let on_path =
        || Some((os::PYTHON_NAMES.iter().find_map(|name| environment.find_program(name))?, "PATH".to_owned()));
    let named = context.python.clone().map(|file| (file, "request".to_owned()));
    named.or_else(|| in_prefix("VIRTUAL_ENV")).or_else(|| in_prefix("CONDA_PREFIX")).or_else(on_path)
}

fn read(interpreter: &Path, chosen_by: String, Description { version, path, include }: Description) -> Python {
    let find = |pattern: &str| path.iter().flat_map(|folder| files::matching(folder, pattern)).collect::<Vec<_>>();
    let distributions = site::distributions(&path);
    let build = |package: &str| {
        Some((package.to_owned(), site::build(files::text(find(&format!("{package}/version.py")).first()?).get()?)?))
    };
    let bitsandbytes = find("bitsandbytes/libbitsandbytes_cuda*.so");
    Python {
        interpreter: files::show(interpreter),
        chosen_by,
        version,
        builds: ["torch", "torchvision", "torchaudio"].into_iter().filter_map(build).collect(),
        overlaps: site::overlaps(&distributions),
        packages: distributions.into_iter().map(|(name, it)| (name, it.version)).collect(),
        bitsandbytes_builds: bitsandbytes.iter().filter_map(|file| file.file_name()).map(files::show).collect(),
        has_headers: include.join("Python.h").is_file(),
        has_libdevice: !find("nvidia/*/nvvm/libdevice/libdevice.10.bc").is_empty(),
        libraries: libraries::in_folders([find("nvidia/*/lib"), find("torch/lib")].concat()),
    }
}
