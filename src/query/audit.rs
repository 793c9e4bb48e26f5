//! `audit`: the API servers' requests in order of time, or who made the most.

use std::cmp::Reverse;
use std::io::Write;

use anyhow::{Result, bail};
use foldhash::HashMap;
use itertools::Itertools;
use memchr::memmem::Finder;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::objects::resource;
use super::order::{Copies, Row, read_by_time};
use super::search::{self, Part};
use super::{Miss, View, lines, table};
use crate::cluster::change::Author;
use crate::layout::{Format, source};
use crate::parse::audit::{self, Record};
use crate::time::{Span, Time};
use crate::wording::{after, fits, given, printable};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Field {
    User,
    Verb,
    Resource,
    Code,
    Namespace,
    Agent,
    Name,
    /// The client's address
    Address,
    Minute,
}

/// Each list accepts any of its values, and an empty one everything. A value that starts with `!` is refused instead.
pub struct Audit {
    pub verbs: Vec<String>,
    /// As `oc` names them, perhaps with `/subresource`.
    pub resources: Vec<String>,
    pub names: Vec<String>,
    pub users: Vec<String>,
    pub people_only: bool,
    pub addresses: Vec<String>,
    pub namespace: Option<String>,
    /// `403`, or `5xx`.
    pub codes: Vec<String>,
    pub failed_only: bool,
    pub slower_than: Option<Span>,
    pub all_stages: bool,
    /// Count by these. With the minute first, the counts are in order of time, and `limit` holds for each minute.
    pub top: Vec<Field>,
    pub limit: usize,
    pub wide: bool,
    pub json: bool,
    pub cite: bool,
}

#[derive(Serialize)]
struct Request {
    verb: String,
    code: u16,
    seconds: Option<f64>,
    user: String,
    impersonated: String,
    address: String,
    agent: String,
    uri: String,
    resource: String,
    subresource: String,
    group: String,
    namespace: String,
    name: String,
    message: String,
    stage: String,
    id: String,
    #[serde(skip)]
    fingerprint: u64,
}

/// For each combination of values, how many requests had it, and how many of them failed.
type Tally = HashMap<Vec<String>, (usize, usize)>;

/// Whether none of the refused values holds, and one of the wanted ones does, if there are any.
fn accepts(values: &[String], holds: impl Fn(&str) -> bool) -> bool {
    let mut wanted = values.iter().filter(|value| !value.starts_with('!')).peekable();
    !values.iter().filter_map(|value| value.strip_prefix('!')).any(&holds)
        && (wanted.peek().is_none() || wanted.any(|value| holds(value)))
}

fn duration(record: &Record) -> Option<Span> {
    Some(Time::parse(&record.stage_timestamp)? - Time::parse(&record.request_received_timestamp)?)
}

impl Audit {
    pub fn run(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        let case = view.case;
        let files = case.files().filter(|(_, member)| member.origin.format == Format::Audit && member.size() > 0);
        let files = files.map(|(file, _)| file).collect_vec();
        if files.is_empty() {
            bail!(Miss(
                "audit logs were not collected; ask for `oc adm must-gather -- /usr/bin/gather_audit_logs`".into()
            ));
        }
        let resources = self.resources.iter().map(|typed| typed.strip_prefix('!').unwrap_or(typed));
        let resources = resources.map(|typed| (typed, Wanted::new(view, typed))).collect();
        let literal = self.literal();
        let parts = search::parts(case, files, view.window);
        let finder = Finder::new(literal);
        let read = |part: &Part, text: &[u8]| {
            let find = |from: usize| finder.find(&text[from..]).map(|at| from + at..from + at);
            let rows = lines::candidates(part, text, find).filter_map(|line| {
                let record = audit::parse(line.text).filter(|record| self.accepts(record, &resources))?;
                let at = Time::parse(&record.stage_timestamp);
                view.includes(at).then(|| Row { at, place: line.place, content: Request::new(record, line.text) })
            });
            rows.collect_vec()
        };
        let (mut copies, mut total, mut tally) = (Copies::default(), 0, Tally::default());
        read_by_time(
            case,
            parts,
            |text| finder.find(text).is_some(),
            read,
            |row| {
                if copies.is_copy(row.at, row.place.file, row.content.fingerprint) {
                    return Ok(());
                }
                total += 1;
                if self.top.is_empty() {
                    return self.write(view, row, total == 1, out);
                }
                let is_failed = row.content.code >= 400;
                let (all, failed) =
                    tally.entry(self.top.iter().map(|field| self.value(view, &row, *field)).collect()).or_default();
                (*all, *failed) = (*all + 1, *failed + usize::from(is_failed));
                Ok(())
            },
        )?;
        if total == 0 {
            let ends = case.covered(source::AUDIT).flat_map(|covered| [covered.from, covered.to]).minmax();
            let span = ends.into_option().map(|(from, to)| {
                format!("; the audit logs span {} to {}", view.date_and_time(from), view.date_and_time(to))
            });
            (view.note)(&format!("no request matches{}{}", view.during(), span.unwrap_or_default()));
            return Ok(());
        }
        if self.top.is_empty() { Ok(()) } else { self.write_top(tally, total, out) }
    }

