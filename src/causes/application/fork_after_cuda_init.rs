use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("fork-after-cuda-init"),
    title: "The program forked after it had started CUDA",
    explanation: "A forked child cannot use CUDA once its parent has touched it, even with just \
        torch.cuda.is_available(). This is the program's doing, not the set-up's.",
    not_this: "A fork before any CUDA call is fine.",
    fix: "Start the workers with the spawn method, as in multiprocessing.set_start_method(\"spawn\").",
    avoid: &["Reinstalling anything does not help."],
    nature: Nature::ProgramBug,
    signs: &[
        sign(Specific, Says(&["Cannot re-initialize CUDA in forked subprocess", "CUDA initialized before forking"])),
        sign(Strong, Cuda(3)).on(UNIX).with(Says(&[
            "multiprocessing",
            "DataLoader worker",
            "fork*",
            "celery",
            "gunicorn",
        ])),
        sign(Usual, Cuda(3)).on(UNIX).unless(Says(&["NCCL*"])),
    ],
    weigh: Some(weigh),
    occurs_on: UNIX,
    ..Cause::BLANK
};

fn weigh(machine: &Machine, log: &Log) -> Answer {
    super::blame_the_program(&CAUSE, machine, log)
}

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![
            logged(linux(), "CUDA initialized before forking", Confirmed),
            logged(linux(), "cuInit returned 3", Possible),
        ]
    }
}
