//! The one pass over an input. The calling thread inflates and cuts; rayon's other threads scan, parse and compress.
//!
//! The queue is bounded, so memory does not follow the input's size. Whoever finds it full does the job at once. That
//! keeps a worker that inflates a `.gz` member from waiting on itself, and it makes the reader a worker when it is ahead.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::catalog::{Catalog, Damage, Piece};
use super::cut::{BLOCK, Cutter};
use super::harvest::{Harvest, Hits};
use super::store::{self, Store, locked};
use super::{Options, scan};
use crate::archive::{Budget, Entry, Input, Walker};
use crate::layout::{Format, Origin};
use crate::limits::Limits;
use crate::parse::document::Document;
use crate::parse::{count_newlines, object, pasted};
use crate::signature::Signatures;

/// Enough to keep the workers fed while the reader does a job itself.
const QUEUED_PER_WORKER: usize = 8;

/// A member, under the number that it has until the pass ends.
pub struct Registered {
    pub number: u32,
    pub entry: Entry,
    pub origin: Origin,
}

pub struct Part {
    pub member: Arc<Registered>,
    pub range: Range<usize>,
    pub first_line: u32,
    pub is_whole: bool,
}

#[derive(Default)]
pub struct Block {
    pub bytes: Vec<u8>,
    pub parts: Vec<Part>,
}

pub enum Job {
    Block(Block),
    Packed(Entry, Vec<u8>),
}

pub struct Pass<'a> {
    store: &'a Store,
    signatures: &'a Signatures,
    budget: Budget,
    members: Mutex<Vec<Arc<Registered>>>,
    damage: Mutex<BTreeSet<Damage>>,
    /// One for each thread, so no lock is ever waited for.
    harvests: Vec<Mutex<Harvest>>,
    spare_buffers: Mutex<Vec<Vec<u8>>>,
    queued: AtomicUsize,
}

