//! Finding objects. Identity is group, kind, namespace and name; of several copies the newest counts.

mod pasted;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::OnceLock;

use itertools::Itertools;
use rayon::prelude::*;

use super::{Case, Kind, Object};
use crate::index::{Index, Member};
use crate::layout::Format;
use crate::parse::object::Header;
use crate::parse::pasted::Detail;

/// An index, one of its kind tables, and a row in it.
type Row = (u32, u32, u32);

pub(super) struct Objects {
    /// Sorted by kind, then group.
    kinds: Vec<Merged>,
    /// For a kind and a namespace, the groups of which a whole list was gathered.
    listed: OnceLock<HashMap<(String, String), Vec<String>>>,
    /// Whether any objects are current. If so, those of older snapshots are left out.
    has_current: bool,
}

struct Merged {
    group: String,
    name: String,
    tables: Vec<(u32, u32)>,
    /// Whether only snapshots have such objects. Any other kind is known to have some without reading its table.
    may_be_outdated: bool,
    rows: OnceLock<Vec<Row>>,
    manifests: OnceLock<Vec<Row>>,
}

impl Objects {
    pub(super) fn new(indexes: &[Index]) -> Objects {
        let mut tables = BTreeMap::<(&str, &str), Vec<(u32, u32)>>::new();
        for (number, index) in (0..).zip(indexes) {
            (0..)
                .zip(&index.catalog.kinds)
                .for_each(|(table, kind)| tables.entry((&kind.kind, &kind.group)).or_default().push((number, table)));
        }
        let merged = |((name, group), tables): ((&str, &str), Vec<(u32, u32)>)| Merged {
            may_be_outdated: !tables
                .iter()
                .any(|&(index, table)| indexes[index as usize].catalog.kinds[table as usize].has_current),
            group: group.to_owned(),
            name: name.to_owned(),
            tables,
            rows: OnceLock::new(),
            manifests: OnceLock::new(),
        };
        let has_current = indexes
            .iter()
            .flat_map(|index| &index.catalog.members)
            .any(|member| member.objects > 0 && !member.origin.snapshot);
        Objects { kinds: tables.into_iter().map(merged).collect(), listed: OnceLock::new(), has_current }
    }
}

impl Merged {
    fn kind(&self) -> Kind<'_> {
        Kind::new(&self.group, &self.name)
    }
}

