use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Machine};
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "pascal-limits-on-wsl",
    title: "A Pascal GPU lacks a feature under WSL",
    explanation: "Basic CUDA runs on Pascal in WSL, but some calls that RAPIDS and others rely on return \"operation \
        not supported\" there.",
    not_this: "A Volta or later GPU does not have these limits.",
    fix: "Use an older release of the library (RAPIDS 21.08), a newer GPU, or native Linux.",
    signs: &[sign(58, Cuda(801)).on(WSL)],
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    let (gpu, architecture) = machine.architectures().min_by_key(|(_, architecture)| *architecture)?;
    let seen = format!("{} is sm_{architecture}", gpu.display_name());
    Some(if architecture < 70 { Answer::confirmed(seen) } else { Answer::RuledOut(format!("{seen}.")) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn the_gpu_decides() {
        assert_eq!(
            ["6.1", "8.9"].map(|it| standing(&CAUSE, &wsl().with_capability(it), "cudaErrorNotSupported")),
            [Standing::Confirmed, Standing::RuledOut]
        );
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WSL, "cudaErrorNotSupported at null_mask.cu:10");
    }
}
