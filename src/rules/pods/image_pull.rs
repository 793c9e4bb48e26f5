use crate::rules::common::trouble::waiting;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "image-pull-failing",
    summary: "A container cannot start because its image cannot be pulled.",
    explanation: "\
Reads waiting containers, their Events and the kubelet's log, and goes by the innermost error; where mirrors were tried, \
by the mirrors' error. A missing image, a bad name, an unknown host or refused credentials count at once. Errors that may pass, \
such as timeouts and rate limits, count after 3 minutes. Failures that are over are told if they lasted 10 minutes.

Workloads that lack the same image are one finding, and so are those that fail at one registry for one reason. It points \
out a tag that bypasses a mirror rule for digests.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { #[tables("image-pull-error")] Unknown: "the pull fails" }

const WAITING_REASONS: [&str; 7] = [
    "ErrImagePull",
    "ImagePullBackOff",
    "ErrImageNeverPull",
    "InvalidImageName",
    "ImageInspectError",
    "RegistryUnavailable",
    "SignatureValidationFailed",
];
const DIGEST_MIRRORS: [(Kind, &str); 2] = [
    (Kind::new("config.openshift.io", "ImageDigestMirrorSet"), "spec.imageDigestMirrors"),
    (Kind::new("operator.openshift.io", "ImageContentSourcePolicy"), "spec.repositoryDigestMirrors"),
];
const IMAGE_CONFIG: Kind = Kind::new("config.openshift.io", "Image");
const TAG_MIRRORS: (Kind, &str) = (Kind::new("config.openshift.io", "ImageTagMirrorSet"), "spec.imageTagMirrors");

fn check(case: &Case) -> Vec<Finding> {
    let events = in_events(case, "Pod", &["Failed", "BackOff", "ErrImageNeverPull", "InspectFailed"])
        .filter(|seen| case.read("image-pull-event", seen.error).is_some());
    let sightings = waiting(case, &WAITING_REASONS).into_iter().chain(events).chain(in_logs(case, "image-not-pulled"));
    let found = victims(case, kind::POD, sightings, is_stated).into_iter();
    let mut found = found.map(|victim| explained(case, victim)).collect_vec();
    // Events expire, so one pod's error has to stand for the others that lack the same image.
    let known = found.iter().filter(|victim| !victim.why.get("cause").is_empty() && !victim.is_over());
    let known: HashMap<_, _> = known.map(|victim| (image(case, victim), victim.why.clone())).collect();
    for victim in found.iter_mut().filter(|victim| victim.why.get("cause").is_empty()) {
        victim.why = known.get(&image(case, victim)).cloned().unwrap_or_default();
    }
    found.retain(|victim| victim.outlasts(case, Span::minutes(if victim.why.get("lasting") == "yes" { 1 } else { 3 })));
    let common = |victim: &Victim| {
        let image = image(case, victim);
        let shared = if victim.why.get("scope") == "registry" { asked(victim, &image) } else { &image };
        let object = (!image.is_empty()).then(|| ObjectRef::global("Image", shared));
        Common { object, reason: victim.reason_or(Why::Unknown).cause }
    };
    groups(found, 2, common).iter().map(|group| finding(case, group)).collect()
}

/// In a disconnected cluster the source registry always fails, and last. The mirror's error is the one to fix.
fn mirror_error(case: &Case, victim: &Victim) -> Option<String> {
    case.read("image-mirrors-failed", victim.telling.error).map(|mirrors| mirrors.get("error").to_owned())
}

fn explained<'a>(case: &Case, victim: Victim<'a>) -> Victim<'a> {
    let mut victim = victim.explained(case, "image-pull-error");
    let errors = mirror_error(case, &victim).unwrap_or_default().replace("\\n", "\n");
    // Each mirror has its own brackets, which begin with the image's name there.
    let mut errors = errors.split("]\n[").flat_map(|errors| errors.split("] ["));
    if let Some((error, mut why)) = errors.find_map(|error| Some((error, case.read("image-pull-error", error)?))) {
        why.add("mirror", registry(error));
        victim.why = why;
    }
    victim
}

/// The host whose error explains the failure.
fn asked<'a>(victim: &'a Victim, image: &'a str) -> &'a str {
    victim.why_or("mirror", registry(image))
}

fn image(case: &Case, victim: &Victim) -> String {
    let named = || victim.sightings.iter().find_map(|seen| case.read("image-named", seen.error));
    match victim.container().map(Container::image) {
        Some(image) => image.to_owned(),
        None => named().map(|fields| fields.get("image").to_owned()).unwrap_or_default(),
    }
}

fn registry(image: &str) -> &str {
    let host = image.split_once('/').map(|(host, _)| host);
    host.filter(|host| host.contains(['.', ':']) || *host == "localhost").unwrap_or("docker.io")
}

