//! The copies of CUDA's run-time libraries, such as cuBLAS and cuDNN, wherever they lie.

use std::path::{Path, PathBuf};

use super::files;

const STEMS: [&str; 17] = [
    "libnvjpeg",
    "libnvvm",
    "libcudart",
    "libcublas",
    "libcudnn",
    "libcufft",
    "libcurand",
    "libcusolver",
    "libcusparse",
    "libcupti",
    "libcufile",
    "libcutensor",
    "libnccl",
    "libnpp",
    "libnvrtc",
    "libnvJitLink",
    "libnvToolsExt",
];

#[derive(Clone, Debug, Default)]
pub struct LibraryFile {
    pub name: String,
    pub folder: String,
    pub bytes: u64,
}

pub fn is_run_time_library(name: &str) -> bool {
    name.contains(".so") && STEMS.iter().any(|stem| name.starts_with(stem))
}

/// Each folder is read once, however many names lead to it.
pub fn in_folders(folders: impl IntoIterator<Item = PathBuf>) -> Vec<LibraryFile> {
    let mut seen = Vec::new();
    let mut found = Vec::new();
    for folder in folders {
        if !seen.contains(&files::resolved(&folder)) {
            seen.push(files::resolved(&folder));
            found.extend(in_folder(&folder));
        }
    }
    found
}

fn in_folder(folder: &Path) -> Vec<LibraryFile> {
    let names = files::names(folder).into_option().unwrap_or_default();

    let file = |name: String| {
        Some(LibraryFile { bytes: folder.join(&name).metadata().ok()?.len(), folder: files::show(folder), name })
    };
    names.into_iter().filter(|name| is_run_time_library(name)).filter_map(file).collect()
}
