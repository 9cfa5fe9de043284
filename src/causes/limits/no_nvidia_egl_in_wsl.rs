use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("no-nvidia-egl-in-wsl"),
    title: "WSL has no NVIDIA driver for EGL",
    explanation: "A renderer asks for the EGL device that belongs to its CUDA device. WSL has only Mesa's, which \
        belong to none.",
    not_this: "On Linux itself, the graphics part of the driver is missing, or a container lacks the graphics \
        capability.",
    fix: "Choose the program's CUDA or software renderer, or run it on native Linux.",
    avoid: &["A Linux driver or its libnvidia-gl package in WSL does not help, and breaks CUDA."],
    signs: &[
        sign(Decisive, Near(&["EGL devices"], r"unable to find cuda device [0-9]+ among [0-9]+ egl")).on(WSL),
        sign(Usual, Says(&["eglInitialize() failed", "Cannot initialize a EGL device display"])).on(WSL),
    ],
    occurs_on: WSL,
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {

    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(wsl(), "tryCreateContext(): unable to find CUDA device 0 among 1 EGL devices in total", Possible)]
    }
}
