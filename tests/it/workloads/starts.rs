//! `image-pull-failing`, `container-config-error` and `sandbox-failing`.

use serde_json::{Value, json};

use crate::support::build::*;
use crate::support::{Gather, is_caused_by, names};

const BACKING_OFF: &str = "Back-off pulling image \"registry.example.com/shop/web:4\"";
const NO_BINDING: &str = "Failed to create pod sandbox: rpc error: code = Unknown desc = error adding pod to CNI network \"multus-cni-network\": failed to configure pod interface: timed out waiting for OVS port binding (ovn-installed)";

fn pull_failure(name: &str, image: &str, error: &str) -> Value {
    let message = format!("Failed to pull image \"{image}\": rpc error: code = Unknown desc = {error}");
    list([
        waiting(name, "ImagePullBackOff", "Back-off pulling image").with("/spec/containers/0/image", image),
        container_event(name, "Failed", &message, ("14:30:10", "14:33:00")),
    ])
}

#[test]
fn a_pull_is_told_by_its_innermost_error() {
    let errors = [
        ("reading manifest 4 in registry.example.com/shop/web: manifest unknown", "no such image"),
        ("reading manifest 4: unauthorized: authentication required", "refuses access"),
        (
            "pinging container registry: tls: failed to verify certificate: x509: certificate signed by unknown authority",
            "certificate",
        ),
        (
            "pinging container registry: dial tcp: lookup registry.example.com on 10.0.0.2:53: no such host",
            "does not resolve",
        ),
        ("pinging container registry: dial tcp 192.0.2.9:443: i/o timeout", "cannot be reached"),
        ("reading manifest 4: toomanyrequests: You have reached your pull rate limit", "limits the rate"),
        (
            "(Mirrors also failed: [mirror.example.com/web:4: manifest unknown]): lookup registry.example.com: unauthorized",
            "no such image",
        ),
    ];
    for (error, told) in errors {
        let report = Gather::new().object(pull_failure("shop/web", "registry.example.com/shop/web:4", error)).analyze();
        assert_says(&report.only("image-pull-failing")["title"], told);
    }
}

#[test]
fn one_registrys_failure_is_one_finding_and_two_missing_images_are_two() {
    let both = |error| {
        Gather::new()
            .object(pull_failure("shop/web", "registry.example.com/shop/web:4", error))
            .object(pull_failure("mail/queue", "registry.example.com/mail/queue:1", error))
            .analyze()
    };
    let report = both("x509: certificate signed by unknown authority");
    assert_eq!(report.only("image-pull-failing")["subject"]["name"], "registry.example.com");
    assert_eq!(names(&report.only("image-pull-failing")["affected"]), ["queue", "web"]);
    assert_eq!(both("manifest unknown").of("image-pull-failing").len(), 2);
}

#[test]
fn a_pod_whose_events_expired_shares_the_error_of_its_image() {
    let report = Gather::new()
        .object(pull_failure("shop/web", "registry.example.com/shop/web:4", "manifest unknown"))
        .object(waiting("shop/cart", "ImagePullBackOff", BACKING_OFF))
        .analyze();
    assert_eq!(names(&report.only("image-pull-failing")["affected"]), ["cart", "web"]);
}

#[test]
fn a_tag_that_bypasses_a_digest_mirror_is_pointed_out() {
    let mirrors = object("config.openshift.io/v1", "ImageDigestMirrorSet", "shop")
        .with("/spec/imageDigestMirrors", json!([{"source": "registry.example.com/shop"}]));
    let failure = pull_failure("shop/web", "registry.example.com/shop/web:4", "dial tcp 192.0.2.9:443: i/o timeout");
    assert_says(
        &Gather::new().object(mirrors).object(failure).analyze().only("image-pull-failing")["summary"],
        "digests only",
    );
}

#[test]
fn a_pull_that_has_only_just_failed_or_then_succeeded_is_quiet() {
    let new = waiting("shop/new", "ErrImagePull", "i/o timeout")
        .with("/status/conditions/0/lastTransitionTime", at("14:58:30"));
    let retried = container_event("shop/web", "BackOff", BACKING_OFF, ("14:30:00", "14:33:00"));
    Gather::new()
        .object(list([new, ready("shop/web", "14:34:00"), retried]))
        .analyze()
        .assert_none("image-pull-failing");
}

#[test]
fn the_kubelets_log_alone_shows_pull_config_and_sandbox_failures() {
    let lines = [
        r#""Error syncing pod, skipping" err="failed to \"StartContainer\" for \"app\" with ErrImagePull: \"reading manifest 4 in registry.example.com/shop/web: manifest unknown\"" pod="shop/web" podUID="0a1b""#,
        r#"Error syncing pod 2c3d ("cart_shop(2c3d)"), skipping: failed to "StartContainer" for "app" with CreateContainerConfigError: "secret \"cart-login\" not found""#,
        r#""CreatePodSandbox for pod failed" err="rpc error: code = Unknown desc = failed to allocate for range 0: no IP addresses available in range set: 10.128.2.1-10.128.3.254" pod="mail/queue""#,
    ];
    let report = Gather::new().journal("kubelet", &kubelet_lines(50..60, &lines)).analyze();
    assert_says(&report.only("image-pull-failing")["title"], "shop/web: the registry has no such image");
    assert_says(&report.only("container-config-error")["title"], "Secret cart-login does not exist");
    assert_says(&report.only("sandbox-failing")["title"], "on node worker-1: no pod address is free");
}

