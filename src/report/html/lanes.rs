//! Lays out one timeline as a lane for each source. The drawing is static, so it needs no script.

use itertools::Itertools;

use crate::report::model::Step;
use crate::report::prose::short_source;

pub const LANE_HEIGHT: usize = 28;
const MOST_LANES: usize = 12;
/// The share of the width that all gaps get equally, so that marks a second apart do not hide each other.
const EVEN_SHARE: f64 = 0.7;
/// In per cent of the width. An offset's label needs this much on a narrow page.
const LABEL_ROOM: f64 = 11.0;
/// More marks than this have no room for their numbers.
const MOST_NUMBERED: usize = 24;

pub struct Drawing<'a> {
    pub sources: Vec<&'a str>,
    pub marks: Vec<Mark<'a>>,
    pub labels: Vec<Label>,
    pub is_numbered: bool,
    pub height: usize,
}

pub struct Mark<'a> {
    pub step: &'a Step,
    pub number: usize,
    /// In per cent of the width.
    pub x: f64,
    /// The end of its repeats.
    pub end: Option<f64>,
    pub y: usize,
}

pub struct Label {
    pub x: f64,
    pub text: String,
}

impl<'a> Drawing<'a> {
    pub fn of(steps: &[&'a Step]) -> Drawing<'a> {
        let mut sources = steps.iter().map(|step| short_source(&step.source)).unique().collect_vec();
        if sources.len() > MOST_LANES {
            sources.splice(MOST_LANES - 1.., ["others"]);
        }
        let end_of = |step: &Step| step.offset_seconds + step.duration_seconds.unwrap_or(0.0);
        let last = steps.iter().map(|step| end_of(step)).fold(f64::MIN, f64::max);
        let mut offsets = steps.iter().map(|step| step.offset_seconds).collect_vec();
        offsets.extend(offsets.last().is_some_and(|start| last > start + 1.0).then_some(last));
        let positions = positions(&offsets);
        let marks = steps.iter().zip(&positions).enumerate().map(|(number, (step, x))| {
            let lane =
                sources.iter().position(|source| *source == short_source(&step.source)).unwrap_or(MOST_LANES - 1);
            let end = Some(interpolated(&offsets, &positions, end_of(step)))
                .filter(|end| end > x && step.duration_seconds.is_some());
            Mark { step, number: number + 1, x: *x, end, y: lane * LANE_HEIGHT + LANE_HEIGHT / 2 }
        });
        let marks = marks.collect_vec();
        let mut labels: Vec<Label> = Vec::new();
        // T is always labelled, and its neighbours make way.
        for mark in marks.iter().sorted_by(|a, b| a.step.offset_seconds.abs().total_cmp(&b.step.offset_seconds.abs())) {
            let text = mark.step.offset();
            if labels.iter().all(|label| (label.x - mark.x).abs() >= LABEL_ROOM && label.text != text) {
                labels.push(Label { x: mark.x, text });
            }
        }
        Drawing {
            height: sources.len() * LANE_HEIGHT,
            is_numbered: marks.len() <= MOST_NUMBERED,
            sources,
            marks,
            labels,
        }
    }
}

/// A story may run for days and turn within a second, so a gap grows only with the square root of its length.
fn positions(offsets: &[f64]) -> Vec<f64> {
    let gaps = offsets.iter().tuple_windows().map(|(a, b)| (b - a).max(0.0).sqrt()).collect_vec();
    if gaps.is_empty() {
        return vec![50.0];
    }
    let (sum, even) = (gaps.iter().sum::<f64>(), 1.0 / gaps.len() as f64);
    let shares =
        gaps.iter().map(|gap| if sum > 0.0 { EVEN_SHARE * even + (1.0 - EVEN_SHARE) * gap / sum } else { even });
    let ends = shares.scan(0.0, |x, share| {
        *x += share;
        Some(rounded(*x * 100.0))
    });
    std::iter::once(0.0).chain(ends).collect()
}

fn interpolated(offsets: &[f64], positions: &[f64], offset: f64) -> f64 {
    let mut segments = offsets.iter().zip(positions).tuple_windows();
    let between = segments.find(|((from, _), (to, _))| (**from..**to).contains(&offset));
    let within =
        between.map(|((from, left), (to, right))| rounded(left + (right - left) * (offset - from) / (to - from)));
    within.or(positions.last().copied()).unwrap_or(0.0)
}

fn rounded(x: f64) -> f64 {
    (x * 100.0).round() / 100.0
}
