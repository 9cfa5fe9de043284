use crate::causes::Cause;
use crate::causes::signs::*;

pub static CAUSE: Cause = Cause {
    id: "msvc-version-unsupported",
    title: "This Visual Studio is outside the range that nvcc accepts",
    explanation: "Each toolkit checks the exact version of cl.exe. Visual Studio 2022 from 17.10 on needs toolkit \
        12.4 or later, although the message says that 2022 is supported.",
    not_this: "It arises only when building on Windows itself.",
    fix: "Install a toolkit whose range holds this compiler, or an older toolset in the Visual Studio \
        Installer.",
    avoid: &["Editing the header or passing -allow-unsupported-compiler is risky."],
    signs: &[sign(96, Says(&["unsupported Microsoft Visual Studio version", "STL1002: Unexpected compiler version"]))],
    ..Cause::BLANK
};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WINDOWS, "error STL1002: Unexpected compiler version, expected CUDA 12.4 or newer.");
    }
}
