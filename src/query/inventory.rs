//! `version` and `api-resources`: what a case is, and which kinds it holds.

use std::io::Write;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::objects::resource;
use super::{Miss, View, table};
use crate::wording::printable;

pub fn versions(view: &View, out: &mut dyn Write) -> Result<()> {
    let cluster = crate::report::describe_cluster(view.case);
    for (label, version) in [("Server", cluster.version), ("Kubernetes", cluster.kubernetes_version)] {
        writeln!(out, "{label} Version: {}", printable(version.as_deref().unwrap_or("not collected")))?;
    }
    Ok(())
}

pub fn kinds(view: &View, out: &mut dyn Write) -> Result<()> {
    let resources = resource::collected(view.case);
    if resources.is_empty() {
        bail!(Miss("no objects were collected".to_owned()));
    }
    let rows = resources.iter().sorted_by_key(|it| (&it.group, &it.plural)).map(|it| {
        let objects = view.case.unparsed_objects(it.kind());
        // An item of a typed list need not state its version.
        let stated = objects.first().map(|first| first.get("apiVersion").str()).filter(|version| !version.is_empty());
        let short = it.names().filter(|name| *name != it.plural && *name != it.singular()).join(",");
        let (is_namespaced, number) = (it.is_namespaced.to_string(), objects.len().to_string());
        table::row(&[&it.plural, &short, stated.unwrap_or(&it.group), &is_namespaced, &it.kind, &number])
    });
    let header = table::row(&["NAME", "SHORTNAMES", "APIVERSION", "NAMESPACED", "KIND", "COLLECTED"]);
    Ok(out.write_all(table::render([header].into_iter().chain(rows)).as_bytes())?)
}
