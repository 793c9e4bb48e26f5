//! The objects that a command line names, and the reason where there are none.

use anyhow::{Result, bail};
use itertools::Itertools;

use super::fields;
use super::resource::{self, Resource};
use crate::case::{Case, Object, kind};
use crate::cluster::selector::Selector;
use crate::query::miss::suggestion;
use crate::query::{Miss, View};
use crate::report::short_node_name;
use crate::wording::{list, shell_word};

/// A kind as typed, and perhaps a name.
#[derive(Clone, Debug)]
pub struct Target {
    pub kind: String,
    pub name: Option<String>,
}

impl Target {
    /// Reads `KIND[,KIND] [NAME...]` or `KIND/NAME...`.
    pub fn parse_all(words: &[String]) -> Result<Vec<Target>> {
        let target = |kind: &str, name: Option<&str>| Target { kind: kind.to_owned(), name: name.map(str::to_owned) };
        let targets: Option<Vec<Target>> = match words {
            [] => Some(Vec::new()),
            [kinds, names @ ..] if !kinds.contains('/') => {
                let names = names.iter().flat_map(|names| names.split(',')).map(Some).collect_vec();
                let names = if names.is_empty() { vec![None] } else { names };
                let is_mixed = names.iter().flatten().any(|name| name.contains('/'));
                (!is_mixed).then(|| kinds.split(',').cartesian_product(names).map(|(k, n)| target(k, n)).collect())
            }
            _ => (words.iter().flat_map(|word| word.split(',')))
                .map(|word| word.split_once('/').map(|(kind, name)| target(kind, Some(name))))
                .collect(),
        };
        let is_whole = |target: &Target| !target.kind.is_empty() && target.name.as_deref() != Some("");
        match targets.filter(|targets| targets.iter().all(is_whole)) {
            Some(targets) => Ok(targets),
            None => bail!("{}: give either KIND [NAME...] or KIND/NAME..., and the namespace with -n", words.join(" ")),
        }
    }

    /// The kind and name of a command line that must name one object.
    pub fn parse_one(words: &[String]) -> Result<(String, String)> {
        match Target::parse_all(words)?.as_slice() {
            [Target { kind, name: Some(name) }] => Ok((kind.clone(), name.clone())),
            _ => bail!("{}: give one object as KIND/NAME, such as pod/web-1", words.join(" ")),
        }
    }
}

pub struct Selection {
    pub targets: Vec<Target>,
    /// Without one, every namespace is searched.
    pub namespace: Option<String>,
    /// Whether a name may fit objects in several namespaces.
    pub all_namespaces: bool,
    pub labels: Selector,
    pub fields: Selector,
}

#[derive(Default)]
pub struct Selected<'a> {
    /// None is empty.
    pub groups: Vec<(Resource, Vec<Object<'a>>)>,
    /// Why a target has no objects, and whether that fails the command even if others have some.
    misses: Vec<(String, bool)>,
}

impl Selected<'_> {
    /// Ends a command that has printed the groups.
    pub fn conclude(&self, view: &View) -> Result<()> {
        let fails = self.groups.is_empty() || self.misses.iter().any(|(_, fails)| *fails);
        let mut reasons = self.misses.iter().map(|(reason, _)| reason.as_str());
        if fails {
            bail!(Miss(reasons.join(". ")));
        }
        reasons.for_each(view.note);
        Ok(())
    }
}

