use crate::causes::Cause;
use crate::causes::signs::*;

pub static CAUSE: Cause = Cause {
    id: "tensorflow-no-native-windows-gpu",
    title: "TensorFlow after 2.10 has no GPU support on Windows itself",
    explanation: "Its Windows builds from 2.11 on are for the processor only.",
    not_this: "Inside WSL2 it does use the GPU.",
    fix: "Run it in WSL2, or stay on TensorFlow 2.10.",
    avoid: &["Reinstalling CUDA does not help, and the tensorflow-gpu package is retired."],
    signs: &[
        sign(90, Says(&["GPU support is not available on native Windows", "tensorflow-intel"])).on(WINDOWS),
        sign(75, GPU_UNUSED).on(WINDOWS).with(Says(&["TensorFlow", "Keras", "Num GPUs"])),
        sign(60, Says(&["list_physical_devices"])).on(WINDOWS),
    ],
    ..Cause::BLANK
};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WINDOWS, "TensorFlow 2.16.1\nNum GPUs Available:  0");
    }
}
