//! kubectl's JSONPath. It is not RFC 9535: it has templates, `{range}` and `\.`, and filters compare just two values.

use std::cmp::Ordering;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use serde_json::Value;

use super::json;

/// Keeps the parser's and the evaluator's recursion off the end of the stack. A CRD can hold any path.
const DEEPEST: usize = 16;

#[derive(Clone, Debug)]
pub struct Path(Vec<Step>);

#[derive(Clone, Debug)]
enum Step {
    Field(String),
    Children,
    Descendants,
    Index(i64),
    Slice(Option<i64>, Option<i64>, usize),
    Union(Vec<Vec<Step>>),
    Filter(Operand, Option<(Vec<Ordering>, Operand)>),
}

#[derive(Clone, Debug)]
enum Operand {
    Path(Path),
    Literal(Value),
}

/// The first offset, outside quotes and brackets, at which `is_mark` accepts the rest of the text.
fn find_outside(text: &str, is_mark: impl Fn(&str) -> bool) -> Option<usize> {
    let (mut depth, mut quote, mut is_escaped) = (0_usize, None, false);
    for (at, c) in text.char_indices() {
        match c {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            _ if quote.is_some() => quote = quote.filter(|quote| *quote != c),
            _ if depth == 0 && is_mark(&text[at..]) => return Some(at),
            '"' | '\'' => quote = Some(c),
            '[' | '(' => depth += 1,
            ']' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

pub fn split_outside(mut text: &str, separator: char) -> Vec<&str> {
    let mut parts = Vec::new();
    while let Some(at) = find_outside(text, |rest| rest.starts_with(separator)) {
        parts.push(&text[..at]);
        text = &text[at + 1..];
    }
    parts.into_iter().chain([text]).collect()
}

fn unquoted(text: &str) -> Option<String> {
    let inner = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))?;
    Some(crate::parse::klog::unescape(inner).into_owned())
}

fn steps(mut text: &str, depth: usize) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    while !text.is_empty() {
        (depth < DEEPEST).then_some(())?;
        if let Some(inside) = text.strip_prefix('[') {
            let end = find_outside(inside, |rest| rest.starts_with(']'))?;
            steps.push(bracketed(inside[..end].trim(), depth + 1)?);
            text = &inside[end + 1..];
            continue;
        }
        if let Some(rest) = text.strip_prefix('.').filter(|rest| rest.starts_with('.')) {
            steps.push(Step::Descendants);
            text = rest;
        }
        let name = text.strip_prefix('.')?;
        let end = find_outside(name, |rest| rest.starts_with(['.', '[', ']', ' '])).unwrap_or(name.len());
        match &name[..end] {
            "" => {}
            "*" => steps.push(Step::Children),
            field => steps.push(Step::Field(field.replace('\\', ""))),
        }
        text = name[end..].trim_start();
    }
    Some(steps)
}

fn bracketed(text: &str, depth: usize) -> Option<Step> {
    if let Some(filter) = text.strip_prefix("?(") {
        return comparison(filter.strip_suffix(')')?, depth);
    }
    let alternative = |text: &str| {
        let bound = |text: &str| if text.is_empty() { Some(None) } else { text.parse().ok().map(Some) };
        let step = match *text.split(':').collect_vec() {
            _ if text.starts_with(['"', '\'']) => return steps(&format!(".{}", text.get(1..text.len() - 1)?), depth),
            ["*"] => Step::Slice(None, None, 1),
            [index] => Step::Index(index.parse().ok()?),
            [from, to] | [from, to, ""] => Step::Slice(bound(from)?, bound(to)?, 1),
            [from, to, by] => Step::Slice(bound(from)?, bound(to)?, by.parse().ok().filter(|by| *by > 0)?),
            _ => return None,
        };
        Some(vec![step])
    };
    split_outside(text, ',').into_iter().map(str::trim).map(alternative).collect::<Option<_>>().map(Step::Union)
}

fn comparison(text: &str, depth: usize) -> Option<Step> {
    use Ordering::{Equal, Greater, Less};
    let operand = |text: &str| match text.trim() {
        path if path.starts_with(['@', '$']) => Path::nested(path, depth).map(Operand::Path),
        literal => unquoted(literal).map(Value::from).or_else(|| literal.parse().ok()).map(Operand::Literal),
    };
    let Some(at) = find_outside(text, |rest| rest.starts_with(['=', '!', '<', '>'])) else {
        return Some(Step::Filter(operand(text)?, None));
    };
    let right = text[at..].trim_start_matches(['=', '!', '<', '>']);
    let accepted = match &text[at..text.len() - right.len()] {
        "==" => vec![Equal],
        "!=" => vec![Less, Greater],
        "<" => vec![Less],
        "<=" => vec![Less, Equal],
        ">" => vec![Greater],
        ">=" => vec![Greater, Equal],
        _ => return None,
    };
    Some(Step::Filter(operand(&text[..at])?, Some((accepted, operand(right)?))))
}

fn children(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().collect(),
        Value::Object(map) => map.values().collect(),
        _ => Vec::new(),
    }
}

