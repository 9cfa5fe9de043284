use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("nccl-too-old-for-wsl"),
    title: "This NCCL is too old for WSL",
    explanation: "NCCL before 2.12 looks for the GPU on a PCI bus that WSL does not have, and fails with \"unhandled \
        system error\".",
    not_this: "Its warning about libibverbs is harmless.",
    fix: "Upgrade NCCL, usually by upgrading the framework, or use the gloo back end.",
    signs: &[
        sign(90, Says(&["Could not find real path of /sys/class/pci_bus"])),
        sign(70, Says(&["unhandled system error", "ncclSystemError"])).on(WSL),
    ],
    occurs_on: WSL,
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![]
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WSL, "NCCL WARN Could not find real path of /sys/class/pci_bus/0000:01");
    }
}