#[test]
fn workloads_that_lack_one_key_are_one_finding() {
    let pods = ["shop/web", "shop/cart"]
        .map(|name| waiting(name, "CreateContainerConfigError", "couldn't find key url in ConfigMap shop/db"));
    let report = Gather::new().object(list(pods)).analyze();
    assert_eq!(
        report.only("container-config-error")["subject"],
        json!({"kind": "ConfigMap", "namespace": "shop", "name": "db"})
    );
}

#[test]
fn only_a_platform_pod_is_blamed_on_its_scc() {
    let culprits = |name| {
        let pod = waiting(name, "CreateContainerConfigError", "container has runAsNonRoot and image will run as root")
            .with("/metadata/annotations/openshift.io~1scc", "vendor-agent");
        Gather::new().object(pod).analyze().only("container-config-error")["culprits"].clone()
    };
    assert_eq!(names(&culprits("openshift-authentication/oauth")), ["vendor-agent"]);
    assert_eq!(culprits("shop/web"), json!([]));
}

#[test]
fn sandboxes_fail_by_node_because_its_network_pod_crashes() {
    let victims = ["shop/web", "mail/queue"]
        .into_iter()
        .flat_map(|name| [creating(name), event(name, "FailedCreatePodSandBox", NO_BINDING, ONGOING)]);
    let on = |node: &str| {
        let network = crashing("openshift-ovn-kubernetes/ovnkube-node-a", (1, "Error")).with("/spec/hostNetwork", true);
        Gather::new().object(list(victims.clone())).object(network.with("/spec/nodeName", node)).analyze()
    };
    let (same, other) = (on("worker-1"), on("worker-2"));
    assert_eq!(same.only("sandbox-failing")["subject"]["name"], "worker-1");
    assert!(is_caused_by(same.only("sandbox-failing"), same.only("crash-loop")));
    assert!(!is_caused_by(other.only("sandbox-failing"), other.only("crash-loop")));
}

#[test]
fn a_sandbox_failure_before_the_pod_got_further_is_quiet() {
    let early = |name| event(name, "FailedCreatePodSandBox", NO_BINDING, ("14:30:00", "14:31:00"));
    let pulling = container_event("shop/big", "Pulling", "Pulling image", ("14:32:00", "14:32:00"));
    let objects = [ready("shop/web", "14:32:00"), early("shop/web"), creating("shop/big"), early("shop/big"), pulling];
    Gather::new().object(list(objects)).analyze().assert_none("sandbox-failing");
}

#[test]
fn a_pull_blames_the_node_proxy_or_mirror_that_failed_and_not_the_registry() {
    let errors = [
        ("writing blob: open /var/lib/containers/tmp: permission denied: retry", "cannot use a file on the node"),
        ("reading manifest 4: denied: requested access to the resource is denied", "the registry refuses access"),
        ("proxyconnect tcp: dial tcp: lookup gate.example.com on 10.0.0.2:53: no such host", "the proxy's name"),
        ("proxyconnect tcp: dial tcp 192.0.2.7:3128: i/o timeout", "the proxy cannot be reached"),
        ("proxyconnect tcp: x509: certificate signed by unknown authority", "the proxy's certificate"),
        (
            "(Mirrors also failed: [near.example.com/web:4: odd]\n[far.example.com/web:4: unauthorized]): i/o timeout",
            "from far.example.com fails for",
        ),
        ("(Mirrors also failed: [near.example.com/web:4: unauthorized]): i/o timeout", "the mirror refuses access"),
    ];
    for (error, told) in errors {
        let report = Gather::new().object(pull_failure("shop/web", "registry.example.com/shop/web:4", error)).analyze();
        assert_says(&report.only("image-pull-failing")["title"], told);
    }
}

#[test]
fn a_missing_secret_leads_to_the_resource_that_should_make_it() {
    let is_linked = |target: &str| {
        let maker = object("secrets.example.com/v1", "ExternalSecret", "shop/vault")
            .with("/spec/target/name", target)
            .with("/status/conditions", json!([condition("Ready", "False", "14:00:00", "the vault refuses the role")]));
        let pod = waiting("shop/web", "CreateContainerConfigError", "secret \"login\" not found");
        let report = Gather::new().object(list([pod, maker])).analyze();
        is_caused_by(report.only("container-config-error"), report.only("object-unwell"))
    };
    assert!(is_linked("login") && !is_linked("other"));
}
