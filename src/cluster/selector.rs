//! Label and field selectors, in the API server's grammar.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use itertools::Itertools;
use regex::Regex;

use crate::case::Object;
use crate::parse::document::Value;

#[derive(Clone, Debug, Default)]
pub struct Selector(Vec<(String, Test)>);

#[derive(Clone, Debug)]
enum Test {
    Exists,
    IsAbsent,
    In(Vec<String>),
    NotIn(Vec<String>),
    Above(i64),
    Below(i64),
}

static LABEL_TERM: LazyLock<Regex> = LazyLock::new(|| {
    let compared = r"\s*(==|!=|=|<|>)\s*([-A-Za-z0-9_.]*)";
    let listed = r"\s+(in|notin)\s*\(([-A-Za-z0-9_., ]*)\)";
    Regex::new(&format!(r"^(!?)\s*([-A-Za-z0-9_./]+)(?:{compared}|{listed})?$")).expect("a valid pattern")
});

/// Splits at the commas outside brackets.
fn terms(text: &str) -> impl Iterator<Item = &str> {
    let mut in_brackets = false;
    let is_separator = move |c: char| {
        in_brackets = (in_brackets || c == '(') && c != ')';
        c == ',' && !in_brackets
    };
    text.split(is_separator).map(str::trim).filter(|_| !text.trim().is_empty())
}

fn label_term(term: &str) -> Option<(String, Test)> {
    let parts = LABEL_TERM.captures(term)?;
    let either = |a, b| parts.get(a).or(parts.get(b)).map_or("", |part| part.as_str());
    let (operator, value) = (either(3, 5), either(4, 6));
    let values = value.split(',').map(|value| value.trim().to_owned()).collect();
    let test = match (&parts[1], operator) {
        ("!", "") => Test::IsAbsent,
        ("", "") => Test::Exists,
        ("", "=" | "==" | "in") => Test::In(values),
        ("", "!=" | "notin") => Test::NotIn(values),
        ("", ">") => Test::Above(value.parse().ok()?),
        ("", "<") => Test::Below(value.parse().ok()?),
        _ => return None,
    };
    Some((parts[2].to_owned(), test))
}

fn field_term(term: &str) -> Option<(String, Test)> {
    let (path, value) = term.split_once('=')?;
    let values = vec![value.trim_start_matches('=').trim().to_owned()];
    let (path, test) = match path.strip_suffix('!') {
        Some(path) => (path, Test::NotIn(values)),
        None => (path, Test::In(values)),
    };
    (!path.is_empty()).then(|| (path.trim().to_owned(), test))
}

impl Selector {
    pub fn of_labels(text: &str) -> Result<Selector> {
        let terms = terms(text).map(label_term).collect::<Option<_>>();
        terms.map(Selector).context("give terms such as app=web, tier!=db, 'env in (a,b)', app or '!app'")
    }

    pub fn of_fields(text: &str) -> Result<Selector> {
        let terms = terms(text).map(field_term).collect::<Option<_>>();
        terms.map(Selector).context("give terms such as status.phase=Running or spec.nodeName!=worker-1")
    }

    /// The `spec.selector` of a Service, a workload or a budget.
    pub fn of_owner(owner: Object) -> Selector {
        Selector::of(owner.get("spec.selector"))
    }

    /// A plain map of labels, or `matchLabels` and `matchExpressions`.
    pub fn of(selector: Value) -> Selector {
        let is_nested = selector.key("matchLabels").is_map() || selector.key("matchExpressions").is_list();
        let labels = if is_nested { selector.key("matchLabels") } else { selector };
        let equal = labels.entries().map(|(key, value)| (key.to_owned(), Test::In(vec![value.str().to_owned()])));
        Selector(equal.chain(Selector::of_expressions(selector.key("matchExpressions")).0).collect())
    }

    /// A list of keys, operators and values.
    pub fn of_expressions(list: Value) -> Selector {
        let expression = |term: Value| {
            let values: Vec<_> = term.key("values").items().map(|value| value.str().to_owned()).collect();
            let bound = values.first().and_then(|value| value.parse().ok());
            let test = match term.key("operator").str() {
                "In" => Test::In(values),
                "NotIn" => Test::NotIn(values),
                "Exists" => Test::Exists,
                "Gt" => Test::Above(bound.unwrap_or(i64::MAX)),
                "Lt" => Test::Below(bound.unwrap_or(i64::MIN)),
                _ => Test::IsAbsent,
            };
            (term.key("key").str().to_owned(), test)
        };
        Selector(list.items().map(expression).collect())
    }

