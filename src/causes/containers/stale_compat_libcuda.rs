use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("stale-compat-libcuda"),
    title: "A cuda-compat libcuda is loaded instead of the driver's",
    explanation: "The cuda-compat package carries the library of one Linux driver version, for hosts whose own \
        driver is older. On a host with a newer driver it no longer matches, and on WSL it never does.",
    not_this: "A compat folder that is merely there, and not loaded, does no harm.",
    fix: "Take the compat folder off LD_LIBRARY_PATH and out of /etc/ld.so.conf.d.",
    avoid: &["Neither a restart nor a newer driver helps."],
    signs: &[
        sign(Strong, Cuda(803)).on(CONTAINER),
        sign(Common, Cuda(803)).on(LINUX | WSL),
        sign(Rare, NO_DEVICE).on(CONTAINER),
        sign(Rare, NO_DEVICE).on(WSL),
    ],
    check: Some(check),
    occurs_on: UNIX,
    ..Cause::BLANK
};

const DRIVER_MISMATCH: i32 = 803;
const COMPAT_NOT_SUPPORTED: i32 = 804;

fn check(machine: &Machine) -> Answer {
    let captures = libraries::captures(machine, |winner, failure| {
        winner.kind == LibraryKind::Compat && failure.code() != Some(COMPAT_NOT_SUPPORTED)
    })?;
    let is_certain = machine.on_wsl2() || captures.any_failed_with(DRIVER_MISMATCH);
    let mut claim = captures.claim().possible_if(!is_certain).fixes(captures.ways_past());
    if let Ok(version) = machine.platform().kernel_module.need("the kernel module") {
        claim = claim.evidence(format!("The host's driver is {version}"));
    }
    Ok(claim)
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn compat() -> Machine {
        linux().loading_from_library_path(Library::Cuda, "/usr/local/cuda/compat/libcuda.so.550.54.15")
    }

    pub fn examples() -> Vec<Example> {
        vec![probed(compat().failing_at_init(803))]
    }

    #[test]
    fn a_compat_library_that_works_is_fine() {
        assert_silent(&CAUSE, &compat());
    }

    #[test]
    fn the_drivers_own_library_silences_it() {
        assert_silent(&CAUSE, &linux().failing_at_init(803));
    }
}