fn with_descendants<'v>(value: &'v Value, found: &mut Vec<&'v Value>) {
    let children = children(value);
    found.extend((!children.is_empty()).then_some(value));
    children.into_iter().for_each(|child| with_descendants(child, found));
}

fn walk<'v>(steps: &[Step], from: Vec<&'v Value>) -> Vec<&'v Value> {
    steps.iter().fold(from, |values, step| match step {
        Step::Union(alternatives) => alternatives.iter().flat_map(|steps| walk(steps, values.clone())).collect(),
        // A second `..` would visit each value once for each of its ancestors.
        Step::Descendants => {
            let mut found = Vec::new();
            values.into_iter().for_each(|value| with_descendants(value, &mut found));
            found.into_iter().unique_by(|value| std::ptr::from_ref(*value)).collect()
        }
        _ => values.into_iter().flat_map(|value| step.apply(value)).collect(),
    })
}

impl Step {
    fn apply<'v>(&self, value: &'v Value) -> Vec<&'v Value> {
        let items = value.as_array().map_or(&[][..], Vec::as_slice);
        let position = |index: i64| if index < 0 { items.len() as i64 + index } else { index };
        match self {
            Step::Field(name) => value.get(name).into_iter().collect(),
            Step::Index(index) => {
                usize::try_from(position(*index)).ok().and_then(|at| items.get(at)).into_iter().collect()
            }
            Step::Slice(from, to, by) => {
                let bound = |bound: Option<i64>, open| bound.map_or(open, |index| position(index).max(0) as usize);
                items.iter().take(bound(*to, items.len())).skip(bound(*from, 0)).step_by(*by).collect()
            }
            Step::Filter(left, test) => {
                let passes = |item: &&Value| {
                    let Some(left) = left.value(item) else { return false };
                    test.as_ref().is_none_or(|(accepted, right)| {
                        right.value(item).is_some_and(|right| accepted.contains(&compare(left, right)))
                    })
                };
                items.iter().filter(passes).collect()
            }
            _ => children(value),
        }
    }
}

fn compare(left: &Value, right: &Value) -> Ordering {
    match left.as_f64().zip(right.as_f64()) {
        Some((left, right)) => left.total_cmp(&right),
        None => text_of(left).cmp(&text_of(right)),
    }
}

impl Operand {
    fn value<'v>(&'v self, item: &'v Value) -> Option<&'v Value> {
        match self {
            Operand::Path(path) => path.find(item).first().copied(),
            Operand::Literal(value) => Some(value),
        }
    }
}

/// A string as it is, and anything else as JSON.
pub fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| json::compact(value), str::to_owned)
}

impl Path {
    /// One path. Its braces and its first dot may be left out, as in `--sort-by` and custom columns.
    pub fn parse(text: &str) -> Result<Path> {
        let bare = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')).unwrap_or(text).trim();
        let dotted = if bare.starts_with(['.', '$', '@', '[']) { bare.to_owned() } else { format!(".{bare}") };
        Path::nested(&dotted, 0).with_context(|| format!("{text} is no JSONPath such as .items[*].metadata.name"))
    }

    fn nested(text: &str, depth: usize) -> Option<Path> {
        // Within a range or a filter, kubectl takes `$` for the current item too.
        steps(text.trim_start_matches(['$', '@']), depth).map(Path)
    }

    pub fn find<'v>(&self, current: &'v Value) -> Vec<&'v Value> {
        walk(&self.0, vec![current])
    }
}

#[derive(Clone, Debug)]
pub struct Template(Vec<Piece>);

#[derive(Clone, Debug)]
enum Piece {
    Text(String),
    Values(Path),
    Range(Path, Template),
}

impl Template {
    pub fn parse(mut text: &str) -> Result<Template> {
        Template::parse_to_end(&mut text, 0)
    }

    fn parse_to_end(text: &mut &str, depth: usize) -> Result<Template> {
        let mut pieces = Vec::new();
        while let Some((before, rest)) = text.split_once('{') {
            pieces.push(Piece::Text(before.to_owned()));
            let end = find_outside(rest, |rest| rest.starts_with('}')).context("a {, [, ( or quote is not closed")?;
            let action = rest[..end].trim();
            *text = &rest[end + 1..];
            pieces.push(match (action.strip_prefix("range "), unquoted(action)) {
                _ if action == "end" && depth == 0 => bail!("an {{end}} has no {{range}}"),
                _ if action == "end" => return Ok(Template(pieces)),
                (Some(_), _) if depth == DEEPEST => bail!("ranges nest more than {DEEPEST} deep"),
                (Some(path), _) => Piece::Range(Path::parse(path)?, Template::parse_to_end(text, depth + 1)?),
                (None, Some(literal)) => Piece::Text(literal),
                (None, None) => Piece::Values(Path::parse(action)?),
            });
        }
        pieces.push(Piece::Text(std::mem::take(text).to_owned()));
        Ok(Template(pieces))
    }

    pub fn render(&self, current: &Value) -> String {
        let rendered = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Values(path) => path.find(current).into_iter().map(text_of).join(" "),
            Piece::Range(path, body) => path.find(current).into_iter().map(|item| body.render(item)).collect(),
        };
        self.0.iter().map(rendered).collect()
    }
}
