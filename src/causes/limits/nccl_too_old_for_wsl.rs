use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("nccl-too-old-for-wsl"),
    title: "This NCCL is too old for WSL",
    explanation: "NCCL before 2.12 looks for the GPU on a PCI bus that WSL does not have, and fails with \"unhandled \
        system error\".",
    not_this: "Its warning about libibverbs is harmless.",
    fix: "Upgrade NCCL, usually by upgrading the framework, or use the gloo back end.",
    signs: &[
        sign(Decisive, Says(&["Could not find real path of /sys/class/pci_bus"])),
        sign(Strong, Says(&["unhandled system error", "ncclSystemError"])).on(WSL),
    ],
    occurs_on: WSL,
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(wsl(), "NCCL WARN Could not find real path of /sys/class/pci_bus/0000:01", Possible)]
    }
}
