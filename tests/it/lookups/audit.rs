use serde_json::{Value, json};

use crate::lookups::Desk;
use crate::support::Gather;

/// A request that was answered at 14:00:`second`, having come at 14:00:00.
pub fn request(second: u32, user: &str, verb: &str, resource: &str, name: &str, code: u16) -> Value {
    json!({"kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": format!("id-{second}"), "stage": "ResponseComplete",
        "requestURI": format!("/api/v1/namespaces/shop/{resource}/{name}"), "verb": verb, "user": {"username": user},
        "objectRef": {"resource": resource, "namespace": "shop", "name": name}, "responseStatus": {"code": code},
        "requestReceivedTimestamp": "2024-03-05T14:00:00.000000Z", "stageTimestamp": format!("2024-03-05T14:00:{second:02}.000000Z")})
}

fn desk() -> Desk {
    let mut begun = request(0, "ann", "watch", "pods", "", 200);
    begun["stage"] = "ResponseStarted".into();
    Desk::with(
        Gather::new()
            .audit_log([
                begun,
                request(1, "ann", "delete", "pods", "web-1", 200),
                request(3, "system:node:worker-1", "get", "secrets", "key", 403),
                request(50, "ann", "watch", "pods", "", 200),
            ])
            .file(
                "audit_logs/kube-apiserver/master-1-audit.log",
                format!("{}\n", request(2, "joann", "create", "pods", "web-10", 504)),
            ),
    )
}

#[test]
fn requests_of_all_servers_merge_and_filter() {
    let desk = desk();
    for (flags, expected) in [
        ("", &[1, 2, 3, 50][..]),
        ("--all-stages --verb WATCH", &[0, 50]),
        ("--verb create,delete --resource po -n shop", &[1, 2]),
        ("--name web-1", &[1]),
        ("--user ann", &[1, 50]),
        ("--user 'system:node:*'", &[3]),
        ("--code 5xx,403", &[2, 3]),
        ("--failed-only --since 14:00:03", &[3]),
        ("--slower-than 1500ms", &[2, 3]),
        ("-n blog", &[]),
    ] {
        let expected: Vec<String> = expected.iter().map(|second| format!("id-{second}")).collect();
        assert_eq!(desk.field(&format!("audit {flags}"), "id"), expected, "{flags}");
    }
    assert_eq!(
        desk.rows("audit --name web-1")[1],
        "2024-03-05 14:00:01.000 200 1.0s delete ann /api/v1/namespaces/shop/pods/web-1"
    );
}

#[test]
fn top_counts_by_a_field() {
    assert_eq!(
        desk().rows("audit --top resource"),
        ["REQUESTS SHARE FAILED RESOURCE", "3 75.0% 1 pods", "1 25.0% 1 secrets"]
    );
}

#[test]
fn no_audit_log_is_not_no_request() {
    let desk = Desk::with(Gather::new().journal("kubelet", "Mar 05 14:00:01.000000 master-0 kubelet[7]: up"));
    desk.says("audit", 1, "gather_audit_logs");
}