pub fn read(input: &Input, store: &Store, options: &Options) -> Result<(Catalog, Hits)> {
    let pass = Pass {
        store,
        signatures: options.signatures,
        budget: Budget::new(options.limits),
        members: Mutex::default(),
        damage: Mutex::default(),
        harvests: (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect(),
        spare_buffers: Mutex::default(),
        queued: AtomicUsize::new(0),
    };
    rayon::scope(|scope| {
        let mut walker = Walker::new(Cutter::new(&pass, scope), &pass.budget);
        input.walk(&mut walker, options.progress).map(|()| walker.sink.finish())
    })?;
    if let Some(reason) = pass.budget.refusal() {
        bail!("{}: {reason}", input.path().display());
    }
    let harvests = pass.harvests.iter().map(|harvest| std::mem::take(&mut *locked(harvest)));
    let harvest = harvests.reduce(Harvest::merge).unwrap_or_default();
    let damage = std::mem::take(&mut *locked(&pass.damage)).into_iter().collect();
    Ok(harvest.into_catalog(std::mem::take(&mut locked(&pass.members)), damage, store))
}

/// Finds the signals of other signatures in blocks that are already stored.
pub fn rescan(catalog: &Catalog, store: &Store, signatures: &Signatures) -> Hits {
    let logs = (0..).zip(&catalog.members).filter(|(_, member)| member.origin.format.is_log());
    let mut pieces: Vec<_> =
        logs.flat_map(|(number, member)| member.pieces.iter().map(move |piece| (number, member, piece))).collect();
    pieces.sort_by_key(|(_, _, piece)| piece.frame);
    let by_block = pieces.par_chunk_by(|a, b| a.2.frame == b.2.frame).fold(Hits::default, |mut hits, in_block| {
        let block = store.read(in_block[0].2.frame);
        for (number, member, piece) in in_block {
            scan::log(piece.within(&block), *number, &member.origin, piece.first_line, signatures, &mut hits);
        }
        hits
    });
    by_block.reduce(Hits::default, Hits::merge)
}

impl<'scope> Pass<'scope> {
    pub fn limits(&self) -> &Limits {
        &self.budget.limits
    }

    pub fn register(&self, entry: &Entry, origin: Origin) -> Arc<Registered> {
        let mut members = locked(&self.members);
        let member = Arc::new(Registered { number: members.len() as u32, entry: entry.clone(), origin });
        members.push(Arc::clone(&member));
        member
    }

    pub fn damaged(&self, path: &str, problem: String) {
        locked(&self.damage).insert(Damage { path: path.to_owned(), problem });
    }

    pub fn buffer(&self) -> Vec<u8> {
        locked(&self.spare_buffers).pop().unwrap_or_else(|| Vec::with_capacity(BLOCK + 64))
    }

    pub fn recycle(&self, mut buffer: Vec<u8>) {
        if (BLOCK..2 * BLOCK).contains(&buffer.capacity()) {
            buffer.clear();
            locked(&self.spare_buffers).push(buffer);
        }
    }

    pub fn submit(&'scope self, job: Job, scope: &rayon::Scope<'scope>) {
        if let Some(failure) = self.store.failure() {
            self.budget.refuse(store::cannot_write(failure));
        }
        // A large job takes the room of several, so that a run of them cannot fill memory.
        let (Job::Block(Block { bytes, .. }) | Job::Packed(_, bytes)) = &job;
        let weight = bytes.len().div_ceil(4 * BLOCK).max(1);
        if self.queued.load(Relaxed) >= (self.harvests.len() - 1) * QUEUED_PER_WORKER {
            return self.run(job, scope);
        }
        self.queued.fetch_add(weight, Relaxed);
        scope.spawn(move |scope| {
            self.queued.fetch_sub(weight, Relaxed);
            self.run(job, scope);
        });
    }

    fn run(&'scope self, job: Job, scope: &rayon::Scope<'scope>) {
        match job {
            _ if self.budget.refusal().is_some() => {}
            Job::Packed(entry, bytes) => {
                let mut walker = Walker::new(Cutter::new(self, scope), &self.budget);
                walker.stream(entry, &mut bytes.as_slice());
                walker.sink.finish();
            }
            Job::Block(block) => {
                let harvest =
                    &mut locked(&self.harvests[rayon::current_thread_index().unwrap_or(0) % self.harvests.len()]);
                match block.parts.as_slice() {
                    [part] if part.is_whole && block.bytes.len() > BLOCK => {
                        self.large_document(&part.member, block.bytes, harvest)
                    }
                    _ => self.block(block, harvest),
                }
            }
        }
    }

    fn block(&self, block: Block, harvest: &mut Harvest) {
        let frame = self.store.write(&block.bytes);
        for Part { member, range, first_line, .. } in block.parts {
            let mut piece =
                Piece { frame, offset: range.start as u32, length: range.len() as u32, first_line, ..Piece::default() };
            let text = &block.bytes[range];
            if member.origin.format.is_log() {
                let covered =
                    scan::log(text, member.number, &member.origin, first_line, self.signatures, &mut harvest.hits);
                (piece.first, piece.last) = (covered.first, covered.last);
                harvest.spans.extend(covered.spans.into_iter().map(|span| (member.number, first_line, span)));
            } else if member.origin.format == Format::Objects {
                self.objects(&member, text.to_vec(), harvest);
            }
            harvest.pieces.push((member.number, piece));
        }
        self.recycle(block.bytes);
    }

    /// Parsed whole but stored in blocks, so that citing one line does not inflate it all.
    fn large_document(&self, member: &Registered, bytes: Vec<u8>, harvest: &mut Harvest) {
        let (mut rest, mut first_line) = (bytes.as_slice(), 1);
        while !rest.is_empty() {
            let past_block = rest.get(BLOCK..).and_then(|beyond| memchr::memchr(b'\n', beyond));
            let (text, after) = rest.split_at(past_block.map_or(rest.len(), |length| BLOCK + length + 1));
            let piece =
                Piece { frame: self.store.write(text), length: text.len() as u32, first_line, ..Piece::default() };
            harvest.pieces.push((member.number, piece));
            (rest, first_line) = (after, first_line + count_newlines(text));
        }
        if member.origin.format == Format::Objects {
            self.objects(member, bytes, harvest);
        }
    }

    fn objects(&self, member: &Registered, bytes: Vec<u8>, harvest: &mut Harvest) {
        let mut found = if member.origin.is_session {
            pasted::find(&bytes, self.limits())
        } else {
            object::find(&Document::parse(bytes, self.limits()), member.origin.implied_kind.as_ref())
        };
        if let Some(problem) = found.problem.take() {
            self.damaged(&member.entry.path, problem);
        }
        harvest.objects.push((member.number, found));
    }
}
