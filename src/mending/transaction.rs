//! Takes a journal entry's steps forward, or back.

use anyhow::{Context, Result, ensure};

use super::journal::{Entry, Journal, State};
use super::operation::Operation;
use super::overlay::Overlay;
use super::perform::perform;
use crate::child::Environment;
use crate::watcher::Watcher;

/// The person for whom the steps are taken.
pub trait Console: Watcher {
    /// Unlike progress, this stays on the screen.
    fn say(&self, line: &str);
}

pub struct Transaction<'a> {
    pub journal: &'a Journal,
    pub environment: &'a Environment,
    pub console: &'a dyn Console,
}

/// What takes an entry back, on the machine as it is now.
pub struct Reversal {
    /// Each with whether it may find nothing to do, and fail for that.
    operations: Vec<(Operation, bool)>,
}

impl Reversal {
    /// Fails, with the clash, where that would lose a change made since.
    pub fn of(entry: &Entry) -> Result<Self> {
        let (mut overlay, mut operations, mut repeated) = (Overlay::default(), Vec::new(), Vec::new());
        for (index, step) in entry.steps.iter().enumerate().take(entry.begun).rev() {
            let is_in_doubt = match entry.state {
                State::PartlyApplied => index + 1 == entry.begun,
                state => state == State::PartlyUndone,
            };
            for operation in step.reversal(&mut overlay)? {
                let may_fail = is_in_doubt && operation.deletes_a_registry_value();
                operations.push((operation, may_fail));
            }
            if step.is_repeated_last() && !repeated.iter().any(|(known, _)| *known == step.operation) {
                repeated.push((step.operation.clone(), entry.state == State::PartlyApplied && is_in_doubt));
            }
        }
        operations.extend(repeated);
        Ok(Self { operations })
    }

    pub fn diff(&self) -> Vec<String> {
        self.operations.iter().flat_map(|(operation, _)| operation.diff()).collect()
    }

    pub fn describe(&self) -> Vec<String> {
        self.operations.iter().map(|(operation, _)| operation.describe()).collect()
    }
}

impl Transaction<'_> {
    /// After a failure, the entry says how far it got.
    pub fn apply(&self, entry: &mut Entry) -> Result<()> {
        let performed = (0..entry.steps.len()).try_for_each(|index| self.take_step(entry, index));
        for way_back in entry.steps.iter_mut().take(entry.begun).flat_map(|step| &mut step.way_back) {
            way_back.note_the_end()?;
        }
        performed?;
        entry.state = State::Applied;
        self.journal.save(entry)
    }

    /// It goes on when the journal cannot be written: on a full disk, taking a change back matters more.
    pub fn take_back(&self, entry: &mut Entry, reversal: &Reversal, end: State) -> Result<()> {
        if entry.state == State::Applied {
            entry.state = State::PartlyUndone;
        }
        let _ = self.journal.save(entry);
        for (operation, may_fail) in &reversal.operations {
            match self.perform(operation) {
                Err(_) if *may_fail => {}
                performed => performed?,
            }
        }
        entry.state = end;
        if let Err(error) = self.journal.save(entry)
            && entry.begun > 0
        {
            self.console.say(&format!("It was taken back, but {error:#}"));
        }
        Ok(())
    }

    fn take_step(&self, entry: &mut Entry, index: usize) -> Result<()> {
        ensure!(!self.console.is_cancelled(), "it was cancelled");
        self.journal.save(&Entry { begun: index + 1, ..entry.clone() })?;
        entry.begun = index + 1;
        self.perform(&entry.steps[index].operation)
    }

    fn perform(&self, operation: &Operation) -> Result<()> {
        let description = operation.describe();
        self.console.say(&format!("> {description}"));
        perform(operation, self.environment).with_context(|| format!("the step \"{description}\" failed"))
    }
}
