//! The alarms that etcd had raised at the gather.

use crate::cluster::etcd::reported;
use crate::rules::prelude::*;

/// `etcdctl` prints either the number or the name.
#[derive(Clone, Copy)]
pub enum Alarm {
    NoSpace = 1,
    Corrupt = 2,
}

impl Alarm {
    /// Each member that it is raised for, by its ID as the logs write it, and the line that says so.
    pub fn raised(self, case: &Case) -> Vec<(String, Place)> {
        let name = ["NOSPACE", "CORRUPT"][self as usize - 1];
        let is_this = |alarm: &str| alarm == name || alarm.parse() == Ok(self as u8);
        let listed = reported(case, "alarms").flat_map(|(file, list)| {
            let own = list.key("alarms").items().filter(|entry| is_this(entry.key("alarm").str()));
            own.map(move |entry| (entry.key("memberID").str(), case.place_in(file, entry.key("alarm"))))
        });
        let stated = reported(case, "Status").flat_map(|(file, status)| {
            status.get("Status.errors").items().filter_map(move |error| {
                let (member, alarm) = error.str().strip_prefix("memberID:")?.split_once("alarm:")?;
                (alarm.trim() == name).then(|| (member.trim(), case.place_in(file, error)))
            })
        });
        let in_hex = |id: &str| id.parse::<u64>().map(|id| format!("{id:x}")).unwrap_or_default();
        listed.chain(stated).unique_by(|(id, _)| *id).map(|(id, place)| (in_hex(id), place)).collect()
    }
}