    /// The longest text that every wanted record holds as it is. It may be empty.
    fn literal(&self) -> &str {
        let lists = [&self.names[..], &self.users, self.namespace.as_slice()];
        let pieces =
            lists.into_iter().filter_map(|list| list.iter().exactly_one().ok()).filter(|it| !it.starts_with('!'));
        let plain = pieces.flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && !"-.:".contains(c)));
        plain.max_by_key(|piece| piece.len()).unwrap_or_default()
    }

    fn accepts(&self, record: &Record, resources: &HashMap<&str, Wanted>) -> bool {
        let (target, code) = (&record.object_ref, record.response_status.code);
        let allows = |patterns: &[String], text: &str| accepts(patterns, |pattern| fits(pattern, text));
        let users = || {
            [&record.user, &record.impersonated_user].into_iter().map(|it| &*it.username).filter(|it| !it.is_empty())
        };
        // A watch lasts minutes by design.
        let is_slow = |least| (record.verb != "watch" || !self.verbs.is_empty()) && duration(record) > Some(least);
        (self.all_stages || !matches!(&*record.stage, "RequestReceived" | "ResponseStarted"))
            && allows(&self.verbs, &record.verb)
            && allows(&self.names, &target.name)
            && accepts(&self.users, |pattern| users().any(|user| fits(pattern, user)))
            && (!self.people_only || users().any(Author::is_person))
            && allows(&self.addresses, record.address())
            && allows(self.namespace.as_slice(), &target.namespace)
            && accepts(&self.codes, |wanted| code.to_string().starts_with(wanted.trim_end_matches('x')))
            && (!self.failed_only || code >= 400)
            && self.slower_than.is_none_or(is_slow)
            && accepts(&self.resources, |typed| resources[typed].is(target))
    }

    /// The columns have fixed widths, so that rows can be written as they come.
    fn write(&self, view: &View, row: Row<Request>, is_first: bool, out: &mut dyn Write) -> Result<()> {
        if self.json {
            return view.write_json(out, row.at, row.place, row.content);
        }
        let mut line = |[time, code, took, verb, user, address, request]: [&str; 7]| {
            let request = if self.wide { format!("{address:15}  {request}") } else { request.to_owned() };
            writeln!(out, "{}", printable(&format!("{time:23}  {code:4}  {took:>6}  {verb:16}  {user:54}  {request}")))
        };
        if is_first {
            line(["TIME", "CODE", "TOOK", "VERB", "USER", "ADDRESS", "REQUEST"])?;
        }
        let Request { verb, code, seconds, user, impersonated, address, mut uri, message, .. } = row.content;
        let user = user + &after(" as ", impersonated);
        if code >= 400 && !message.is_empty() {
            uri += &format!("  {message}");
        }
        if self.cite {
            uri += &format!("  {}", view.citation(row.place));
        }
        let took = seconds.map_or("-".to_owned(), |seconds| match seconds {
            ..1.0 => format!("{:.0}ms", seconds * 1e3),
            ..60.0 => format!("{seconds:.1}s"),
            _ => Span::from_seconds(seconds).to_string(),
        });
        Ok(line([&view.precise(row.at), &code.to_string(), &took, &verb, &user, &address, &uri])?)
    }

    fn value(&self, view: &View, row: &Row<Request>, field: Field) -> String {
        let request = &row.content;
        match field {
            Field::User => request.user.clone(),
            Field::Verb => request.verb.clone(),
            Field::Resource => request.resource.clone() + &after(".", &request.group),
            Field::Code => request.code.to_string(),
            Field::Namespace => request.namespace.clone(),
            Field::Agent => request.agent.split('/').next().unwrap_or_default().to_owned(),
            Field::Name => request.name.clone(),
            Field::Address => request.address.clone(),
            Field::Minute if self.json => row.at.map(|at| at.format("%FT%R:00Z")).unwrap_or_default(),
            Field::Minute => row.at.map(|at| view.format(at, "%F %R")).unwrap_or_default(),
        }
    }

    fn write_top(&self, tally: Tally, total: usize, out: &mut dyn Write) -> Result<()> {
        let names = self.top.iter().map(|field| format!("{field:?}").to_lowercase()).collect_vec();
        let minute = |values: &[String]| if self.top[0] == Field::Minute { values[0].clone() } else { String::new() };
        let ranked = tally
            .into_iter()
            .sorted_by_cached_key(|(values, (all, _))| (minute(values), Reverse(*all), values.clone()));
        let ranked = ranked.collect_vec();
        let shown = ranked.chunk_by(|a, b| minute(&a.0) == minute(&b.0)).flat_map(|rows| rows.iter().take(self.limit));
        let mut rows = vec![table::row(&["REQUESTS", "SHARE", "FAILED"])];
        rows[0].extend(names.iter().map(|name| name.to_uppercase()));
        for (values, (all, failed)) in shown {
            if self.json {
                let keys = names.iter().cloned().zip(values.iter().map(|value| value.as_str().into()));
                let counts = [("count".to_owned(), (*all).into()), ("failed".to_owned(), (*failed).into())];
                writeln!(out, "{}", serde_json::Value::Object(keys.chain(counts).collect()))?;
            }
            let share = format!("{:.1}%", 100.0 * *all as f64 / total as f64);
            let values = values.iter().map(|value| given(value).unwrap_or("<none>").to_owned());
            rows.push([all.to_string(), share, failed.to_string()].into_iter().chain(values).collect());
        }
        if !self.json {
            out.write_all(table::render(rows).as_bytes())?;
        }
        Ok(())
    }
}

