//! From a log to ranked candidates, each checked against the machine where there is one.

use std::sync::LazyLock;

use super::conclusion::finding;
use super::signs::{CONTAINER, LINUX, Platforms, Sign, WINDOWS, WSL};
use super::{Cause, Claim, FAMILIES, Family, Machine, all, driver};
use crate::facts::platform::Kind;
use crate::logs::{Dictionary, Log};
use crate::program::Program;
use crate::report::{Candidate, Quote, Severity, Standing, Step};

/// Under this weight a sign is only a hint.
pub const HINT: u8 = 30;
/// From this weight a sign fits so well that a stock limit of the machine confirms it.
pub const STRONG: u8 = 70;
const MOST_CANDIDATES: usize = 12;

pub static DICTIONARY: LazyLock<Dictionary> = LazyLock::new(|| {
    let signs = all().flat_map(|cause| cause.signs);
    Dictionary::new(signs.flat_map(|sign| [Some(sign.clue), sign.needs, sign.unless]).flatten())
});

/// What there is to explain.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub log: &'a Log,
    pub program: Option<&'a Program>,
}

/// What a machine says about one cause of a log.
pub enum Answer {
    Confirmed(Claim),
    /// The claim's first line of evidence is the next thing to try.
    Possible(Claim),
    RuledOut(String),
}

impl Answer {
    pub fn confirmed(evidence: impl Into<String>) -> Self {
        Self::Confirmed(Claim::warning(evidence))
    }

    pub fn possible(next: impl Into<String>) -> Self {
        Self::Possible(Claim::warning(next))
    }
}

pub struct Suspect {
    pub claim: Claim,
    pub status: Standing,
    pub weight: u8,
    reason: String,
    lines: Vec<Quote>,
    is_harmless: bool,
}

/// For a log from another machine.
pub fn suspects_on(platforms: Platforms, log: &Log) -> Vec<Suspect> {
    let suspect = |cause: &'static Cause| {
        let (weight, lines) = weigh(cause, platforms, log)?;
        Some(Suspect::new(
            cause,
            weight,
            lines,
            Answer::possible(next_step(cause, "Run cudoctor on that machine to check.")),
        ))
    };
    rank(all().filter_map(suspect).collect(), log)
}

/// `claims` are the machine's own, after their trials.
pub fn suspects_here(machine: &Machine, claims: &[Claim], case: Case) -> Vec<Suspect> {
    let platform = machine.platform();
    let platforms = match (platform.container, platform.kind) {
        (_, Kind::Windows) => WINDOWS,
        (true, Kind::Linux) => CONTAINER,
        (true, _) => CONTAINER | WSL,
        (false, Kind::Linux) => LINUX,
        (false, _) => WSL,
    };
    let mut suspects = Vec::new();
    let mut is_about_running = case.log.first_error().is_some();
    for (family, &cause) in FAMILIES.iter().flat_map(|family| family.causes.iter().map(move |cause| (family, cause))) {
        let program = case.program.filter(|_| cause.can_judge(machine));
        let inspected = program.zip(cause.inspect).and_then(|(program, inspect)| inspect(machine, program));
        let (weight, lines) = match (weigh(cause, platforms, case.log), &inspected) {
            (signs, Some(Answer::Confirmed(_))) => (100, signs.map(|(_, lines)| lines).unwrap_or_default()),
            (Some(signs), _) => signs,
            (None, _) => continue,
        };
        is_about_running |= family.id != "toolchain" && !cause.harmless;
        let own = claims.iter().find(|claim| claim.cause == cause.id);
        let is_open = cause.can_judge(machine) && own.is_none_or(|claim| claim.severity == Severity::Info);
        let weighed = || cause.weigh.filter(|_| is_open)?(machine, case.log);
        let answer = inspected.or_else(weighed).unwrap_or_else(|| usual_answer(machine, family, cause, own, weight));
        suspects.push(Suspect::new(cause, weight, lines, answer));
    }

    // Whatever the log's words, nothing runs until the machine's own fault is mended.
    for claim in claims.iter().filter(|claim| is_about_running && claim.severity == Severity::Error) {
        if let Some(cause) =
            super::find(claim.cause).filter(|_| suspects.iter().all(|it| it.claim.cause != claim.cause))
        {
            let answer = if claim.possible || claim.cause == driver::UNEXPLAINED {
                doubtful(claim)
            } else {
                Answer::Confirmed(claim.clone())
            };
            suspects.push(Suspect::new(cause, HINT, Vec::new(), answer));
        }
    }
    rank(suspects, case.log)
}

