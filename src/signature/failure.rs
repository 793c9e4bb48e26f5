//! Why a call from one program to another failed, from the error that the caller reports.

use serde::Deserialize;

/// Outer errors quote inner ones, so the most specific comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Failure {
    NoEndpoints,
    NoService,
    NoPort,
    Expired,
    Untrusted,
    Certificate,
    Unauthorized,
    NoSuchHost,
    Refused,
    Dropped,
    Unreachable,
    /// No packet came back.
    Silent,
    /// The caller's own time ran out.
    Timeout,
    NoSuchPath,
    BadStatus,
}

const SIGNS: &[(Failure, &[&str])] = &[
    (Failure::NoEndpoints, &["no endpoints available", "have no addresses", "cannot find endpoint"]),
    (Failure::NoService, &["\" not found", "is not present"]),
    (Failure::NoPort, &["is not listening on port"]),
    (Failure::Expired, &["certificate has expired"]),
    (Failure::Untrusted, &["certificate signed by unknown"]),
    (Failure::Certificate, &["x509: ", "tls: "]),
    (Failure::Unauthorized, &["Unauthorized"]),
    (Failure::NoSuchHost, &["no such host", "dial tcp: lookup ", "Failed to resolve server"]),
    (Failure::Refused, &["connection refused", "Connection refused"]),
    (Failure::Dropped, &["connection reset", ": EOF"]),
    (Failure::Unreachable, &["o route to host", "network is unreachable", "connect: permission denied"]),
    (Failure::Silent, &["i/o timeout", "client connection lost", "Connection timed out"]),
    (
        Failure::Timeout,
        &[
            "deadline exceeded",
            "DeadlineExceeded",
            "Client.Timeout",
            "handshake timeout",
            "in the time allotted",
            "Timeout: request",
        ],
    ),
    (Failure::NoSuchPath, &["could not find the requested resource"]),
    (Failure::BadStatus, &["bad status from"]),
];

impl Failure {
    /// Every failure that an error shows, the most specific first.
    pub fn all_in(error: &str) -> impl Iterator<Item = Failure> {
        SIGNS.iter().filter(|(_, signs)| signs.iter().any(|sign| error.contains(sign))).map(|(failure, _)| *failure)
    }

    /// Whether the server gave no answer at all.
    pub fn is_no_answer(self) -> bool {
        (Failure::Refused..=Failure::Timeout).contains(&self)
    }

    pub fn of(error: &str) -> Option<Failure> {
        Failure::all_in(error).next()
    }
}
