use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("pascal-limits-on-wsl"),
    title: "A Pascal GPU lacks a feature under WSL",
    explanation: "Basic CUDA runs on Pascal in WSL, but some calls that RAPIDS and others rely on return \"operation \
        not supported\" there.",
    not_this: "A Volta or later GPU does not have these limits.",
    fix: "Use an older release of the library (RAPIDS 21.08), a newer GPU, or native Linux.",
    signs: &[sign(Usual, Cuda(801)).on(WSL)],
    weigh: Some(weigh),
    occurs_on: WSL,
    ..Cause::BLANK
};

fn weigh(machine: &Machine, _: &Log) -> Answer {
    let pascal = machine.architectures()?.into_iter().find(|(_, architecture)| *architecture < 70);
    let (gpu, architecture) = pascal.or_no("Every GPU here is newer than Pascal.")?;
    Ok(Claim::warning(format!("{} is sm_{architecture}", gpu.display_name())))
}

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![
            logged(wsl().with_capability("6.1"), "cudaErrorNotSupported", Confirmed),
            logged(wsl(), "cudaErrorNotSupported", RuledOut),
        ]
    }
}
