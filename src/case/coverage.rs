//! Which logs span which period, and what could not be read. Not collected is never "healthy".

use std::collections::BTreeMap;

use super::Case;
use crate::layout::source;
use crate::time::Time;

/// The period that one source's logs span on one node.
#[derive(Clone, Debug)]
pub struct Covered {
    pub source: String,
    /// Empty if unknown.
    pub node: String,
    pub from: Time,
    pub to: Time,
}

impl Case {
    /// The spans of the control plane's, the nodes', the audit and the test logs, and of all other containers as `pods`.
    pub fn coverage(&self) -> &[Covered] {
        self.coverage.get_or_init(|| {
            let mut spans = BTreeMap::<(&str, &str), (Time, Time)>::new();
            for (file, member) in self.files().filter(|(_, member)| !member.origin.snapshot) {
                let origin = &member.origin;
                let pieces = || member.pieces.iter().flat_map(|piece| [piece.first, piece.last]);
                for span in &member.spans {
                    let key = match if span.source.is_empty() { &origin.source } else { &span.source } {
                        log if !origin.pod.is_empty()
                            && !source::CONTROL_PLANE.contains(&log.as_str())
                            && log != source::TEST =>
                        {
                            ("pods", "")
                        }
                        log if log == source::TEST => (source::TEST, ""),
                        log => (log.as_str(), self.node_of(origin, &span.host)),
                    };
                    // Parallel tests print out of order.
                    let stamps = [span.first, span.last].into_iter().chain(pieces().filter(|_| key.0 == source::TEST));
                    for time in stamps.filter_map(|stamp| self.clock.resolve(file, stamp)) {
                        spans
                            .entry(key)
                            .and_modify(|(from, to)| (*from, *to) = (time.min(*from), time.max(*to)))
                            .or_insert((time, time));
                    }
                }
            }
            spans
                .into_iter()
                .map(|((source, node), (from, to))| Covered {
                    source: source.to_owned(),
                    node: node.to_owned(),
                    from,
                    to,
                })
                .collect()
        })
    }

    /// One source's spans, a node each.
    pub fn covered<'a>(&'a self, source: &'a str) -> impl Iterator<Item = &'a Covered> {
        self.coverage().iter().filter(move |covered| covered.source == source)
    }

    pub fn has(&self, source: &str) -> bool {
        self.covered(source).next().is_some()
    }

    /// Whether a part of this source may be missing. A rule must not conclude from the absence of a line then.
    pub fn is_damaged(&self, source: &str) -> bool {
        self.indexes.iter().any(|index| {
            let members = &index.catalog.members;
            index.catalog.damage.iter().any(|damage| {
                match members.binary_search_by(|member| member.path.cmp(&damage.path)) {
                    Ok(found) => members[found].origin.source == source,
                    // A cut archive may have lost any file, unless it is the copy of an older one.
                    Err(_) => !damage.path.contains("insights-data/") && !damage.path.ends_with("sysinfo.tgz"),
                }
            })
        })
    }
}
