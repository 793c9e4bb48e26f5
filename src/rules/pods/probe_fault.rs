//! Why a probe fails: its output, set against the container's ports, its other probes and the length of its runs.

use crate::cluster::probe::{LIVENESS, Probe, READINESS};
use crate::parse::pasted::Detail;
use crate::rules::prelude::*;

/// Few programs take longer than this to open their port.
const SLOW_START: Span = Span::minutes(2);

/// The failures of a container's probes, each with its probe as the reason and its output as the error.
pub struct Failures<'a>(HashMap<(&'a str, &'a str, &'a str), Vec<Trouble<'a>>>);

impl<'a> Failures<'a> {
    pub fn of(case: &'a Case) -> Failures<'a> {
        let events = in_events(case, "Pod", &["Unhealthy"]).filter_map(|seen| {
            let (probe, rest) = seen.error.split_once(" probe ")?;
            Some(Trouble { reason: probe, error: rest.split_once(':').map_or(rest, |(_, output)| output), ..seen })
        });
        let all = events.map(|seen| with_container(case, seen)).chain(in_logs(case, "container-probe-failed"));
        Failures(all.into_group_map_by(|seen| (seen.namespace, seen.name, seen.container)).into_iter().collect())
    }

    pub fn all(&self) -> impl Iterator<Item = Trouble<'a>> {
        self.0.values().flatten().copied()
    }

    pub fn in_container(&self, container: (&'a str, &'a str, &'a str)) -> &[Trouble<'a>] {
        self.0.get(&container).map_or(&[], Vec::as_slice)
    }

    pub fn latest(&self, probe: Probe<'a>) -> Option<Trouble<'a>> {
        let container = probe.container;
        let own = self.in_container((container.pod.namespace(), container.pod.name(), container.name()));
        own.iter().filter(|seen| seen.reason == probe.sort).max_by_key(|seen| (seen.until, seen.count)).copied()
    }

    /// Whether a probe has been tried on the present run, and passes.
    fn passes(&self, case: &Case, probe: Probe<'a>) -> bool {
        let was_tried = probe.container.running_since().is_some_and(|since| case.now() - since > probe.allowance());
        let latest = self.latest(probe);
        match probe.sort {
            READINESS => probe.container.is_ready() || latest.is_none(),
            LIVENESS => was_tried && latest.is_none_or(|seen| case.now() - seen.until > probe.allowance()),
            _ => false,
        }
    }

    /// An entry of the table `probe-error`. Its `detail` is the sentence that shows it, and it is `lasting` where the
    /// probe's own settings are certainly at fault.
    pub fn fault(&self, case: &Case, probe: Option<Probe<'a>>, output: &str) -> FieldList {
        let read = case.read("probe-error", output).unwrap_or_default();
        let Some((probe, port)) = probe.and_then(|probe| Some((probe, probe.port()?))) else { return read };
        // A path that this very run has served is not what is wrong.
        let was_ready =
            probe.container.running_since().is_some_and(|start| probe.container.unready_since() > Some(start));
        if probe.sort == READINESS && read.get("word") == "path" && was_ready {
            return case.meaning("probe-error", "unhealthy");
        }
        let with = |entry: &str, detail: String, is_certain: bool| {
            let mut meaning = case.meaning("probe-setting", entry);
            meaning.add("detail", &detail);
            meaning.add("lasting", if is_certain { "yes" } else { "" });
            meaning
        };
        let (declared, is_closed) = (probe.declared_ports(), read.get("word") == "port");
        let is_unanswered = is_closed || read.get("word") == "timing";
        let other = Probe::all(probe.container).find(|other| other.sort != probe.sort && other.port().is_some());
        let passing = other.filter(|other| self.passes(case, *other));
        let passes = |other: Probe| format!("Its {} probe ({other}) does not fail.", other.sort.to_lowercase());
        let is_other_protocol = |other: &Probe| match (other.protocol(), read.get("word")) {
            _ if other.port() != Some(port) || other.protocol() == probe.protocol() => false,
            // An open port says nothing of what is spoken there.
            (Some("TCP"), word) => word == "dropped",
            (_, word) => word == "dropped" || (is_unanswered && probe.protocol() == Some("gRPC")),
        };
        let ran_for = probe.container.last_exit().and_then(|exit| exit.ran_for());
        let is_its_port = declared.contains(&port) || other.is_some_and(|other| other.port() == Some(port));
        if port.parse::<u16>().is_err() {
            // An old `describe` leaves the ports' names out.
            let is_known = probe.container.pod.detail() == Detail::Whole || output.contains("strconv.Atoi");
            if is_known { with("wrong-port", format!("The container has no port named {port}."), true) } else { read }
        } else if read.get("word") == "protocol" || passing.filter(is_other_protocol).is_some() {
            with("wrong-protocol", passing.map(passes).unwrap_or_default(), true)
        } else if !declared.is_empty() && !declared.contains(&port) && (is_closed || is_unanswered && !is_its_port) {
            let proof = passing.filter(|other| other.port() != Some(port));
            let ports = format!("The pod declares port {}, not {port}.", list(&declared, TOLD));
            with("wrong-port", ports + &after(" ", proof.map(passes).unwrap_or_default()), proof.is_some())
        } else if probe.sort != READINESS
            && is_closed
            && is_its_port
            && probe.allowance() < SLOW_START
            && ran_for.is_some_and(|span| probe.would_end(span))
        {
            let allowance = probe.allowance();
            with("too-early", format!("The probe allows about {allowance} for the port to open."), false)
        } else {
            read
        }
    }
}

/// A pasted Event does not say which container it is about. It is the one with such a probe that is not well.
fn with_container<'a>(case: &'a Case, mut seen: Trouble<'a>) -> Trouble<'a> {
    let pod = seen.container.is_empty().then(|| case.object(kind::POD, seen.namespace, seen.name)).flatten();
    let probed = pod.into_iter().flat_map(Pod::containers).filter(|it| Probe::of(*it, seen.reason).is_some());
    let is_unwell = |it: &Container| if seen.reason == READINESS { !it.is_ready() } else { it.restarts() > 0 };
    if let Ok(container) = probed.filter(is_unwell).exactly_one() {
        seen.container = container.name();
    }
    seen
}
