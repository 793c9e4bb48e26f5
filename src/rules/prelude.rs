//! What nearly every rule uses.

pub use std::borrow::Cow;
pub use std::cell::LazyCell;
pub use std::cmp::Reverse;
pub use std::collections::{BTreeMap, BTreeSet};

pub use foldhash::{HashMap, HashSet};
pub use itertools::Itertools;
pub use regex::{Regex, regex};

pub use super::common::group::{Common, Group, groups};
pub use super::common::trouble::{Trouble, in_events, in_logs, of_container};
pub use super::common::victim::{Victim, is_stated, victims};
pub use super::common::{
    TOLD, ask_to_inspect, command, container_of, journal_command, lasting, logs_of, timeline_around, when, when_after,
};
pub(crate) use super::engine::reason::reasons;
pub use super::{Broken, Confidence, Finding, Net, Reason, Reasons, Rule, Severity, TestedOn};
pub use crate::case::test_run::{Outcome, Test};
pub use crate::case::{Case, Condition, Event, Kind, Object, ObjectRef, Place, Signal, kind};
pub use crate::cluster::api::{api_service_name, crd_name};
pub use crate::cluster::container::{Container, live_containers};
pub use crate::cluster::maintenance::Maintenance;
pub use crate::cluster::operator::{Complaint, complaints};
pub use crate::cluster::pod::{is_platform, unready_pods};
pub use crate::cluster::service::{self, Service};
pub use crate::cluster::update::Update;
pub use crate::cluster::{Need, Node, Pod, pod, pool};
pub use crate::evidence::*;
pub use crate::layout::source;
pub use crate::parse::document::Value;
pub use crate::signature::{AUDIT, FieldList};
pub use crate::time::{Span, Time};
pub use crate::wording::*;
