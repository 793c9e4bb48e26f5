//! Many cases: batches, their summary, and the difference of two cases. This module reads no archive itself.
//!
//! A batch folder's summary is made only from its case folders. So a run in one go, a resumed run and merged shards
//! all end in the same bytes.

pub mod batch;
pub mod diff;
pub mod folder;
pub mod merge;

mod page;
pub mod plan;
pub mod stored;
pub mod summary;
mod workers;
