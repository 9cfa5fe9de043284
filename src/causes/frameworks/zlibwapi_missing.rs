use crate::causes::Cause;
use crate::causes::signs::*;

pub static CAUSE: Cause = Cause {
    id: "zlibwapi-missing",
    title: "cuDNN 8 needs zlibwapi.dll on Windows",
    explanation: "cuDNN 8.3 to 8.9 load a 64-bit zlibwapi.dll that they do not bring. It also shows as error 126 or \
        193 from cudnn_cnn_infer64_8.dll.",
    not_this: "It arises only on Windows itself.",
    fix: "Use cuDNN 9, or put the 64-bit zlibwapi.dll from NVIDIA's cuDNN guide on PATH.",
    avoid: &["Never take a DLL from a download site."],
    signs: &[
        sign(95, Says(&["zlibwapi.dll"])),
        sign(80, Says(&["cudnn_cnn_infer64_8.dll. Error code 126", "cudnn_cnn_infer64_8.dll. Error code 193"])),
    ],
    ..Cause::BLANK
};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WINDOWS, "Could not locate zlibwapi.dll.");
    }
}
