use crate::causes::advice::variables;
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine};
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "nvcc-too-old-for-arch",
    title: "This nvcc is older than the GPU architecture that it is asked for",
    explanation: "A toolkit knows only the GPUs of its time. The distro's own nvidia-cuda-toolkit is often years \
        old, and wins on PATH over a newer one.",
    not_this: "An old nvcc that nobody compiles with does no harm.",
    fix: "Install a newer toolkit and put it first on PATH, or build for a lower architecture with PTX.",
    avoid: &["Updating the driver does not change nvcc, and apt install nvidia-cuda-toolkit brings an old one."],
    signs: &[
        sign(92, Where(&UNSUPPORTED_ARCHITECTURE, |groups| number(groups) >= 75)),
        sign(50, Where(&UNSUPPORTED_ARCHITECTURE, |groups| number(groups) >= 60)),
        sign(
            86,
            Near(
                &["Unsupported gpu architecture", "Unknown CUDA arch"],
                r"unsupported gpu architecture \W{0,3}(?:compute_)?native|unknown cuda arch \((?:8\.[69]|9\.0|1[0-9]\.)",
            ),
        ),
    ],
    check: Some(check),
    weigh: Some(weigh),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    machine.architectures().find_map(|(gpu, architecture)| {
        Some(lack(machine, architecture)?.evidence(format!("{} needs it", gpu.display_name())))
    })
}

fn weigh(machine: &Machine, log: &Log) -> Option<Answer> {
    lack(machine, log.capture(UNSUPPORTED_ARCHITECTURE)?.parse().ok()?).map(Answer::Confirmed)
}

fn lack(machine: &Machine, architecture: u32) -> Option<Claim> {
    let compiler = machine.compiler()?;
    let known =
        compiler.architectures.get().filter(|known| !known.contains(&architecture) && architecture > known[0])?;
    let newer = machine.toolkits()?.newest().filter(|newest| newest.version_fields() > compiler.version_fields());
    let put_first =
        |root| variables::prepend("Put the newer toolkit first in this shell.", "PATH", &format!("{root}/bin"));
    let evidence = format!("{}; it has no sm_{architecture}, and ends at sm_{}", compiler.describe(), known.last()?);
    Some(Claim::info(evidence).fixes(newer.map(|toolkit| put_first(&toolkit.root))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn fires() {
        assert_fires!(linux().with_capability("12.0").with_compiler("12.4", |_| ()));
    }

    #[test]
    fn a_gpu_that_nvcc_lists_is_fine() {
        assert_silent(&CAUSE, &linux().with_compiler("12.4", |_| ()));
    }

    #[test]
    fn the_refused_number_is_looked_up_in_nvccs_own_list() {
        assert_eq!(
            ["compute_120", "compute_89"].map(|it| standing(
                &CAUSE,
                &linux().with_compiler("12.4", |_| ()),
                &format!("Unsupported gpu architecture '{it}'")
            )),
            [Standing::Confirmed, Standing::RuledOut]
        );
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "nvcc fatal : Unsupported gpu architecture 'compute_120'");
    }
}
