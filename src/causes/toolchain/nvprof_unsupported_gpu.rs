use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("nvprof-unsupported-gpu"),
    title: "nvprof does not profile this GPU",
    explanation: "The old profiler refuses Ampere and later cards.",
    not_this: "A lack of permission for the counters has its own message.",
    fix: "Use ncu or nsys.",
    avoid: &["An older toolkit does not help."],
    signs: &[sign(
        Specific,
        Says(&[
            "nvprof is not supported on devices",
            "profiling is not supported on devices with compute capability",
            "Skipping profiling on device",
        ]),
    )],
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {

    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(linux(), "Warning: nvprof is not supported on devices with compute capability 8.0", Possible)]
    }
}
