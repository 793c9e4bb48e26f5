//! The rules that go by errors, and the leads.

mod leads;
mod shared_fault;
mod telling_error;

use crate::support::build::klog;

/// A container that has run since noon, and logs an error once a minute in these minutes after 14:00.
fn log(minutes: std::ops::Range<u32>, message: &str) -> String {
    let errors = minutes.map(|minute| klog(&format!("14:{minute:02}:30"), message));
    klog("12:00:00", "started").replace(" E0305", " I0305") + &errors.collect::<String>()
}
