use crate::causes::advice::variables;
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine};
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "gpudirect-storage-unsupported",
    title: "GPUDirect Storage is not available here",
    explanation: "cuFile needs devices and a kernel module that WSL and many cloud machines lack, and older KvikIO \
        releases abort instead of falling back.",
    not_this: "\"Running in compatible mode\" is the fallback at work.",
    fix: "Upgrade KvikIO, or set KVIKIO_COMPAT_MODE=ON.",
    avoid: &["nvidia-fs cannot be loaded in WSL."],
    signs: &[sign(90, Says(&["cufio-udev", "cuFileDriverOpen", "cuFile error", "cuFileHandleRegister"]))],
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn weigh(_: &Machine, _: &Log) -> Option<Answer> {
    let fallback = variables::set("Have KvikIO use ordinary reads.", "KVIKIO_COMPAT_MODE", "ON");
    Some(Answer::Possible(Claim::warning("Try the program without GPUDirect Storage.").fix(fallback)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WSL, "Assertion failure in cufio-udev");
    }
}
