use crate::causes::advice::libraries;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};
use crate::facts::loader::{Candidate, LibraryKind};
use crate::report::{Step, codes};

pub static CAUSE: Cause = Cause {
    id: "stub-libcuda-loaded",
    title: "The toolkit's stub libcuda is loaded instead of the driver",
    explanation: "The toolkit has an empty libcuda in its stubs folder, so that programs can be linked on a \
        machine with no driver. Every call in it fails. It belongs on the linker's path and never on the \
        loader's.",
    not_this: "Stubs that merely lie on disk, or are named by LIBRARY_PATH or -L, do no harm. Size proves \
        nothing: WSL's real libcuda is about as small.",
    fix: "Take the stubs folder off LD_LIBRARY_PATH and out of /etc/ld.so.conf.d, and delete any hand-made \
        link to the stub.",
    avoid: &["Do not link stubs/libcuda.so.1 or add the stubs folder to cure \"libcuda.so not found\". \
        Reinstalling the driver does not help."],
    signs: &[
        sign(95, Cuda(34)),
        sign(
            90,
            Says(&[
                "running with a stub version",
                "using stub libnvidia-ml",
                "stub libnvidia-ml.so",
                "always run with libnvidia-ml.so that is installed with your NVIDIA Display Driver",
            ]),
        ),
        sign(
            66,
            Says(&["cuInit results in UNKNOWN_CUDA_ERROR", "cuInit: UNKNOWN ERROR (34)", "cuInit: UNKNOWN ERROR (-1)"]),
        ),
        sign(30, Any(&[Cuda(35), GPU_UNUSED])).on(UNIX),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let is_stub = |winner: &Candidate, failure: &Step| {
        winner.kind == LibraryKind::Stub || failure.code() == Some(codes::STUB_LIBRARY)
    };
    let captures = libraries::captures(machine, is_stub);
    let Some(claim) = libraries::claim(machine, &captures) else {
        return machine.init_failure(codes::STUB_LIBRARY).map(Claim::failure);
    };
    Some(claim.fixes(libraries::ways_past(machine, &captures)).fixes(libraries::set_aside(machine, &captures)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn broken() -> Machine {
        wsl().loading_from_library_path(Library::Cuda, "/usr/local/cuda/lib64/stubs/libcuda.so.1").failing_at_init(34)
    }

    #[test]
    fn fires() {
        assert_fires!(broken());
    }

    #[test]
    fn capturing_only_the_unversioned_name_through_the_cache_is_a_warning() {
        let stub = wsl().loading(
            Library::CudaUnversioned,
            "/opt/cuda/stubs/libcuda.so",
            cache(Some("/etc/ld.so.conf.d/cuda.conf")),
        );
        assert_fires!(stub.failing(StepId::LibraryUnversioned, "cuInit", 34));
    }

    #[test]
    fn stubs_on_the_linkers_path_do_no_harm() {
        assert_silent(&CAUSE, &wsl().with_variable("LIBRARY_PATH", "/usr/local/cuda/lib64/stubs"));
    }

    #[test]
    fn removing_the_entry_silences_it() {
        assert_silent(&CAUSE, &broken().loading(Library::Cuda, WSL_LIBCUDA, cache(None)).working());
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "cudaGetDeviceCount returned 34");
    }
}
