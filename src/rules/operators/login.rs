use crate::cluster::setting::{self, Provider, Use};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "login-failing",
    summary: "Logins through an identity provider end in an error.",
    explanation: "\
Reads the OAuth server's log, since the authentication operator stays healthy while a directory or an OpenID provider \
fails. There is a finding for each provider and error, once that has ended three logins over at least a minute. An error \
that is not understood must also have met two users. Logins are sporadic, so the fault is over only after an hour without \
one.

A wrong password is no error and does not count. A rejected certificate is shown as the symptom of `certificate-invalid`.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { #[tables("login-error", "known-error")] Unknown: "the provider returns an error" }

const FEWEST: usize = 3;
const SHORTEST: Span = Span::minutes(1);
const PAUSE: Span = Span::hours(1);

fn check(case: &Case) -> Vec<Finding> {
    let failures = case.signals("login-failed");
    let providers = LazyCell::new(|| setting::providers(case));
    let alike = group_by(failures, |line| {
        let word = meaning(case, *line).get("word").to_owned();
        (provider_of(&providers, *line).map_or(line.get("provider"), Provider::name), word)
    });
    // The error page repeats the error of a password login, without the provider.
    let named: BTreeSet<_> = alike.keys().filter(|(name, _)| !name.is_empty()).map(|(_, word)| word.clone()).collect();
    let distinct = alike.into_iter().filter(|((name, word), _)| !name.is_empty() || !named.contains(word));
    let finding = |((name, _), lines): ((&str, String), Vec<Signal>)| {
        finding(case, name, providers.iter().copied().find(|it| it.name() == name), &latest_run(lines, PAUSE))
    };
    distinct.filter_map(finding).collect()
}

fn meaning(case: &Case, line: Signal) -> FieldList {
    ["login-error", "known-error"].into_iter().find_map(|it| case.read(it, line.get("error"))).unwrap_or_default()
}

/// A login by redirect is logged without its provider, which the host in the error or the lack of another then gives.
fn provider_of<'a>(providers: &[Provider<'a>], line: Signal) -> Option<Provider<'a>> {
    let all = providers.iter().copied();
    if let Some(name) = given(line.get("provider")) {
        return all.into_iter().find(|it| it.name() == name);
    }
    let by_host = all.clone().find(|it| !it.host().is_empty() && line.get("error").contains(it.host()));
    let redirecting = all.filter(|it| it.details().key("clientID").exists() && !line.get("error").contains("LDAP"));
    by_host.or_else(|| redirecting.exactly_one().ok())
}

fn finding(case: &Case, name: &str, provider: Option<Provider>, lines: &[Signal]) -> Option<Finding> {
    let (first, last) = (*lines.first()?, *lines.last()?);
    let (logins, known) = (lines.iter().map(|line| line.count()).sum::<usize>(), meaning(case, last));
    let users = lines.iter().map(|line| line.get("user")).filter(|user| !user.is_empty()).unique().count();
    let reason = Reason::read(&known).or((users > 1).then(|| Why::Unknown.into()))?;
    if logins < FEWEST || last.at - first.at < SHORTEST {
        return None;
    }
    let oauth = ObjectRef::global(setting::OAUTH.name, "cluster");
    let title = format!("Logins{} fail: {reason}", after(" through identity provider ", name));
    let mut finding = Finding::new(RULE.name, oauth.clone(), title, last.place);
    finding.episode = format!("{name} {}", reason.word);
    finding.status = Watch::of(case, &[last.source()]).judge(last.at, PAUSE);
    finding.because(reason);
    let by = if users == 0 { String::new() } else { format!(" by {}", count(users, "user")) };
    finding.say(format!(
        "From {} to {}, {}{by} failed with \"{}\".",
        when(case, first.at),
        when_after(case, first.at, last.at),
        count(logins, "login"),
        abridged(last.get("error")).trim_end_matches(':')
    ));
    finding.tell(Step::folded("login-failed", lines, "A login failed"));
    finding.accuse([oauth.clone()]);
    if let Some(provider) = provider {
        finding.say(format!("The provider is of type {}{}.", provider.sort(), after(", at ", provider.host())));
        finding.cite([provider.place()]);
        for secret in provider.settings().filter(|it| it.usage == Use::Credentials && known.get("secret") == "yes") {
            finding.say(format!("{} holds {}.", secret.target.told(), secret.role));
            finding.cite([secret.place]);
            finding.root = Some(secret.target.clone());
            finding.accuse([secret.target]);
        }
    }
    finding.breaks(Need::Admitted, [oauth.clone()]);
    finding.needed(Need::Serves, oauth.clone(), last.at);
    match Failure::of(last.get("error")) {
        Some(Failure::Expired | Failure::Untrusted | Failure::Certificate) => {
            finding.needed(Need::Trusted, oauth, last.at)
        }
        Some(Failure::NoSuchHost) => finding.needed(Need::Serves, ObjectRef::component("upstream-dns"), last.at),
        _ if known.get("word") == "proxy" => {
            finding.needed(Need::Serves, ObjectRef::global("Proxy", "cluster"), last.at)
        }
        _ => {}
    }
    finding.rule_out(known.get("innocent"));
    finding.advise(format!(
        "{}.",
        given(known.get("advice")).unwrap_or("Look for the same error in the provider's own log")
    ));
    finding.advise("Do not remove the provider or its users. An installer's kubeconfig still works without a login.");
    Some(finding.excused(case))
}
