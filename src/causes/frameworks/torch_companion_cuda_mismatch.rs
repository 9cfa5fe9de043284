use crate::causes::advice::python;
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine};
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "torch-companion-cuda-mismatch",
    title: "torchvision or torchaudio is built for another CUDA than PyTorch",
    explanation: "The three must come from one index. Installing one later, or from another source, gives a pair \
        that fails on import or at the first operation.",
    not_this: "A minor difference that imports is fine.",
    fix: "Install all of them in one command from one index.",
    avoid: &["The system's toolkit has nothing to do with it."],
    signs: &[
        sign(
            95,
            Says(&["were compiled with different CUDA versions", "were compiled with different CUDA major versions"]),
        ),
        sign(
            72,
            Says(&[
                "operator torchvision::nms does not exist",
                "Could not run 'torchvision::nms' with arguments from the 'CUDA' backend",
                "Couldn't load custom C++ ops",
            ]),
        ),
    ],
    check: Some(check),
    weigh: Some(weigh),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let python = machine.python()?;
    let cuda = python.cuda_of("torch")?;
    let differs =
        |name| Some((name, python.cuda_of(name).filter(|theirs| theirs.split('.').next() != cuda.split('.').next())?));
    let (name, theirs) = ["torchvision", "torchaudio"].into_iter().find_map(differs)?;
    let evidence = format!("{} is built for CUDA {theirs}, and torch for {cuda}", python.describe(name));
    Some(Claim::warning(evidence).fix(python::reinstall_torch(machine, python)))
}

/// Metadata does not always say what a companion was built for, so silence rules nothing out.
fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    python::elsewhere(machine, "torch").or_else(|| {
        let python = machine.python()?;
        Some(Answer::Possible(
            Claim::warning("Their metadata does not settle it.").fix(python::reinstall_torch(machine, python)),
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn fires() {
        assert_fires!(linux().with_python(&[("torch", "2.7.0", "12.6"), ("torchvision", "0.22.0", "11.8")]));
    }

    #[test]
    fn a_minor_difference_is_fine() {
        assert_silent(&CAUSE, &linux().with_python(&[("torch", "2.7.0", "12.6"), ("torchvision", "0.22.0", "12.8")]));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "Detected that PyTorch and TorchAudio were compiled with different CUDA versions.");
    }
}
