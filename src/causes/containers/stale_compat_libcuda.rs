use crate::causes::advice::libraries;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};
use crate::facts::loader::{Candidate, LibraryKind};
use crate::report::Step;

pub static CAUSE: Cause = Cause {
    id: "stale-compat-libcuda",
    title: "A cuda-compat libcuda is loaded instead of the driver's",
    explanation: "The cuda-compat package carries the library of one Linux driver version, for hosts whose own \
        driver is older. On a host with a newer driver it no longer matches, and on WSL it never does.",
    not_this: "A compat folder that is merely there, and not loaded, does no harm.",
    fix: "Take the compat folder off LD_LIBRARY_PATH and out of /etc/ld.so.conf.d.",
    avoid: &["Neither a restart nor a newer driver helps."],
    signs: &[
        sign(74, Cuda(803)).on(CONTAINER),
        sign(52, Cuda(803)).on(LINUX | WSL),
        sign(42, NO_DEVICE).on(CONTAINER),
        sign(32, NO_DEVICE).on(WSL),
    ],
    check: Some(check),
    ..Cause::BLANK
};

const COMPAT_NOT_SUPPORTED: i32 = 804;

fn check(machine: &Machine) -> Option<Claim> {
    let is_stale = |winner: &Candidate, failure: &Step| {
        winner.kind == LibraryKind::Compat && failure.code() != Some(COMPAT_NOT_SUPPORTED)
    };
    let captures = libraries::captures(machine, is_stale);
    let claim = libraries::claim(machine, &captures)?;
    let is_certain = machine.on_wsl2() || captures.iter().any(|capture| capture.failure.code() == Some(803));
    Some(
        claim
            .possible_if(!is_certain)
            .evidence_from(
                machine.platform().kernel_module.get().map(|version| format!("The host's driver is {version}")),
            )
            .fixes(libraries::ways_past(machine, &captures)),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn compat() -> Machine {
        linux().loading_from_library_path(Library::Cuda, "/usr/local/cuda/compat/libcuda.so.550.54.15")
    }

    #[test]
    fn fires() {
        assert_fires!(compat().failing_at_init(803));
    }

    #[test]
    fn a_compat_library_that_works_is_fine() {
        assert_silent(&CAUSE, &compat());
    }

    #[test]
    fn the_drivers_own_library_silences_it() {
        assert_silent(&CAUSE, &linux().failing_at_init(803));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, CONTAINER, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH");
    }
}
