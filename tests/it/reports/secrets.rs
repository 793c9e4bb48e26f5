use serde_json::json;

use crate::reports::{cases, in_every_format};
use crate::support::Gather;

/// `%` marks where the secret stands.
const FORMS: [(&str, &str); 18] = [
    ("password=% and more", "hunter2&co"),
    ("DB_PASSWORD: %", "swordfish"),
    (r#"{"client_secret":"%"}"#, "two words"),
    (r#"body="{\"token\":\"%\"}""#, "n3sted-value"),
    (r#"{"name":"API_TOKEN","value":"%"}"#, "fr0m-env"),
    ("EnvVar{Name:ADMIN_PASSWORD,Value:%,ValueFrom:nil}", "g0-syntax"),
    ("oc login --token %", "fl4g-value"),
    ("Authorization: Bearer %", "abc123.def456"),
    ("Authorization: Basic %", "b2FrOmVsbQ=="),
    ("dial postgres://app:%@db/shop", "p@ss:w0rd"),
    ("token sha256~% expired", "Zm9yLXRlc3RzLW9ubHktbm90LXJlYWw"),
    ("got %", "eyJhbGciOiJub25lIn0.eyJzdWIiOiJvYWsifQ.c2ln"),
    (r#"{"auths":{"quay.io":{"auth":"%"}}}"#, "cHVsbDpzZWNyZXQ="),
    (".dockerconfigjson: %", "eyJhdXRocyI6eyJhIjp7fX19"),
    ("aws_secret_access_key = %", "notAReal/Key+0123456789"),
    ("-----BEGIN EC PRIVATE KEY-----%-----END EC PRIVATE KEY-----", "TUlJa2V5Ym9keQ"),
    ("failed to fetch token: password=%", "after-pr0se"),
    ("apiKey: %", "0123456789abcdef"),
];

fn gather_saying(messages: impl IntoIterator<Item = String>) -> Gather {
    messages.into_iter().enumerate().fold(Gather::new(), |gather, (number, message)| {
        let mut event = cases::warning(&format!("Reason{number}"), &message);
        event["metadata"]["name"] = format!("web.{number}").into();
        gather.object(format!("{:#}", cases::stuck_namespace(&format!("shop-{number}"), &message))).object(event)
    })
}

#[test]
fn secrets_are_masked_in_every_format_and_citations_stay_checkable() {
    let gather = gather_saying(FORMS.map(|(form, secret)| form.replace('%', secret)));
    let reports = in_every_format(&[gather.path()], &[]);
    for (form, secret) in FORMS {
        assert!(reports.iter().all(|report| !report.contains(secret)), "{form}");
    }
    assert!(reports[1].contains("password=… and more") && reports[1].contains("postgres://app:…@db/shop"));
    assert_eq!(gather.analyze().of("namespace-stuck").len(), FORMS.len());
}

#[test]
fn errors_about_tokens_and_secrets_keep_their_words() {
    let errors = [
        "failed to fetch token: serviceaccounts default not found",
        "invalid bearer token, token has expired",
        "couldn't get secret: shop/web-tls",
        "secret=shop/web-tls is missing",
        "automountServiceAccountToken: true",
        "failed to get token: x509: certificate has expired",
        "pulling quay.io/shop/web@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
    ];
    let [_, report, ..] = in_every_format(&[gather_saying(errors.map(str::to_owned)).path()], &[]);
    errors.iter().for_each(|error| assert!(report.contains(error), "{error}"));
}

#[test]
fn a_secret_that_spans_the_lines_around_a_citation_is_masked() {
    let mut namespace = cases::stuck_namespace("shop", "it failed");
    let condition = namespace["status"]["conditions"][0].as_object_mut().unwrap();
    condition.shift_insert(3, "name".to_owned(), json!("DB_PASSWORD"));
    condition.shift_insert(4, "value".to_owned(), json!("on-its-own-line"));
    let [.., page] = in_every_format(&[Gather::new().object(format!("{namespace:#}")).path()], &[]);
    assert!(page.contains("DB_PASSWORD") && !page.contains("on-its-own-line"));
}
