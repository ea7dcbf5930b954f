//! A target's rule instances, indexed by what they do.

use std::sync::{Arc, OnceLock};

use lanelaw_model::layout::Layout;
use lanelaw_model::rule::{Across, Equality, Goal, Instance, MachineRule, Pattern, Promotion, Rule, Statement};
use lanelaw_model::sequence::Number;
use lanelaw_model::target::Target;
use lanelaw_spec::semantics::TypedOp;
use rustc_hash::FxHashMap;

use crate::graph::{Head, bitwise};
use crate::rewrite::Rewrites;

/// One instance of a rule, with what is common to all kinds.
#[derive(Debug)]
pub struct Named<T> {
    pub name: Arc<str>,
    pub constants: usize,
    pub guards: Vec<Number>,
    pub statement: T,
}

pub type Machine = Arc<Named<MachineRule>>;

/// The rules whose pattern starts with one operation.
#[derive(Default)]
pub struct Entry {
    pub machine: Vec<Machine>,
    pub promotions: Vec<Arc<Named<Promotion>>>,
    pub equalities: Vec<Arc<Named<Equality>>>,
    /// Built when a function first has the operation.
    pub rewrites: OnceLock<Rewrites>,
}

/// The rules that move elements of one width about.
#[derive(Default)]
pub struct Moves {
    pub conversions: Vec<Machine>,
    pub loads: Vec<Machine>,
    pub stores: Vec<Machine>,
    pub splats: Vec<Machine>,
    pub reductions: Vec<Machine>,
    pub gathers: Vec<Machine>,
    pub across: FxHashMap<Across, Vec<Machine>>,
    /// By the layout of the vector, then that of the scalar.
    pub extracts: FxHashMap<(Layout, Layout), Vec<Machine>>,
    pub inserts: FxHashMap<(Layout, Layout), Vec<Machine>>,
}

pub struct Catalog {
    pub target: &'static Target,
    entries: FxHashMap<Head, Entry>,
    moves: FxHashMap<u32, Moves>,
    no_moves: Moves,
}

impl Catalog {
    pub fn new(target: &'static Target, rules: impl IntoIterator<Item = Rule>) -> Catalog {
        let (entries, moves, no_moves) = Default::default();
        let mut catalog = Catalog { target, entries, moves, no_moves };
        for rule in rules {
            let name: Arc<str> = rule.name.into();
            for instance in rule.instances {
                catalog.add(&name, instance);
            }
        }
        catalog
    }

    pub fn entry(&self, head: Head) -> Option<&Entry> {
        self.entries.get(&head)
    }

    pub fn moves(&self, bits: u32) -> &Moves {
        self.moves.get(&bits).unwrap_or(&self.no_moves)
    }

    /// The rules for a goal whose result, or else whose first operand, has elements of `bits` bits.
    pub fn across(&self, goal: Across, bits: u32) -> &[Machine] {
        self.moves(bits).across.get(&goal).map_or(&[], Vec::as_slice)
    }

    fn add(&mut self, name: &Arc<str>, Instance { constants, guards, statement, .. }: Instance) {
        fn named<T>(name: &Arc<str>, constants: usize, guards: Vec<Number>, statement: T) -> Arc<Named<T>> {
            Arc::new(Named { name: name.clone(), constants, guards, statement })
        }
        let constants = constants.len();
        match statement {
            Statement::Machine(rule) => self.add_machine(named(name, constants, guards, rule)),
            Statement::Promotion(rule) => self.of(rule.narrow).promotions.push(named(name, constants, guards, rule)),
            Statement::Equality(rule) => {
                if let Pattern::Apply(op, _) = rule.left {
                    self.of(op).equalities.push(named(name, constants, guards, rule));
                }
            }
        }
    }

    fn add_machine(&mut self, rule: Machine) {
        let MachineRule { goal, operands, result, .. } = &rule.statement;
        let Some(subject) = result.as_ref().or(operands.first()) else { return };
        let moves = self.moves.entry(subject.element.bits()).or_default();
        let list = match goal {
            Goal::Compute(Pattern::Apply(op, _)) => &mut self.of(*op).machine,
            Goal::Compute(Pattern::Operand(_)) => &mut moves.conversions,
            Goal::Compute(Pattern::Number(..)) => return,
            Goal::Branch(_) => &mut self.entries.entry(Head::Branch).or_default().machine,
            Goal::Across(goal) => moves.across.entry(*goal).or_default(),
            Goal::Gather => &mut moves.gathers,
            Goal::Splat => &mut moves.splats,
            Goal::Reduce(_) => &mut moves.reductions,
            Goal::Load { .. } => &mut moves.loads,
            Goal::Store { .. } => &mut moves.stores,
            Goal::Extract(_) => moves.extracts.entry((operands[0].layout, subject.layout)).or_default(),
            Goal::Insert(_) => moves.inserts.entry((subject.layout, operands[operands.len() - 1].layout)).or_default(),
        };
        list.push(rule.clone());
    }

    fn of(&mut self, op: TypedOp) -> &mut Entry {
        self.entries.entry(Head::Apply(bitwise(op))).or_default()
    }
}
