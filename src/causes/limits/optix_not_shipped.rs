use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("optix-not-shipped"),
    title: "WSL's driver does not bring OptiX",
    explanation: "The libnvoptix.so.1 that WSL lends is a small forwarder with nothing behind it, so ray-tracing \
        programs cannot start OptiX.",
    not_this: "That the file exists proves nothing.",
    fix: "Run the program on Windows itself, or use its CUDA back end.",
    avoid: &["Do not install the whole Linux driver to get the library: that breaks CUDA too."],
    signs: &[sign(
        Decisive,
        Says(&[
            "Failed to load OptiX",
            "OPTIX_ERROR_LIBRARY_NOT_FOUND",
            "OPTIX_ERROR_ENTRY_SYMBOL_NOT_FOUND",
            "Could not initialize OptiX",
            "OptiX initialization failed",
            "optixInit",
            "libnvoptix.so",
            "optixQueryFunctionTable",
        ]),
    )
    .on(WSL)],
    occurs_on: WSL,
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(wsl(), "optixInit() failed with 7805", Possible)]
    }
}
