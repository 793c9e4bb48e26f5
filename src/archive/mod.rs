//! Any container into a stream of members, within limits.
//!
//! Packaging is told by content, never by name. This module knows nothing of Kubernetes, and no member's name
//! reaches the file system.

mod directory;
mod input;
mod meter;
mod packaging;
mod split;
mod tar;
mod walk;
mod zip;

use std::io::{self, Read};

pub use input::Input;
pub use meter::Budget;
pub use split::is_later_part;
pub use walk::{Entry, Walker};

/// The damage of the member in which an archive breaks off. The archive's own note tells of it.
pub const ENDS_WITH_ARCHIVE: &str = "ends where its archive does";

/// Receives what a [`Walker`] finds.
pub trait Sink {
    /// Whether a member of an archive or a directory is worth reading at all.
    fn wants(&self, entry: &Entry) -> bool;

    /// A plain file. The sink reports a read error as that member's damage.
    fn member(&mut self, entry: &Entry, content: &mut dyn Read);

    /// A small compressed member, to be passed to [`Walker::stream`] on whichever thread is free.
    fn packed(&mut self, entry: Entry, bytes: Vec<u8>);

    /// Part of the input cannot be read. An empty path means the input itself.
    fn damaged(&mut self, path: &str, problem: String);
}

/// The damage note for a read error.
pub fn unreadable(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::QuotaExceeded => error.to_string(),
        _ => format!("is cut or corrupt ({error}); download or gather it again"),
    }
}
