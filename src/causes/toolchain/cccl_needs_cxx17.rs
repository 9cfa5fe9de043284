use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("cccl-needs-cxx17"),
    title: "Thrust and CUB need C++17 in this toolkit",
    explanation: "From toolkit 13 on, a build that asks for C++14 or less stops in their headers.",
    not_this: "nvcc's own default is fine.",
    fix: "Build both host and device code with -std=c++17, or set CMAKE_CUDA_STANDARD and CMAKE_CXX_STANDARD \
        to 17.",
    avoid: &["CCCL_IGNORE_DEPRECATED_CPP_DIALECT, which the message offers, only trades it for stranger errors."],
    nature: Nature::Build,
    signs: &[sign(
        Specific,
        Says(&[
            "Thrust requires at least C++17",
            "CUB requires at least C++17",
            "libcu++ requires at least C++ 17",
            "CCCL_IGNORE_DEPRECATED_CPP_DIALECT",
        ]),
    )],
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(linux(), "#error CUB requires at least C++17.", Possible)]
    }
}