fn bypassed_mirror(case: &Case, image: &str) -> Option<ObjectRef> {
    let covering = |(kind, path): (Kind, &str)| {
        case.objects(kind).into_iter().find(|rules| {
            let mut sources = rules.get(path).items().map(|rule| rule.key("source").str());
            sources.any(|source| image.strip_prefix(source).is_some_and(|rest| rest.starts_with(['/', ':'])))
        })
    };
    let is_bypassing = !image.contains('@') && covering(TAG_MIRRORS).is_none();
    DIGEST_MIRRORS.into_iter().find_map(covering).filter(|_| is_bypassing).map(|rules| rules.reference())
}

fn missing_pull_secret(case: &Case, victim: &Victim) -> Option<ObjectRef> {
    let secret = |name: &str| ObjectRef::new("Secret", victim.namespace, name);
    let events = case.events_about(&victim.reference());
    let reported = events.iter().rev().find_map(|event| case.read("pull-secret-missing", event.text()));
    let mut named = victim.object?.get("spec.imagePullSecrets").items().map(|it| secret(it.key("name").str()));
    let absent = named.find(|secret| case.lacks(secret));
    absent.or(reported.map(|it| secret(it.get("name")))).filter(|secret| case.resolve(secret).is_none())
}

fn finding(case: &Case, group: &Group) -> Finding {
    let lead = &group.lead;
    let (image, cause) = (image(case, lead), lead.reason_or(Why::Unknown));
    let is_mirrored = !lead.why.get("mirror").is_empty();
    let of_host = |text: &str| if is_mirrored { text.replace("registry", "mirror") } else { text.to_owned() };
    let is_explained = cause != Why::Unknown.into();
    let cause = cause.clone().told(of_host(&cause.cause));
    let what = match image.as_str() {
        "" => "its image".to_owned(),
        image => image.to_owned(),
    };
    let said = match mirror_error(case, lead) {
        Some(error) => format!("Its mirror was tried first and gave \"{}\".", innermost(&error)),
        None if lead.telling.error.is_empty() => String::new(),
        None => format!("The error is \"{}\".", innermost(lead.telling.error)),
    };
    // Where the source answers, it does not matter that the mirror was passed over.
    let bypassed = bypassed_mirror(case, &image).filter(|_| lead.why.get("scope") == "registry" || !is_explained);
    let bypass = bypassed.as_ref().map(|rules| {
        format!("{} {} mirrors this repository for digests only, and the pod asks for a tag.", rules.kind, rules.name)
    });
    let secret = missing_pull_secret(case, lead).filter(|_| cause.word == "credentials");
    let lacking = secret.as_ref().map(|secret| format!("Its pull secret {} does not exist.", secret.name));
    let pulled = format!("Pod {} could not pull {what} {}.", lead.name, group.period(case));
    let story = [pulled, said, lacking.or(bypass).unwrap_or_default()];
    let from = if is_mirrored || lead.why.get("scope") == "registry" {
        format!(" from {}", asked(lead, &image))
    } else {
        String::new()
    };
    let why = if let Some(rules) = &bypassed {
        format!(": its tag bypasses the mirror of {}, and {cause}", rules.told())
    } else if is_explained {
        format!(": {cause}")
    } else {
        String::new()
    };
    let mut finding = group.finding(case, &RULE, format!("Image pull{from} fails for {}{why}", group.who()), &story);
    finding.because(cause);
    let images = group.victims().map(|victim| self::image(case, victim)).filter(|image| !image.is_empty());
    finding.culprits = images.map(|image| ObjectRef::global("Image", &image)).collect();
    finding.breaks(Need::Exists, finding.culprits.clone());
    let is_blocked = finding.reason.word == "registry-blocked";
    let sources =
        case.object(IMAGE_CONFIG, "", "cluster").filter(|it| is_blocked && it.get("spec.registrySources").exists());
    finding.cite(sources.map(|config| config.cite("spec.registrySources")));
    finding.cite(bypassed.as_ref().and_then(|rules| case.resolve(rules)).map(Object::place));
    finding.root = secret.or(bypassed.clone()).or(sources.map(Object::reference));
    finding.accuse(finding.root.clone());
    if bypassed.is_some() {
        finding.advise("Refer to the image by digest, or add an ImageTagMirrorSet for its repository.");
    }
    let advice = lead.why_or("advice", "Pull the image on the node to see the whole error");
    finding.advise(format!("{advice}: {}", command("describe", &lead.reference())));
    finding.advise(lead.why.get("caution"));
    finding.rule_out(of_host(lead.why.get("innocent")));
    if !is_explained {
        finding.lacks("No known error says why: back-off messages do not repeat the first one, and Events expire.");
    }
    match lead.why.get("beneath") {
        "disk" => group.needed_nodes(case, Need::Disk, &mut finding),
        "dns" => finding.needed(Need::Serves, ObjectRef::component("upstream-dns"), group.moment(case)),
        _ if asked(lead, &image).starts_with("image-registry.openshift-image-registry.svc")
            && lead.why.get("scope") == "registry" =>
        {
            let operator = ObjectRef::operator("image-registry");
            finding.needed(Need::Serves, operator, group.moment(case));
        }
        _ => {}
    }
    finding
}
