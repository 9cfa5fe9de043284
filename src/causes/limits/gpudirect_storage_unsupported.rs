use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("gpudirect-storage-unsupported"),
    title: "GPUDirect Storage is not available here",
    explanation: "cuFile needs devices and a kernel module that WSL and many cloud machines lack, and older KvikIO \
        releases abort instead of falling back.",
    not_this: "\"Running in compatible mode\" is the fallback at work.",
    fix: "Upgrade KvikIO, or set KVIKIO_COMPAT_MODE=ON.",
    avoid: &["nvidia-fs cannot be loaded in WSL."],
    signs: &[sign(Decisive, Says(&["cufio-udev", "cuFileDriverOpen", "cuFile error", "cuFileHandleRegister"]))],
    weigh: Some(weigh),
    occurs_on: UNIX,
    ..Cause::BLANK
};

fn weigh(machine: &Machine, _: &Log) -> Answer {
    let claim = Claim::possible("A run without GPUDirect Storage shows whether it is at fault.");
    if machine.variable("KVIKIO_COMPAT_MODE") == Some("ON") {
        return Ok(claim);
    }
    Ok(claim.fix(variables::set("Have KvikIO use ordinary reads.", "KVIKIO_COMPAT_MODE", "ON")))
}

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(wsl(), "Assertion failure in cufio-udev", Possible)]
    }
}
