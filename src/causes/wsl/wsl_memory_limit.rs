use crate::causes::advice::windows;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine, Remedy};
use crate::report::units;

pub static CAUSE: Cause = Cause {
    id: "wsl-memory-limit",
    title: "WSL ran out of RAM and killed a program",
    explanation: "The WSL virtual machine gets half of the PC's RAM unless .wslconfig says otherwise. When that is \
        used up, Linux kills the largest program, which just prints \"Killed\" or exits with status 137.",
    not_this: "Having half the RAM is the default, and no fault. A container's own memory limit is another \
        matter.",
    fix: "Raise memory= and swap= under [wsl2] in %UserProfile%\\.wslconfig, then run wsl --shutdown.",
    avoid: &[
        "Neither the Windows page file nor /etc/wsl.conf has any effect on this.",
        "Do not give WSL all the RAM: Windows needs several gigabytes itself.",
    ],
    signs: &[
        sign(88, Says(&["Out of memory: Killed process", "oom-kill:", "invoked oom-killer"])).on(WSL),
        sign(55, Near(&["killed"], r"^killed$|[0-9]+ killed [a-z./]|^\[[0-9]+\]\+? [0-9]* killed")).on(WSL),
        sign(
            50,
            Says(&[
                "exit code 137",
                "exited with code 137",
                "killed by signal: Killed",
                "DefaultCPUAllocator: can't allocate memory",
                "Signals.SIGKILL: 9",
                "signal: killed",
            ]),
        )
        .on(WSL),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    machine.wsl()?;
    let kernel = machine.readings.kernel.as_ref()?;
    // A kill by a container's limit is logged with a small "o", and counted all the same.
    let claim = match (kernel.last_logged("Out of memory: Kill"), kernel.oom_kills.value()) {
        (Some(line), _) => Claim::warning(format!("The kernel logged: {line}")),
        (None, Some(count @ 1..)) => {
            Claim::info(format!("Programs killed for memory since WSL started: {count}")).possible_if(true)
        }
        _ => return None,
    };
    let chosen = machine
        .wslconfig()
        .and_then(|it| Some(windows::describe_setting(it, "wsl2.memory", it.setting("wsl2.memory")?)));
    let raise = Remedy::new(
        "Under [wsl2] in .wslconfig, set memory= to about three quarters of the PC's RAM, written like 24GB.",
    );
    Some(
        claim
            .evidence_from(
                kernel.total_ram_bytes.value().map(|total| format!("WSL has {} of RAM", units::bytes(total))),
            )
            .evidence_from(chosen)
            .fix(windows::edit_wslconfig(raise).restart_wsl()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    const KILLED: &str = "[ 912.4] Out of memory: Killed process 4242 (python)";

    #[test]
    fn fires() {
        assert_fires!(wsl().with_wslconfig("[wsl2]\nmemory=16GB").logging(KILLED));
    }

    #[test]
    fn a_containers_limit_is_not_wsls() {
        assert_silent(&CAUSE, &wsl().logging("Memory cgroup out of memory: Killed process 7"));
        assert_silent(&CAUSE, &container_on_wsl().logging(KILLED));
    }

    #[test]
    fn a_restart_with_more_memory_silences_it() {
        assert_silent(&CAUSE, &wsl().with_wslconfig("[wsl2]\nmemory=48GB"));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WSL, "Loading checkpoint shards:  50%\nKilled");
    }
}
