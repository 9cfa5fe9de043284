use crate::causes::{Cause, Claim, Machine};

pub static CAUSE: Cause = Cause {
    id: "gpu-throttled",
    title: "The GPU slows itself down for heat or a power brake",
    explanation: "Under load the GPU cut its clocks to protect itself. Dust, a stopped fan or a closed case cause \
        the heat; a power supply that cannot keep up pulls the brake.",
    not_this: "Running at the power limit under load is how every GPU works.",
    fix: "Clean the cooler and check the fans and the airflow. For a power brake, check the power supply \
        and its cables, or plug the laptop in.",
    avoid: &["Raising the power limit makes a hot card hotter."],
    check: Some(check),
    knows_windows: true,
    ..Cause::BLANK
};

const REASONS: [(&str, &str); 4] = [
    ("sw_thermal_slowdown", "heat"),
    ("hw_thermal_slowdown", "severe heat"),
    ("hw_power_brake_slowdown", "the power brake"),
    ("hw_slowdown", "a hardware slowdown, for heat or power"),
];

fn check(machine: &Machine) -> Option<Claim> {
    super::for_each_gpu(machine, Claim::warning, |load| {
        // A single sample can catch the flag during a change of clocks.
        let held = |&(flag, reason)| {
            Some((reason, *load.throttled.get(flag).filter(|&&count| count > 1 && count * 10 >= load.samples)?))
        };
        let (reason, count) = REASONS.iter().find_map(held)?;
        let heat =
            load.highest_temperature_celsius.map(|degrees| format!(", at up to {degrees} °C")).unwrap_or_default();
        Some(format!("GPU {} was held back by {reason} in {count} of {} samples{heat}", load.device, load.samples))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn throttled(flag: &str, count: u32) -> Machine {
        linux()
            .under_load(|it| (it.throttled, it.highest_temperature_celsius) = ([(flag.into(), count)].into(), Some(89)))
    }

    #[test]
    fn fires() {
        assert_fires!(throttled("sw_thermal_slowdown", 31));
    }

    #[test]
    fn a_power_cap_under_load_is_normal() {
        assert_silent(&CAUSE, &throttled("sw_power_cap", 50));
    }

    #[test]
    fn one_stray_sample_is_not_throttling() {
        assert_silent(&CAUSE, &throttled("hw_slowdown", 1));
    }
}
