//! The memory that the source and the machine share, between one meeting of theirs and the next.
//!
//! Each side's stores to a space fall into *runs*, each through one base. The runs of the two sides must match in turn,
//! so no question of aliasing is ever asked. What a load finds beneath its own base's run is an unknown, which the two
//! sides share if the runs before it match.

use std::collections::BTreeMap;
use std::rc::Rc;

use lanelaw_spec::diagnostic::Position;
use lanelaw_spec::term::Term;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Kind, Spot};
use crate::verify::claims::Need;
use crate::verify::source::Lane;
use crate::verify::walk::World;
use crate::verify::{Outcome, Walk};

/// No page is smaller.
const PAGE_BYTES: u64 = 4096;

#[derive(Clone)]
struct Run {
    base: usize,
    /// By offset: whether the byte is written, and with what.
    bytes: BTreeMap<i64, (Term, Lane)>,
}

/// A space after so many runs, of which the last is this.
#[derive(Clone)]
struct Snapshot {
    depth: usize,
    last: Option<Rc<Run>>,
    is_machines: bool,
    words: FxHashMap<Spot, Term>,
}

#[derive(Clone, Default)]
struct Space {
    machine: Vec<Rc<Run>>,
    source: Vec<Rc<Run>>,
    snapshots: Vec<Snapshot>,
    /// The snapshot that the source last read, after so many runs of which the last was this.
    source_reads: Option<(usize, Option<Rc<Run>>, usize)>,
    stores: usize,
}

#[derive(Clone, Default)]
pub struct Heap {
    spaces: BTreeMap<usize, Space>,
    pub reads: Vec<(Spot, Term, Position)>,
    /// When the source's accesses show that each byte can be read.
    readable: FxHashMap<Spot, Term>,
    /// The machine may read bytes that are another space's. For each byte of a snapshot: how many stores there had been
    /// to other spaces at each read, and the unknown that it gave. All are one if the source reads the byte.
    rereads: FxHashMap<(usize, usize, Spot), Vec<(usize, Term)>>,
    /// Where among those each unknown but a first is.
    reread_at: FxHashMap<Term, (usize, usize, Spot)>,
    /// Stores that the machine has made in between, though they were followed before the last meeting.
    pub unseen_stores: usize,
    /// Bytes that are stored for only some alignments of their base so far: a bit for each of those, and the byte.
    pub partial: FxHashMap<Spot, (u128, Term)>,
}

fn is_same(a: &Option<Rc<Run>>, b: &Option<Rc<Run>>) -> bool {
    a.as_ref().map(Rc::as_ptr) == b.as_ref().map(Rc::as_ptr)
}

/// A new unknown byte with the samples of another.
fn lookalike(world: &World, byte: Term) -> Term {
    let mut names = world.names.borrow_mut();
    let samples = *names.samples(byte);
    names.sampled(8, |own| *own = samples)
}

/// What a load finds in its own run, and the depth and the last run of what lies beneath.
fn look(runs: &[Rc<Run>], spot: Spot) -> (Option<(Term, Lane)>, usize, Option<Rc<Run>>) {
    let own = runs.last().filter(|run| run.base == spot.base);
    let depth = runs.len() - usize::from(own.is_some());
    (own.and_then(|run| run.bytes.get(&spot.offset).copied()), depth, runs[..depth].last().cloned())
}

fn write(runs: &mut Vec<Rc<Run>>, guard: Term, spot: Spot, byte: Lane) {
    if runs.last().is_none_or(|run| run.base != spot.base) {
        runs.push(Rc::new(Run { base: spot.base, bytes: BTreeMap::new() }));
    }
    let bytes = &mut Rc::make_mut(runs.last_mut().expect("there is a run")).bytes;
    let both = |&(was_written, old): &(Term, Lane)| (was_written | guard, byte.if_else(guard, old));
    bytes.insert(spot.offset, bytes.get(&spot.offset).map_or((guard, byte), both));
}

