use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("nvcc-refuses-option"),
    title: "nvcc is given an option that it does not know",
    explanation: "A build hands the host compiler's flags straight to nvcc, or uses an option that only a later \
        nvcc has.",
    not_this: "An architecture that nvcc refuses has a cause of its own.",
    fix: "Pass the host compiler's flags through -Xcompiler, or build with the toolkit that the project names.",
    avoid: &["Reinstalling the driver does not help."],
    signs: &[sign(Strong, Near(&["nvcc fatal"], r"nvcc fatal : (?:unknown option|'[^']+': expected a number|value '[^s][^']*' is not defined|a single input file is required|redefinition of argument)")).unless(UNSUPPORTED_ARCHITECTURE)],
    nature: Nature::Build,
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {

    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(linux(), "nvcc fatal   : Unknown option '-fPIC'", Possible)]
    }
}
