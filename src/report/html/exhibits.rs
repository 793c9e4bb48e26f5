//! What the page shows of a case beyond the report. It is plain data, so that masking and redaction reach all of it.

use crate::cluster::change::Change;
use serde::{Deserialize, Serialize};

use super::chart::Chart;
use super::context::{self, Context};
use super::health::{self, Panel};
use crate::case::Case;
use crate::cluster::ailment::Degree;
use crate::cluster::alert::Alert;
use crate::report::model::Finding;
use crate::report::why::Explanation;
use crate::report::{Report, masked};
use crate::rules::Severity;
use crate::wording::list;

const MOST_INPUTS: usize = 3;

#[derive(Serialize, Deserialize)]
pub struct Exhibits {
    /// The inputs' names.
    pub(super) case: String,
    /// What `why` says of the main fault's worst effect.
    pub(super) main_cause: Option<Explanation>,
    pub(super) panels: Vec<Panel>,
    pub(super) contexts: Vec<Context>,
    /// None where nothing in the case gives a year.
    pub(super) chart: Option<Chart>,
}

/// How something stands, best first. Each has a shape as well as a colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Good,
    Note,
    Unknown,
    Busy,
    Warn,
    Bad,
}

impl Exhibits {
    pub fn gather<'a>(
        case: &Case,
        report: &Report,
        main_cause: Option<Explanation>,
        changes: impl FnOnce() -> &'a [Change] + Send,
    ) -> Exhibits {
        let (chart, (panels, contexts)) = rayon::join(
            || case.clock.is_dated.then(|| masked(Chart::of(case, report, changes()))),
            || rayon::join(|| masked(health::panels(case)), || context::gather(case, report)),
        );
        Exhibits {
            case: list(case.indexes().iter().map(|index| &index.input), MOST_INPUTS),
            main_cause: masked(main_cause),
            panels,
            contexts,
            chart,
        }
    }
}

impl From<Degree> for Tone {
    fn from(degree: Degree) -> Tone {
        match degree {
            Degree::Busy => Tone::Busy,
            Degree::Impaired => Tone::Warn,
            Degree::Down => Tone::Bad,
        }
    }
}

impl Tone {
    pub fn of_alert(alert: Alert) -> Tone {
        match alert.label("severity") {
            "critical" => Tone::Bad,
            "warning" => Tone::Warn,
            _ => Tone::Note,
        }
    }

    pub fn of(finding: &Finding) -> Tone {
        match finding.severity {
            Severity::Critical => Tone::Bad,
            Severity::Warning => Tone::Warn,
            Severity::Info => Tone::Note,
        }
    }
}

impl std::fmt::Display for Tone {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}
