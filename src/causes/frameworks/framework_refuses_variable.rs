use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("framework-refuses-variable"),
    title: "The framework refuses the value of one of its own variables",
    explanation: "PyTorch, JAX and XLA stop at an option that they do not know. It may be misspelt, or meant for another \
        version. CUDA itself works.",
    not_this: "The driver's own variables fail earlier, with an error from cuInit.",
    fix: "Unset or correct the variable that the message is about.",
    avoid: &["Reinstalling the framework does not change the variable."],
    signs: &[sign(Specific, ALLOCATOR), sign(Specific, XLA), sign(Specific, BACKEND), sign(Specific, ARCHITECTURE)],
    weigh: Some(weigh),
    inspect: Some(inspect),
    ..Cause::BLANK
};

const ALLOCATOR: Clue = Says(&[
    "Unrecognized CachingAllocator option",
    "in CUDA allocator config",
    "Unknown allocator backend",
    "CachingAllocator option max_split_size_mb too small",
]);
const XLA: Clue = Says(&["Unknown flag in XLA_FLAGS", "Unknown flags in XLA_FLAGS"]);
const BACKEND: Clue = Says(&["is not in the list of known backends"]);
const ARCHITECTURE: Clue = Says(&["Unknown CUDA arch"]);

const VARIABLES: [(Clue, &str); 5] = [
    (ALLOCATOR, "PYTORCH_CUDA_ALLOC_CONF"),
    (ALLOCATOR, "PYTORCH_ALLOC_CONF"),
    (XLA, "XLA_FLAGS"),
    (BACKEND, "JAX_PLATFORMS"),
    (ARCHITECTURE, "TORCH_CUDA_ARCH_LIST"),
];

fn weigh(machine: &Machine, log: &Log) -> Answer {
    let refused = VARIABLES.into_iter().find(|&(message, name)| log.has(message) && machine.variable(name).is_some());
    let (_, name) = refused.or_cannot_tell("That variable is not set here. The program or its launcher may set it.")?;
    // JAX says the same of a right name whose plugin is missing.
    let is_right = name == "JAX_PLATFORMS"
        && machine.variable(name).is_some_and(|list| list.split(',').all(|it| ["cuda", "cpu"].contains(&it)));
    require(!is_right, "JAX_PLATFORMS names platforms that exist.")?;
    let setting = Setting::harmful(machine, name, |_| false);
    Ok(Claim::default().into_warning().evidence_from(setting.evidence()).fixes(setting.removal()))
}

fn inspect(machine: &Machine, program: &Program) -> Answer {
    let name = program.refused_variable.as_ref().or_cannot_tell("Its import was not seen to fail over a variable.")?;
    let setting = Setting::harmful(machine, name, |_| false);
    let claim = Claim::warning(format!("Starting the framework fails with {name}, and works without it"));
    Ok(claim.evidence_from(setting.evidence()).fixes(setting.removal()))
}

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        let log = "ValueError: Unrecognized key 'max_split' in CUDA allocator config.";
        let unknown = "Backend 'cuda' is not in the list of known backends: ['cpu', 'tpu'].";
        vec![
            logged(linux().with_bashrc("export PYTORCH_CUDA_ALLOC_CONF=max_split:1"), log, Confirmed),
            logged(linux(), log, Possible),
            logged(linux().with_variable("JAX_PLATFORMS", "cuda"), unknown, RuledOut),
        ]
    }
}
