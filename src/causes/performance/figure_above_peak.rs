use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("figure-above-peak"),
    title: "A figure is above the computed peak, which is cudoctor's mistake",
    explanation: "Hardware cannot beat its ceiling, so either the measure or the computed peak is wrong for this \
        GPU. The machine is not at fault.",
    not_this: "A few percent can come from a clock that rose between two samples.",
    fix: "Nothing needs doing here. Please report it to cudoctor's maintainers, with this run.",
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    super::for_each_figure(machine, Claim::info, |benchmark| {
        benchmark.is_above_peak().then(|| format!("is {}", benchmark.peak_text()))
    })
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![probed(linux().measuring("read", 900.0, |it| it.peak = Some(504.0)))]
    }

    #[test]
    fn a_figure_at_the_peak_is_fine() {
        assert_silent(&CAUSE, &linux().measuring("fp32", 29.3, |it| it.peak = Some(29.1)));
    }
}
