use crate::causes::{Cause, Claim, Machine};

pub static CAUSE: Cause = Cause {
    id: "slower-than-before",
    title: "The GPU is slower than it was in earlier runs",
    explanation: "A measure fell further below this GPU's own earlier figures than noise explains. A driver \
        update, a changed power plan, a laptop on battery or a clogged cooler are the usual reasons.",
    not_this: "A figure taken while another program used the GPU is never compared.",
    fix: "Run the benchmark again on an idle machine that is plugged in. If it stays slow, look at what \
        changed since the earlier runs.",
    check: Some(check),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    super::for_each_figure(machine, Claim::warning, |measure, benchmark| {
        let baseline = benchmark.baseline?;
        let loss = measure.loss(benchmark.value?, baseline);
        (loss > measure.noise?.max(2.0 * benchmark.spread.unwrap_or_default())).then(|| {
            format!("is {:.0}% slower than the {} of earlier runs", loss * 100.0, benchmark.with_unit(baseline))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn fires() {
        assert_fires!(linux().measuring("copy", 300.0, |it| it.baseline = Some(450.0)));
    }

    #[test]
    fn a_latency_is_worse_when_it_is_higher() {
        assert_eq!(
            claim(&CAUSE, &linux().measuring("launch-wait", 40.0, |it| it.baseline = Some(8.0))).severity,
            Severity::Warning
        );
        assert_silent(&CAUSE, &linux().measuring("launch-wait", 2.0, |it| it.baseline = Some(8.0)));
    }

    #[test]
    fn noise_and_other_peoples_work_are_no_regression() {
        assert_silent(&CAUSE, &linux().measuring("copy", 430.0, |it| it.baseline = Some(450.0)));
        assert_silent(
            &CAUSE,
            &linux().measuring("copy", 300.0, |it| (it.baseline, it.spread) = (Some(450.0), Some(0.3))),
        );
        assert_silent(
            &CAUSE,
            &linux().measuring("copy", 200.0, |it| (it.baseline, it.contended) = (Some(450.0), true)),
        );
    }
}
