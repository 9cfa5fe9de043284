use std::path::PathBuf;

use askama::Template;

use super::Site;
use crate::gpu::bench::Measure;
use crate::report::outline::{self, Section};
use crate::report::{
    EnvironmentSource, Finding, Report, SLOWER_THAN_BEFORE, Severity, StandingFinding, Status, Trial, units, wire_name,
};
use crate::store::RunSummary;

/// The changes that stand beside the cause. The rest are a click away.
const CHANGES_SHOWN: usize = 3;

#[derive(Template)]
#[template(path = "report.html")]
pub struct ReportPage<'a> {
    site: Site,
    report: &'a Report,
    /// None for a run that could not be stored.
    entry: Option<&'a RunSummary>,
    /// A file by itself, with no service behind it to link to.
    standalone: bool,
    /// Its commands are someone else's text.
    imported: bool,
    notable: Vec<&'a Finding>,
    routine: Vec<&'a Finding>,
    facts: Vec<Section>,
    readings: Vec<Section>,
    offer: Offer,
    around: Around,
}

/// The environment and the Python that the page's buttons will use, and the Pythons to choose from by their ids.
#[derive(Default)]
pub struct Offer {
    pub environment: EnvironmentSource,
    pub python: String,
    pub pythons: Vec<(String, PathBuf)>,
}

/// What the service knows that the run does not.
#[derive(Default)]
pub struct Around {
    pub notices: Vec<String>,
    /// Worth knowing, and no fault.
    pub aside: Option<String>,
    /// The verdict of its host, if the run speaks for that.
    pub verdict_of_host: Option<String>,
    /// For an imported run, the id of this machine's last.
    pub own_run: Option<String>,
    pub has_accepted_level: bool,
    /// Only then may its figures become the level.
    pub has_standing_slowdown: bool,
}

impl<'a> ReportPage<'a> {
    pub fn new(report: &'a Report, entry: Option<&'a RunSummary>) -> Self {
        let (routine, notable) = report.findings.iter().partition(|finding| finding.routine);
        Self {
            site: Site::default(),
            report,
            entry,
            standalone: false,
            imported: entry.is_some_and(|entry| entry.imported),
            notable,
            routine,
            facts: outline::sections(&report.facts),
            readings: outline::sections(&report.readings),
            offer: Offer::default(),
            around: Around::default(),
        }
    }

    pub fn served(self, site: Site, offer: Offer, around: Around) -> Self {
        Self { site, offer, around, ..self }
    }

    pub fn standalone(report: &'a Report, imported: bool) -> Self {
        Self { standalone: true, imported, ..Self::new(report, None) }
    }

    fn verdict(&self) -> String {
        self.around.verdict_of_host.clone().unwrap_or_else(|| wire_name(self.report.verdict))
    }

    /// What leads the page, where the run's own verdict would be too kind.
    fn graver_finding(&self) -> Option<&StandingFinding> {
        self.report.still_standing.first().filter(|_| self.verdict() != wire_name(self.report.verdict))
    }

    /// The id of the run, against which a log can be checked. Empty if it was not stored.
    fn machine_of_run(&self) -> &str {
        self.entry.map_or("", |entry| &entry.id)
    }

    /// Whether a new probe from this page would look at what the run did.
    fn is_as_the_pages_probe(&self) -> bool {
        let chosen = self.offer.pythons.iter().find(|(id, _)| *id == self.offer.python);
        let has_its_python = chosen.is_none_or(|(_, path)| path.to_str() == self.report.interpreter());
        self.is_live() && self.report.environment.source == self.offer.environment && has_its_python
    }

    fn may_accept(&self, finding: &Finding) -> bool {
        if finding.cause == SLOWER_THAN_BEFORE && !finding.accepted {
            return self.around.has_standing_slowdown;
        }
        finding.accepted || finding.severity == Severity::Warning
    }

    /// Whether the report is about the machine that serves it.
    fn is_live(&self) -> bool {
        !self.standalone && !self.imported
    }

    fn may_act(&self) -> bool {
        self.is_live() && !self.site.is_reader
    }
}
