//! Tells a fault that keeps coming back as its latest episode, with how many there were and how they recur.

use foldhash::HashSet;
use itertools::Itertools;

use crate::evidence::{Step, group_by};
use crate::rules::{Finding, Severity};
use crate::time::{Span, Time};

/// Up to this many episodes are told one by one.
pub const MOST_APART: usize = 8;
/// Lengths within this share of their median count as alike, in percent.
const ALIKE_WITHIN: i64 = 10;

/// An earlier episode stays only as the cause of a finding that does.
pub fn fold(findings: &[Finding]) -> Option<Vec<Finding>> {
    let dated = findings.iter().enumerate().filter_map(|(position, it)| Some((it.start()?, position)));
    let alike = group_by(dated.sorted(), |&(_, position)| {
        let it = &findings[position];
        (&it.rule, &it.subject, &it.reason, it.severity > Severity::Info)
    });
    let follow = |pair: &[(Time, usize)]| findings[pair[0].1].end().is_some_and(|end| end < pair[1].0);
    let series = alike.into_values().filter(|it| it.len() > MOST_APART && it.windows(2).all(follow)).collect_vec();
    if series.is_empty() {
        return None;
    }
    let (mut folded, mut earlier) = (findings.to_vec(), HashSet::default());
    for episodes in &series {
        let ((_, latest), before) = episodes.split_last()?;
        earlier.extend(before.iter().map(|(_, position)| *position));
        tell(&mut folded[*latest], &episodes.iter().map(|&(at, it)| (at, &findings[it])).collect_vec());
    }
    // Symptoms follow their causes, so they are decided first.
    let mut causes = HashSet::<String>::default();
    let kept = folded.into_iter().enumerate().rev().filter(|(position, finding)| {
        let is_kept = !earlier.contains(position) || causes.contains(&finding.id);
        causes.extend(finding.caused_by.iter().filter(|_| is_kept).cloned());
        is_kept
    });
    let mut kept = kept.map(|(_, finding)| finding).collect_vec();
    kept.reverse();
    Some(kept)
}

fn tell(latest: &mut Finding, episodes: &[(Time, &Finding)]) {
    let (number, (first_at, first)) = (episodes.len(), episodes[0]);
    let intervals = episodes.windows(2).map(|pair| pair[1].0 - pair[0].0);
    let lengths = episodes.iter().filter_map(|(start, it)| Some(it.end()? - *start));
    (latest.began, latest.ended) = (latest.start(), latest.end());
    latest.anchor = latest.anchor.or(latest.steps.first().map(|step| step.at));
    let suffix = format!("; this is the latest of {number} episodes");
    latest.headline.iter_mut().chain([&mut latest.title]).for_each(|title| title.push_str(&suffix));
    latest.say(format!(
        "It has happened {number} times since {}, {} apart and for {} each time.",
        dated(first_at),
        range(intervals),
        range(lengths)
    ));
    let mut mark = |kind: &str, at: Time, text: String, episode: &Finding| {
        let cited = episode.steps.iter().find_map(|step| Some((&step.source, *step.evidence.first()?)));
        latest.tell(cited.map(|(source, place)| Step::new(kind, source, at, text, place)));
    };
    mark("first-episode", first_at, format!("The first of {number} episodes began"), first);
    let measured = episodes.iter().filter_map(|&(at, it)| Some((it.measure?, at, it)));
    let worst = measured.max_by_key(|((span, _), ..)| *span);
    if let Some(((span, of), at, episode)) = worst.filter(|(_, at, _)| *at != episodes[number - 1].0) {
        let span = if span < Span::minutes(1) { span.precisely() } else { span.to_string() };
        mark("worst-episode", at, format!("The worst episode began: {span} {of}"), episode);
        latest.say(format!("The worst began at {}, with {span} {of}.", dated(at)));
    }
    latest.steps.sort_by_key(|step| step.at);
    latest.affected = episodes.iter().flat_map(|(_, it)| &it.affected).sorted().dedup().cloned().collect();
    // Without a year, which the case may not know.
    latest.advise(format!(
        "To see another episode, analyze again with its time, as in --around '{}'.",
        first_at.format("%b %d %T")
    ));
}

fn dated(time: Time) -> String {
    time.format("%H:%M:%S on %-d %B")
}

/// `about 14h`, or `2m to 3h`.
fn range(spans: impl Iterator<Item = Span>) -> String {
    let spans = spans.sorted().collect_vec();
    let [least, median, most] = [0, spans.len() / 2, spans.len() - 1].map(|position| spans[position]);
    if most.0 - least.0 <= median.0 / 100 * ALIKE_WITHIN {
        format!("about {median}")
    } else {
        format!("{least} to {most}")
    }
}