/// The claim for a tool that failed in a deep probe, if what it printed fits a cause.
pub fn blame_for_tool(machine: &Machine, claims: &[Claim], step: &Step, log: &Log) -> Option<Claim> {
    let suspect = suspects_here(machine, claims, Case { log, program: None }).into_iter().next()?;
    // Our own samples have no bugs, and a weak guess is worse than none.
    let is_sure =
        suspect.status == Standing::Confirmed || (suspect.status == Standing::Possible && suspect.weight >= STRONG);
    (is_sure && !suspect.is_harmless && !suspect.claim.cause.starts_with("application-")).then(|| {
        let own = claims.iter().find(|claim| claim.cause == suspect.claim.cause);
        let is_stock_limit = ["debugger-interface-disabled", "no-concurrent-managed-access", "cpu-only-jax"]
            .contains(&suspect.claim.cause);
        let severity = if is_stock_limit {
            Severity::Info
        } else {
            own.map_or(Severity::Warning, |own| own.severity.min(Severity::Warning))
        };
        let possible = suspect.status != Standing::Confirmed;
        Claim { severity, routine: false, possible, step: suspect.claim.step.or(Some(step.id)), ..suspect.claim }
            .also(step)
    })
}

/// The strongest sign counts in full, and each further one a little.
fn weigh(cause: &Cause, platforms: Platforms, log: &Log) -> Option<(u8, Vec<Quote>)> {
    let applies = |sign: &&Sign| {
        let has = |clue| log.find(clue).is_some();
        sign.platforms & platforms != 0 && sign.needs.is_none_or(has) && !sign.unless.is_some_and(has)
    };
    let hits: Vec<_> = cause
        .signs
        .iter()
        .filter(applies)
        .filter_map(|sign| Some((sign.weight, &log.find(sign.clue)?.quote)))
        .collect();
    let strongest = hits.iter().map(|(weight, _)| *weight).max()?;
    let mut lines: Vec<_> = hits.into_iter().map(|(_, quote)| quote.clone()).collect();
    lines.sort_by_key(|quote| quote.line);
    lines.dedup();
    Some((strongest + lines.len().min(3) as u8 - 1, lines))
}

fn usual_answer(machine: &Machine, family: &Family, cause: &Cause, own: Option<&Claim>, weight: u8) -> Answer {
    match own {
        Some(claim) if claim.possible || (claim.severity == Severity::Info && weight < STRONG) => doubtful(claim),
        Some(claim) => Answer::Confirmed(claim.clone()),
        None if cause.check.is_none() || !cause.can_judge(machine) => {
            Answer::possible(next_step(cause, "A probe cannot tell."))
        }
        None => {
            (family.all_clear)(machine).map_or_else(|lack| Answer::possible(next_step(cause, &lack)), Answer::RuledOut)
        }
    }
}

fn doubtful(claim: &Claim) -> Answer {
    let mut claim = claim.clone();
    claim
        .evidence
        .insert(0, "It fits this machine, but the log does not single it out. Try the fix to settle it.".to_owned());
    Answer::Possible(claim)
}

fn next_step(cause: &Cause, limit: &str) -> String {
    if cause.harmless { "This message is harmless.".to_owned() } else { format!("{limit} To try: {}", cause.fix) }
}

/// Noise never outranks a real error; then the machine's word counts, and then the log's.
fn rank(mut suspects: Vec<Suspect>, log: &Log) -> Vec<Suspect> {
    if let Some(error) = log.first_error().filter(|_| suspects.iter().all(|it| it.is_harmless)) {
        let cause = super::find(driver::UNEXPLAINED).expect("it is in the registry");
        let next = "No known cause has this error. `cudoctor probe --deep` shows whether the set-up is at fault.";
        suspects.push(Suspect::new(cause, HINT, vec![error.quote.clone()], Answer::possible(next)));
    }
    suspects.sort_by_key(|it| {
        (
            it.is_harmless,
            it.status,
            it.claim.severity != Severity::Error || it.status != Standing::Confirmed,
            u8::MAX - it.weight,
        )
    });
    suspects.truncate(MOST_CANDIDATES);
    suspects
}

