//! Errors that healthy clusters log all day. Where one of them does matter, a rule reads it.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

const ROUTINE: &[&str] = &[
    // Optimistic writes that are retried, and races with a deletion
    "the object has been modified",
    "Operation cannot be fulfilled",
    "already exists",
    "because it is being terminated",
    "has been deleted",
    "error syncing item",
    "requeuing: resource name may not be empty",
    "ResourceVersion in precondition",
    "the server could not find the requested resource",
    // Watches and clients that go away
    "too old resource version",
    "watch chan error",
    "very short watch",
    "unable to decode an event from the watch stream",
    "context canceled",
    "client disconnected",
    "stream closed",
    "broken pipe",
    "use of closed network connection",
    "http: Handler timeout",
    "Timeout or abort while handling",
    "timeout or abort while handling",
    "post-timeout activity",
    "Post-timeout activity",
    "Header called after Handler finished",
    "client-side throttling",
    "TLS handshake error",
    // Start-up and rollouts
    "caches to sync",
    "nable to sync caches for",
    "cache: timed out waiting for the condition",
    "connect: connection refused",
    "apiserver is shutting down",
    "hasn't been fully initialized",
    "pleg has yet to be successful",
    "runtime status check may not have completed yet",
    "No CNI configuration file",
    "NetworkPluginNotReady",
    "missing required resources",
    "probably in transition",
    "Missing operand on node",
    "Missing PodIP in operand",
    "falling back to slow path",
    // An API server that is being replaced misses the files of its revision.
    "Failed to watch cert and key file",
    "key failed with : open ",
    "would violate PodSecurity",
    // The kubelet asks about containers and volumes that have just been removed
    "ContainerStatus from runtime service failed",
    "ContainerStatus from runtime failed",
    "RemoveStaleState",
    "Unable to fetch pod log stats",
    "failed to collect filesystem stats",
    "code = NotFound",
    "container is not created or running",
    "container is stopping",
    "Error getting the current container",
    "Partial failure issuing cadvisor",
    "unable to find data in memory cache",
    "not registered",
    "invalid bearer token",
];

/// Those of [`ROUTINE`] that are routine only while they pass.
const PASSING: [&str; 4] =
    ["connect: connection refused", "No CNI configuration file", "NetworkPluginNotReady", "caches to sync"];

static PHRASES: LazyLock<AhoCorasick> = LazyLock::new(|| AhoCorasick::new(ROUTINE).expect("the phrases are few"));

/// Whether it is noise however long it goes on.
pub fn is_harmless(message: &str) -> bool {
    PHRASES.find_iter(message).any(|found| !PASSING.contains(&&message[found.range()]))
}

pub fn is_routine(message: &str) -> bool {
    PHRASES.is_match(message)
}
