use crate::causes::advice::libraries;
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine};
use crate::logs::Log;
use crate::program::Program;

pub static CAUSE: Cause = Cause {
    id: "cuda-library-missing",
    title: "A CUDA library that the program needs is not installed",
    explanation: "A program is linked against one major version of a library such as cudart, cuBLAS or cuDNN, and no \
        other will do. Either the library is absent, or only another major version is there.",
    not_this: "A library that is on disk and off the loader's path. TensorRT is optional for most programs.",
    fix: "Install that major version beside what you have, or take the build of the program that suits your \
        version.",
    avoid: &["Never link one version's name to another's file: the program then crashes or computes nonsense."],
    signs: &[
        sign(76, LIBRARY_NOT_FOUND),
        sign(
            72,
            Near(
                &["64_"],
                r"(?:cudart|cublas|cudnn|cufft|curand|cusolver|cusparse|nvrtc)\w*64_[0-9_]+\.dll .{0,12} (?:not found|dlerror|is missing|error code 126)|not (?:locate|find|load) .{0,20}(?:cudart|cublas|cudnn)\w*64_",
            ),
        ),
        sign(
            62,
            Says(&[
                "Cannot dlopen some GPU libraries",
                "Failed to create CUDAExecutionProvider",
                "LoadLibrary failed with error 126",
                "cannot find -lcudart",
                "cannot find -lcublas",
                "cannot find -lcudnn",
                "cudnn.h: No such file",
            ]),
        ),
        sign(
            45,
            Says(&[
                "Unable to load cuSPARSE",
                "Unable to load cuDNN",
                "Unable to load cuBLAS",
                "Unable to load cuSOLVER",
                "Unable to load cuFFT",
                "Unable to load cuPTI",
            ]),
        ),
    ],
    weigh: Some(weigh),
    inspect: Some(inspect),
    ..Cause::BLANK
};

fn weigh(machine: &Machine, log: &Log) -> Option<Answer> {
    machine.toolkits().and_then(|_| Some(answer(machine, log.capture(LIBRARY_NOT_FOUND)?)))
}

fn inspect(machine: &Machine, program: &Program) -> Option<Answer> {
    libraries::unresolved(program).map(|name| answer(machine, name))
}

fn answer(machine: &Machine, name: &str) -> Answer {
    if let Some(copy) = libraries::copy_of(machine, name) {
        return Answer::RuledOut(format!("It is installed, in {}.", copy.folder));
    } else if libraries::is_cached(machine, name) {
        return Answer::RuledOut(format!("The loader's cache has {name}."));
    }
    let stem = name.split(".so").next().unwrap_or(name).to_lowercase() + ".so.";
    let other = libraries::copies(machine).find(|file| file.name.to_lowercase().starts_with(&stem));
    Answer::Confirmed(
        Claim::warning(format!(
            "{name} is in no toolkit, system folder, conda environment or wheel of the probed Python"
        ))
        .evidence_from(other.map(|file| format!("Another version is installed: {}/{}", file.folder, file.name))),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn a_copy_on_disk_rules_it_out() {
        let machine = linux().with_tools(|it| it.libraries = vec![library("/opt/kit/lib64", "libcudnn.so.9", 1)]);
        let status = |name| standing(&CAUSE, &machine, &format!("{name}: cannot open shared object file"));
        assert_eq!(["libcudnn.so.8", "libcudnn.so.9"].map(status), [Standing::Confirmed, Standing::RuledOut]);
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "ImportError: libcufft.so.11: cannot open shared object file");
    }
}
