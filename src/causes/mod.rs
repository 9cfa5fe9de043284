//! Judging: pure functions from what was seen to what it means. A folder a family, a file a cause.

mod advice;
mod claim;
mod conclusion;
mod explain;
mod ladder;
mod machine;
mod normal;
#[cfg(test)]
mod reference;
mod remedy;
pub mod signs;
#[cfg(test)]
mod testing;

pub use claim::Claim;
pub use conclusion::{conclude, settle, unexplained};
pub use explain::{Answer, Case, DICTIONARY, Suspect, blame_for_tool, suspects_here, suspects_on};
pub use machine::Machine;
pub use remedy::{Change, Remedy, ps};

use crate::logs::Log;
use crate::program::Program;

/// Everything that cudoctor says about one cause, written once for the terminal, the pages and the docs.
pub struct Cause {
    pub id: &'static str,
    pub title: &'static str,
    pub explanation: &'static str,
    /// What only looks like this.
    pub not_this: &'static str,
    /// The fix in general terms. A check adds the commands for this machine.
    pub fix: &'static str,
    /// Popular advice that does not help, or does harm.
    pub avoid: &'static [&'static str],
    /// Its messages never explain a failure.
    pub harmless: bool,
    pub signs: &'static [signs::Sign],
    /// The three functions below are sound on Windows itself too. Otherwise only its signs count there.
    pub knows_windows: bool,
    /// Finds it on a machine, with no log to go by.
    pub check: Option<fn(&Machine) -> Option<Claim>>,
    /// Says what a machine makes of a log that has its signs. None leaves that to `check`.
    pub weigh: Option<fn(&Machine, &Log) -> Option<Answer>>,
    /// Says what a program's own file shows, whatever the program printed.
    pub inspect: Option<fn(&Machine, &Program) -> Option<Answer>>,
}

pub struct Family {
    pub id: &'static str,
    pub title: &'static str,
    /// Why a check that stayed silent rules its cause out, or else what kept it from looking.
    pub all_clear: fn(&Machine) -> Result<String, String>,
    pub causes: &'static [&'static Cause],
}

/// Declares a family's modules and lists their causes. Among equals, the earlier cause ranks first.
macro_rules! family {
    ($id:literal, $title:literal, $all_clear:expr; $($module:ident),+ $(,)?) => {
        pub static FAMILY: super::Family = super::Family { id: $id, title: $title, all_clear: $all_clear, causes: &[$(&$module::CAUSE),+] };
    };
}
use family;

mod application;
mod containers;
mod driver;
mod environment;
mod frameworks;
mod limits;
mod loader;
mod performance;
mod toolchain;
mod windows;
mod wsl;

pub static FAMILIES: &[&Family] = &[
    &wsl::FAMILY,
    &windows::FAMILY,
    &loader::FAMILY,
    &containers::FAMILY,
    &environment::FAMILY,
    &driver::FAMILY,
    &toolchain::FAMILY,
    &frameworks::FAMILY,
    &limits::FAMILY,
    &application::FAMILY,
    &performance::FAMILY,
];

pub fn all() -> impl Iterator<Item = &'static Cause> {
    FAMILIES.iter().flat_map(|family| family.causes).copied()
}

pub fn find(id: &str) -> Option<&'static Cause> {
    all().find(|cause| cause.id == id)
}

/// Every cause whose check fires, unranked and untried.
pub fn judge(machine: &Machine) -> Vec<Claim> {
    all().filter_map(|cause| cause.judge(machine)).collect()
}

impl Cause {
    const BLANK: Self = Self {
        id: "",
        title: "",
        explanation: "",
        not_this: "",
        fix: "",
        avoid: &[],
        harmless: false,
        signs: &[],
        knows_windows: false,
        check: None,
        weigh: None,
        inspect: None,
    };

    fn can_judge(&self, machine: &Machine) -> bool {
        self.knows_windows || !machine.on_windows()
    }

    fn judge(&self, machine: &Machine) -> Option<Claim> {
        Some(Claim { cause: self.id, ..self.check.filter(|_| self.can_judge(machine))?(machine)? })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::testing::*;
    use super::*;

    #[test]
    fn every_cause_has_a_unique_id_and_all_its_text() {
        let mut ids = HashSet::new();
        for cause in all() {
            assert!(ids.insert(cause.id), "{} is listed twice", cause.id);
            assert!(cause.id.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-'));
            let mut sentences =
                [cause.explanation, cause.not_this, cause.fix].into_iter().chain(cause.avoid.iter().copied());
            assert!(sentences.all(|text| text.ends_with('.')), "{} has unfinished text", cause.id);
        }
    }

    #[test]
    fn a_healthy_machine_gets_only_routine_notes() {
        for machine in [wsl(), linux(), container_on_wsl(), native_windows()] {
            let raised: Vec<_> =
                judge(&machine).into_iter().filter(|claim| !claim.routine).map(|it| it.cause).collect();
            assert_eq!(raised, [""; 0]);
        }
    }

    #[test]
    fn no_cause_is_confirmed_when_nothing_could_be_read() {
        let mut machine = wsl().failing_at_init(999);
        machine.facts = crate::facts::Facts { platform: machine.facts.platform, ..Default::default() };
        assert!(judge(&machine).iter().all(|claim| claim.possible || claim.routine));
    }
}
