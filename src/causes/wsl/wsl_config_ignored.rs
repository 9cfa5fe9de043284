use crate::causes::advice::windows;
use crate::causes::{Cause, Claim, Machine, Remedy};

pub static CAUSE: Cause = Cause {
    id: "wsl-config-ignored",
    title: "WSL ignores a line of its settings",
    explanation: "wsl.conf and .wslconfig look like INI files but are stricter. WSL passes over a value that it \
        cannot read, and in wsl.conf the first syntax error loses everything after it. Its warning, if \
        any, shows only in the terminal that started it.",
    not_this: "A key that cudoctor does not know is left alone, since a later WSL may know it.",
    fix: "Correct the line, then run wsl --shutdown.",
    avoid: &["Adding the key again further down does not help: the first one wins, even when its value is \
        refused."],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let configs =
        [machine.wsl_conf(), machine.wslconfig()].into_iter().flatten().filter(|config| !config.ignored.is_empty());
    let (mut evidence, mut fixes, mut costs_memory) = (Vec::new(), Vec::new(), false);
    for config in configs {
        for ignored in &config.ignored {
            let lost =
                if ignored.lost.is_empty() { String::new() } else { format!(" (lost: {})", ignored.lost.join(", ")) };
            evidence.push(format!(
                "{}:{} reads \"{}\", but {}{lost}",
                config.path, ignored.line, ignored.text, ignored.reason
            ));
            costs_memory |= ignored.lost.iter().any(|key| key == "wsl2.memory" || key == "wsl2.swap");
        }
        fixes.push(
            windows::edit(config, Remedy::new(format!("Correct {}, then restart WSL.", config.path))).restart_wsl(),
        );
    }
    let mut evidence = evidence.into_iter();
    // A lost memory setting gets programs killed. The other keys default to what CUDA needs.
    let claim = if costs_memory { Claim::warning(evidence.next()?) } else { Claim::info(evidence.next()?) };
    Some(claim.evidence_from(evidence).fixes(fixes))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn fires() {
        assert_fires!(wsl().with_wslconfig("[wsl2]\nmemory=48gb"));
    }

    #[test]
    fn a_line_that_costs_cuda_nothing_is_a_note() {
        assert_eq!(claim(&CAUSE, &wsl().with_wsl_conf("; mine\n[boot]\nsystemd=true")).severity, Severity::Info);
    }

    #[test]
    fn unknown_keys_are_left_alone() {
        assert_silent(&CAUSE, &wsl().with_wslconfig("[experimental]\nsparseVhd=true\nfutureKey=7"));
    }

    #[test]
    fn the_correction_silences_it() {
        assert_silent(&CAUSE, &wsl().with_wslconfig("[wsl2]\nmemory=48GB"));
    }
}
