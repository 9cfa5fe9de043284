//! The variables and the link by which build tools find a toolkit.

use std::path::Path;

use serde::Serialize;

use crate::child::Environment;
use crate::facts::files;

pub const DEFAULT_LINK: &str = "/usr/local/cuda";

#[derive(Clone, Debug, Serialize)]
pub struct Pointer {
    /// A variable, or `/usr/local/cuda`.
    pub name: String,
    pub value: String,
    pub leads_to: Target,
    /// The toolkit's folder, with links followed.
    #[serde(skip)]
    pub root: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Compiler,
    /// Libraries or headers and no compiler, as in a runtime image.
    Runtime,
    NoToolkit,
    Nothing,
}

pub fn collect(environment: &Environment) -> Vec<Pointer> {
    let set =
        |name: &str| environment.get(name).filter(|value| !value.is_empty()).map(|value| (name.to_owned(), value));
    let link = Path::new(DEFAULT_LINK).read_link().ok().map(|target| (DEFAULT_LINK.to_owned(), files::show(target)));
    let folders = [set("CUDA_HOME"), set("CUDA_PATH"), link].into_iter().flatten().map(|(name, value)| {
        let root = files::resolved(if name == DEFAULT_LINK { &name } else { &value });
        Pointer { name, value, leads_to: target_of_folder(&root), root: Some(files::show(root)) }
    });
    let compiler = set("CUDACXX").map(|(name, value)| {
        // CMake allows flags after the compiler.
        let program = if Path::new(&value).exists() { &value } else { value.split(' ').next().unwrap_or_default() };
        let runs = crate::os::is_executable(Path::new(program)) || environment.find_program(program).is_some();
        let other = if Path::new(program).exists() { Target::NoToolkit } else { Target::Nothing };
        Pointer { name, leads_to: if runs { Target::Compiler } else { other }, value, root: None }
    });
    folders.chain(compiler).collect()
}

pub fn has_runtime(root: &Path) -> bool {
    ["lib*/libcudart.so*", "targets/*/lib/libcudart.so*", "include/cuda.h"]
        .iter()
        .any(|it| !files::matching(root, it).is_empty())
}

fn target_of_folder(root: &Path) -> Target {
    if super::installs::nvcc_in(root).is_some() {
        Target::Compiler
    } else if has_runtime(root) {
        Target::Runtime
    } else if root.exists() {
        Target::NoToolkit
    } else {
        Target::Nothing
    }
}
