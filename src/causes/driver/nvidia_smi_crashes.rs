use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("nvidia-smi-crashes"),
    title: "WSL's nvidia-smi crashes, though CUDA may work",
    explanation: "With some Windows drivers from 551 to 560, the nvidia-smi in WSL dies after printing its header, \
        while nvidia-smi.exe works.",
    not_this: "Many machines with those drivers never see it, and it says nothing about CUDA itself.",
    fix: "Update the Windows driver, and use nvidia-smi.exe meanwhile.",
    avoid: &["Going back to driver 537 is outdated advice."],
    signs: &[
        sign(Decisive, Any(&[SEGFAULT, Says(&["nvidia-smi: it ended with signal"])]))
            .on(WSL)
            .with(Says(&["nvidia-smi"])),
        sign(Hint, SEGFAULT).on(WSL).unless(Says(&["The CUDA program died"])),
    ],
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(wsl(), "| NVIDIA-SMI 550.60 |\nSegmentation fault", Possible)]
    }
}
