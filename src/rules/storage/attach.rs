use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "volume-attach-failing",
    summary: "A storage driver keeps failing to attach a volume to a node, or to detach it.",
    explanation: "\
Reads the errors of VolumeAttachments, and the controller manager's own error line, which is there at any log level and \
when the pod's namespace was not gathered. It fires once the failures have lasted 2 minutes. Those that are over are told \
if they lasted 10. The volumes of one node are one finding, and the pods that wait for them are its symptoms.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { Attach: "the driver cannot attach it", Detach: "the driver cannot detach it" }

pub const VOLUME_ATTACHMENT: Kind = Kind::new("storage.k8s.io", "VolumeAttachment");
const PATIENCE: Span = Span::minutes(2);
const MEMORABLE: Span = Span::minutes(10);
/// The controller tries again every 2m02s at the least.
const RETRIED_WITHIN: Span = Span::minutes(5);

/// The volume, and the node.
type Attempt<'a> = Sighting<'a, (ObjectRef, &'a str)>;

fn check(case: &Case) -> Vec<Finding> {
    let logged = Sighting::of_signals(case.signals("volume-not-attached")).into_iter();
    let logged = logged.map(|line| line.about((volume(line.get("name")), line.get("node"))));
    let stated = case.objects(VOLUME_ATTACHMENT).into_iter().filter_map(|attachment| stated(case, attachment));
    let by_node = group_by(logged.chain(stated), |attempt| (attempt.1, attempt.reason));
    by_node.into_values().filter_map(|attempts| finding(case, Episode::split(attempts, MEMORABLE).pop()?)).collect()
}

fn volume(name: &str) -> ObjectRef {
    ObjectRef::global("PersistentVolume", name)
}

fn stated<'a>(case: &Case, attachment: Object<'a>) -> Option<Attempt<'a>> {
    let (reason, since, error) = match attachment.deleted() {
        Some(since) => ("detach", Some(since), attachment.get("status.detachError.message")),
        None if attachment.get("status.attached").is_true() => return None,
        None => ("attach", attachment.created(), attachment.get("status.attachError.message")),
    };
    let seen = Sighting::standing(case, since, attachment.place_of(error), given(error.str())?);
    let name = given(attachment.get("spec.source.persistentVolumeName").str());
    Some(Sighting { reason, ..seen }.about((name.map_or(attachment.reference(), volume), attachment.node_name())))
}

fn finding(case: &Case, episode: Episode<(ObjectRef, &str)>) -> Option<Finding> {
    let last = episode.sightings.iter().max_by_key(|attempt| (attempt.is_state(), attempt.until))?;
    let status = Watch::of(case, &[last.source]).judge(last.until, RETRIED_WITHIN);
    (episode.length() >= if status.is_over() { MEMORABLE } else { PATIENCE }).then_some(())?;
    let current = episode.sightings.iter().filter(|attempt| last.until - attempt.until <= RETRIED_WITHIN);
    let volumes = current.map(|attempt| attempt.0.clone()).unique().collect_vec();
    let (node, error) = (ObjectRef::node(last.1), innermost(last.error));
    let (what, subject) = match volumes.as_slice() {
        [only] => (only.told(), only.clone()),
        many => (count(many.len(), "volume"), node.clone()),
    };
    let (why, how) =
        if last.reason == "attach" { (Why::Attach, "attached to") } else { (Why::Detach, "detached from") };
    let cannot = if status.is_over() { "could not" } else { "cannot" };
    let title = format!("{what} {cannot} be {how} node {}: {}", node.name, shorten(&error, 100));
    let mut finding = Finding::new(RULE.name, subject, title, last.place);
    finding.because(why);
    (finding.status, finding.episode) = (status, last.reason.to_owned());
    finding.steps = episode.steps("volume-not-attached", |it| format!("{}: {}", it.0.name, innermost(it.error)));
    let names = list(volumes.iter().map(|volume| &volume.name), TOLD);
    finding.say(format!("The storage driver failed to {} {names} for {}.", last.reason, episode.length()));
    finding.say(match why {
        Why::Attach => "No pod that needs such a volume can start on that node.",
        Why::Detach => "A volume for one writer cannot go to another node until it is detached.",
    });
    finding.root = Some(finding.subject.clone());
    finding.breaks(Need::Bound, volumes.clone());
    finding.affected = volumes;
    finding.needed(Need::Ready, node.clone(), last.until);
    finding.touches.push(node);
    finding.advise(
        "Read the log of the driver's csi-attacher, and check the disk and the node's limit of disks in the backend.",
    );
    finding.advise("Do not delete the VolumeAttachment or its finalizer while a node may still write to the volume.");
    Some(finding.excused(case))
}
