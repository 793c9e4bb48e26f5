//! Versions of OpenShift and Kubernetes, and which of the one holds which of the other.

use std::str::FromStr;

use anyhow::{Context, Result};

use crate::case::{Case, kind};

/// The newest OpenShift whose removed APIs are in our tables.
pub const NEWEST_KNOWN: (u64, u64) = (4, 21);
/// Since 4.3, OpenShift 4.N holds Kubernetes 1.(N+13).
const KUBERNETES_AHEAD: u64 = 13;

/// `4.19.3`, `4.20.0-rc.1`, or a minor release as a whole: `4.19`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    version: semver::Version,
    has_patch: bool,
}

/// The release that the cluster has, or is heading for.
pub fn current(case: &Case) -> Option<Release> {
    let version = *case.unparsed_objects(kind::CLUSTER_VERSION).first()?;
    let latest = version.get("status.history").items().map(|entry| entry.key("version"));
    [version.get("status.desired.version")].into_iter().chain(latest).find_map(|it| it.str().parse().ok())
}

impl FromStr for Release {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Release> {
        let text = text.trim().trim_start_matches(['v', 'V']);
        let minor = text.strip_suffix(".z").or(text.strip_suffix(".x")).unwrap_or(text);
        let whole = text.parse().map(|version| Release { version, has_patch: true });
        let minor = || format!("{minor}.0").parse().map(|version| Release { version, has_patch: false });
        whole.or_else(|_| minor()).ok().context("give a release such as 4.19 or 4.19.3")
    }
}

impl Release {
    pub fn minor(&self) -> (u64, u64) {
        (self.version.major, self.version.minor)
    }

    /// Whether it is the other, or the minor release that holds it.
    pub fn covers(&self, other: &Release) -> bool {
        if self.has_patch { self == other } else { self.minor() == other.minor() }
    }

    pub fn is_before(&self, other: &Release) -> bool {
        if self.has_patch { self.version < other.version } else { self.minor() < other.minor() }
    }

    /// The minor release of Kubernetes in this OpenShift.
    pub fn kubernetes(&self) -> (u64, u64) {
        match self.minor() {
            (4, minor) => (1, minor.saturating_add(KUBERNETES_AHEAD)),
            other => other,
        }
    }

    /// For a release of Kubernetes: `Kubernetes 1.32 (OpenShift 4.19)`.
    pub fn as_kubernetes(&self) -> String {
        format!("Kubernetes {self} (OpenShift 4.{})", self.version.minor.saturating_sub(KUBERNETES_AHEAD))
    }
}

impl std::fmt::Display for Release {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (major, minor) = self.minor();
        if self.has_patch { self.version.fmt(out) } else { write!(out, "{major}.{minor}") }
    }
}
