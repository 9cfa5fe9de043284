use crate::causes::advice::libraries;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};
use crate::facts::loader::{Candidate, LibraryKind};
use crate::report::{Step, codes};

pub static CAUSE: Cause = Cause {
    id: "stray-libcuda-shadows-wsl",
    title: "A stray copy of libcuda is loaded instead of WSL's",
    explanation: "A libcuda that was copied into a conda environment, a project or a system folder stops matching \
        the driver at the next update. Only the one in /usr/lib/wsl/lib follows the Windows driver.",
    not_this: "A link to /usr/lib/wsl/lib is fine, and so is a copy that still works.",
    fix: "Remove the copy, or take its folder off the loader's path.",
    avoid: &["A fresh copy only lasts until the next driver update."],
    signs: &[sign(33, Any(&[NO_DEVICE, Cuda(35), Cuda(803), Cuda(999)])).on(WSL)],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let has_linux_driver = machine.facts.packages.as_ref().is_some_and(|packages| !packages.driver_names().is_empty());
    let is_stray = |winner: &Candidate, failure: &Step| {
        let belongs_to_driver = has_linux_driver && libraries::is_system_folder(winner);
        winner.kind == LibraryKind::Other && !belongs_to_driver && failure.code() != Some(codes::STUB_LIBRARY)
    };
    let captures = libraries::captures(machine, is_stray);
    let claim = libraries::claim(machine, &captures).filter(|_| machine.wsl_lends_libcuda())?;
    // The copy may be sound and fail for another reason; the trial with WSL's own tells.
    Some(
        claim
            .possible_if(true)
            .fixes(libraries::ways_past(machine, &captures))
            .fixes(libraries::set_aside(machine, &captures)),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn with_copy() -> Machine {
        wsl().loading_from_library_path(Library::Cuda, "/home/u/miniconda3/lib/libcuda.so.1")
    }

    #[test]
    fn fires() {
        assert_fires!(with_copy().failing_at_init(100));
    }

    #[test]
    fn a_copy_that_works_is_fine() {
        assert_silent(&CAUSE, &with_copy());
    }

    #[test]
    fn wsls_own_library_silences_it() {
        assert_silent(&CAUSE, &with_copy().loading(Library::Cuda, WSL_LIBCUDA, cache(None)).failing_at_init(100));
    }
}
