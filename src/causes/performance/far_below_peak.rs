use crate::causes::prelude::*;
use crate::gpu::bench::Measure;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("far-below-peak"),
    title: "The GPU runs far below its own peak",
    explanation: "A measure reached much less of the ceiling computed from this GPU's clocks and units than any \
        healthy card does. Locked clocks, a low power limit, a laptop on battery or a share of a divided \
        GPU are the usual reasons.",
    not_this: "No real kernel reaches the peak: healthy memory gives 80 to 95% of it, and portable tensor code \
        much less on data-centre cards.",
    fix: "Plug the laptop in, choose a performance power plan, and look at the clocks and the power limit \
        in nvidia-smi -q.",
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    super::for_each_figure(machine, Claim::warning, shortfall)
}

fn shortfall(benchmark: &Benchmark) -> Option<String> {
    let floor = Measure::named(&benchmark.name)?.floor;
    if benchmark.share_of_peak()? >= floor {
        return None;
    }
    Some(format!("is {}; a healthy card gives at least {:.0}%", benchmark.peak_text(), floor * 100.0))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![probed(linux().measuring("copy", 120.0, |it| it.peak = Some(504.0)))]
    }

    #[test]
    fn a_usual_share_or_an_unknown_peak_is_fine() {
        assert_silent(&CAUSE, &linux().measuring("copy", 420.0, |it| it.peak = Some(504.0)));
        assert_silent(&CAUSE, &linux().measuring("copy", 1.0, |_| ()));
    }
}
