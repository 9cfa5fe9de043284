use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("tensorrt-engine-version-mismatch"),
    title: "The TensorRT engine was built by another release, or for another GPU",
    explanation: "A saved engine loads only in the release of TensorRT that made it, on the same kind of GPU.",
    not_this: "A file that is no engine at all fails its first check too.",
    fix: "Build the engine again where it will run.",
    avoid: &["Downloaded engine files seldom fit, and changing the driver does not help."],
    signs: &[sign(
        Specific,
        Says(&[
            "engine plan file is not compatible with this version of TensorRT",
            "engine plan file is generated on an incompatible device",
            "Version tag does not match",
            "Magic tag does not match",
            "Serialized Engine Version",
        ]),
    )],
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {

    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(linux(), "Serialization assertion failed.Version tag does not match.", Possible)]
    }
}
