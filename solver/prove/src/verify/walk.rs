//! One path through the assembly and the source together.
//!
//! The machine runs to a stop, the source runs to the same, and the two are compared. Each starts from there again.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use lanelaw_model::register::Register;
use lanelaw_model::target::Target;
use lanelaw_spec::diagnostic::Position;
use lanelaw_spec::ir::BlockId;
use lanelaw_spec::term::{Bits, Term};
use rustc_hash::FxHashMap;

use super::adopt::Product;
use super::loops::Header;
use super::machine::{Cases, Overlap, Stop, Supposition, Zone};
use super::memory::heap::Heap;
use super::memory::{Base, Spot};
use super::names::{Names, Samples, styled};
use super::source::{Lane, Object, Reached, Value};
use super::task::Task;
use super::{Halt, Outcome};

/// The paths of one attempt.
const MOST_PATHS: u64 = 2_000;

/// What the paths of one attempt share.
pub struct World<'a> {
    pub task: &'a Task<'a>,
    pub vscale: u32,
    /// A replay runs on the constants of this number, and proves nothing.
    pub trial: Option<usize>,
    pub names: RefCell<Names>,
    /// A replay's inputs, each with what it is.
    pub shown: RefCell<Vec<(String, String)>>,
    pub serial: Cell<u64>,
    pub steps: Cell<usize>,
    paths: Cell<u64>,
}

#[derive(Clone)]
pub struct Walk<'a> {
    pub world: &'a World<'a>,
    /// In the assembly.
    pub position: Position,
    /// What holds on this path, and the samples in which all of it does.
    pub facts: Vec<Term>,
    pub possible: u32,
    /// Unknowns that have turned out to be others.
    pub ties: FxHashMap<Term, Term>,
    /// Where the machine waits for the source.
    pub stop: Option<Stop<'a>>,
    pub headers: Vec<Rc<Header>>,

    /// The next statement, and how often the path has jumped back to each.
    pub next: usize,
    pub turns: FxHashMap<usize, usize>,
    /// The packets whose next round's members are still to run.
    pub overlap: Option<Rc<Overlap>>,
    /// While one of them runs: where it loads, and where it stores.
    pub accesses: Option<BTreeSet<(Zone, bool)>>,
    /// By bank and unit.
    pub registers: Vec<Vec<Bits>>,
    pub cases: FxHashMap<Register, Rc<Cases>>,
    pub is_configured: bool,
    pub stack: Spot,
    pub private: BTreeMap<Spot, Term>,
    pub products: Vec<Rc<Product>>,
    pub last_adopted: Option<(usize, usize)>,
    /// The name, the operands and the result of each call of the C library.
    pub library_calls: Vec<(String, Vec<Term>, Term)>,
    /// What the machine has counted on since the last meeting. The source may yet give the reasons.
    owed: Vec<(Term, Position, &'static str)>,
    /// Likewise, each under a condition.
    pub alignments: Vec<(Term, Spot, u64, Position)>,
    pub suppositions: Vec<Supposition>,
    /// What the caller is owed.
    pub saved: Vec<(Register, Bits)>,
    pub return_address: Term,
    pub result_address: Option<Term>,

    pub bases: Vec<Base>,
    pub located: FxHashMap<Term, Spot>,
    pub symbols: FxHashMap<String, Term>,
    pub pointers: Vec<(String, Term)>,
    /// The first byte and the end of what can be read at any time.
    pub promised: Vec<(Spot, i64)>,
    pub heap: Heap,
    /// In a replay, the bytes of the source's constant variables, by address.
    pub constants: FxHashMap<i64, Term>,

    pub block: BlockId,
    pub index: usize,
    pub values: Vec<Option<Value>>,
    /// By base.
    pub objects: BTreeMap<usize, Object>,
    /// The first byte, the size, the width of a lane and the line of each store.
    pub stores: Vec<(Spot, u64, Option<u32>, u32)>,
}

impl<'a> World<'a> {
    pub fn new(task: &'a Task<'a>, vscale: u32, trial: Option<usize>) -> World<'a> {
        let (names, shown, serial, steps, paths) = Default::default();
        World { task, vscale, trial, names, shown, serial, steps, paths }
    }

    /// Follows every path.
    pub fn explore(&'a self) -> Outcome<()> {
        let mut first = Walk::new(self);
        first.begin()?;
        let mut paths = vec![first];
        while let Some(mut walk) = paths.pop() {
            match walk.follow(&mut paths) {
                Ok(()) | Err(Halt::Over) => {}
                // A wrong supposition may be the cause.
                Err(halt) => {
                    return Err(walk
                        .settle_suppositions()
                        .err()
                        .filter(|it| matches!(it, Halt::Again))
                        .unwrap_or(halt));
                }
            }
        }
        Ok(())
    }
}

