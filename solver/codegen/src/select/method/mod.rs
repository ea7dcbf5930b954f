//! How a value is made in a layout: rules for one register shape, repeated and padded to fit the value.
//!
//! A method is priced by building its code in a scratch block, so what is paid for is what is emitted.

mod gather;
mod lanes;
mod memory;
mod prepared;
mod regroup;
mod shuffle;

use std::sync::Arc;

use crate::build::{Arguments, Builder, Operands};
use crate::ssa::{Address, Base, Constant, Memory, Operand, Symbol};
use lanelaw_model::instruction::{Cost, SIMPLE};
use lanelaw_model::layout::Layout;
use lanelaw_model::rule;
use lanelaw_model::target::Target;
use lanelaw_model::vectorwise::index;
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Count;
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

pub use memory::{Mover, moved, needed_alignment};
pub use prepared::Prepared;
pub use regroup::are_neighbours;
pub use shuffle::repeated;

pub use crate::build::Parts;
use crate::select::{Catalog, Kind, Lanes, Machine, Name, Pick, Ty, promoted};

/// Those that tables list come first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Method {
    /// A rule that computes, converts or branches.
    Rule {
        name: Name,
        rule: Machine,
    },
    /// The operand's registers, read another way, for the reason given.
    Same(Name),
    /// Puts the lanes into half or twice as many scalable registers.
    Regroup,
    /// Extracts every lane.
    Scatter,
    /// Inserts every lane.
    Collect,
    #[serde(skip)]
    Load(Memory),
    #[serde(skip)]
    Store(Memory),
    #[serde(skip)]
    Shuffle(Arc<[Pick]>),
    Extract {
        rule: Machine,
        lane: u32,
    },
    /// `scalar` says which operand is the lane; the other, if there is one, is the vector.
    Insert {
        rule: Machine,
        lane: u32,
        scalar: usize,
    },
    /// A rule that is applied once: a reduction, or a splat whose register serves for every part.
    Once(Machine),
    /// A rule that works across the lanes of one register. A masked access of a fixed vector repeats it for each part.
    #[serde(skip)]
    Across(Machine, Option<Memory>),
    /// This one of the operand's registers.
    Piece(u32),
    /// The operands' registers, one after another.
    Join,
    #[serde(skip)]
    Symbol(Symbol),
    #[serde(skip)]
    Frame(Base, i64),
    /// These three make no code: the skeleton of the function defines or consumes the registers.
    Given,
    Phi(u32),
    Pass,
}

/// A method at its types.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub method: &'a Method,
    /// Those that the rule's pattern matched.
    pub constants: &'a [Term],
    pub ty: Ty,
    pub result: Option<Layout>,
    pub operands: &'a [Held],
}

/// An operand of a job.
#[derive(Clone, Debug)]
pub struct Held {
    pub ty: Ty,
    pub layout: Layout,
    pub constant: Option<Lanes>,
}

/// Prices and builds jobs.
#[derive(Clone, Copy)]
pub struct Planner<'c> {
    catalog: &'c Catalog,
    target: &'static Target,
    purpose: Purpose,
}

/// What becomes of the code being built, which says how much care its shuffles get.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Purpose {
    /// They are not synthesized, and their cost is a guess.
    Estimate,
    Price,
    /// They are checked.
    Emit,
}

impl Held {
    /// An operand for pricing. If it is a constant it is of no special kind, and unlike those of other numbers.
    pub fn typical(ty: Ty, layout: Layout, constant: Option<u8>) -> Held {
        let lane = |number: u8| (0x35 + 2 * u64::from(number)) & u64::MAX >> (u64::BITS - ty.bits);
        Held { ty, layout, constant: constant.map(|number| Lanes::Splat(lane(number))) }
    }
}

