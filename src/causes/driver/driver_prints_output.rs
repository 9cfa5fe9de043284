use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("driver-prints-output"),
    title: "The driver prints text of its own",
    explanation: "A working driver is silent. Its text lands in the output of every CUDA program, where it can \
        spoil JSON and other data. A debugging variable or a preloaded library is the usual source.",
    not_this: "The text alone does not mean that CUDA fails.",
    fix: "Look for a debugging variable or a preloaded library that explains the text.",
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    let lines = machine.readings.driver_output.iter().map(|line| format!("During {}: {}", line.call, line.text));
    Claim::from_lines(Claim::info, lines).or_no("The driver printed nothing.")
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        let line = crate::gpu::DriverOutput { call: "cuInit".into(), text: "hook v2 attached".into() };
        vec![probed(linux().with(|it| it.readings.driver_output = vec![line]))]
    }

    #[test]
    fn a_silent_driver_gets_no_note() {
        assert_silent(&CAUSE, &linux());
    }
}