impl Selection {
    pub fn select<'a>(&self, view: &View<'a>) -> Result<Selected<'a>> {
        let mut selected = Selected::default();
        let wanted = self.fields.with_values("spec.nodeName", |typed| node_name(view.case, typed).to_owned());
        for target in &self.targets {
            let is_all = target.kind.eq_ignore_ascii_case("all");
            let before = selected.groups.len();
            for kind in if is_all { resource::ALL } else { &target.kind }.split(',') {
                let (resource, gathered) = self.gathered(view, kind, target.name.as_deref())?;
                if !is_all {
                    fields::check(view.case, &resource, &self.fields)?;
                }
                let passes = |object: &Object| {
                    self.labels.matches_labels(*object)
                        && wanted.matches_fields(*object)
                        && view.includes(object.created())
                };
                let objects = gathered.iter().copied().filter(passes).collect_vec();
                match selected.groups.last_mut() {
                    _ if objects.is_empty() && is_all => {}
                    _ if objects.is_empty() => {
                        let reason = self.why_none(view, &resource, target.name.as_deref(), gathered.len());
                        selected.misses.push((reason, target.name.is_some()));
                    }
                    Some((last, earlier)) if *last == resource => earlier.extend(objects),
                    _ => selected.groups.push((resource, objects)),
                }
            }
            if is_all && selected.groups.len() == before {
                let pods = &resource::named(view.case, "pods")?[0];
                let gathered = in_namespace(view.case, pods, self.namespace.as_deref()).len();
                selected.misses.push((self.why_none(view, pods, None, gathered), false));
            }
        }
        Ok(selected)
    }

    /// The objects before selectors apply. A name may pick among the groups that share a kind's name.
    fn gathered<'a>(&self, view: &View<'a>, kind: &str, name: Option<&str>) -> Result<(Resource, Vec<Object<'a>>)> {
        let (case, namespace) = (view.case, self.namespace.as_deref());
        let resources = resource::named(case, kind)?;
        let Some(name) = name else {
            let resource = resources[0].clone();
            if resources.len() > 1 && !resource.group.is_empty() && self.targets.iter().any(|typed| typed.kind == kind)
            {
                let mut names = resources.iter().map(|resource| resource.with_group(&resource.plural));
                (view.note)(&format!("{kind} means {}, not {}", names.next().unwrap_or_default(), names.join(" or ")));
            }
            let objects = match namespace {
                None => case.objects(resource.kind()),
                Some(_) => in_namespace(case, &resource, namespace),
            };
            return Ok((resource, objects));
        };
        let mut found = resources.iter().map(|resource| (resource, with_name(case, resource, namespace, name)));
        let (resource, objects) = found.find(|(_, objects)| !objects.is_empty()).unwrap_or((&resources[0], Vec::new()));
        if !self.all_namespaces {
            only_namespace(kind, name, objects.iter().map(|object| object.namespace()))?;
        }
        Ok((resource.clone(), objects))
    }

    fn why_none(&self, view: &View, resource: &Resource, name: Option<&str>, gathered: usize) -> String {
        let (case, plural) = (view.case, &resource.plural);
        let namespace = self.namespace.as_deref().filter(|_| resource.is_namespaced);
        let place = namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
        if gathered > 0 {
            let created =
                if view.window.is_open() { String::new() } else { format!(" and was created{}", view.during()) };
            return format!("none of the {gathered} {plural}{place} fits the selectors{created}");
        }
        let is_listed = case.was_listed(resource.kind(), namespace.unwrap_or_default());
        let Some(name) = name else {
            let mut lists = case.files().flat_map(|(_, member)| &member.lists).map(|(kind, _)| kind);
            let has_lists = lists.any(|(group, kind)| *group == resource.group && *kind == resource.kind);
            return match namespace {
                _ if is_listed => format!("no {plural} exist{place}"),
                None if has_lists => format!("no {plural} exist in the namespaces that were collected"),
                None => format!("{plural} were not collected, so some may exist"),
                Some(namespace) => {
                    format!(
                        "{plural}{place} were not collected, so some may exist{}",
                        nearest_namespace(case, namespace)
                    )
                }
            };
        };
        let (singular, others) = (resource.singular(), in_namespace(case, resource, namespace));
        let state = match (is_listed, others.len()) {
            (true, _) => "did not exist at the gather".to_owned(),
            (false, 0) => "was not collected, so it may exist".to_owned(),
            (false, number) => format!("is not among the {number} collected"),
        };
        let elsewhere = with_name(case, resource, None, name);
        let hint = match elsewhere.as_slice() {
            [] => suggestion(name, others.iter().map(|object| object.name())),
            _ => format!("; there is one in {}", list(elsewhere.iter().map(|object| object.namespace()), 5)),
        };
        let timeline = || {
            let flag = namespace.map(|namespace| format!(" -n {}", shell_word(namespace))).unwrap_or_default();
            format!("; logs may tell of it: `mustread timeline {}{flag}`", shell_word(&format!("{singular}/{name}")))
        };
        format!("{singular} {name}{place} {state}{}", if hint.is_empty() { timeline() } else { hint })
    }
}

/// A cluster-scoped kind ignores the namespace, as in `oc`.
pub fn in_namespace<'a>(case: &'a Case, resource: &Resource, namespace: Option<&str>) -> Vec<Object<'a>> {
    match namespace.filter(|_| resource.is_namespaced) {
        Some(namespace) => case.objects_in(resource.kind(), namespace),
        None => case.unparsed_objects(resource.kind()),
    }
}

pub fn with_name<'a>(case: &'a Case, resource: &Resource, namespace: Option<&str>, name: &str) -> Vec<Object<'a>> {
    let name = if resource.kind() == kind::NODE { node_name(case, name) } else { name };
    in_namespace(case, resource, namespace).into_iter().filter(|object| object.name() == name).collect()
}

/// The node that is meant by its name, its host name, or the short form that reports print if that fits only one.
pub fn node_name<'a>(case: &'a Case, typed: &'a str) -> &'a str {
    let named = case.node_named(typed);
    if case.object(kind::NODE, "", named).is_some() {
        return named;
    }
    let of_logs = case.coverage().iter().map(|covered| covered.node.as_str());
    let fits = |node: &&str| short_node_name(node) == Some(typed);
    let gathered = case.unparsed_objects(kind::NODE).into_iter().map(Object::name).filter(fits).collect_vec();
    let nodes = if gathered.is_empty() { of_logs.filter(fits).collect() } else { gathered };
    nodes.into_iter().all_equal_value().unwrap_or(named)
}

/// The namespace of a name that was given without one. Several are an error.
pub fn only_namespace<'a>(kind: &str, name: &str, found: impl IntoIterator<Item = &'a str>) -> Result<Option<&'a str>> {
    match found.into_iter().sorted_unstable().dedup().collect_vec().as_slice() {
        [] => Ok(None),
        [only] => Ok(Some(only)),
        several => bail!("{kind}/{name} is in namespaces {}; choose one with -n", list(several, 5)),
    }
}

fn namespaces(case: &Case) -> Vec<&str> {
    let of_files = case.files().map(|(_, member)| member.origin.namespace.as_str());
    let of_pods = case.unparsed_objects(kind::POD).into_iter().map(Object::namespace);
    case.unparsed_objects(kind::NAMESPACE)
        .into_iter()
        .map(Object::name)
        .chain(of_files)
        .chain(of_pods)
        .unique()
        .collect()
}

/// Suggests a namespace, unless this one was collected.
pub fn nearest_namespace(case: &Case, namespace: &str) -> String {
    let known = namespaces(case);
    if known.contains(&namespace) { String::new() } else { suggestion(namespace, known) }
}

pub fn require_namespace(case: &Case, namespace: &str) -> Result<()> {
    if !namespaces(case).contains(&namespace) {
        bail!(Miss(format!("namespace {namespace} was not collected{}", nearest_namespace(case, namespace))));
    }
    Ok(())
}