impl Method {
    /// The method, offered for a like node, with what is particular to this one.
    pub fn for_node(&self, kind: &Kind) -> Option<Method> {
        match (self, kind) {
            (Method::Load(_), Kind::Load { memory, .. }) => Some(Method::Load(*memory)),
            (Method::Store(_), Kind::Store { memory, .. }) => Some(Method::Store(*memory)),
            (Method::Across(rule, _), Kind::Across(_, Some((memory, _)))) => {
                Some(Method::Across(rule.clone(), Some(*memory)))
            }
            (Method::Symbol(_), Kind::Symbol(symbol)) => Some(Method::Symbol(symbol.clone())),
            (Method::Frame(..), Kind::Frame(base, offset, _)) => Some(Method::Frame(*base, *offset)),
            _ => None,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Method::Rule { name, .. } | Method::Same(name) => name,
            Method::Extract { rule, .. }
            | Method::Insert { rule, .. }
            | Method::Once(rule)
            | Method::Across(rule, _) => &rule.name,
            Method::Piece(_) | Method::Join => "split",
            Method::Regroup => "regroup",
            Method::Load(_) => "load",
            Method::Store(_) => "store",
            Method::Shuffle(_) => "shuffle",
            Method::Scatter => "extract each lane",
            Method::Collect => "insert each lane",
            Method::Symbol(_) | Method::Frame(..) => "address",
            Method::Given | Method::Pass => "calling convention",
            Method::Phi(_) => "phi",
        }
    }
}

/// Adds a constant's registers to `parts`.
pub fn constant(builder: &mut Builder, lanes: &Lanes, ty: Ty, layout: Layout, parts: &mut Vec<Operand>) {
    if let Some(lane) = lanes.splat() {
        let register = splat(builder, lane, ty.bits, layout);
        return parts.extend(std::iter::repeat_n(register, layout.parts(ty.lanes)));
    }
    let each = layout.lanes.min as usize;
    let mut all = vec![0; layout.parts(ty.lanes) * each];
    for lane in 0..all.len() as u32 {
        let (part, index) = layout.place(lane, layout.lanes.min);
        all[part * each + index] = held(lanes.get(lane), ty.bits, layout);
    }
    let register = |lanes| Operand::Register(builder.lanes(layout.class, layout.lane_bits, lanes, each));
    parts.extend(all.chunks(each).map(register));
}

/// A register with the same element of so many bits in every lane.
fn splat(builder: &mut Builder, element: u64, bits: u32, layout: Layout) -> Operand {
    let lanes = &[held(element, bits, layout)];
    Operand::Register(builder.lanes(layout.class, layout.lane_bits, lanes, layout.lanes.min as usize))
}

/// The lane that holds an element of so many bits.
fn held(element: u64, bits: u32, layout: Layout) -> u64 {
    let lane = promoted(Term::constant(bits, element.into()), layout.lane_bits, layout.fill);
    lane.value().expect("constants fold") as u64
}

/// A register for lanes that are all poison.
fn anything(builder: &mut Builder, layout: Layout) -> Operand {
    Operand::Register(builder.bytes(layout.class, &[]))
}

