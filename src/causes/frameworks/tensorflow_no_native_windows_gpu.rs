use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};
use crate::report::units;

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
    check: Some(check),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let python = machine.python().filter(|_| machine.on_windows() && machine.gpu_count() > 0)?;
    (units::version_fields(python.version_of("tensorflow")?) >= vec![2, 11])
        .then(|| Claim::warning(format!("{} is a build for the processor only", python.describe("tensorflow"))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn only_a_later_release_on_windows_itself() {
        assert_fires!(native_windows().with_python(&[("tensorflow", "2.11.0", "")]));
        assert_silent(&CAUSE, &native_windows().with_python(&[("tensorflow", "2.10.1", "")]));
        assert_silent(&CAUSE, &wsl().with_python(&[("tensorflow", "2.16.1", "")]));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WINDOWS, "TensorFlow 2.16.1\nNum GPUs Available:  0");
    }
}
