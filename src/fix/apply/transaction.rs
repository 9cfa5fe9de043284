//! Takes a journal entry's steps forward, or back.

use anyhow::{Context, Result, ensure};

use super::journal::{Entry, Journal, State};
use super::operation::{FileChange, Operation};
use super::overlay::read_if_present;
use super::perform::perform;
use super::reversal::Reversal;
use super::system_packages::as_root;
use crate::child::Environment;
use crate::job_control::JobControl;

/// The person for whom the steps are taken.
pub trait Console: JobControl {
    /// Unlike progress, this stays on the screen.
    fn say(&self, line: &str);
}

pub struct Transaction<'a> {
    pub journal: &'a Journal,
    pub environment: &'a Environment,
    pub console: &'a dyn Console,
}

impl Transaction<'_> {
    /// Has sudo ask before anything is changed, so that a refusal leaves nothing half done.
    pub fn ask_for_rights<'a>(&self, mut operations: impl Iterator<Item = &'a Operation>) -> Result<()> {
        if !operations.any(Operation::needs_sudo) {
            return Ok(());
        }
        let nothing = Operation::Run(as_root("true", &[])?);
        self.console.say(&format!("> {}", nothing.describe()));
        perform(&nothing, self.environment).context("sudo refused")
    }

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
    pub fn take_back(&self, reversal: Reversal, end: State) -> Result<()> {
        let Reversal { mut entries, operations } = reversal;
        for entry in &mut entries {
            if entry.state == State::Applied && end != State::Discarded {
                entry.state = State::PartlyUndone;
            }
            let _ = self.journal.save(entry);
        }
        // What was kept goes only once the journal no longer counts on it.
        let (deletions, operations): (Vec<_>, Vec<_>) =
            operations.into_iter().partition(|(it, _)| matches!(it, Operation::File(FileChange::Discard(_))));
        for (operation, may_fail) in &operations {
            match self.perform(operation, &mut entries) {
                Err(_) if *may_fail => {}
                performed => performed?,
            }
        }
        for entry in &mut entries {
            entry.state = end;
            if let Err(error) = self.journal.save(entry)
                && entry.begun > 0
            {
                self.console.say(&format!("It was taken back, but {error:#}"));
            }
        }
        deletions.iter().try_for_each(|(deletion, _)| self.perform(deletion, &mut []))
    }

    fn take_step(&self, entry: &mut Entry, index: usize) -> Result<()> {
        ensure!(!self.console.is_cancelled(), "it was cancelled");
        self.journal.save(&Entry { begun: index + 1, ..entry.clone() })?;
        // The step's own record is of the file as the step leaves it, and so must not follow it.
        let performed = self.perform(&entry.steps[index].operation.clone(), std::slice::from_mut(entry));
        entry.begun = index + 1;
        performed
    }

    /// Every fix that is in force follows a change of a file. The caller saves its `own`.
    fn perform(&self, operation: &Operation, own: &mut [Entry]) -> Result<()> {
        let description = operation.describe();
        self.console.say(&format!("> {description}"));
        let perform =
            || perform(operation, self.environment).with_context(|| format!("the step \"{description}\" failed"));
        let Operation::File(FileChange::Rewrite(rewrite)) = operation else { return perform() };
        let content = read_if_present(&rewrite.file)?;
        perform()?;
        own.iter_mut().for_each(|entry| _ = entry.follow(rewrite, content.as_deref()));
        for mut other in self.journal.in_force().into_iter().filter(|it| own.iter().all(|own| own.id != it.id)) {
            if other.follow(rewrite, content.as_deref()) {
                // An entry that has not followed still finds its lines, unless they have twins.
                let _ = self.journal.save(&other);
            }
        }
        Ok(())
    }
}
