use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("forward-compat-on-unsupported-gpu"),
    title: "A cuda-compat library is used on a GPU that does not support it",
    explanation: "An image for a newer CUDA than the host's driver falls back on its cuda-compat libcuda, which \
        works only on some GPUs and not on GeForce cards.",
    not_this: "On a host, the same code usually means a driver that was updated without a restart.",
    fix: "Update the host's driver, use an older image, or remove cuda-compat from the image.",
    avoid: &["Putting the compat folder on LD_LIBRARY_PATH is what causes this."],
    signs: &[sign(Decisive, Cuda(804)).on(CONTAINER | WSL), sign(Usual, Cuda(804)).on(LINUX)],
    check: Some(check),
    occurs_on: UNIX,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    let captures = libraries::captures(machine, |winner, failure| {
        winner.kind == LibraryKind::Compat && failure.code() == Some(804)
    })?;
    Ok(captures.claim().fixes(captures.ways_past()))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![probed(
            linux()
                .in_container()
                .loading_from_library_path(Library::Cuda, "/usr/local/cuda/compat/libcuda.so.590.44.01")
                .failing_at_init(804),
        )]
    }

    #[test]
    fn the_drivers_own_library_silences_it() {
        assert_silent(&CAUSE, &linux().in_container().failing_at_init(804));
    }
}
