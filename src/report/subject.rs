//! What a run looked at, which is the same from run to run.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::text::shortened;
use super::{EnvironmentSource, Report, Verdict, wire_name};

const LONGEST_NAME: usize = 255;
const LONGEST_ID: usize = 1000;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Subject {
    pub kind: SubjectKind,
    /// What people call it.
    pub name: String,
    /// The user, the program's file, the name of the service, container or image, or the GPU's UUID.
    pub id: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SubjectKind {
    /// A user's terminal and fresh login shell alike.
    Shell,
    Program,
    Service,
    Container,
    Image,
    Gpu,
    #[serde(other)]
    Unknown,
}

impl PartialEq for Subject {
    fn eq(&self, other: &Self) -> bool {
        (self.kind, &self.id) == (other.kind, &other.id)
    }
}

impl Subject {
    pub fn new(kind: SubjectKind, name: &str, id: &str) -> Self {
        Self { kind, name: shortened(name, LONGEST_NAME), id: shortened(id, LONGEST_ID) }
    }

    /// One text that stands for it in the store and in addresses.
    pub fn key(&self) -> String {
        format!("{}:{}", wire_name(self.kind), self.id)
    }

    pub fn title(&self) -> String {
        let name = &self.name;
        match self.kind {
            SubjectKind::Shell => format!("{name}'s shell"),
            SubjectKind::Service | SubjectKind::Container | SubjectKind::Image => {
                format!("{} {name}", wire_name(self.kind))
            }
            SubjectKind::Program | SubjectKind::Gpu | SubjectKind::Unknown => name.clone(),
        }
    }

    pub fn is_shell(&self) -> bool {
        self.kind == SubjectKind::Shell
    }
}

impl Report {
    pub fn subject(&self) -> Subject {
        let (user, name) = (&self.environment.user, self.environment.name.as_deref().unwrap_or_default());
        let named = |kind| Subject::new(kind, name, name);
        match self.environment.source {
            EnvironmentSource::Caller | EnvironmentSource::FreshShell => Subject::new(SubjectKind::Shell, user, user),
            EnvironmentSource::Program | EnvironmentSource::Process => {
                self.program.clone().unwrap_or_default().subject()
            }
            EnvironmentSource::Service => named(SubjectKind::Service),
            EnvironmentSource::Container => named(SubjectKind::Container),
            EnvironmentSource::Image => named(SubjectKind::Image),
            EnvironmentSource::Unknown => named(SubjectKind::Unknown),
        }
    }

    /// Whether its subject was seen to use the GPU. A program can fail on a machine that works.
    pub fn has_worked(&self) -> bool {
        match self.subject().kind {
            SubjectKind::Program => self.program.as_ref().is_some_and(|it| it.on_gpu == Some(true) && !it.has_failed),
            _ => matches!(self.verdict, Verdict::Ok | Verdict::Warning),
        }
    }

    pub fn has_failed(&self) -> bool {
        self.verdict == Verdict::Broken || (self.verdict == Verdict::Warning && !self.has_worked())
    }

    /// The command that looks at its subject again. None for a program of an earlier release's run.
    pub fn check_again(&self) -> Option<String> {
        let Subject { kind, name, .. } = self.subject();
        match kind {
            SubjectKind::Program => self.program.as_ref()?.check_again(),
            SubjectKind::Shell | SubjectKind::Gpu | SubjectKind::Unknown => {
                let sudo = if self.environment.sudo_user.is_some() { "sudo " } else { "" };
                let is_fresh = self.environment.source == EnvironmentSource::FreshShell;
                Some(format!("{sudo}cudoctor probe{}", if is_fresh { " --fresh-shell" } else { "" }))
            }
            _ => Some(format!("cudoctor probe --{} {}", wire_name(kind), shlex::try_quote(&name).ok()?)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::testing::report;

    #[test]
    fn a_subject_outlasts_a_process_and_is_never_shared_by_two_programs_or_services() {
        let of = |source: &str, name: &str, file: &str| {
            let program = json!({"command": "train.py", "file": file});
            report(json!({"environment": {"source": source, "name": name}, "program": program})).subject()
        };
        assert_ne!(of("service", "a", ""), of("service", "b", ""));
        assert_eq!(of("process", "7", "/a/train.py"), of("program", "", "/a/train.py"));
        assert_ne!(of("program", "", "/a/train.py"), of("program", "", "/b/train.py"));
        assert_eq!(of("caller", "", ""), of("fresh_shell", "", ""));
    }
}
