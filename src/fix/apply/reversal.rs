//! What takes fixes back, on the machine as it is now.

use anyhow::Result;

use super::journal::{Entry, State};
use super::operation::{FileChange, Operation};
use super::overlay::Overlay;
use super::way_back::SoFar;
use crate::child::Environment;

pub struct Reversal {
    /// The newest first.
    pub(super) entries: Vec<Entry>,
    /// Each with whether its failure does no harm.
    pub(super) operations: Vec<(Operation, bool)>,
}

impl Reversal {
    /// For entries that are given newest first. Fails, with the clash, where that would lose a change made since.
    pub fn of(entries: &[&Entry], journal: &[Entry], environment: &Environment) -> Result<Self> {
        let edit_records = journal.iter().flat_map(Entry::edit_records).collect();
        let mut so_far = SoFar { overlay: Overlay::default(), environment, edit_records };
        let entries: Vec<Entry> = entries.iter().copied().cloned().collect();
        let mut following = entries.clone();
        let mut operations = Vec::new();
        let mut repeated: Vec<(Operation, bool)> = Vec::new();
        for (number, entry) in entries.iter().enumerate() {
            for index in (0..entry.begun).rev() {
                let step = following[number].steps[index].clone();
                for operation in step.reversal(&so_far)? {
                    if let Operation::File(change) = &operation {
                        if let FileChange::Rewrite(rewrite) = change {
                            let content = so_far.overlay.read(&rewrite.file)?;
                            following.iter_mut().for_each(|entry| _ = entry.follow(rewrite, content.as_deref()));
                        }
                        so_far.overlay.make(change)?;
                    }
                    operations.push((operation, false));
                }
                if step.is_repeated_last() && !repeated.iter().any(|(known, _)| *known == step.operation) {
                    // The step that failed on the way there may well fail again.
                    let has_failed = entry.state == State::PartlyApplied && index + 1 == entry.begun;
                    repeated.push((step.operation, has_failed));
                }
            }
        }
        operations.extend(repeated);
        Ok(Self { entries, operations })
    }

    /// With as few later fixes as must go first, since they changed the same text again.
    pub fn with_what_builds_on(entry: &Entry, journal: &[Entry], environment: &Environment) -> Result<Self> {
        let after = |later: &[&Entry]| Self::of(&[later, &[entry]].concat(), journal, environment);
        let clash = match after(&[]) {
            Ok(reversal) => return Ok(reversal),
            Err(clash) => clash,
        };
        let shares_a_file =
            |other: &Entry| other.edit_records().any(|it| entry.edit_records().any(|own| own.file() == it.file()));
        let mut later: Vec<_> =
            journal.iter().rev().filter(|it| it.id > entry.id && it.is_in_force() && shares_a_file(it)).collect();
        let mut reversal = after(&later).map_err(|_| clash)?;
        for spared in later.clone() {
            let fewer: Vec<_> = later.iter().copied().filter(|it| it.id != spared.id).collect();
            if let Ok(shorter) = after(&fewer) {
                (later, reversal) = (fewer, shorter);
            }
        }
        Ok(reversal)
    }

    /// Only deletes what was kept for taking the entry back.
    pub fn given_up(entry: &Entry) -> Self {
        let deletions = entry.steps.iter().filter_map(|step| step.discarding());
        Self { entries: vec![entry.clone()], operations: deletions.map(|it| (Operation::File(it), false)).collect() }
    }

    pub fn ids(&self) -> impl Iterator<Item = u32> {
        self.entries.iter().map(|entry| entry.id)
    }

    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.operations.iter().map(|(operation, _)| operation)
    }

    pub fn diff(&self) -> Vec<String> {
        self.operations().flat_map(Operation::diff).collect()
    }

    pub fn describe(&self) -> Vec<String> {
        self.operations().map(Operation::describe).collect()
    }
}