impl<'c> Planner<'c> {
    pub fn new(catalog: &'c Catalog, purpose: Purpose) -> Planner<'c> {
        Planner { catalog, target: catalog.target, purpose }
    }

    /// What one run of a job costs, if the target can do it.
    pub fn cost(&self, job: Job) -> Option<Cost> {
        if job.operands.iter().any(|held| held.constant.is_some() && self.target.is_address(held.layout)) {
            return None;
        }
        match job.method {
            Method::Same(_) | Method::Given | Method::Pass | Method::Frame(..) => Some(0),
            Method::Phi(_) => Some(self.spills(job.ty, job.result?)),
            Method::Rule { rule, .. } => {
                let (lanes, group) = (job.ty.lanes.min, rule.statement.lanes.min);
                let constant = job.operands.iter().rfold(0, |all, held| all << 1 | u64::from(held.constant.is_some()));
                let cost = |lanes| if lanes == 0 { Some(0) } else { self.group_cost(rule, lanes, constant) };
                Some(lanes / group * cost(group * u32::from(lanes >= group))? + cost(lanes % group)?)
            }
            Method::Load(_) | Method::Store(_) => self.access_cost(job),
            _ => self.built_cost(job),
        }
    }

    /// The later parts of a long access all cost the same, so only the first few are built.
    fn access_cost(&self, job: Job) -> Option<Cost> {
        let (lanes, each) = (job.ty.lanes, job.result.unwrap_or(job.operands[0].layout).span().min);
        let is_even = !lanes.scalable && lanes.min.is_multiple_of(each) && (each * job.ty.bits).is_multiple_of(8);
        let varies = |held: &Held| matches!(held.constant, Some(Lanes::Each(_)));
        if !is_even || lanes.min / each <= 4 || job.operands.iter().any(varies) {
            return self.built_cost(job);
        }
        let cost = |parts: u32| {
            let (ty, mut operands) = (Ty::vector(parts * each, job.ty.bits), job.operands.to_vec());
            operands.iter_mut().rev().skip(1).for_each(|stored| stored.ty = ty);
            self.built_cost(Job { ty, operands: &operands, ..job })
        };
        let (two, three) = (cost(2)?, cost(3)?);
        Some(two + (lanes.min / each - 2) * three.saturating_sub(two))
    }

    /// The cost of making a constant operand that a job only hands on.
    pub fn handing_on(method: &Method, held: &Held) -> Cost {
        let hands_on = matches!(method, Method::Phi(_) | Method::Same(_)) && held.constant.is_some();
        if hands_on { SIMPLE * held.layout.parts(held.ty.lanes) as Cost } else { 0 }
    }

    /// The store and the load of each part that its class has no register for, however few others are live.
    fn spills(&self, ty: Ty, layout: Layout) -> Cost {
        let moves = self.target.frame.moves(layout.class);
        let each: Cost = [moves.store, moves.load].into_iter().flatten().map(|id| self.target[id].cost).sum();
        each * layout.parts(ty.lanes).saturating_sub(self.target[layout.class].allocatable.len()) as Cost
    }

    /// The cost on so many lanes, with a bit set for each operand that is constant. It is kept for every later job, so it
    /// is found at the rule's own types and with typical constants, and not with those of the job that asks first.
    fn group_cost(&self, rule: &Machine, lanes: u32, constant: u64) -> Option<Cost> {
        let statement = &rule.statement;
        let price = || {
            let ty = |held: &rule::Held| Ty { lanes: Count { min: lanes, ..held.lanes }, bits: held.element.bits() };
            let typical = |(held, index): (&rule::Held, u8)| {
                Held::typical(ty(held), held.layout, (constant >> index & 1 == 1).then_some(index))
            };
            let operands = &Vec::from_iter(statement.operands.iter().zip(0..).map(typical));
            let constants =
                &Vec::from_iter((0..rule.constants).map(|index| Term::constant(u64::BITS, 3 + 2 * index as u128)));
            self.try_out(operands, |builder, operands, results| {
                let lanes = Count { min: lanes, ..statement.lanes };
                self.prepared(rule).repeat(builder, lanes, operands, constants, results);
                Some(())
            })
        };
        *self.catalog.prices.get(&(std::ptr::from_ref(statement).addr(), lanes, constant), price)
    }

    fn built_cost(&self, job: Job) -> Option<Cost> {
        self.try_out(job.operands, |builder, operands, results| self.build(builder, &job, operands, results))
    }

    fn try_out(
        &self,
        operands: &[Held],
        build: impl FnOnce(&mut Builder, Operands, &mut Vec<Operand>) -> Option<()>,
    ) -> Option<Cost> {
        Builder::with(self.target, |builder| {
            let (mut parts, mut runs, mut results) = (Vec::with_capacity(8), SmallVec::<[_; 4]>::new(), Vec::new());
            for &Held { ty, layout, constant: ref lanes } in operands {
                let start = parts.len();
                match lanes {
                    Some(lanes) => constant(builder, lanes, ty, layout, &mut parts),
                    None if self.target.is_address(layout) => {
                        parts.push(Operand::Address(Address { base: Base::Incoming, index: None, offset: 0 }))
                    }
                    None => parts
                        .extend((0..layout.parts(ty.lanes)).map(|_| Operand::Register(builder.value(layout.class)))),
                }
                runs.push(start..parts.len());
            }
            build(builder, Operands { parts: &parts, runs: &runs }, &mut results)?;
            Some(builder.cost(&results))
        })
    }

    /// Appends the code of a job, and adds the result's registers to `results`.
    #[inline(always)]
    pub fn build(
        &self,
        builder: &mut Builder,
        job: &Job,
        operands: Operands,
        results: &mut Vec<Operand>,
    ) -> Option<()> {
        match job.method {
            Method::Rule { rule, .. } => {
                self.prepared(rule).repeat(builder, job.ty.lanes, operands, job.constants, results)
            }
            Method::Same(_) | Method::Pass => results.extend_from_slice(operands.of(0)),
            Method::Load(memory) => self.load(builder, job.ty, job.result?, *memory, operands.of(0)[0], results)?,
            Method::Store(memory) => {
                self.store(builder, &job.operands[0], *memory, operands.of(0), operands.of(1)[0])?
            }
            _ => results.extend_from_slice(&self.build_move(builder, job, operands)?),
        }
        Some(())
    }

    fn build_move(&self, builder: &mut Builder, job: &Job, operands: Operands) -> Option<Parts> {
        Some(match job.method {
            Method::Shuffle(picks) => {
                let operands = SmallVec::<[_; 4]>::from_iter(operands.each());
                self.shuffle(builder, job.ty, job.result?, picks, job.operands[0].layout, &operands)?
            }
            Method::Extract { rule, lane } => smallvec![lanes::extract(builder, rule, operands.of(0), *lane)],
            Method::Insert { rule, lane, scalar } => {
                let layout = job.result?;
                let blank = smallvec![anything(builder, layout); layout.parts(job.ty.lanes)];
                let mut parts = operands.each().nth(1 - scalar).map_or(blank, Parts::from);
                lanes::insert(builder, rule, &mut parts, *lane, operands.of(*scalar)[0]);
                parts
            }
            Method::Once(rule) => {
                let constants = &[index(job.ty.lanes.min.min(rule.statement.lanes.min))];
                let made = builder
                    .apply(&rule.statement.sequence, Arguments { inputs: operands.of(0), constants, memory: None });
                smallvec![made[0]; job.result?.parts(job.ty.lanes)]
            }
            Method::Across(rule, memory) if rule.statement.is_fixed_access() && !rule.statement.is_scattered() => {
                memory::masked(builder, rule, job.ty, *memory, operands)
            }
            Method::Across(rule, memory) => {
                let live_lanes = rule.statement.takes_length.then(|| index(job.ty.lanes.min));
                let arguments =
                    Arguments { inputs: &operands.joined(), constants: live_lanes.as_slice(), memory: *memory };
                builder.apply(&rule.statement.sequence, arguments).into()
            }
            Method::Piece(index) => smallvec![operands.of(0)[*index as usize]],
            Method::Join => operands.joined(),
            Method::Regroup => self.regroup(builder, &job.operands[0], job.result?, operands.of(0))?,
            Method::Scatter => self.scatter(builder, &job.operands[0], job.result?, operands.of(0))?,
            Method::Collect => self.collect(builder, &job.operands[0], job.result?, operands.of(0))?,
            Method::Symbol(symbol) => {
                smallvec![Operand::Register(builder.constant(job.result?.class, Constant::Address(symbol.clone())))]
            }
            Method::Frame(base, offset) => {
                smallvec![Operand::Address(Address { base: *base, index: None, offset: *offset })]
            }
            Method::Rule { .. } | Method::Same(_) | Method::Load(_) | Method::Store(_) => Parts::new(),
            Method::Pass | Method::Given | Method::Phi(_) => Parts::new(),
        })
    }
}