impl Walk<'_> {
    fn space(&mut self, space: usize) -> &mut Space {
        self.heap.spaces.entry(space).or_default()
    }

    fn snapshot_byte(&mut self, space: usize, snapshot: usize, spot: Spot) -> Term {
        let start = Spot { offset: spot.offset & !7, ..spot };
        let word = self.space(space).snapshots[snapshot].words.get(&start).copied().unwrap_or_else(|| {
            let word = self.memory_input(start);
            self.space(space).snapshots[snapshot].words.insert(start, word);
            word
        });
        word.extract(8 * (spot.offset & 7) as u32, 8)
    }

    fn machine_snapshot(&mut self, space: usize, depth: usize, last: Option<Rc<Run>>) -> usize {
        let snapshots = &mut self.space(space).snapshots;
        snapshots.iter().rposition(|it| it.is_machines && it.depth == depth && is_same(&it.last, &last)).unwrap_or_else(
            || {
                snapshots.push(Snapshot { depth, last, is_machines: true, words: FxHashMap::default() });
                snapshots.len() - 1
            },
        )
    }

    /// Refuses to pass a store that is still partial, where the order would matter.
    fn check_partial(&self, space: usize, spot: Spot) -> Outcome<()> {
        let clashes = |other: &Spot| other.base != spot.base && self.bases[other.base].kind == Kind::Heap(space);
        if self.heap.partial.keys().any(clashes) { Err(self.doubt("the order of these stores")) } else { Ok(()) }
    }

    pub fn machine_byte(&mut self, space: usize, spot: Spot) -> Outcome<Term> {
        self.check_partial(space, spot)?;
        let (own, depth, last) = look(&self.space(space).machine, spot);
        match own {
            _ if self.heap.partial.contains_key(&spot) => return Ok(Term::variable(8)),
            Some((Term::TRUE, byte)) => return Ok(byte.bits),
            _ => {}
        }
        let snapshot = self.machine_snapshot(space, depth, last);
        let first = self.snapshot_byte(space, snapshot, spot);
        let others = self.heap.spaces.iter().filter(|other| *other.0 != space);
        let (now, world) = (others.map(|other| other.1.stores).sum::<usize>() + self.heap.unseen_stores, self.world);
        let reads = self.heap.rereads.entry((space, snapshot, spot)).or_insert_with(|| vec![(now, first)]);
        if reads[reads.len() - 1].0 != now && first.value().is_none() {
            reads.push((now, lookalike(world, first)));
            self.heap.reread_at.insert(reads[reads.len() - 1].1, (space, snapshot, spot));
        }
        let beneath = reads[reads.len() - 1].1;
        Ok(own.map_or(beneath, |(is_written, byte)| is_written.select(byte.bits, beneath)))
    }

    /// If all are what some read of one byte gave, an unknown that may be any of them.
    pub fn one_of_rereads(&mut self, bytes: &[Term]) -> Option<Term> {
        let place = *bytes.iter().find_map(|byte| self.heap.reread_at.get(byte))?;
        let reads = self.heap.rereads.get_mut(&place)?;
        bytes.iter().all(|&byte| reads.iter().any(|read| read.1 == byte)).then_some(())?;
        // The last stays the latest read.
        let (then, any) = (reads[0].0, lookalike(self.world, reads[0].1));
        reads.insert(1, (then, any));
        self.heap.reread_at.insert(any, place);
        Some(any)
    }

    pub fn machine_store(&mut self, space: usize, guard: Term, spot: Spot, byte: Term) -> Outcome<()> {
        self.check_partial(space, spot)?;
        if self.heap.partial.contains_key(&spot) {
            return Err(self.doubt("the order of these stores"));
        }
        self.space(space).stores += 1;
        write(&mut self.space(space).machine, guard, spot, Lane::exactly(byte));
        Ok(())
    }

    /// Stores a byte in only some cases of its base's alignment.
    pub fn begin_store(&mut self, spot: Spot, cases: u128, byte: Term) {
        self.watch(spot, true);
        if let Kind::Heap(space) = self.bases[spot.base].kind {
            self.space(space).stores += 1;
        }
        self.heap.partial.insert(spot, (cases, byte));
    }

    /// How many bytes in a row from an address, up to `most`, the machine may have stored or else loaded.
    pub fn touched(&mut self, address: Term, stores: bool, most: u64) -> u64 {
        let Some(first) = self.find(address).filter(|_| !self.is_replay()) else { return 0 };
        let runs = self.heap.spaces.values().flat_map(|space| &space.machine).filter(|run| run.base == first.base);
        let offsets: FxHashSet<i64> = match stores {
            true => runs.flat_map(|run| run.bytes.keys().copied()).collect(),
            false => self.heap.reads.iter().filter(|it| it.0.base == first.base).map(|it| it.0.offset).collect(),
        };
        first.span(most).take_while(|spot| offsets.contains(&spot.offset)).count() as u64
    }

    pub fn is_readable(&self, spot: Spot) -> bool {
        self.heap.readable.contains_key(&spot)
    }

    /// The source accesses some bytes, so that their aligned blocks can be read.
    pub fn make_readable(&mut self, guard: Term, spot: Spot, bytes: u64, align: u64) {
        for spot in spot.span(bytes.next_multiple_of(align.clamp(1, PAGE_BYTES))) {
            let known = self.heap.readable.entry(spot).or_insert(Term::FALSE);
            *known = *known | guard;
        }
    }

    pub fn source_byte(&mut self, space: usize, guard: Term, spot: Spot) -> Lane {
        let (own, depth, last) = look(&self.space(space).source, spot);
        if let Some((Term::TRUE, byte)) = own {
            return byte;
        }
        let snapshot = self.source_snapshot(space, depth, last);
        let first = self.snapshot_byte(space, snapshot, spot);
        if guard == Term::TRUE {
            let again = self.heap.rereads.remove(&(space, snapshot, spot)).unwrap_or_default();
            for &(_, unknown) in again.iter().skip(1) {
                // The tie holds on this path alone.
                self.ties.insert(unknown, first);
            }
        }
        own.map_or(Lane::exactly(first), |(is_written, byte)| byte.if_else(is_written, Lane::exactly(first)))
    }

    fn source_snapshot(&mut self, space: usize, depth: usize, last: Option<Rc<Run>>) -> usize {
        if let Some((_, _, snapshot)) =
            self.space(space).source_reads.as_ref().filter(|it| it.0 == depth && is_same(&it.1, &last))
        {
            return *snapshot;
        }
        let is_alike = |theirs: &Snapshot| match (&theirs.last, &last) {
            _ if !theirs.is_machines || theirs.depth != depth => false,
            (Some(theirs), Some(own)) => self.is_match(own, theirs),
            _ => true,
        };
        let snapshot = self.heap.spaces[&space].snapshots.iter().position(is_alike).unwrap_or_else(|| {
            let snapshots = &mut self.heap.spaces.get_mut(&space).expect("it was looked at").snapshots;
            snapshots.push(Snapshot {
                depth,
                last: last.clone(),
                is_machines: depth == 0,
                words: FxHashMap::default(),
            });
            snapshots.len() - 1
        });
        self.space(space).source_reads = Some((depth, last, snapshot));
        snapshot
    }

    fn is_match(&self, source: &Run, machine: &Run) -> bool {
        let agree = |(&(guard, byte), &(is_written, got)): (&(Term, Lane), &(Term, Lane))| {
            self.holds(guard.equals(is_written), Need::Obligation) && self.allows(byte.poisoned_if(!guard), got.bits)
        };
        // Padding need not be written.
        let is_kept = |(offset, own): (&i64, &(Term, Lane))| match machine.bytes.get(offset) {
            Some(theirs) => agree((own, theirs)),
            None => (own.1.poison | own.1.undef).is(0xff) == Term::TRUE,
        };
        let is_within =
            source.base == machine.base && machine.bytes.keys().all(|offset| source.bytes.contains_key(offset));
        is_within && source.bytes.iter().all(is_kept)
    }

    pub fn source_store(&mut self, space: usize, guard: Term, spot: Spot, byte: Lane) {
        write(&mut self.space(space).source, guard, spot, byte);
    }

    /// Holds the machine's accesses to the source's, and then starts from memory of which nothing is known.
    pub fn settle_heap(&mut self) -> Outcome<()> {
        if !self.heap.partial.is_empty() {
            return Err(self.doubt("which bytes are stored"));
        }
        for space in Vec::from_iter(self.heap.spaces.keys().copied()) {
            let Space { machine, source, .. } = self.space(space).clone();
            if self.is_replay()
                && machine.iter().chain(&source).any(|run| self.bases[run.base].address.value().is_none())
            {
                return Err(self.doubt("where it stores"));
            }
            for depth in 0..machine.len().max(source.len()) {
                self.compare_runs(space, depth, source.get(depth), &machine)?;
            }
        }
        let (heap, mut asked) = (std::mem::take(&mut self.heap), FxHashSet::default());
        for (spot, guard, position) in heap.reads.into_iter().filter(|_| self.world.trial.is_none()) {
            let is_promised =
                self.promised.iter().any(|it| it.0.base == spot.base && (it.0.offset..it.1).contains(&spot.offset));
            let claim = guard.implies(heap.readable.get(&spot).copied().unwrap_or(Term::FALSE));
            if !is_promised && asked.insert(claim) && !self.holds(claim, Need::Obligation) {
                self.position = position;
                return Err(self.doubt("that this load cannot fault"));
            }
        }
        Ok(())
    }

    fn compare_runs(
        &mut self,
        space: usize,
        depth: usize,
        source: Option<&Rc<Run>>,
        machine: &[Rc<Run>],
    ) -> Outcome<()> {
        let (own, unwritten) = (machine.get(depth), (Term::FALSE, Lane::poison(8)));
        let base = source.or(own).expect("one side has this run").base;
        if own.is_some_and(|run| run.base != base) || depth > machine.len() {
            return self.require(Term::FALSE, || "it does not store where the source does, in that order".into());
        }
        let offsets = source.into_iter().chain(own).flat_map(|run| run.bytes.keys().copied());
        for offset in std::collections::BTreeSet::from_iter(offsets) {
            let [(guard, byte), (is_written, got)] =
                [source, own].map(|run| run.and_then(|run| run.bytes.get(&offset).copied()).unwrap_or(unwritten));
            let spot = Spot { base, offset };
            self.require(is_written.implies(guard), || {
                format!("it writes {}, and the source does not", self.spell(spot))
            })?;
            let mut left = got.bits;
            if !self.holds(guard.implies(is_written), Need::Guess) {
                let snapshot = self.machine_snapshot(space, depth, machine[..depth].last().cloned());
                left = is_written.select(left, self.snapshot_byte(space, snapshot, spot));
            }
            self.require_lane(byte.poisoned_if(!guard), left, || self.spell_stored(spot))?;
        }
        Ok(())
    }
}
