use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("framework-broken"),
    title: "A framework fails before it gets to the GPU",
    explanation: "Python stopped with an error of its own, as it does when packages do not fit each other, such as a \
        framework and a newer NumPy. CUDA itself works.",
    not_this: "An error that names CUDA or one of its libraries has a cause of its own.",
    fix: "Run `pip check` in that Python, and upgrade the framework or go back to the packages that it was made for.",
    avoid: &["Reinstalling the driver or the toolkit does not help."],
    signs: &[sign(Hint, Says(&["A module that was compiled using NumPy 1.x cannot be run in"]))],
    check: Some(check),
    ..Cause::BLANK
};

const PYTHONS_OWN_ERRORS: [&str; 4] =
    ["AttributeError", "ModuleNotFoundError", "ImportError: cannot import", "TypeError"];

fn check(machine: &Machine) -> Answer {
    machine.blame_failures(|step| {
        let message = step.failure.as_ref().map_or("", |failure| failure.message.as_str());
        matches!(step.id, StepId::Framework(_)) && PYTHONS_OWN_ERRORS.iter().any(|kind| message.starts_with(kind))
    })
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn failing(message: &str) -> Machine {
        linux().failing_with(StepId::named("numba"), Failure::new(Fault::Other, "python try_numba.py", message))
    }

    pub fn examples() -> Vec<Example> {
        vec![probed(failing("AttributeError: module 'numpy' has no attribute 'row_stack'"))]
    }

    #[test]
    fn an_error_of_cudas_is_not_this() {
        assert_silent(&CAUSE, &failing("RuntimeError: CUDA error: no kernel image is available"));
    }
}
