//! The places in a program's own files that set a variable: its launchers, settings and code, and Jupyter's kernels.

use std::path::PathBuf;

use super::assignment::{Assignment, Guard};
use super::reader::Reader;
use crate::child::Environment;
use crate::facts::files;
use crate::report::secrets;
use crate::target::{Launch, Setter, Target};

pub fn assignments(target: &Target) -> Vec<Assignment> {
    let environment = &target.environment;
    let mut reader = Reader::new(environment);
    target.scripts.iter().for_each(|file| reader.read_script(file));
    let mut found = reader.finish();
    target.setters.iter().for_each(|setter| add_what_was_seen(setter, environment, &mut found));
    if matches!(target.launch, Launch::Program { .. }) {
        found.retain(|it| it.guard != Guard::Unseen || target.launch.sets(&it.variable));
    }

    // Nothing shows that these were read, so a line counts only if it has the very value.
    let dotenv = target.launch.is_shell().then(|| environment.absolute(".env"));
    let mut reader = Reader::new(environment);
    dotenv.into_iter().chain(jupyter_files(environment)).for_each(|file| reader.read_script(&file));
    let has_its_value = |it: &Assignment| environment.get(&it.variable).as_ref() == Some(&it.value);
    found.extend(reader.finish().into_iter().filter(has_its_value));
    found
}

fn add_what_was_seen(
    Setter { variable, value, file, line }: &Setter,
    environment: &Environment,
    found: &mut Vec<Assignment>,
) {
    if environment.get(variable).as_ref() != Some(value) || !file.is_file() {
        return;
    }
    let seen = Assignment {
        variable: variable.clone(),
        file: files::show(file),
        line: *line,
        text: secrets::quote(&format!(
            "{variable}={}, which that line reads or works out",
            secrets::mask_value(variable, value)
        )),
        is_computed: true,
        guard: Guard::Indirect,
        ..Assignment::default()
    };
    let is_there = |it: &&mut Assignment| {
        (it.line, &it.variable) == (*line, variable) && files::resolved(&it.file) == files::resolved(file)
    };
    match found.iter_mut().find(is_there) {
        Some(written) if written.is_computed => *written = seen,
        Some(written) => written.guard = Guard::Condition,
        None => found.push(seen),
    }
}

/// In a kernel, or in a command that one of its cells has started: the kernels' descriptions, and its notebook.
fn jupyter_files(environment: &Environment) -> Vec<PathBuf> {
    if environment.get("JPY_PARENT_PID").is_none() {
        return Vec::new();
    }
    let home = environment.get("HOME").map(|home| home + "/.local");
    let prefixes =
        ["VIRTUAL_ENV", "CONDA_PREFIX"].map(|name| environment.get(name)).into_iter().chain([home]).flatten();
    let shared =
        prefixes.chain(["/usr/local", "/usr"].map(String::from)).map(|it| PathBuf::from(it).join("share/jupyter"));
    let named = ["JUPYTER_PATH", "JUPYTER_DATA_DIR"].into_iter().flat_map(|name| environment.folders(name));
    let kernels = named.chain(shared).flat_map(|folder| files::matching(folder, "kernels/*/kernel.json"));
    let notebook = environment.get("JPY_SESSION_NAME").map(|name| environment.absolute(name));
    kernels.chain(notebook).collect()
}