impl Case {
    /// Every kind of which the case has objects.
    pub fn kinds(&self) -> impl Iterator<Item = Kind<'_>> {
        self.objects
            .kinds
            .iter()
            .filter(|merged| !merged.may_be_outdated || !self.rows(merged).is_empty())
            .map(Merged::kind)
    }

    /// The kinds of this name, in any group.
    pub fn kinds_named<'a>(&'a self, name: &str) -> impl Iterator<Item = Kind<'a>> + use<'a> {
        let kinds = &self.objects.kinds;
        kinds[kinds.partition_point(|merged| *merged.name < *name)
            ..kinds.partition_point(|merged| *merged.name <= *name)]
            .iter()
            .map(Merged::kind)
    }

    /// The objects of a kind by namespace and name, with their files parsed in parallel.
    pub fn objects(&self, kind: Kind) -> Vec<Object<'_>> {
        let objects = self.unparsed_objects(kind);
        let files = objects
            .iter()
            .map(|object| object.place().file)
            .filter(|file| self.documents[file.0 as usize].get().is_none());
        files.dedup().collect_vec().into_par_iter().for_each(|file| _ = self.document(file));
        objects
    }

    /// The same, for a caller that will look at the body of few: name, UID, times and counts need no parsing.
    pub fn unparsed_objects(&self, kind: Kind) -> Vec<Object<'_>> {
        self.merged(kind)
            .into_iter()
            .flat_map(|merged| self.rows(merged).iter().map(|row| self.object_at(merged, *row)))
            .collect()
    }

    pub fn objects_in(&self, kind: Kind, namespace: &str) -> Vec<Object<'_>> {
        let Some(merged) = self.merged(kind) else { return Vec::new() };
        let rows = self.rows(merged);
        let from_first = &rows[rows.partition_point(|row| *self.header(*row).namespace < *namespace)..];
        from_first
            .iter()
            .map(|row| self.object_at(merged, *row))
            .take_while(|object| object.namespace() == namespace)
            .collect()
    }

    /// The namespace is empty for a cluster-scoped object.
    pub fn object(&self, kind: Kind, namespace: &str, name: &str) -> Option<Object<'_>> {
        let merged = self.merged(kind)?;
        let rows = self.rows(merged);
        let found = rows.binary_search_by(|row| self.identity(*row).cmp(&(namespace, name))).ok()?;
        Some(self.object_at(merged, rows[found]))
    }

    /// Whether a whole, undamaged list of this kind was gathered for the namespace. Only then does absence mean anything.
    pub fn was_listed(&self, kind: Kind, namespace: &str) -> bool {
        self.groups_listed(kind.name, namespace).any(|group| group == kind.group)
    }

    /// Whether an object is known not to exist.
    pub fn lacks(&self, object: &super::ObjectRef) -> bool {
        self.groups_listed(&object.kind, object.namespace()).next().is_some() && self.resolve(object).is_none()
    }

    fn groups_listed(&self, kind: &str, namespace: &str) -> impl Iterator<Item = &String> {
        let listed = self.objects.listed.get_or_init(|| {
            let origins = self.files().map(|(_, member)| (&member.origin, &member.lists));
            let current = origins.filter(|(origin, _)| origin.format == Format::Objects && !origin.snapshot);
            let lists = current.flat_map(|(origin, lists)| lists.iter().map(move |list| (list.clone(), origin)));
            let by_scope = lists.map(|(((group, kind), stated), origin)| {
                ((kind, if stated.is_empty() { origin.namespace.clone() } else { stated }), group)
            });
            by_scope.into_group_map()
        });
        let keys = [namespace, crate::layout::ALL_NAMESPACES].map(|namespace| (kind.to_owned(), namespace.to_owned()));
        keys.into_iter().filter_map(|key| listed.get(&key)).flatten()
    }

    pub(super) fn is_outdated(&self, index: usize, member: u32) -> bool {
        self.objects.has_current && self.indexes[index].catalog.members[member as usize].origin.snapshot
    }

    fn merged(&self, kind: Kind) -> Option<&Merged> {
        let kinds = &self.objects.kinds;
        kinds
            .binary_search_by(|merged| (&*merged.name, &*merged.group).cmp(&(kind.name, kind.group)))
            .ok()
            .map(|found| &kinds[found])
    }

    fn header(&self, (index, table, row): Row) -> &Header {
        let index = &self.indexes[index as usize];
        &index.headers(&index.catalog.kinds[table as usize])[row as usize]
    }

    fn identity(&self, row: Row) -> (&str, &str) {
        let header = self.header(row);
        (&header.namespace, &header.name)
    }

    fn object_at<'a>(&'a self, merged: &'a Merged, row: Row) -> Object<'a> {
        let header = self.header(row);
        Object::new(self, merged.kind(), header, self.file_id(row.0 as usize, header.member))
    }

    /// The manifests of a kind, whether or not such objects exist. They say what was meant.
    pub fn manifests(&self, kind: Kind) -> Vec<Object<'_>> {
        let Some(merged) = self.merged(kind) else { return Vec::new() };
        let rows = || {
            merged.tables.iter().flat_map(|table| self.rows_of(*table)).filter(|row| self.is_manifest(*row)).collect()
        };
        merged.manifests.get_or_init(rows).iter().map(|row| self.object_at(merged, *row)).collect()
    }

    fn member_with(&self, row: Row) -> &Member {
        &self.indexes[row.0 as usize].catalog.members[self.header(row).member as usize]
    }

    /// What lies in a gather or in a list was read from a cluster, however little it says.
    fn is_manifest(&self, row: Row) -> bool {
        let is_loose = |Member { origin, lists, .. }: &Member| {
            origin.namespace.is_empty() && lists.is_empty() && !origin.is_session
        };
        self.header(row).is_manifest && is_loose(self.member_with(row))
    }

    /// A manifest yields to any other copy, and a terminal's summary to a fuller one.
    fn fullness(&self, merged: &Merged, row: Row) -> Option<Detail> {
        let is_pasted = self.member_with(row).origin.is_session;
        (!self.is_manifest(row)).then(|| if is_pasted { self.object_at(merged, row).detail() } else { Detail::Whole })
    }

    /// `oc get pods` without `-n` does not show the namespace. Another file may have the same pod with it.
    fn drop_rows_known_with_a_namespace(&self, rows: &mut Vec<Row>) {
        let is_vague = |row: &Row| self.identity(*row).0.is_empty() && self.member_with(*row).origin.is_session;
        if rows.iter().take_while(|row| self.identity(**row).0.is_empty()).any(is_vague) {
            let placed = rows.iter().map(|row| self.identity(*row)).filter(|(namespace, _)| !namespace.is_empty());
            let placed: HashSet<&str> = placed.map(|(_, name)| name).collect();
            rows.retain(|row| !(is_vague(row) && placed.contains(self.identity(*row).1)));
        }
    }

    fn rows_of(&self, (index, table): (u32, u32)) -> impl Iterator<Item = Row> + use<> {
        let owner = &self.indexes[index as usize];
        (0..owner.headers(&owner.catalog.kinds[table as usize]).len() as u32).map(move |row| (index, table, row))
    }

    fn rows<'a>(&self, merged: &'a Merged) -> &'a [Row] {
        merged.rows.get_or_init(|| {
            let mut rows = merged
                .tables
                .iter()
                .map(|table| self.rows_of(*table))
                .kmerge_by(|a, b| self.identity(*a) < self.identity(*b))
                .collect_vec();
            rows.retain(|row| !self.is_outdated(row.0 as usize, self.header(*row).member));
            rows.retain(|row| !(self.is_manifest(*row) && self.was_listed(merged.kind(), self.identity(*row).0)));
            self.drop_rows_known_with_a_namespace(&mut rows);
            // Of equal copies the first by path wins. That is the list, so one file is parsed for many objects.
            let newness = |row: &&Row| {
                let header = self.header(**row);
                (self.fullness(merged, **row), header.created, header.resource_version, std::cmp::Reverse(**row))
            };
            rows.chunk_by(|a, b| self.identity(*a) == self.identity(*b))
                .filter_map(|copies| copies.iter().max_by_key(newness))
                .copied()
                .collect()
        })
    }
}
