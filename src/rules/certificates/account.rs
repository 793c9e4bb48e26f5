//! What a finding says of a certificate that the cluster keeps, or of the bundle that fails to vouch for one.

use super::rejection::Problem;
use super::source::Source;
use crate::cluster::certificate::{Certificate, Rotator};
use crate::rules::prelude::*;

/// `Secret openshift-ingress/wildcard, the default certificate of IngressController default,`
pub fn named(source: &Source) -> String {
    match given(&source.role) {
        Some(role) => format!("{}, {role},", source.reference.told()),
        None => source.reference.told(),
    }
}

/// Blames it, and cites it and the configuration that names it.
pub fn accuse(source: &Source, finding: &mut Finding) {
    finding.root.get_or_insert(source.reference.clone());
    finding
        .accuse([source.reference.clone()].into_iter().chain(source.config.iter().map(|(config, _)| config.clone())));
    finding.cite(source.config.iter().map(|(_, place)| *place));
    // The line of the PEM itself would show nothing that a reader can check.
    finding.cite(source.store.iter().map(|store| store.object.place()));
}

fn described(certificate: &Certificate) -> String {
    let names = list(&certificate.names, TOLD);
    let issuer = if certificate.is_self_signed() { "itself" } else { &certificate.issuer };
    let [begins, ends] = [certificate.begins, certificate.ends].map(|time| time.format("%F %T"));
    format!(
        "a certificate for {}, signed by {issuer} and valid from {begins} to {ends}",
        given(&names).unwrap_or(&certificate.subject)
    )
}

/// The certificate's names, issuer and dates, who renews it, and how.
pub fn tell_served(case: &Case, source: &Source, problem: Problem, finding: &mut Finding) {
    let holder = source.reference.told();
    let Some(store) = &source.store else {
        finding.lacks(format!("{holder} was not collected, or holds no certificate that can be read."));
        return advise_renewal(source, problem, finding);
    };
    let certificate = if problem == Problem::Expired { store.decisive() } else { &store.certificates[0] };
    finding.say(format!("{holder} holds {}.", described(certificate)));
    if problem == Problem::Expired && certificate.ends > case.now() {
        finding.say(
            "That one is still valid, so the server has not loaded it, or something before the server shows another.",
        );
        return finding
            .advise("Restart what serves the certificate, and check any load balancer that ends TLS before it.");
    }
    if problem == Problem::Expired {
        let told = source.rotator().told();
        finding.say(format!("{}{}.", told[..1].to_uppercase(), &told[1..]).replace("Cert-", "cert-"));
    }
    if let Some(name) = given(store.object.annotation("cert-manager.io/certificate-name").str()) {
        finding.needed(Need::Serves, ObjectRef::new("Certificate", store.object.namespace(), name), case.now());
    }
    finding.needed(Need::Reconciled, source.reference.clone(), case.now());
    finding.touches.extend(store.users(case));
    advise_renewal(source, problem, finding);
}

fn advise_renewal(source: &Source, problem: Problem, finding: &mut Finding) {
    let ObjectRef { kind, name, .. } = &source.reference;
    let replace = format!(
        "`oc create secret tls {} -n {} --cert=CHAIN --key=KEY --dry-run=client -o yaml | oc replace -f -`",
        shell_word(name),
        shell_word(source.reference.namespace())
    );
    finding.advise(match (problem, source.rotator()) {
        (Problem::Untrusted | Problem::NotYetValid, _) => String::new(),
        (_, Rotator::Cluster) => {
            "Check that the operator which issues it runs and is not unmanaged; it renews it as soon as it can."
                .to_owned()
        }
        (_, Rotator::CertManager) => {
            "Find in the status of its Certificate and its issuer why cert-manager has not reissued it.".to_owned()
        }
        (_, Rotator::Nobody) => {
            "Give the IngressController a certificate of your own in spec.defaultCertificate.".to_owned()
        }
        (_, Rotator::Customer) if kind == "Secret" && !source.is_trust => {
            format!("Have it reissued, and store it with its chain: {replace}")
        }
        (_, Rotator::Customer) => format!("Have it reissued, and put it in {}.", source.reference.told()),
    });
}

/// What the caller trusts, and whether the issuer of `served` is among that.
pub fn tell_trust(trust: &Source, served: Option<&Source>, finding: &mut Finding) {
    let chain = served.map_or(&[][..], Source::certificates);
    let issuer = chain.last().map(|top| top.issuer.as_str());
    let authorities = list(trust.certificates().iter().map(|it| &it.subject).unique(), TOLD);
    let is_unset = trust.store.is_none() && trust.role.is_empty();
    if issuer.is_some_and(|issuer| trust.certificates().iter().any(|it| it.subject == issuer)) {
        return finding.say(format!(
            "{} has an authority of that name, so the caller has not loaded it, or its key is another.",
            named(trust)
        ));
    }
    finding.say(match (given(&authorities), issuer) {
        _ if is_unset => format!("{} names no CA bundle for it, so only public authorities are trusted.", named(trust)),
        (Some(authorities), Some(issuer)) => format!("{} holds {authorities}, and not {issuer}.", named(trust)),
        (Some(authorities), None) => {
            format!("{} holds {authorities}, and the server's chain leads to none of them.", named(trust))
        }
        (None, _) => format!("{} does not vouch for the server's chain.", named(trust)),
    });
    if matches!(chain, [only] if !only.is_self_signed()) {
        finding.say("The certificate is stored without intermediate ones, which a server must send too.");
    }
    accuse(trust, finding);
    finding.advise(match is_unset {
        true => format!(
            "Put the issuing authority in a ConfigMap in openshift-config, and name that in {}.",
            trust.reference.told()
        ),
        false => format!(
            "Add the issuing authority to {}, and have the server send its whole chain.",
            trust.reference.told()
        ),
    });
}
