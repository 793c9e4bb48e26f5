//! `audit`: the API servers' requests in order of time, or who made the most.

use std::io::Write;

use anyhow::{Result, bail};
use foldhash::HashMap;
use itertools::Itertools;
use memchr::memmem::Finder;
use serde::Serialize;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::objects::resource;
use super::order::{Copies, Row, read_by_time};
use super::search::{self, Part};
use super::{Miss, View, lines, table};
use crate::layout::{Format, source};
use crate::parse::audit::{self, Record};
use crate::time::{Span, Time};
use crate::wording::printable;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Field {
    User,
    Verb,
    Resource,
    Code,
    Namespace,
    Agent,
}

/// Each list accepts any of its values, and an empty one everything.
pub struct Audit {
    pub verbs: Vec<String>,
    /// As `oc` names them, perhaps with `/subresource`.
    pub resources: Vec<String>,
    pub names: Vec<String>,
    pub users: Vec<String>,
    pub namespace: Option<String>,
    /// `403`, or `5xx`.
    pub codes: Vec<String>,
    pub failed_only: bool,
    pub slower_than: Option<Span>,
    pub all_stages: bool,
    pub top: Option<Field>,
    pub limit: usize,
    pub json: bool,
    pub cite: bool,
}

#[derive(Serialize)]
struct Request {
    verb: String,
    code: u16,
    seconds: Option<f64>,
    user: String,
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

/// `*` stands for any text.
fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    between.and_then(|text| middle.split('*').try_fold(text, |text, piece| Some(text.split_once(piece)?.1))).is_some()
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
        let resources = self.resources.iter().map(|typed| Wanted::new(view, typed)).collect_vec();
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
        let (mut copies, mut total, mut tally) = (Copies::default(), 0, HashMap::<String, (usize, usize)>::default());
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
                let Some(field) = self.top else { return self.write(view, row, total == 1, out) };
                let is_failed = row.content.code >= 400;
                let (all, failed) = tally.entry(row.content.into_field(field)).or_default();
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
        self.top.map_or(Ok(()), |field| self.write_top(field, tally, total, out))
    }

    /// The longest text that every wanted record holds as it is. It may be empty.
    fn literal(&self) -> &str {
        let lists = [&self.names[..], &self.users, self.namespace.as_slice()];
        let pieces = lists.into_iter().filter_map(|list| list.iter().exactly_one().ok());
        let plain = pieces.flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && !"-.:".contains(c)));
        plain.max_by_key(|piece| piece.len()).unwrap_or_default()
    }

    fn accepts(&self, record: &Record, resources: &[Wanted]) -> bool {
        let (target, code) = (&record.object_ref, record.response_status.code);
        let allows =
            |patterns: &[String], text: &str| patterns.is_empty() || patterns.iter().any(|pattern| fits(pattern, text));
        // A watch lasts minutes by design.
        let is_slow = |least| (record.verb != "watch" || !self.verbs.is_empty()) && duration(record) > Some(least);
        (self.all_stages || !matches!(&*record.stage, "RequestReceived" | "ResponseStarted"))
            && allows(&self.verbs, &record.verb)
            && allows(&self.names, &target.name)
            && allows(&self.users, &record.user.username)
            && allows(self.namespace.as_slice(), &target.namespace)
            && (self.codes.is_empty()
                || self.codes.iter().any(|wanted| code.to_string().starts_with(wanted.trim_end_matches('x'))))
            && (!self.failed_only || code >= 400)
            && self.slower_than.is_none_or(is_slow)
            && (resources.is_empty() || resources.iter().any(|wanted| wanted.is(target)))
    }

    /// The columns have fixed widths, so that rows can be written as they come.
    fn write(&self, view: &View, row: Row<Request>, is_first: bool, out: &mut dyn Write) -> Result<()> {
        if self.json {
            return view.write_json(out, row.at, row.place, row.content);
        }
        let mut line = |[time, code, took, verb, user, request]: [&str; 6]| {
            writeln!(out, "{}", printable(&format!("{time:23}  {code:4}  {took:>6}  {verb:16}  {user:54}  {request}")))
        };
        if is_first {
            line(["TIME", "CODE", "TOOK", "VERB", "USER", "REQUEST"])?;
        }
        let Request { verb, code, seconds, user, mut uri, message, .. } = row.content;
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
        Ok(line([&view.precise(row.at), &code.to_string(), &took, &verb, &user, &uri])?)
    }

    fn write_top(
        &self,
        field: Field,
        tally: HashMap<String, (usize, usize)>,
        total: usize,
        out: &mut dyn Write,
    ) -> Result<()> {
        let name =
            clap::ValueEnum::to_possible_value(&field).map(|value| value.get_name().to_owned()).unwrap_or_default();
        let ranked = tally.into_iter().sorted_unstable_by(|a, b| (b.1.0, &a.0).cmp(&(a.1.0, &b.0))).take(self.limit);
        let mut rows = vec![table::row(&["REQUESTS", "SHARE", "FAILED", &name.to_uppercase()])];
        for (value, (all, failed)) in ranked {
            if self.json {
                writeln!(out, "{}", json!({&name: value, "count": all, "failed": failed}))?;
            }
            let share = format!("{:.1}%", 100.0 * all as f64 / total as f64);
            let value = if value.is_empty() { "<none>".to_owned() } else { value };
            rows.push(vec![all.to_string(), share, failed.to_string(), value]);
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
            verb: record.verb.into(),
            code: record.response_status.code,
            user: record.user.username.into(),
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

    fn into_field(self, field: Field) -> String {
        match field {
            Field::User => self.user,
            Field::Verb => self.verb,
            Field::Resource if self.group.is_empty() => self.resource,
            Field::Resource => format!("{}.{}", self.resource, self.group),
            Field::Code => self.code.to_string(),
            Field::Namespace => self.namespace,
            Field::Agent => self.agent.split('/').next().unwrap_or_default().to_owned(),
        }
    }
}
