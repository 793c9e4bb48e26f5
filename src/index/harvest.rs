//! What the workers find, and how it is merged so that the result does not depend on who found what.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::catalog::{Catalog, Damage, Hit, KindTable, LogSpan, Member, Piece, SignalCatalog};
use super::pass::Registered;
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

/// Hits by signature, member and object. Each group is capped, so memory follows objects and not log bytes.
#[derive(Default)]
pub struct Hits {
    groups: HashMap<(u32, u32, u64), Group>,
    /// Members' final numbers, once they are known.
    renumbering: Option<Vec<u32>>,
}

struct Group {
    kept: Vec<Hit>,
    keep: u32,
    dropped: u32,
}

impl Group {
    /// Keeps the first and the last hits. Which those are does not depend on the order in which they came.
    fn prune(&mut self) {
        self.kept.sort_by_key(|hit| hit.line);
        let half = (self.keep as usize).div_ceil(2).max(1);
        if self.kept.len() > 2 * half {
            let end = self.kept.len() - half;
            self.dropped = self.kept.drain(half..end).fold(self.dropped, |sum, hit| sum.saturating_add(hit.count));
        }
    }

    fn finish(mut self) -> Vec<Hit> {
        self.prune();
        let middle = self.kept.len() / 2;
        if let Some(hit) = self.kept.get_mut(middle) {
            hit.count = hit.count.saturating_add(self.dropped);
        }
        self.kept
    }
}

impl Hits {
    /// `signature` counts the scan's own signals first, and then the run's signatures.
    pub fn add(&mut self, signature: usize, object: u64, keep: u32, hit: Hit) {
        let new = || Group { kept: Vec::with_capacity(1), keep, dropped: 0 };
        let group = self.groups.entry((signature as u32, hit.member, object)).or_insert_with(new);
        group.kept.push(hit);
        if group.kept.len() > keep as usize * 5 / 4 + 2 {
            group.prune();
        }
    }

    pub fn merge(mut self, other: Hits) -> Hits {
        if self.groups.len() < other.groups.len() {
            return other.merge(self);
        }
        for (key, mut group) in other.groups {
            if let Some(own) = self.groups.get_mut(&key) {
                own.kept.append(&mut group.kept);
                own.dropped = own.dropped.saturating_add(group.dropped);
                own.prune();
            } else {
                self.groups.insert(key, group);
            }
        }
        self
    }

    pub fn into_catalog(self, store: &Store, signatures: &Signatures) -> SignalCatalog {
        let names: Vec<&str> =
            BUILT_INTO_SCAN.into_iter().chain(signatures.all().iter().map(|signature| &*signature.name)).collect();
        let mut by_signature: Vec<Vec<Group>> = names.iter().map(|_| Vec::new()).collect();
        for ((signature, ..), group) in self.groups {
            by_signature[signature as usize].push(group);
        }
        let with_hits =
            by_signature.into_par_iter().zip(names).with_max_len(1).filter(|(groups, _)| !groups.is_empty());
        let sections = with_hits.map(|(groups, name)| {
            let mut hits: Vec<Hit> = groups.into_iter().flat_map(Group::finish).collect();
            if let Some(numbers) = &self.renumbering {
                hits.iter_mut().for_each(|hit| hit.member = numbers[hit.member as usize]);
            }
            hits.sort_unstable_by(|a, b| (a.member, a.line, &a.fields).cmp(&(b.member, b.line, &b.fields)));
            (name.to_owned(), Section::new(hits, store))
        });
        SignalCatalog { hits: sections.collect() }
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

        let (mut kinds, mut events) = (BTreeMap::<GroupKind, Vec<Header>>::new(), Vec::new());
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
