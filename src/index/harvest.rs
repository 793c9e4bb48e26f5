//! What the workers find, and how it is merged so that the result does not depend on who found what.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::catalog::{Catalog, Damage, Hit, KindTable, LogSpan, Member, Piece, SignalCatalog};
use super::pass::Registered;
use super::series::{Limit, Series};
use super::store::{Section, Store};
use crate::parse::object::{Found, GroupKind, Header};
use crate::signature::{BUILT_INTO_SCAN, Signatures};

#[derive(Default)]
pub struct Harvest {
    pub pieces: Vec<(u32, Piece)>,
    /// With the member and the first line of the piece.
    pub spans: Vec<(u32, u32, LogSpan)>,
    pub objects: Vec<(u32, Found)>,
    pub hits: Hits,
}

/// Hits by signature, member and object. Each series is bounded, so memory follows objects and not log bytes.
#[derive(Default)]
pub struct Hits {
    series: HashMap<(u32, u32, u64), Series>,
    /// Members' final numbers, once they are known.
    renumbering: Option<Vec<u32>>,
}

/// Where a scan puts its hits.
pub trait Sink {
    /// Whether error lines may come a minute at a time.
    const TAKES_MINUTES: bool;

    /// `signature` counts the scan's own signals first, and then the run's signatures.
    fn add(&mut self, signature: usize, object: u64, limit: Limit, hit: Hit);
}

impl Sink for Hits {
    const TAKES_MINUTES: bool = true;

    fn add(&mut self, signature: usize, object: u64, limit: Limit, hit: Hit) {
        self.series.entry((signature as u32, hit.member, object)).or_insert_with(|| Series::new(limit)).add(hit);
    }
}

/// Keeps only the hits that pass a test.
pub struct Sieve<'a, Test> {
    pub hits: &'a mut Hits,
    pub passes: Test,
    pub keeps_every_line: bool,
}

impl<Test: Fn(&Hit) -> bool> Sink for Sieve<'_, Test> {
    const TAKES_MINUTES: bool = false;

    fn add(&mut self, signature: usize, object: u64, limit: Limit, hit: Hit) {
        if (self.passes)(&hit) {
            let single = if self.keeps_every_line { u32::MAX } else { limit.single };
            self.hits.add(signature, object, Limit { single, ..limit }, hit);
        }
    }
}

impl Hits {
    pub fn merge(mut self, other: Hits) -> Hits {
        if self.series.len() < other.series.len() {
            return other.merge(self);
        }
        for (key, series) in other.series {
            match self.series.get_mut(&key) {
                Some(own) => own.merge(series),
                None => _ = self.series.insert(key, series),
            }
        }
        self
    }

    /// What `keep` makes of each signature's hits, which are by member and line.
    pub fn by_signature<T: Send>(
        self,
        signatures: &Signatures,
        keep: impl Fn(Vec<Hit>) -> T + Sync,
    ) -> BTreeMap<String, T> {
        let names: Vec<&str> =
            BUILT_INTO_SCAN.into_iter().chain(signatures.all().iter().map(|signature| &*signature.name)).collect();
        let mut by_signature: Vec<Vec<Series>> = names.iter().map(|_| Vec::new()).collect();
        for ((signature, ..), series) in self.series {
            by_signature[signature as usize].push(series);
        }
        let with_hits = by_signature.into_par_iter().zip(names).with_max_len(1).filter(|(all, _)| !all.is_empty());
        let kept = with_hits.map(|(all, name)| {
            let mut hits: Vec<Hit> = all.into_iter().flat_map(Series::finish).collect();
            if let Some(numbers) = &self.renumbering {
                hits.iter_mut().for_each(|hit| hit.member = numbers[hit.member as usize]);
            }
            hits.sort_unstable_by(|a, b| (a.member, a.line, &a.fields).cmp(&(b.member, b.line, &b.fields)));
            (name.to_owned(), keep(hits))
        });
        kept.collect()
    }

    pub fn into_catalog(self, store: &Store, signatures: &Signatures) -> SignalCatalog {
        SignalCatalog { hits: self.by_signature(signatures, |hits| Section::new(hits, store)) }
    }
}

impl Harvest {
    pub fn merge(mut self, mut other: Harvest) -> Harvest {
        self.pieces.append(&mut other.pieces);
        self.spans.append(&mut other.spans);
        self.objects.append(&mut other.objects);
        Harvest { hits: self.hits.merge(other.hits), ..self }
    }

    pub fn into_catalog(
        mut self,
        mut registered: Vec<Arc<Registered>>,
        damage: Vec<Damage>,
        store: &Store,
    ) -> (Catalog, Hits) {
        registered
            .par_sort_unstable_by(|a, b| (&a.entry.path, &a.entry.position).cmp(&(&b.entry.path, &b.entry.position)));
        let mut numbers = vec![0; registered.len()];
        (0..).zip(&registered).for_each(|(number, member)| numbers[member.number as usize] = number);
        let new_member = |member: &Arc<Registered>| Member {
            path: member.entry.path.clone(),
            origin: member.origin.clone(),
            ..Member::default()
        };
        let mut members: Vec<Member> = registered.iter().map(new_member).collect();

        self.pieces.sort_unstable_by_key(|(_, piece)| piece.first_line);
        for (member, piece) in self.pieces {
            members[numbers[member as usize] as usize].pieces.push(piece);
        }
        self.spans.sort_by_key(|(_, line, _)| *line);
        let mut spans: BTreeMap<(u32, String, String), LogSpan> = BTreeMap::new();
        for (member, _, span) in self.spans {
            spans
                .entry((member, span.host.clone(), span.source.clone()))
                .and_modify(|known| known.last = span.last)
                .or_insert(span);
        }
        spans.into_iter().for_each(|((member, ..), span)| members[numbers[member as usize] as usize].spans.push(span));

        let mut kinds = BTreeMap::<GroupKind, Vec<Header>>::new();
        let mut events = Vec::with_capacity(self.objects.iter().map(|(_, found)| found.events.len()).sum());
        self.objects.sort_unstable_by_key(|(member, _)| numbers[*member as usize]);
        for (member, mut found) in self.objects {
            let number = numbers[member as usize];
            let member = &mut members[number as usize];
            (member.lists, member.latest, member.printed) = (found.lists, found.latest, found.printed);
            member.objects = found.objects.len().max(found.events.len()) as u32;
            for (kind, header) in found.objects {
                kinds.entry(kind).or_default().push(Header { member: number, ..header });
            }
            found.events.iter_mut().for_each(|event| event.header.member = number);
            events.append(&mut found.events);
        }
        let table = |((group, kind), mut headers): (GroupKind, Vec<Header>)| {
            headers.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
            let has_current = headers.iter().any(|header| !members[header.member as usize].origin.snapshot);
            KindTable { group, kind, has_current, headers: Section::new(headers, store) }
        };
        let (kinds, events) =
            rayon::join(|| kinds.into_par_iter().map(table).collect(), || Section::new(events, store));
        (Catalog { members, kinds, events, damage }, Hits { renumbering: Some(numbers), ..self.hits })
    }
}
