use jiff::civil::{Date, date};
use jiff::tz::TimeZone;

use crate::causes::prelude::*;
use crate::facts::platform::Distro;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("distro-too-old"),
    title: "This distro is too old for the Windows driver's libraries",
    explanation: "The libraries that Windows lends to WSL are built for current distros. In one that is past its \
        support they may fail to load or to start, while the same program runs in a newer distro on the \
        same PC.",
    not_this: "An old release on which the probe passes is fine.",
    fix: "Back the distro up with wsl --export, and install a current one beside it.",
    avoid: &["Never run wsl --unregister without a backup: it deletes every file in the distro."],
    signs: &[
        sign(Decisive, Near(&["GLIBC_"], r"glibc_[0-9.]+'? not found \(required by /usr/lib/wsl/")),
        sign(Usual, Cuda(999)).on(WSL).with(Says(&["failed to cudaGetDevice"])),
        sign(Rare, Cuda(999)).on(WSL),
    ],
    check: Some(check),
    occurs_on: WSL,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    machine.wsl()?;
    let failure = machine.failure_up_to(StepId::Context)?;
    if !machine.winner(Library::Cuda).is_ok_and(|winner| winner.kind == LibraryKind::Wsl) {
        return cannot_tell("The probe did not reach WSL's own libcuda.");
    }
    let distro = machine.platform().distro.need("the distro's version")?;
    let claim = if failure.detail.contains("GLIBC_") {
        Claim::failure(failure).evidence(format!("{} has an older C library than that", distro.name))
    } else {
        past_its_support(machine, distro, failure)?
    };
    let summary = "Back this distro up, and install a current one beside it. This one keeps all its files.";
    Ok(claim.fix(windows::after_a_backup(machine, summary, |_| WindowsStep::InstallDistro("Ubuntu-24.04"))))
}

fn past_its_support(machine: &Machine, distro: &Distro, failure: &Step) -> Answer {
    let end = end_of_support(distro).or_cannot_tell(format!("When support for {} ends is not known.", distro.name))?;
    let today = machine.seen_at.to_zoned_datetime(TimeZone::UTC).date();
    require(end < today, format!("{} is still supported.", distro.name))?;
    let windows_side = match machine.windows().and_then(|windows| Ok(windows.gpus()?)) {
        Ok([_, ..]) => "Ruled out: the Windows side, where nvidia-smi sees the GPU",
        _ => "Not ruled out: the Windows side, which could not be asked; run nvidia-smi there first",
    };
    Ok(Claim::failure(failure)
        .possible_if(true)
        .evidence(format!("Standard support for {} ended in {}", distro.name, end.strftime("%B %Y")))
        .evidence("Ruled out: WSL1, and a Linux driver, since the library in use is WSL's own")
        .evidence(windows_side))
}

fn end_of_support(distro: &Distro) -> Option<Date> {
    let (year, month) = match (distro.id.as_str(), Version::new(&distro.version).numbers()) {
        ("ubuntu", &[year @ ..100, 4, ..]) if year % 2 == 0 => (2005 + year as i16, 5),
        ("ubuntu", &[year @ ..100, 4, ..]) => (2001 + year as i16, 1),
        ("ubuntu", &[year @ ..100, 10, ..]) => (2001 + year as i16, 7),
        ("debian", &[9, ..]) => (2022, 6),
        ("debian", &[10, ..]) | ("centos" | "rhel" | "ol", &[7, ..]) => (2024, 6),
        ("debian", &[11, ..]) => (2026, 8),
        ("centos", &[8, ..]) => (2021, 12),
        _ => return None,
    };
    Some(date(year, month, 28))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn broken() -> Machine {
        wsl().on_distro("ubuntu", "18.04").failing_at_init(999)
    }

    pub fn examples() -> Vec<Example> {
        vec![probed(broken())]
    }

    #[test]
    fn a_missing_glibc_version_makes_it_certain() {
        let failure = Failure::new(Fault::NotLoadable, "dlopen", "version `GLIBC_2.29' not found");
        assert!(!claim(&CAUSE, &broken().failing_with(StepId::Library, failure)).possible);
    }

    #[test]
    fn an_old_release_that_works_is_fine() {
        assert_silent(&CAUSE, &broken().passing_every_step());
    }

    #[test]
    fn a_current_release_silences_it() {
        assert_silent(&CAUSE, &broken().on_distro("ubuntu", "24.04"));
    }
}
