//! Times as logs write them. Year and zone may be missing until the case's clock supplies them.

use serde::{Deserialize, Serialize};

use super::Time;

/// The year in which year-less stamps are kept. It has a 29 February.
pub const PLACEHOLDER_YEAR: i16 = 2000;
const MONTHS: [&[u8; 3]; 12] =
    [b"Jan", b"Feb", b"Mar", b"Apr", b"May", b"Jun", b"Jul", b"Aug", b"Sep", b"Oct", b"Nov", b"Dec"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Stamp {
    #[default]
    None,
    Utc(Time),
    /// A date and time in the writer's zone, held as if that were UTC.
    Local(Time),
    /// The same, in [`PLACEHOLDER_YEAR`].
    Yearless(Time),
}

/// A stamp, and the number of bytes that it took.
pub type Parsed = Option<(Stamp, usize)>;

impl Stamp {
    pub fn utc(self) -> Option<Time> {
        if let Stamp::Utc(time) = self { Some(time) } else { None }
    }

    /// The time as it was written, whatever it lacks.
    pub fn as_written(self) -> Option<Time> {
        match self {
            Stamp::None => None,
            Stamp::Utc(time) | Stamp::Local(time) | Stamp::Yearless(time) => Some(time),
        }
    }

    pub fn is_some(self) -> bool {
        self != Stamp::None
    }
}

fn number(text: &[u8], at: usize, digits: usize) -> Option<i64> {
    let digits = text.get(at..at + digits)?;
    digits.iter().try_fold(0, |value, digit| digit.is_ascii_digit().then(|| value * 10 + i64::from(digit - b'0')))
}

/// Reads `14:02:11[.123456]` at `at`, on the given day.
fn on_day(year: i64, month: i64, day: i64, text: &[u8], at: usize) -> Option<(Time, usize)> {
    let (hour, minute, second) = (number(text, at, 2)?, number(text, at + 3, 2)?, number(text, at + 6, 2)?);
    if text[at + 2] != b':' || text[at + 5] != b':' || hour > 23 || minute > 59 || second > 60 {
        return None;
    }
    let (mut end, mut micros) = (at + 8, 0);
    if matches!(text.get(end..end + 2), Some([b'.' | b',', b'0'..=b'9'])) {
        let digits = text[end + 1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let kept = digits.min(6);
        micros = number(text, end + 1, kept)? * 10_i64.pow(6 - kept as u32);
        end += 1 + digits;
    }
    // Go writes year 1 for "unset", and a host without a clock starts in 1970.
    let date =
        jiff::civil::Date::new(year as i16, month as i8, day as i8).ok().filter(|_| (1980..3000).contains(&year))?;
    let midnight = date.duration_since(jiff::civil::date(1970, 1, 1)).as_secs();
    Some((Time((midnight + hour * 3600 + minute * 60 + second) * 1_000_000 + micros), end))
}

/// `2024-03-05T14:02:11.123Z` and its relatives: a space for the `T`, slashes in the date, `+0100`, Go's ` +0100`, no zone.
pub fn iso(text: &[u8]) -> Parsed {
    let [_, _, _, _, b'-' | b'/', _, _, b'-' | b'/', _, _, b'T' | b' ', ..] = text else { return None };
    let (time, end) = on_day(number(text, 0, 4)?, number(text, 5, 2)?, number(text, 8, 2)?, text, 11)?;
    let sign_at = end + usize::from(text.get(end) == Some(&b' '));
    let offset = || {
        let sign = [(b'+', 1), (b'-', -1)].into_iter().find(|(sign, _)| text.get(sign_at) == Some(sign))?.1;
        let minutes_at = sign_at + 3 + usize::from(text.get(sign_at + 3) == Some(&b':'));
        let minutes = number(text, sign_at + 1, 2)? * 60 + number(text, minutes_at, 2)?;
        Some((Stamp::Utc(Time(time.0 - sign * minutes * 60_000_000)), minutes_at + 2))
    };
    match text.get(end) {
        Some(b'Z') => Some((Stamp::Utc(time), end + 1)),
        _ => offset().or(Some((Stamp::Local(time), end))),
    }
}

/// `Mar  5 14:02:11.123`, as in journals, syslog and e2e output.
pub fn month_first(text: &[u8]) -> Parsed {
    let month = MONTHS.iter().position(|name| text.starts_with(*name))? as i64 + 1;
    let (day, time_at) = match text.get(3..7)? {
        [b' ', b' ', _, b' '] => (number(text, 5, 1)?, 7),
        [b' ', _, b' ', _] => (number(text, 4, 1)?, 6),
        [b' ', _, _, b' '] => (number(text, 4, 2)?, 7),
        _ => return None,
    };
    on_day(PLACEHOLDER_YEAR.into(), month, day, text, time_at).map(|(time, end)| (Stamp::Yearless(time), end))
}

/// `I0305 14:02:11.123456`
pub fn klog(text: &[u8]) -> Parsed {
    let [b'I' | b'W' | b'E' | b'F', _, _, _, _, b' ', ..] = text else { return None };
    let (time, end) = on_day(PLACEHOLDER_YEAR.into(), number(text, 1, 2)?, number(text, 3, 2)?, text, 6)?;
    Some((Stamp::Yearless(time), end))
}

/// `03/05/24 14:02:11.123`, with which Ginkgo v2 ends a line.
pub fn ginkgo_suffix(line: &[u8]) -> Option<Stamp> {
    let start = memchr::memrchr(b'/', line)?.checked_sub(5)?;
    let text = &line[start..];
    let [_, _, b'/', _, _, b'/', _, _, b' ', ..] = text else { return None };
    let (time, end) = on_day(2000 + number(text, 6, 2)?, number(text, 0, 2)?, number(text, 3, 2)?, text, 9)?;
    // An exit line adds its duration in brackets.
    matches!(text[end..].trim_ascii(), [] | [b'(', ..]).then_some(Stamp::Local(time))
}
