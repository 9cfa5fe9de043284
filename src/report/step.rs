use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{StepId, codes};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Failed,
    /// Not reached, or bound to fail, because a lower step failed.
    Blocked,
    #[default]
    #[serde(other)]
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Step {
    pub id: StepId,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub elapsed_ms: Option<f64>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
}

/// Why the ladder shows a step as skipped. Report 1 keeps that in the step's detail, so these words never change.
#[derive(Clone, Copy, PartialEq)]
pub enum Skip {
    NotReached,
    OptionalAndMissing,
}

impl Skip {
    pub fn detail(self) -> &'static str {
        match self {
            Self::NotReached => "not reached",
            Self::OptionalAndMissing => "not on the loader's path; most programs do without it",
        }
    }
}

impl Step {
    pub fn skip(&self) -> Option<Skip> {
        [Skip::NotReached, Skip::OptionalAndMissing].into_iter().find(|skip| skip.detail() == self.detail)
    }

    pub fn new(id: StepId, device: Option<u32>, status: Status, detail: impl Into<String>) -> Self {
        Self { id, status, device, elapsed_ms: None, detail: detail.into(), failure: None }
    }

    pub fn failed(id: StepId, device: Option<u32>, failure: Failure) -> Self {
        let step = Self::new(id, device, Status::Failed, failure.to_string());
        Self { failure: Some(failure), ..step }
    }

    pub fn blocked(id: StepId, device: Option<u32>, below: StepId) -> Self {
        Self::new(id, device, Status::Blocked, format!("needs \"{}\"", below.label()))
    }

    pub fn label(&self) -> String {
        self.device.map_or_else(|| self.id.label().to_owned(), |index| format!("{}, GPU {index}", self.id.label()))
    }

    pub fn passed(&self) -> bool {
        self.status == Status::Passed
    }

    /// The error code that the driver returned in this step.
    pub fn code(&self) -> Option<i32> {
        self.failure.as_ref()?.code
    }

    pub fn fault(&self) -> Option<Fault> {
        self.failure.as_ref().map(|failure| failure.fault)
    }
}

/// How a driver call went wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub fault: Fault,
    pub call: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code_name: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    ErrorCode,
    NotFound,
    /// The loader found the library and could not load it.
    NotLoadable,
    MissingSymbol,
    Hang,
    Crash,
    WrongResult,
    #[serde(other)]
    Other,
}

impl Failure {
    pub fn new(fault: Fault, call: impl Into<String>, message: impl Into<String>) -> Self {
        Self { fault, call: call.into(), code: None, code_name: None, message: message.into() }
    }

    pub fn cuda(call: impl Into<String>, code: i32) -> Self {
        Self { code: Some(code), code_name: codes::cuda_name(code), ..Self::new(Fault::ErrorCode, call, "") }
    }

    pub fn nvml(call: impl Into<String>, code: i32) -> Self {
        Self { code_name: codes::nvml_name(code), ..Self::cuda(call, code) }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { call, message, .. } = self;
        match (self.code, self.fault) {
            (Some(code), _) => {
                let name = self.code_name.as_deref().unwrap_or("not a documented code");
                write!(f, "{call} returned {code} ({name})")
            }
            (None, Fault::Hang | Fault::Crash) => write!(f, "{call} {message}"),
            (None, Fault::MissingSymbol) => write!(f, "the library has no function {call}"),
            (None, _) => write!(f, "{call}: {message}"),
        }
    }
}
