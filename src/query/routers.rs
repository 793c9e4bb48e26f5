//! `haproxy backends`: the Routes that each router was configured to serve, and with which pods.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::{Miss, View, table};
use crate::case::{Case, FileId, Place};
use crate::wording::after;

const TERMINATIONS: [(&str, &str); 4] =
    [("be_http", "none"), ("be_edge_http", "edge"), ("be_secure", "reencrypt"), ("be_tcp", "passthrough")];

#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Backend {
    namespace: String,
    route: String,
    termination: &'static str,
    /// Each server's Service and address.
    servers: Vec<(String, String)>,
}

fn read(case: &Case, file: FileId) -> Vec<(Backend, Place)> {
    let (mut backends, mut is_inside) = (Vec::<(Backend, Place)>::new(), false);
    case.each_line(file, 1, |line, text| {
        let text = String::from_utf8_lossy(text);
        match *text.split_whitespace().collect_vec() {
            ["backend", name, ..] => {
                let backend = name.splitn(3, ':').next_tuple().and_then(|(sort, namespace, route)| {
                    let (_, termination) = TERMINATIONS.into_iter().find(|(prefix, _)| *prefix == sort)?;
                    Some(Backend {
                        namespace: namespace.to_owned(),
                        route: route.to_owned(),
                        termination,
                        servers: Vec::new(),
                    })
                });
                is_inside = backend.is_some();
                backends.extend(backend.map(|backend| (backend, Place { file, line, column: 0 })));
            }
            ["server", name, address, ..] if is_inside => {
                // `pod:POD:SERVICE:…`, or `ept:SERVICE:…` for an endpoint without a pod. Others are spare slots.
                let service = match *name.split(':').collect_vec() {
                    ["pod", _, service, ..] | ["ept", service, ..] => service,
                    _ => return true,
                };
                backends
                    .last_mut()
                    .into_iter()
                    .for_each(|(it, _)| it.servers.push((service.to_owned(), address.to_owned())));
            }
            _ => {}
        }
        true
    });
    backends
}

/// Routers that agree on a backend share a row, so one that lags behind shows as a second.
pub fn backends(view: &View, namespace: Option<&str>, out: &mut dyn Write) -> Result<()> {
    let configs = view.case.files().filter(|(_, member)| member.path.ends_with("haproxy.config")).collect_vec();
    if configs.is_empty() {
        bail!(Miss("no router's haproxy.config was collected".to_owned()));
    }
    let mut routers = BTreeMap::<_, (usize, Place)>::new();
    for (file, member) in configs {
        let controller = member.path.rsplit('/').nth(2).unwrap_or_default();
        for (mut backend, place) in
            read(view.case, file).into_iter().filter(|(it, _)| namespace.is_none_or(|wanted| wanted == it.namespace))
        {
            backend.servers.sort();
            routers.entry((backend, controller)).or_insert((0, place)).0 += 1;
        }
    }
    if routers.is_empty() {
        bail!(Miss(format!("the routers have no backend{}", after(" in namespace ", namespace.unwrap_or_default()))));
    }
    let rows = routers.iter().map(|((backend, controller), (routers, place))| {
        let services = backend.servers.iter().map(|(service, _)| service).dedup().join(",");
        let servers = crate::wording::list(backend.servers.iter().map(|(_, address)| address), 3);
        let servers = if servers.is_empty() { "<none>" } else { &servers };
        let Backend { namespace, route, termination, .. } = backend;
        table::row(&[
            namespace,
            route,
            controller,
            &routers.to_string(),
            termination,
            &services,
            servers,
            &view.citation(*place),
        ])
    });
    let header =
        table::row(&["NAMESPACE", "ROUTE", "CONTROLLER", "ROUTERS", "TERMINATION", "SERVICES", "SERVERS", "FILE"]);
    Ok(out.write_all(table::render([header].into_iter().chain(rows)).as_bytes())?)
}
