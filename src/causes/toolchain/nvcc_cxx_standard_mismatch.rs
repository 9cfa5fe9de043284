use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("nvcc-cxx-standard-mismatch"),
    title: "nvcc and gcc assume different C++ standards",
    explanation: "Without a flag, nvcc and a newer gcc take different standards, and the build stops inside gcc's \
        own headers.",
    not_this: "Errors in std_function.h about parameter packs are a bug of older toolkits.",
    fix: "Give nvcc the project's standard, as in --std=c++17.",
    avoid: &["Do not edit the system's headers."],
    signs: &[sign(Usual, Near(&["include/c++"], r"/include/c\+\+/[0-9.]+/[\w/.]+\([0-9]+\): error"))
        .with(ABOUT_CUDA)
        .unless(Says(&["parameter packs"]))],
    nature: Nature::Build,
    occurs_on: UNIX,
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {

    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(linux(), "nvcc -c a.cu\n/usr/include/c++/9/type_traits(71): error: expected a \";\"", Possible)]
    }
}