    /// Each of its terms as a selector of its own, with its key.
    pub fn into_terms(self) -> impl Iterator<Item = (String, Selector)> {
        self.0.into_iter().map(|term| (term.0.clone(), Selector(vec![term])))
    }

    /// For a single term that turns objects away, what it turns away.
    pub fn avoided(&self) -> Option<Selector> {
        let (key, test) = match self.0.as_slice() {
            [(key, Test::NotIn(values))] => (key, Test::In(values.clone())),
            [(key, Test::IsAbsent)] => (key, Test::Exists),
            _ => return None,
        };
        Some(Selector(vec![(key.clone(), test)]))
    }

    /// Each key or path, with the values that it is compared with.
    pub fn terms(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.0.iter().map(|(key, test)| match test {
            Test::In(values) | Test::NotIn(values) => (key.as_str(), values.as_slice()),
            _ => (key.as_str(), &[][..]),
        })
    }

    /// A copy in which the values for one key or path are respelt.
    pub fn with_values(&self, key: &str, respell: impl Fn(&str) -> String) -> Selector {
        let mut copy = self.clone();
        for (_, test) in copy.0.iter_mut().filter(|(own, _)| own == key) {
            if let Test::In(values) | Test::NotIn(values) = test {
                values.iter_mut().for_each(|value| *value = respell(value));
            }
        }
        copy
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches_labels(&self, object: Object) -> bool {
        self.matches(object.get("metadata.labels"))
    }

    pub fn matches(&self, labels: Value) -> bool {
        self.0.iter().all(|(key, test)| {
            let label = labels.key(key);
            test.holds(label.offset().map(|_| label.str()))
        })
    }

    /// Any path is a field. One that is left out has Go's zero value.
    pub fn matches_fields(&self, object: Object) -> bool {
        self.0.iter().all(|(path, test)| {
            let value = object.get(if path == "source" { "source.component" } else { path });
            let zeros = ["", "false", "0"].into_iter();
            match test {
                _ if value.exists() => test.holds(Some(value.str())),
                Test::NotIn(_) => zeros.map(Some).all(|zero| test.holds(zero)),
                _ => zeros.map(Some).any(|zero| test.holds(zero)),
            }
        })
    }
}

impl Test {
    fn holds(&self, value: Option<&str>) -> bool {
        let is_among = |values: &[String]| values.iter().any(|listed| Some(listed.as_str()) == value);
        let number = || value?.parse::<i64>().ok();
        match self {
            Test::Exists => value.is_some(),
            Test::IsAbsent => value.is_none(),
            Test::In(values) => is_among(values),
            Test::NotIn(values) => !is_among(values),
            Test::Above(bound) => number().is_some_and(|number| number > *bound),
            Test::Below(bound) => number().is_some_and(|number| number < *bound),
        }
    }
}

/// `a=b,c=d`, the form in which `oc` prints labels.
pub fn pairs(map: Value) -> String {
    let mut pairs: Vec<_> = map.entries().map(|(key, value)| format!("{key}={}", value.str())).collect();
    pairs.sort_unstable();
    pairs.join(",")
}

/// The form in which `-l` takes it.
impl std::fmt::Display for Selector {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let term = |(key, test): &(String, Test)| match test {
            Test::Exists => key.clone(),
            Test::IsAbsent => format!("!{key}"),
            Test::In(values) if values.len() == 1 => format!("{key}={}", values.concat()),
            Test::In(values) => format!("{key} in ({})", values.join(",")),
            Test::NotIn(values) => format!("{key} notin ({})", values.join(",")),
            Test::Above(bound) => format!("{key}>{bound}"),
            Test::Below(bound) => format!("{key}<{bound}"),
        };
        out.write_str(&self.0.iter().map(term).collect::<Vec<_>>().join(","))
    }
}

/// A `LabelSelector`, or a plain map of labels, as `oc get` prints it: sorted, and with `in` kept for one value.
pub fn listed(selector: Value) -> String {
    let Selector(mut terms) = Selector::of(selector);
    let equalities = terms.len() - selector.key("matchExpressions").items().count();
    let term = |(position, (key, test)): (usize, &mut (String, Test))| {
        if let Test::In(values) | Test::NotIn(values) = test {
            values.sort();
        }
        let text = match test {
            Test::In(values) if position >= equalities => format!("{key} in ({})", values.join(",")),
            _ => Selector(vec![(key.clone(), test.clone())]).to_string(),
        };
        (key.clone(), text)
    };
    terms.iter_mut().enumerate().map(term).sorted().map(|(_, text)| text).join(",")
}
