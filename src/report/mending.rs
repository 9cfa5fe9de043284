//! What `fix` and `undo` plan, and what came of it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Command, Fix, Trial, Verdict};

#[derive(Clone, Debug, Serialize)]
pub struct Mending {
    pub outcome: Ending,
    /// The outcome in a sentence or two.
    pub summary: String,
    /// Of the latest probe.
    pub verdict: Verdict,
    /// Its number in the journal, once it has one.
    pub id: Option<u32>,
    /// The stored runs.
    pub run_before: String,
    pub run_after: Option<String>,
    pub plan: Vec<PlannedFix>,
    /// Of the whole plan.
    pub rehearsal: Trial,
    pub rehearsal_detail: String,
    pub left: Vec<LeftAlone>,
    /// What only a person can do now.
    pub next: Vec<String>,
    /// The lines that mend the calling shell, which no child can change.
    pub this_shell: Vec<Command>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    NothingToMend,
    /// There is a fault, and no plan for it.
    CannotMend,
    NotApplied,
    Mended,
    AwaitsRestart,
    TakenBack,
    /// It failed, and so did taking it back.
    PartlyApplied,
}

#[derive(Clone, Debug, Serialize)]
pub struct PlannedFix {
    pub cause: String,
    pub title: String,
    #[serde(flatten)]
    pub fix: Fix,
    /// All that is run, in order.
    pub steps: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct LeftAlone {
    pub cause: String,
    pub title: String,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Undoing {
    pub id: u32,
    pub causes: Vec<String>,
    /// The later fixes that build on it, and so go with it.
    pub with: Vec<u32>,
    pub is_undone: bool,
    pub is_discarded: bool,
    pub summary: String,
    pub diff: Vec<String>,
    pub steps: Vec<String>,
    pub next: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct JournalEntry {
    pub id: u32,
    pub created_at: jiff::Timestamp,
    pub state: String,
    pub causes: Vec<String>,
    pub diff: Vec<String>,
}

/// What `fix` or `undo` did, beside the run that it made.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FixEvent {
    /// Its number in the journal.
    pub id: u32,
    pub happening: Happening,
    pub causes: Vec<String>,
    pub diff: Vec<String>,
    /// The command that takes it back, while it is in force.
    pub undo: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Happening {
    Applied,
    /// It did not help, so `fix` itself took it back.
    Failed,
    Undone,
}

impl FixEvent {
    pub fn sentence(&self) -> String {
        let what = match self.happening {
            Happening::Applied => "was applied",
            Happening::Failed => "failed",
            Happening::Undone => "was undone",
        };
        format!("Fix {} for {} {what}", self.id, self.causes.join(", "))
    }
}