impl<'a> Walk<'a> {
    fn new(world: &'a World<'a>) -> Walk<'a> {
        let (facts, ties, stop, headers, turns, registers, cases, private, products, last_adopted) = Default::default();
        let (library_calls, owed, alignments, suppositions, saved, result_address) = Default::default();
        let (bases, located, symbols, pointers, promised, heap, constants, objects, stores) = Default::default();
        Walk {
            world,
            position: Position::default(),
            facts,
            possible: u32::MAX,
            ties,
            stop,
            headers,
            next: world.task.entry,
            turns,
            overlap: None,
            accesses: None,
            registers,
            cases,
            is_configured: false,
            stack: Spot { base: 0, offset: 0 },
            private,
            products,
            last_adopted,
            library_calls,
            owed,
            alignments,
            suppositions,
            saved,
            return_address: Term::FALSE,
            result_address,
            bases,
            located,
            symbols,
            pointers,
            promised,
            heap,
            constants,
            block: BlockId::new(0),
            index: 0,
            values: vec![None; world.task.body.values.len()],
            objects,
            stores,
        }
    }

    fn follow(&mut self, forks: &mut Vec<Walk<'a>>) -> Outcome<()> {
        loop {
            let stop = match self.stop.clone() {
                Some(stop) => stop,
                None => self.run_machine(forks)?,
            };
            self.stop = Some(stop.clone());
            let (position, reached) = (self.position, self.run_source(&stop, forks)?);
            self.stop = None;
            self.settle_suppositions()?;
            self.settle_owed()?;
            self.position = position;
            match (stop, reached) {
                (Stop::Return, Reached::Return(value)) => return self.finish(&value).and_then(|()| self.settle_heap()),
                (Stop::Trap, Reached::Trap) => return self.settle_heap(),
                (Stop::Call(callee), Reached::Call(call)) => {
                    self.call(&callee, &call).and_then(|()| self.settle_heap())?
                }
                (Stop::Header(statement, invariant), Reached::Header) => {
                    self.settle_heap().and_then(|()| self.header(statement, invariant))?
                }
                (Stop::Call(_), _) if self.is_replay() => return Ok(()),
                (_, reached) => {
                    let what = match reached {
                        Reached::Call(call) => call.name.map_or("makes a call".into(), |name| format!("calls @{name}")),
                        Reached::Return(_) => "returns".into(),
                        Reached::Trap | Reached::Header => "traps".to_owned(),
                    };
                    // A compiler may leave out a call that it knows the meaning of.
                    let is_excused = self.is_replay() && what != "returns";
                    return self.require(is_excused.into(), || format!("it comes here where the source {what}"));
                }
            }
        }
    }

    pub fn target(&self) -> &'static Target {
        self.world.task.target
    }

    pub fn names(&self) -> RefMut<'a, Names> {
        self.world.names.borrow_mut()
    }

    pub fn samples(&self, term: Term) -> Rc<Samples> {
        self.names().samples(term)
    }

    pub fn truths(&self, condition: Term) -> u32 {
        self.names().truths(condition)
    }

    pub fn is_replay(&self) -> bool {
        self.world.trial.is_some()
    }

    pub fn fork(&self) -> Outcome<Walk<'a>> {
        self.world.paths.set(self.world.paths.get() + 1);
        if self.world.paths.get() > MOST_PATHS {
            Err(self.doubt(&format!("over {MOST_PATHS} paths")))
        } else {
            Ok(self.clone())
        }
    }

    pub fn doubt(&self, what: &str) -> Halt {
        Halt::Unknown(self.position, format!("verify cannot tell {what}"))
    }

    pub fn trust(&self, what: String) {
        self.world.task.trusted.borrow_mut().insert(what);
    }

    pub fn owe(&mut self, claim: Term, fault: &'static str) {
        self.owed.extend((claim != Term::TRUE).then_some((claim, self.position, fault)));
    }

    pub fn settle_owed(&mut self) -> Outcome<()> {
        let alignments = std::mem::take(&mut self.alignments).into_iter();
        let alignments = Vec::from_iter(alignments.map(|(guard, spot, align, position)| {
            (guard.implies(self.is_aligned(spot, align)), position, "its address is not aligned")
        }));
        for (claim, position, fault) in std::mem::take(&mut self.owed).into_iter().chain(alignments) {
            let before = std::mem::replace(&mut self.position, position);
            self.require(claim, || fault.into())?;
            self.position = before;
        }
        Ok(())
    }

    pub fn serial(&self) -> u64 {
        self.world.serial.replace(self.world.serial.get() + 1)
    }

    /// Bits that the world outside decides.
    pub fn input(&self, width: u32) -> Term {
        let word =
            |trial: usize| u128::from(styled((trial + 9) % 32 + trial / 32 * 12, self.serial() ^ (trial as u64) << 32));
        self.world
            .trial
            .map_or_else(|| Term::variable(width), |trial| Term::constant(width, word(trial) << 64 | word(trial)))
    }

    pub fn memory_input(&self, spot: Spot) -> Term {
        let mut word = self.input(64);
        if !self.constants.is_empty() {
            let known = |(byte, at): (Term, i64)| self.constants.get(&at).copied().unwrap_or(byte);
            word = Bits::from_iter(Bits::from(word).lanes(8).into_iter().zip(spot.offset..).map(known)).term();
        }
        self.show(format!("memory at {:#x}", spot.offset), &[Lane::exactly(word)]);
        word
    }

    /// An address that the world outside decides, in this space of the heap.
    pub fn outside_pointer(&self, space: usize, align: u64) -> Term {
        match self.world.trial {
            Some(_) => Term::constant(
                self.target().pointer_bits,
                (self.pointers.len() + self.symbols.len() + 1) as u128 * (1 << 20),
            ),
            None => self.pointer(space, align),
        }
    }

    pub fn show(&self, what: String, value: &[Lane]) {
        if let Some(lanes) =
            value.iter().map(|lane| Some(format!("{:#x}", lane.bits.value()?))).collect::<Option<Vec<_>>>()
        {
            self.world
                .shown
                .borrow_mut()
                .extend((self.is_replay() && !lanes.is_empty()).then(|| (what, lanes.join(" "))));
        }
    }
}
