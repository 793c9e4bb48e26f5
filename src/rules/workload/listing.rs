//! When the objects were listed.

use crate::case::Case;
use crate::layout::Format;
use crate::parse::{self, record};
use crate::time::{Span, Time};

/// An earlier time is another gather's.
const LONGEST_GATHER: Span = Span::hours(2);

/// The gather's start. An object may have been listed then, so its state is not known to have lasted any longer.
pub fn earliest(case: &Case) -> Time {
    let time_files = case.files().filter(|(_, member)| member.origin.format == Format::GatherTime);
    let starts = time_files.filter_map(|(file, _)| {
        parse::lines(&case.bytes(file)).find_map(|(_, line)| record::peel(line, Format::Log).stamp().utc())
    });
    starts.filter(|start| case.now() - *start <= LONGEST_GATHER).fold(case.now(), Time::min)
}