/// A `--resource`. Most resources in an audit log were never gathered, so an unknown name is taken as it is.
struct Wanted {
    plural: String,
    group: Option<String>,
    subresource: Option<String>,
}

impl Wanted {
    fn new(view: &View, typed: &str) -> Wanted {
        let typed = typed.to_lowercase();
        let (kind, subresource) =
            typed.split_once('/').map_or((&*typed, None), |(kind, sub)| (kind, Some(sub.to_owned())));
        let (name, group) = kind.split_once('.').map_or((kind, None), |(name, group)| (name, Some(group.to_owned())));
        // OpenShift's projects are a resource of their own here.
        let known = resource::named(view.case, kind).ok().filter(|_| !name.starts_with("project"));
        match known.and_then(|resources| resources.into_iter().next()) {
            Some(known) => Wanted { plural: known.plural, group: group.and(Some(known.group)), subresource },
            None => Wanted { plural: name.to_owned(), group, subresource },
        }
    }

    fn is(&self, target: &audit::Target) -> bool {
        fits(&self.plural, &target.resource)
            && self.group.as_ref().is_none_or(|group| *group == target.api_group)
            && self.subresource.as_ref().is_none_or(|subresource| *subresource == target.subresource)
    }
}

impl Request {
    fn new(record: Record, line: &[u8]) -> Request {
        Request {
            seconds: duration(&record).map(Span::as_seconds),
            address: record.address().to_owned(),
            verb: record.verb.into(),
            code: record.response_status.code,
            user: record.user.username.into(),
            impersonated: record.impersonated_user.username.into(),
            agent: record.user_agent.into(),
            uri: record.uri.into(),
            resource: record.object_ref.resource.into(),
            subresource: record.object_ref.subresource.into(),
            group: record.object_ref.api_group.into(),
            namespace: record.object_ref.namespace.into(),
            name: record.object_ref.name.into(),
            message: record.response_status.message.into(),
            stage: record.stage.into(),
            id: record.id.into(),
            fingerprint: xxh3_64(line),
        }
    }
}
