use super::alike;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "kernel-fault",
    summary: "A node's kernel reports a failing disk, a hung mount, a lock-up, a lack of memory or a full table.",
    explanation: "\
Reads `dmesg` and the kernel's lines in a journal, whether or not the node is ready. The lines about a node's disks are \
one finding, and so are those about NFS, memory, stalls and each network table. Three or more nodes of a pool that \
report the same are one finding.

A file system that was shut down or remounted read-only, and an NFS server that is still being tried, hold until the \
kernel says otherwise. Anything else is active if it was logged in the last 15 minutes. What ended more than a day \
ago is left out. `dmesg` has no dates, so its lines are aged against its last one. A container that passes its own \
memory limit is `oom-killed`.",
    tested_on: &[TestedOn::Constructed],
    reasons: Reasons { own: &[], tables: &["kernel-trouble"] },
    check,
};

const RECENT: Span = Span::minutes(15);
const FORGOTTEN: Span = Span::hours(24);

fn check(case: &Case) -> Vec<Finding> {
    let recoveries = group_by(case.signals("kernel-recovered"), |line| line.writer_node());
    let by_area = group_by(case.signals("kernel-trouble"), |line| (line.writer_node(), line.get("area")));
    let findings = by_area.into_iter().filter_map(|((node, _), lines)| {
        let recoveries = recoveries.get(node).map_or(&[][..], Vec::as_slice);
        let by_trouble = group_by(lines, |line| (line.get("says"), line.get("device"))).into_values();
        finding(case, node, by_trouble.filter_map(|lines| Report::new(case, lines, recoveries)).collect())
    });
    alike::fold(case, findings.collect(), ["have a kernel fault", "had a kernel fault"])
}

/// The lines of one wording about one device.
struct Report<'a> {
    lines: Vec<Signal<'a>>,
    last: Signal<'a>,
    is_standing: bool,
    status: Status,
    /// When the last line was written, at the latest.
    ended: Time,
}

impl<'a> Report<'a> {
    fn new(case: &Case, mut lines: Vec<Signal<'a>>, recoveries: &[Signal]) -> Option<Report<'a>> {
        // A journal and dmesg repeat each other, and only the journal has dates.
        if lines.iter().any(|line| line.is_timed()) {
            lines.retain(|line| line.is_timed());
            lines = latest_run(lines, RECENT);
        }
        let last = *lines.iter().max_by_key(|line| (line.at, line.place))?;
        let has_recovered = recoveries.iter().any(|line| {
            let is_later = line.place.file == last.place.file && (line.at, line.place) > (last.at, last.place);
            is_later && ["", last.get("device")].contains(&line.get("device"))
        });
        let is_standing = !last.get("standing").is_empty() && !has_recovered;
        let age = if last.is_timed() { Some(case.now() - last.at) } else { case.age_in_dmesg(last.place) };
        let status = match age {
            _ if has_recovered => Status::Resolved,
            _ if is_standing => Status::Active,
            _ if last.is_timed() => Watch::on(case, &[source::JOURNAL], last.writer_node()).judge(last.at, RECENT),
            Some(age) if age > RECENT => Status::Resolved,
            Some(_) => Status::Active,
            None => Status::Unknown,
        };
        let ended = case.now() - age.unwrap_or_default();
        (is_standing || case.now() - ended < FORGOTTEN).then_some(Report { lines, last, is_standing, status, ended })
    }

    fn says(&self) -> String {
        self.last.get("says").replace("{device}", self.last.get("device"))
    }

    fn count(&self) -> usize {
        self.lines.iter().map(|line| line.count()).sum()
    }
}

fn finding(case: &Case, name: &str, mut reports: Vec<Report>) -> Option<Finding> {
    reports.sort_by_key(|report| Reverse((report.status, report.is_standing, report.count())));
    let (lead, others) = reports.split_first()?;
    let (subject, whose) = match name {
        "" => (ObjectRef::component(source::KERNEL), "The kernel".to_owned()),
        _ => (ObjectRef::node(name), format!("The kernel of node {name}")),
    };
    let mut finding = Finding::new(RULE.name, subject.clone(), format!("{whose} {}", lead.says()), lead.last.place);
    let area = lead.last.get("area");
    (finding.status, finding.episode) = (lead.status, area.to_owned());
    finding.because(Reason::new(lead.last.get("word"), lead.last.get("cause")));
    let node = case.object(kind::NODE, "", name);
    if lead.is_standing && area == "disk" && node.is_some_and(Node::is_control_plane) {
        finding.severity = Severity::Critical;
    }
    finding.say(format!("{whose} {}: \"{}\".", lead.says(), words(case, lead.last)));
    if let Some(other) = others.iter().max_by_key(|report| report.last.get("word") == "io-error") {
        finding.say(format!("It also {}, {}: \"{}\".", other.says(), times(other.count()), words(case, other.last)));
    }
    if lead.status.is_over() {
        finding.ended = Some(lead.ended);
        finding.say(format!("The last such line is at least {} older than the gather.", case.now() - lead.ended));
        // With no time to link it by, it could only be blamed wrongly.
        finding.began = (!lead.last.is_timed()).then_some(lead.ended);
    } else if node.is_some_and(|node| node.is("Ready")) {
        finding.rule_out("The node still reads Ready, which proves nothing: the kubelet does not check for this.");
    }
    for report in reports.iter().take(TOLD) {
        let text = format!("{whose} {}", report.says());
        match report.last.is_timed() {
            true => finding.tell(Step::folded("kernel-report", &report.lines, text)),
            false => finding.cite([report.lines[0].place, report.last.place]),
        }
    }
    if !lead.last.is_timed() {
        finding.lacks("dmesg counts seconds from the boot, so it does not say at what time this began.");
    }
    finding.breaks(Need::Unhindered, [subject.clone()]);
    match area {
        "memory" => finding.breaks(Need::Memory, [subject]),
        "disk" | "nfs" => finding.breaks(Need::Runtime, [subject]),
        // A task is blocked by whatever else is wrong with the machine.
        "stall" => finding.needed([Need::Runtime, Need::Memory], subject, lead.ended),
        _ => {}
    }
    advice(area).iter().for_each(|step| finding.advise(*step));
    Some(finding)
}

/// A line without dmesg's stamp.
fn words(case: &Case, line: Signal) -> String {
    quoted(&regex!(r"^\[[^\]]*\] *").replace(&crate::case::errors::message(case, line.place), ""))
}

fn advice(area: &str) -> &'static [&'static str] {
    match area {
        "disk" => &[
            "Find what the device holds with `lsblk` on the node, and check the disk or the storage behind it.",
            "Cordon the node, and move its work away if the device holds the node's own files.",
            "Do not remount or repair the file system before the disk is sound and its data is saved.",
        ],
        "nfs" => &[
            "Check the NFS server, its export and the path to it from the node.",
            "Do not force-delete the pods that mount it: their processes stay blocked until the server answers.",
        ],
        "memory" => &["Look for pods on the node that have no memory limit, and check the system's reservation."],
        "stall" => &[
            "Read the call trace that follows the line. On a virtual machine, ask for the host's CPU steal and storage latency.",
        ],
        "conntrack" => {
            &["Find what opens the connections with `conntrack -L` on the node, before you raise nf_conntrack_max."]
        }
        "neighbours" => &["Compare `ip neigh` on the node with the gc_thresh limits, and raise those."],
        "nic" => &["Check the interface's link, driver and firmware with `ethtool` on the node."],
        "limit" => &["Find which process holds the files, before you raise fs.file-max."],
        _ => &["Read the management controller's log, and move the node's work away until the part is replaced."],
    }
}
