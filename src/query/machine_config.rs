//! `machine-config`: the decoded files and units of a MachineConfig, and the difference of two.

use std::io::Write;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::miss::suggestion;
use super::{Miss, View, table};
use crate::case::{Case, Object, Place, kind};
use crate::cluster::Node;
use crate::cluster::machine_config::{self, KIND};
use crate::wording::{list, printable};

/// The config that a name, `node/NAME` or `mcp/NAME` has now, and the one that it is heading for.
fn current_and_desired<'a>(case: &'a Case, typed: &'a str) -> Result<[&'a str; 2]> {
    let (sort, name) = typed.split_once('/').unwrap_or(("mc", typed));
    let find = |kind, name: &str| case.object(kind, "", name).ok_or_else(|| Miss(format!("{typed} was not collected")));
    Ok(match &*sort.to_lowercase() {
        "mc" | "machineconfig" | "machineconfigs" => [name; 2],
        "no" | "node" | "nodes" => {
            let node = find(kind::NODE, case.node_named(name))?;
            ["currentConfig", "desiredConfig"].map(|key| node.machine_config(key).str())
        }
        "mcp" | "machineconfigpool" | "machineconfigpools" => {
            let pool = find(kind::MACHINE_CONFIG_POOL, name)?;
            ["status.configuration.name", "spec.configuration.name"].map(|path| pool.get(path).str())
        }
        _ => bail!("{typed}: give a MachineConfig's name, node/NAME or mcp/NAME"),
    })
}

fn named<'a>(case: &'a Case, name: &str) -> Result<Object<'a>> {
    let nearest = || suggestion(name, case.unparsed_objects(KIND).into_iter().map(Object::name));
    Ok(case
        .object(KIND, "", name)
        .ok_or_else(|| Miss(format!("MachineConfig \"{name}\" was not collected{}", nearest())))?)
}

fn write_lines(text: &str, out: &mut dyn Write) -> Result<()> {
    Ok(text.lines().try_for_each(|line| writeln!(out, "{}", printable(line)))?)
}

/// Lists what a config holds, or prints one entry, which the end of its path can name.
pub fn extract(view: &View, config: &str, wanted: Option<&str>, out: &mut dyn Write) -> Result<()> {
    let config = named(view.case, current_and_desired(view.case, config)?[0])?;
    let entries = machine_config::entries(config);
    let Some(wanted) = wanted else {
        let listed = entries
            .iter()
            .filter(|(name, entry)| !name.ends_with("(mode)") && (name.starts_with('/') || !entry.text().is_empty()));
        let rows = listed.map(|(name, entry)| vec![entry.text().len().to_string(), name.clone()]);
        return Ok(out.write_all(table::render([table::row(&["BYTES", "NAME"])].into_iter().chain(rows)).as_bytes())?);
    };
    let ending = format!("/{wanted}");
    match entries.keys().filter(|name| *name == wanted || name.ends_with(&ending)).collect_vec()[..] {
        [name] => write_lines(&entries[name].text(), out),
        [] => {
            let nearest = suggestion(wanted, entries.keys().filter_map(|name| name.rsplit('/').next()));
            bail!(Miss(format!("{} has no file or unit {wanted}{nearest}", config.name())))
        }
        ref several => bail!("{wanted} can mean {}; give the whole path", list(several, 5)),
    }
}

/// A unified diff. A node or a pool alone is compared with what it is heading for, or else with the config before.
pub fn diff(view: &View, before: &str, after: Option<&str>, out: &mut dyn Write) -> Result<()> {
    let case = view.case;
    let [current, desired] = current_and_desired(case, before)?;
    let (before, after) = match after {
        Some(after) => (named(case, current)?, named(case, current_and_desired(case, after)?[0])?),
        None if current != desired => (named(case, current)?, named(case, desired)?),
        None => {
            let config = named(case, current)?;
            let siblings = machine_config::rendered_for(case, machine_config::pool_of(current).unwrap_or_default());
            let earlier = siblings.into_iter().take_while(|other| other.name() != current).last();
            (
                earlier.ok_or_else(|| Miss(format!("no config was rendered before {current}; name two to compare")))?,
                config,
            )
        }
    };
    let differing = machine_config::differing(before, after);
    if differing.is_empty() {
        (view.note)(&format!("{} and {} put the same on a node", before.name(), after.name()));
    }
    for (name, old, new) in differing {
        let label = |config: Object, text: &Option<String>| match text {
            Some(_) => format!("{}:{name}", config.name()),
            None => "/dev/null".to_owned(),
        };
        let lines =
            similar::TextDiff::from_lines(old.as_deref().unwrap_or_default(), new.as_deref().unwrap_or_default());
        let hunks = lines.unified_diff().missing_newline_hint(false).to_string();
        write_lines(&format!("--- {}\n+++ {}\n{hunks}", label(before, &old), label(after, &new)), out)?;
    }
    Ok(())
}

/// The decoded lines of all configs' files that match, each with its path, at the line that encodes it.
pub fn lines_matching(case: &Case, pattern: &regex::bytes::Regex) -> Vec<(Place, String)> {
    let files = case.objects(KIND).into_iter().flat_map(machine_config::entries).filter(|(_, entry)| entry.is_file);
    let lines = files.flat_map(|(path, file)| {
        let text = file.text();
        let matching = text.lines().filter(|line| pattern.is_match(line.as_bytes()));
        matching.map(|line| (file.place(), format!("{path}: {line}"))).collect_vec()
    });
    lines.sorted_by_key(|(place, _)| *place).collect()
}