impl Suspect {
    fn new(cause: &'static Cause, weight: u8, lines: Vec<Quote>, answer: Answer) -> Self {
        let (status, reason, claim) = match answer {
            Answer::Confirmed(claim) => {
                (Standing::Confirmed, claim.evidence.first().cloned().unwrap_or_default(), claim)
            }
            Answer::Possible(mut claim) => (Standing::Possible, claim.evidence.remove(0), claim),
            Answer::RuledOut(reason) => (Standing::RuledOut, reason, Claim { evidence: Vec::new(), ..Claim::info("") }),
        };
        Self { claim: Claim { cause: cause.id, ..claim }, status, weight, reason, lines, is_harmless: cause.harmless }
    }

    pub fn is_serious(&self) -> bool {
        !self.is_harmless && self.weight >= HINT
    }

    pub fn into_candidate(self, machine: Option<&Machine>) -> Candidate {
        let severity = match () {
            () if self.is_harmless => Severity::Info,
            () if self.weight < HINT && self.status != Standing::Confirmed => Severity::Warning,
            () => Severity::Error,
        };
        let claim = Claim { severity, routine: false, possible: self.status == Standing::Possible, ..self.claim };
        Candidate { finding: finding(machine, claim), status: self.status, reason: self.reason, lines: self.lines }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;
    use crate::mangling::assert_sturdy_on_bytes;

    const NO_DEVICE: &str = "RuntimeError: cuInit failed: CUDA_ERROR_NO_DEVICE";

    #[test]
    fn every_pattern_compiles() {
        assert!(DICTIONARY.compile_every_pattern() > 20);
    }

    #[test]
    fn the_machine_decides_between_the_causes_of_one_message() {
        let hidden = wsl().with_variable("CUDA_VISIBLE_DEVICES", "").failing_at_init(100);
        let ranked = explained(&hidden, NO_DEVICE);
        assert_eq!(ranked[0], ("cuda-visible-devices-hides-gpu", Standing::Confirmed));
        assert!(ranked.contains(&("linux-driver-in-wsl", Standing::RuledOut)));
    }

    #[test]
    fn a_machines_own_fault_leads_even_when_the_log_blames_the_program() {
        let broken = wsl().with_variable("CUDA_VISIBLE_DEVICES", "").failing_at_init(100);
        assert_eq!(
            explained(&broken, "CUDA error: an illegal memory access was encountered")[0].0,
            "cuda-visible-devices-hides-gpu"
        );
        assert_eq!(explained(&broken, "error: unsupported GNU version!").len(), 1);
    }

    #[test]
    fn a_stock_limit_is_not_confirmed_by_a_message_that_has_other_causes() {
        assert!(
            explained(&wsl(), "CUDA error: invalid device ordinal")
                .iter()
                .all(|(_, status)| *status != Standing::Confirmed)
        );
    }

    #[test]
    fn noise_comes_after_the_real_error_even_when_that_is_unknown() {
        let log = "Unable to register cuDNN factory\nCUDA_ERROR_INVALID_CLUSTER_SIZE";
        assert_eq!(
            explained(&linux(), log).iter().map(|it| it.0).collect::<Vec<_>>(),
            ["unexplained-failure", "tensorflow-startup-noise"]
        );
    }

    #[test]
    fn logs_about_other_things_have_no_candidates() {
        for log in [
            "",
            "ImportError: libssl.so.1.1: cannot open shared object file: No such file or directory",
            "java.lang.OutOfMemoryError: Java heap space\nSegmentation fault (core dumped)",
            "Using device cuda:0 (NVIDIA RTX 4070)\nKeyError: 'labels'",
            "RuntimeError: mat1 and mat2 shapes cannot be multiplied\nFile \"/env/torch/cuda/amp.py\", line 100",
            "docker: Error response from daemon: port is already allocated",
            "NCCL INFO NET/Plugin: libnccl-net.so: cannot open shared object file",
        ] {
            assert_eq!(explained(&linux(), log), [], "{log}");
        }
    }

    #[test]
    fn damaged_input_is_survived() {
        let log = "\x1b[31m12:00:01 RuntimeError: CUDA error: invalid device\nordinal\x1b[0m\ncuInit failed: 0x3e7, NVML error code=18\nnvcc fatal : Unsupported gpu architecture 'compute_89'\nlibcudnn.so.9: cannot open shared object file\n";
        let machine = crate::causes::testing::wsl().with_compiler("11.5", |_| ());
        assert_sturdy_on_bytes(log.as_bytes(), |bytes| {
            let log = crate::logs::scan(&super::DICTIONARY, bytes).ok()?;
            Some(super::suspects_here(&machine, &[], super::Case { log: &log, program: None }).len())
        });
    }
}
