use crate::causes::advice::variables;
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine};
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "vllm-pinned-memory-off",
    title: "vLLM turns pinned memory off under WSL",
    explanation: "vLLM does not pin memory when it detects WSL, and some of its features then stop with \"UVA is not \
        available\".",
    not_this: "Its warning that it uses pin_memory=False is harmless by itself. WSL does have unified addressing.",
    fix: "Set VLLM_WSL2_ENABLE_PIN_MEMORY=1.",
    signs: &[sign(92, Says(&["UVA is not available", "UVA not available", "requires uva (pin memory) support"]))],
    weigh: Some(weigh),
    ..Cause::BLANK
};

const VARIABLE: &str = "VLLM_WSL2_ENABLE_PIN_MEMORY";

fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    machine.on_wsl2().then(|| match machine.variable(VARIABLE) {
        Some("1") => Answer::RuledOut(format!("{VARIABLE} is 1 already.")),
        _ => Answer::Confirmed(Claim::warning(format!("This is WSL, and {VARIABLE} is not 1")).fix(variables::set(
            "Let vLLM pin memory.",
            VARIABLE,
            "1",
        ))),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WSL, "engine failed to start: UVA is not available");
    }
}
