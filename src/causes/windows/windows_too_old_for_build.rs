use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("windows-too-old-for-build"),
    title: "This Windows is older than the program needs",
    explanation: "The program's own PyTorch needs functions that Windows 7 and 8 lack, and Windows blames one of \
        its DLLs.",
    not_this: "On Windows 10 and later, the same error means that a library is missing.",
    fix: "Use the program's last release for that Windows, or upgrade Windows.",
    avoid: &["Do not copy system DLLs in."],
    signs: &[
        sign(Decisive, Says(&["api-ms-win-core-*"])).on(WINDOWS).with(ABOUT_CUDA),
        sign(Rare, Near(&["Error loading"], r"error loading \W[^\x22]*torch.lib")).on(WINDOWS),
    ],
    occurs_on: WINDOWS,
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {

    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(
            native_windows(),
            "torch_cuda.dll: api-ms-win-core-path-l1-1-0.dll is missing, so CUDA cannot load",
            Possible,
        )]
    }
}
