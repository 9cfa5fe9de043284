use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("host-gcc-too-old"),
    title: "The gcc that nvcc calls is too old for the project",
    explanation: "nvcc hands each file's host code to a gcc, which need not be the one that compiles the rest of \
        the project. An old one lacks the headers of C++17.",
    not_this: "A gcc that is too new is refused by name, with \"unsupported GNU version\".",
    fix: "Install the newest gcc that this toolkit accepts, and name it in NVCC_CCBIN and CUDAHOSTCXX. \
        Then build in a fresh folder.",
    avoid: &["A newer toolkit does not bring a newer gcc."],
    signs: &[
        sign(
            Strong,
            Near(
                &["fatal error"],
                r"fatal error: (?:filesystem|optional|variant|string_view|charconv|span|concepts): no such file",
            ),
        )
        .on(UNIX)
        .with(ABOUT_CUDA),
        sign(
            Decisive,
            Says(&[
                "You're trying to build PyTorch with a too old version of GCC",
                "is less than the minimum required version by CUDA",
            ]),
        ),
    ],
    nature: Nature::Build,
    occurs_on: UNIX,
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(
            linux(),
            "In file included from cuda/step.cu:3:\nutil.h:9:10: fatal error: optional: No such file or directory",
            Possible,
        )]
    }
}
