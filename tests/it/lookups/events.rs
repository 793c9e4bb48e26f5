use serde_json::{Value, json};

use crate::lookups::Desk;
use crate::support::Gather;

fn event(reason: &str, pod: &str, mut fields: Value) -> Value {
    let common = json!({"apiVersion": "v1", "kind": "Event", "reason": reason, "message": "words",
        "metadata": {"namespace": "shop", "name": reason}, "involvedObject": {"kind": "Pod", "namespace": "shop", "name": pod}});
    fields.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
    fields
}

#[test]
fn events_sort_by_when_they_last_happened() {
    let series = json!({"type": "Warning", "eventTime": "2024-03-05T13:00:00.000000Z",
        "series": {"count": 9, "lastObservedTime": "2024-03-05T14:30:00.000000Z"}});
    let desk = Desk::with(
        Gather::new()
            .object(event("Series", "web-1", series))
            .object(event("Old", "web-10", json!({"type": "Normal", "lastTimestamp": "2024-03-05T14:10:00Z"})))
            .object(event("New", "web-1", json!({"type": "Normal", "eventTime": "2024-03-05T14:00:00.000000Z"}))),
    );
    assert_eq!(desk.field("events -A", "reason"), ["New", "Old", "Series"]);
    assert_eq!(desk.field("events --for po/web-1", "reason"), ["New", "Series"]);
    assert_eq!(desk.field("events --around 13:30", "reason"), ["Series"]);
    assert_eq!(
        desk.rows("events -n shop --types warning"),
        [
            "LAST SEEN TYPE REASON OBJECT MESSAGE",
            "2024-03-05 14:30:00 Warning Series pod/web-1 words (x9 since 13:00:00)"
        ]
    );
    assert_eq!(desk.rows("get events Series --no-headers"), ["30m Warning Series pod/web-1 words"]);
    desk.says("events -n blog", 0, "not collected");
    desk.says("events --for pod/web-2", 0, "did you mean web-1?");
}
