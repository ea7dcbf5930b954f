//! How a value is made in a layout: rules for one register shape, repeated and padded to fit the value.
//!
//! A method is priced by building its code in a scratch block, so what is paid for is what is emitted.

mod gather;
mod lanes;
mod memory;
mod regroup;
mod routes;
mod shuffle;

use std::rc::Rc;
use std::sync::Arc;

use lanelaw_codegen::build::{Arguments, Builder};
use lanelaw_codegen::shuffle::Synthesizer;
use lanelaw_codegen::ssa::{Address, Base, Constant, Memory, Operand, Symbol};
use lanelaw_model::instruction::Cost;
use lanelaw_model::layout::Layout;
use lanelaw_model::reshape;
use lanelaw_model::rule::MachineRule;
use lanelaw_model::target::Target;
use lanelaw_model::vectorwise::index;
use lanelaw_spec::term::{Bits, Term};
use lanelaw_spec::types::Count;
use rustc_hash::FxHashMap;

pub use lanes::lane_rule;
pub use routes::Conversions;

use crate::catalog::{Catalog, Machine};
use crate::graph::{Lanes, Pick, Ty};
use crate::rewrite::promoted;

/// The registers that hold a value, lowest lanes first.
pub type Parts = Vec<Operand>;

#[derive(Clone, Debug)]
pub enum Method {
    /// A rule that computes, converts or branches.
    Rule {
        name: &'static str,
        rule: Machine,
        constants: Vec<Term>,
    },
    /// The operand's registers, read another way, for the reason given.
    Same(&'static str),
    Load(Memory),
    Store(Memory),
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
    /// A rule that works across the lanes of one register.
    Across(Machine, Option<Memory>),
    /// This one of the operand's registers.
    Piece(u32),
    /// The operands' registers, one after another.
    Join,
    /// Puts the lanes into half or twice as many scalable registers.
    Regroup,
    /// Extracts every lane.
    Scatter,
    /// Inserts every lane.
    Collect,
    Symbol(Symbol),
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

/// Prices and builds the jobs of one function.
pub struct Planner<'c> {
    catalog: &'c Catalog,
    target: &'static Target,
    shuffles: Synthesizer<'static>,
    /// By rule, live lanes and which operands are constant.
    rule_costs: FxHashMap<(*const MachineRule, u32, Vec<bool>), Cost>,
    conversions: FxHashMap<Ty, Rc<Conversions>>,
    /// Whether the code being built is kept, so that synthesized parts of it must be checked.
    emitting: bool,
}

impl Method {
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

/// Whether a rule's lanes fill all its registers, so that it can be done again for more lanes.
pub fn repeats(rule: &Machine) -> bool {
    let MachineRule { lanes, operands, result, .. } = &rule.statement;
    lanes.min.is_power_of_two()
        && operands.iter().chain(result).all(|held| lanes.min.is_multiple_of(held.layout.span().min))
}

/// Whether padding or repeating a rule gives this many lanes.
pub fn covers(rule: &Machine, lanes: Count) -> bool {
    rule.statement.lanes.scalable == lanes.scalable && (lanes.min <= rule.statement.lanes.min || repeats(rule))
}

/// The cost of a rule's instructions, enough to rank rules that do the same.
fn rank(target: &Target, rule: &Machine) -> Cost {
    rule.statement.sequence.steps.iter().map(|step| target[step.instruction].cost).sum()
}

/// A constant's registers.
pub fn constant(builder: &mut Builder, lanes: &Lanes, ty: Ty, layout: Layout) -> Parts {
    let count = layout.parts(ty.lanes);
    let distinct = if lanes.splat().is_some() { 1 } else { count };
    let mut parts = vec![vec![lanes.get(0); layout.lanes.min as usize]; distinct];
    for lane in (0..count as u32 * layout.lanes.min).filter(|_| lanes.splat().is_none()) {
        let (part, index) = layout.place(lane, layout.lanes.min);
        parts[part][index] = lanes.get(lane);
    }
    let bits = |&lane: &u64| promoted(Term::constant(ty.bits, lane.into()), layout.lane_bits, layout.fill);
    let register = |part: &Vec<u64>| Operand::Register(builder.lanes(layout.class, &part.iter().map(bits).collect()));
    parts.iter().map(register).collect::<Parts>().repeat(count / distinct)
}

/// A register for lanes that are all poison.
fn anything(builder: &mut Builder, layout: Layout) -> Operand {
    Operand::Register(builder.bits(layout.class, &Bits::default()))
}

impl<'c> Planner<'c> {
    pub fn new(catalog: &'c Catalog) -> Planner<'c> {
        let (target, (rule_costs, conversions)) = (catalog.target, Default::default());
        Planner { catalog, target, shuffles: Synthesizer::new(target), rule_costs, conversions, emitting: false }
    }

    /// What one run of a job costs, if the target can do it.
    pub fn cost(&mut self, job: Job) -> Option<Cost> {
        if job.operands.iter().any(|held| held.constant.is_some() && self.target.is_address(held.layout)) {
            return None;
        }
        match job.method {
            Method::Same(_) | Method::Given | Method::Pass | Method::Frame(..) => Some(0),
            Method::Phi(_) => Some(self.spills(job.ty, job.result?)),
            Method::Rule { rule, .. } => {
                let (lanes, group) = (job.ty.lanes.min, rule.statement.lanes.min);
                let mut cost = |lanes| if lanes == 0 { Some(0) } else { self.group_cost(job, rule, lanes) };
                Some(lanes / group * cost(group * u32::from(lanes >= group))? + cost(lanes % group)?)
            }
            _ => self.try_out(job),
        }
    }

    /// The store and the load of each part that its class has no register for, however few others are live.
    fn spills(&self, ty: Ty, layout: Layout) -> Cost {
        let moves = self.target.frame.moves(layout.class);
        let each: Cost = [moves.store, moves.load].into_iter().flatten().map(|id| self.target[id].cost).sum();
        each * layout.parts(ty.lanes).saturating_sub(self.target[layout.class].allocatable.len()) as Cost
    }

    fn group_cost(&mut self, job: Job, rule: &Machine, lanes: u32) -> Option<Cost> {
        let constants = job.operands.iter().map(|held| held.constant.is_some()).collect();
        let key = (&raw const rule.statement, lanes, constants);
        if let Some(&cost) = self.rule_costs.get(&key) {
            return Some(cost);
        }
        let shorter = |ty: Ty| Ty { lanes: Count { min: lanes, ..ty.lanes }, ..ty };
        let operands: Vec<Held> =
            job.operands.iter().map(|held| Held { ty: shorter(held.ty), ..held.clone() }).collect();
        let cost = self.try_out(Job { ty: shorter(job.ty), operands: &operands, ..job })?;
        self.rule_costs.insert(key, cost);
        Some(cost)
    }

    fn try_out(&mut self, job: Job) -> Option<Cost> {
        let mut builder = Builder::new(self.target);
        let mut stand_in = |held: &Held| match &held.constant {
            Some(lanes) => constant(&mut builder, lanes, held.ty, held.layout),
            None if self.target.is_address(held.layout) => {
                vec![Operand::Address(Address { base: Base::Incoming, index: None, offset: 0 })]
            }
            None => (0..held.layout.parts(held.ty.lanes))
                .map(|_| Operand::Register(builder.value(held.layout.class)))
                .collect(),
        };
        let operands: Vec<Parts> = job.operands.iter().map(&mut stand_in).collect();
        let results = self.build(&mut builder, job, &operands)?;
        Some(builder.cost(&results))
    }

    /// Appends the code of a job that has a cost, and gives the result's registers. `None` means that a
    /// synthesized shuffle failed its check.
    pub fn emit(&mut self, builder: &mut Builder, job: Job, operands: &[Parts]) -> Option<Parts> {
        self.emitting = true;
        let results = self.build(builder, job, operands);
        self.emitting = false;
        results
    }

    fn build(&mut self, builder: &mut Builder, job: Job, operands: &[Parts]) -> Option<Parts> {
        Some(match job.method {
            Method::Rule { rule, constants, .. } => repeat(builder, &rule.statement, constants, job.ty.lanes, operands),
            Method::Same(_) | Method::Pass => operands[0].clone(),
            Method::Load(memory) => self.load(builder, job.ty, job.result?, *memory, operands[0][0])?,
            Method::Store(memory) => {
                self.store(builder, &job.operands[0], *memory, &operands[0], operands[1][0])?;
                Vec::new()
            }
            Method::Shuffle(picks) => {
                self.shuffle(builder, job.ty, job.result?, picks, job.operands[0].layout, operands)?
            }
            Method::Extract { rule, lane } => vec![lanes::extract(builder, rule, &operands[0], *lane)],
            Method::Insert { rule, lane, scalar } => {
                let layout = job.result?;
                let blank = vec![anything(builder, layout); layout.parts(job.ty.lanes)];
                let mut parts = operands.get(1 - scalar).cloned().unwrap_or(blank);
                lanes::insert(builder, rule, &mut parts, *lane, operands[*scalar][0]);
                parts
            }
            Method::Once(rule) => {
                let constants = &[index(job.ty.lanes.min.min(rule.statement.lanes.min))];
                let made = builder
                    .apply(&rule.statement.sequence, Arguments { inputs: &operands[0], constants, memory: None });
                made.repeat(job.result?.parts(job.ty.lanes))
            }
            Method::Across(rule, memory) => builder.apply(
                &rule.statement.sequence,
                Arguments { inputs: &operands.concat(), constants: &[], memory: *memory },
            ),
            Method::Piece(index) => vec![operands[0][*index as usize]],
            Method::Join => operands.concat(),
            Method::Regroup => self.regroup(builder, &job.operands[0], job.result?, &operands[0])?,
            Method::Scatter => self.scatter(builder, &job.operands[0], job.result?, &operands[0])?,
            Method::Collect => self.collect(builder, &job.operands[0], job.result?, &operands[0])?,
            Method::Symbol(symbol) => {
                vec![Operand::Register(builder.constant(job.result?.class, Constant::Address(symbol.clone())))]
            }
            Method::Frame(base, offset) => {
                vec![Operand::Address(Address { base: *base, index: None, offset: *offset })]
            }
            Method::Given | Method::Phi(_) => Vec::new(),
        })
    }
}

/// Applies a rule to each group of its lanes. Registers past an operand's end would be all padding, so the last
/// one stands in for them.
fn repeat(builder: &mut Builder, rule: &MachineRule, constants: &[Term], lanes: Count, operands: &[Parts]) -> Parts {
    let mut results = Vec::new();
    for group in 0..reshape::run(reshape::parts, [lanes.min, rule.lanes.min]) as usize {
        let mut inputs = Vec::new();
        for (held, parts) in rule.operands.iter().zip(operands) {
            let each = held.layout.parts(held.lanes);
            inputs.extend((group * each..(group + 1) * each).map(|part| parts[part.min(parts.len() - 1)]));
        }
        let live = reshape::run(reshape::live_lanes, [lanes.min, rule.lanes.min, group as u32]);
        let constants = &[constants, &[index(live)]].concat();
        results.extend(builder.apply(&rule.sequence, Arguments { inputs: &inputs, constants, memory: None }));
    }
    results.truncate(rule.result.as_ref().map_or(0, |held| held.layout.parts(lanes)));
    results
}
