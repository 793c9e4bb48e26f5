//! What can be told from its form or its surroundings: addresses, host names and user names.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Regex, regex};

use super::map::Class;

/// The platform's and its vendors' names, which are the same in every cluster.
const PUBLIC: &str = "k8s.io x-k8s.io kubernetes.io openshift.io openshift.com openshift.org coreos.com redhat.com redhat.io \
    quay.io docker.io ghcr.io gcr.io github.com golang.org gopkg.in uber.org etcd.io opentelemetry.io prometheus.io cncf.io \
    ovn.org metal3.io operatorframework.io w3.org svc cluster.local localhost kubernetes.default \
    must-gather.local inspect.local csi.aws.com csi.azure.com storage.gke.io googleapis.com";
/// The endings that mark a host wherever it stands, besides a country's. Newer ones are also the names of fields.
const ENDINGS: &str =
    "com net org edu gov mil int biz cloud dev local internal lan corp intra intranet home localdomain example";
/// Countries' endings that are more often those of files.
const FILE_ENDINGS: &str = "sh py rs md so cc ps pm pl tf mk ml am id ms gs";

pub struct Found {
    pub range: Range<usize>,
    pub class: Class,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

pub fn is_public(host: &str) -> bool {
    let is_under = |domain| host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    PUBLIC.split(' ').any(is_under)
}

/// Not one of the platform's own accounts.
pub fn is_person(user: &str) -> bool {
    user.len() > 1 && !user.starts_with("system:") && !["kube:admin", "kubeadmin", "root"].contains(&user)
}

/// Users that a text names as such. Once known, they are replaced wherever they stand.
pub fn users(text: &str) -> impl Iterator<Item = &str> {
    let named = regex!(
        r#"(?x-u)
        (?:\b[Uu]ser(?:[Nn]ame)?|requester) (?: \\*"?[\x20:=]\x20?\\*"((?u:[^"\\\n]){2,100})\\*" | =([A-Za-z][\w.:@-]+) )
        | (?:^|\s)(?:username|openshift\.io/requester):\x20([\w.:@-]+)$
        | \b(?i:cn|uid)=((?u:[^,="\\\n]){2,100}),\x20?(?i:(?:cn|ou)=(?:users|people)|ou=[\w\x20-]+,\x20?(?:ou|dc)=|dc=)
        | \barn:aws[\w-]*:iam::\d+:user/([\w.+-]+)
        | ://([A-Za-z][\w.-]{2,}):(?u:…)@"#
    );
    let names = named.captures_iter(text).filter_map(|found| found.iter().flatten().last());
    names.map(|name| name.as_str()).filter(|name| is_person(name) && !name.contains(['@', '…']))
}

/// The domain of a cluster, wherever its API or one of its routes is named.
pub fn cluster_domains(text: &str) -> impl Iterator<Item = &str> {
    let hosts =
        regex!(r"(?-u)(?:(?:^|(?u:[^0-9A-Za-z_.-]))api(?:-int)?|\.apps)\.((?:[a-z0-9][a-z0-9-]*\.)+([a-z]{2,}))\b");
    let is_domain = |domain: &str, ending| {
        let is_service = domain.ends_with(".svc") || domain.ends_with("cluster.local");
        let is_file = is_one_of(FILE_ENDINGS, ending) && domain.matches('.').count() == 1;
        !is_service && !is_file && !is_shared(domain) && (is_one_of(ENDINGS, ending) || is_registered(ending))
    };
    let found = hosts.captures_iter(text).map(|found| found.extract());
    found.filter_map(move |(_, [domain, ending])| is_domain(domain, ending).then_some(domain))
}

/// Whether a domain is a vendor's or a registry's as a whole, and so names no customer.
pub fn is_shared(domain: &str) -> bool {
    is_one_of(PUBLIC, domain)
        || is_one_of(ENDINGS, domain)
        || psl::suffix(domain.as_bytes()).is_some_and(|suffix| suffix.is_known() && suffix == domain)
}

fn is_one_of(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

fn is_registered(ending: &str) -> bool {
    // Some countries have only wildcard rules, which need a label before them.
    psl::suffix(format!("a.{ending}").as_bytes()).is_some_and(|suffix| suffix.is_known())
}

/// Names that stand within a fixed form. The first group that matched is the name.
fn framed(text: &str) -> impl Iterator<Item = Found> {
    static FORMS: LazyLock<[(Class, Regex); 4]> = LazyLock::new(|| {
        [
            (Class::Ipv4, r"\b(\d{1,3}(?:-\d{1,3}){3})\.[a-z]|\b(\d{1,3}(?:\.\d{1,3}){3})\.in-addr"),
            (Class::Host, r"\b((?i:dc=[\w-]+(?:,\x20?dc=[\w-]+)+))"),
            // The folder that a gather names after its image.
            (Class::Host, r"\b(?:quay-io|registry-redhat-io)-[\w-]+|\b([a-z0-9][\w-]+)-sha256-[0-9a-f]{64}"),
            (Class::Cluster, r"\barn:aws[\w-]*:[\w-]*:[\w-]*:(\d{12})|/subscriptions/([0-9a-f-]{36})"),
        ]
        .map(|(class, text)| (class, pattern(&format!("(?-u){text}"))))
    });
    FORMS.iter().flat_map(move |(class, form)| {
        let names = form.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next());
        names.map(|name| Found { range: name.range(), class: *class })
    })
}

/// Nodes that AWS names after their address.
pub fn cloud_nodes(text: &str) -> impl Iterator<Item = &str> {
    regex!(r"ip(?:-[0-9]{1,3}){4}(?:\.ec2\.internal|\.[a-z0-9-]+\.compute\.internal)?")
        .find_iter(text)
        .map(|found| found.as_str())
}

pub fn find(text: &str) -> Vec<Found> {
    static SHAPES: LazyLock<[(Class, Regex); 5]> = LazyLock::new(|| {
        [
            (Class::Email, r"[A-Za-z0-9][A-Za-z0-9._+-]*(?:@|%40)(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}"),
            (Class::Mac, r"[0-9A-Fa-f]{2}(?::[0-9A-Fa-f]{2}){5,}|[0-9A-Fa-f]{2}(?:-[0-9A-Fa-f]{2}){5,}"),
            (Class::Ipv4, r"[0-9]+(?:\.[0-9]+){3,}"),
            (Class::Ipv6, r"[0-9A-Za-z]*(?::[0-9A-Fa-f]*){2,}(?:\.[0-9]+){0,3}"),
            (Class::Host, r"(?:[A-Za-z0-9][A-Za-z0-9-]*\.)+[A-Za-z][A-Za-z0-9]*"),
        ]
        .map(|(class, text)| (class, pattern(text)))
    });
    let candidates = SHAPES.iter().flat_map(|(class, shape)| shape.find_iter(text).map(move |found| (*class, found)));
    let confirmed = candidates.filter_map(|(class, found)| {
        let (before, word, after) = (&text[..found.start()], found.as_str(), &text[found.end()..]);
        let part = match class {
            Class::Ipv4 => ipv4(word).filter(|_| !before.ends_with('v'))?,
            Class::Ipv6 => ipv6(word).filter(|_| !after.starts_with(|c: char| c.is_ascii_alphanumeric()))?,
            Class::Mac => (word.len() == 17).then_some(0..17)?,
            Class::Host => is_host(before, word, after).then_some(0..word.len())?,
            // Neither a templated systemd unit nor the login to a node is an address.
            _ => (!word.ends_with(".service") && !word.starts_with("core@")).then_some(0..word.len())?,
        };
        Some(Found { range: found.start() + part.start..found.start() + part.end, class })
    });
    confirmed.chain(framed(text)).collect()
}

/// The address at the start of dotted numbers. tcpdump and Events' names add a fifth.
fn ipv4(word: &str) -> Option<Range<usize>> {
    let end = word.match_indices('.').nth(3).map_or(word.len(), |(dot, _)| dot);
    let address: Ipv4Addr = word[..end].parse().ok()?;
    (!address.is_loopback() && !address.is_unspecified() && address.octets()[0] != 255).then_some(0..end)
}

/// The address within a run of colons and digits, which may take in a label before it and a port after it.
fn ipv6(word: &str) -> Option<Range<usize>> {
    let starts = [Some(0), word.find(':').map(|colon| colon + 1)];
    let ends = [Some(word.len()), word.rfind('.'), word.rfind(':')];
    let ranges =
        itertools::iproduct!(starts.into_iter().flatten(), ends.into_iter().flatten()).map(|(start, end)| start..end);
    let (range, address) =
        ranges.filter_map(|range| Some((range.clone(), word.get(range)?.parse::<Ipv6Addr>().ok()?))).next()?;
    // `client-ca::/etc` is a name and a path.
    let has_digit = word[range.clone()].contains(|c: char| c.is_ascii_digit());
    (has_digit && !address.is_loopback() && !address.is_unspecified()).then_some(range)
}

/// Dotted words are also files, fields and Java packages, so an ending that could be theirs needs a second sign.
fn is_host(before: &str, word: &str, after: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let ending = word.rsplit('.').next().unwrap_or_default();
    let is_addressed = before.ends_with("://") || before.ends_with("lookup ");
    let is_long =
        word.matches('.').count() > 1 && !regex!(r"(?:^|\.)(?:spec|status|metadata|items|data)\.").is_match(&word);
    let has_port = regex!(r"^:[0-9/]").is_match(after);
    let has_host_ending = || match ending {
        _ if is_one_of(ENDINGS, ending) => true,
        _ if is_one_of(FILE_ENDINGS, ending) => is_long && !before.ends_with('/'),
        _ => is_registered(ending) && (ending.len() == 2 || is_long || has_port),
    };
    !is_public(&word) && (is_addressed || (!after.starts_with(['(', '_']) && has_host_ending()))
}
