//! Gathers in registers that have delta networks. Sources are merged two at a time, and what is left is routed.

mod moves;
mod route;

use std::collections::BTreeMap;
use std::rc::Rc;

use lanelaw_model::instruction::{Cost, InstructionId};
use lanelaw_model::network::Networks;
use lanelaw_model::register::ClassId;
use lanelaw_model::sequence::{Number, Sequence, Source, Step};
use lanelaw_model::target::Target;

use super::goal::Goal;
use super::{Byte, Gather, Permutes, class_bytes};
pub(super) use moves::Moves;
use moves::{Move, taken};

/// What a constant that fills a register adds to the instruction that reads it.
const CONTROL: Cost = 8;
/// How many ways to merge two sources are followed to the end, when more than two are left and when just two are.
const MERGES: [usize; 2] = [1, 4];
/// With more sources than this a merge is taken on trust. Weighing each against halving takes more than polynomial time.
const WEIGHED_SOURCES: usize = 8;

#[derive(Clone)]
enum Operand {
    Source(u16),
    Zero,
    Made(Rc<Plan>),
}

/// The last steps of a gather. Their inputs are `operands`.
struct Plan {
    steps: Vec<Step>,
    operands: Vec<Operand>,
    cost: Cost,
}

impl Operand {
    fn cost(&self) -> Cost {
        if let Operand::Made(plan) = self { plan.cost } else { 0 }
    }

    fn made(steps: Vec<Step>, own: Cost, operands: Vec<Operand>) -> Operand {
        let cost = own + operands.iter().map(Operand::cost).sum::<Cost>();
        Operand::Made(Rc::new(Plan { steps, operands, cost }))
    }
}

struct Router<'t> {
    target: &'t Target,
    networks: &'t Networks,
    moves: &'static Moves,
    size: usize,
}

impl<'t> Router<'t> {
    fn new(target: &'t Target, networks: &'t Networks) -> Router<'t> {
        Router { target, networks, moves: &Permutes::of(target).networks, size: class_bytes(target, networks.class) }
    }
}

pub(super) fn gather(target: &Target, networks: &Networks, goal: &Goal) -> Gather {
    let router = Router::new(target, networks);
    let (last, mut sequence) = (router.solve(goal, &BTreeMap::new()), Sequence::default());
    let result = router.write(&last, &mut sequence.steps);
    Gather { sequence: Sequence { results: vec![result], ..sequence }, cost: last.cost() }
}

/// What one move costs if that is enough, and otherwise a move for each merge and a network for the rest.
pub(super) fn estimate(target: &Target, networks: &Networks, goal: &Goal) -> Cost {
    let (steered, merges) = (target[networks.rising].cost + CONTROL, goal.sources().len().saturating_sub(1) as Cost);
    let guess = || steered * (1 + Cost::from(goal.has_zeros())) + merges * target[networks.select].cost;
    Router::new(target, networks).direct(goal, &Merged::new()).map_or_else(guess, |plan| plan.cost())
}

/// What the goal's sources stand for, where they are not the gather's own.
type Merged = BTreeMap<u16, Operand>;

fn source(merged: &Merged, number: u16) -> Operand {
    merged.get(&number).cloned().unwrap_or(Operand::Source(number))
}

impl Router<'_> {
    fn solve(&self, goal: &Goal, merged: &Merged) -> Operand {
        if let Some(plan) = self.direct(goal, merged) {
            return plan;
        }
        if goal.has_zeros() {
            let keep = (0..self.size).map(|at| if goal.at(at) == Byte::Zero { 0 } else { 0xff });
            let inputs = vec![Source::Input(0), constant(self.networks.class, 8, keep)];
            return self.steered(self.networks.and, inputs, vec![self.solve(&goal.without_zeros(), merged)]);
        }
        match goal.sources()[..] {
            [only] => self.routed(goal, source(merged, only)).unwrap_or_else(|| {
                let middle = goal.picks().nth(goal.picks().count() / 2).map_or(0, |pick| pick.at);
                self.apart(goal, merged, |at| at < middle)
            }),
            ref sources => {
                let first = &sources[..sources.len() / 2];
                let is_first = |at| matches!(goal.at(at), Byte::From { source, .. } if first.contains(&source));
                let merges = self.merges(goal, merged, [sources[0], sources[1]]);
                let tried = merges.into_iter().take(MERGES[usize::from(sources.len() == 2)]);
                let plans = tried.map(|(rest, merged)| self.solve(&rest, &merged));
                let halved = std::iter::once_with(|| self.apart(goal, merged, is_first));
                let best = match sources.len() <= WEIGHED_SOURCES {
                    true => halved.chain(plans).min_by_key(Operand::cost),
                    false => plans.chain(halved).next(),
                };
                best.expect("halving always works")
            }
        }
    }

    /// A source, zero, or the cheapest one move that meets the goal.
    fn direct(&self, goal: &Goal, merged: &Merged) -> Option<Operand> {
        if goal.picks().next().is_none() {
            return Some(Operand::Zero);
        }
        if let Some(number) = goal.as_source() {
            return Some(source(merged, number));
        }
        let (one, operands) = self.moves.single(goal)?;
        let operand =
            |byte| if let Byte::From { source: number, .. } = byte { source(merged, number) } else { Operand::Zero };
        // An operand that does not matter repeats the other.
        let operands = [0, 1].map(|n| operand(if operands[n] == Byte::Any { operands[1 - n] } else { operands[n] }));
        let distinct = if operands.iter().all(|x| matches!(x, Operand::Made(_))) && goal.sources().len() == 1 {
            operands[0].cost()
        } else {
            operands[0].cost() + operands[1].cost()
        };
        Some(Operand::Made(Rc::new(Plan {
            steps: one.steps.clone(),
            operands: operands.into(),
            cost: one.cost + distinct,
        })))
    }

    /// Ways to put all that the goal needs of two sources into one register, each with the goal that is then left.
    /// Those after which one move does the rest come first.
    fn merges(&self, goal: &Goal, merged: &Merged, pair: [u16; 2]) -> Vec<(Goal, Merged)> {
        let fresh = goal.fresh_source().max(merged.keys().last().map_or(0, |last| last + 1));
        let merge = |place: &dyn Fn(u16, usize) -> Option<usize>, made: &dyn Fn() -> Operand| {
            let mut picks = goal.picks().filter(|pick| pair.contains(&pick.source));
            picks.all(|pick| place(pick.source, pick.index).is_some()).then(|| {
                let moved = |at: Option<usize>, byte| at.map_or(byte, |at| Byte::of(fresh, at));
                let rest = goal.map(|pick| moved(place(pick.source, pick.index), pick.byte()));
                (rest, merged.clone().into_iter().chain([(fresh, made())]).collect::<Merged>())
            })
        };
        let mut found = Vec::new();
        for order in [pair, [pair[1], pair[0]]] {
            let needed = taken(goal, order);
            let keeping = |one: &Move| {
                (needed[0] & !one.keeps[0] == 0 && needed[1] & !one.keeps[1] == 0).then_some(())?;
                let places = one.places();
                let place = |number, index: usize| {
                    places[order.iter().position(|&other| other == number)?][index].map(usize::from)
                };
                merge(&place, &|| Operand::made(one.steps.clone(), one.cost, order.map(|n| source(merged, n)).into()))
            };
            found.extend(self.moves.families().filter_map(|family| family.iter().find_map(keeping)));
        }
        let mut owners = vec![None; self.size];
        goal.picks().filter(|pick| pair.contains(&pick.source)).for_each(|pick| owners[pick.index] = Some(pick.source));
        let selected = || self.selected(|at| owners[at] == Some(pair[0]), pair.map(|n| source(merged, n)));
        found.extend(merge(&|number, index| (owners[index] == Some(number)).then_some(index), &selected));
        found.sort_by_cached_key(|(rest, merged)| (self.moves.single(rest).is_none(), merged[&fresh].cost()));
        found
    }

    /// The goal from one source, through one network or through two.
    fn routed(&self, goal: &Goal, from: Operand) -> Option<Operand> {
        let rising: Vec<usize> = (0..self.size.ilog2()).map(|level| 1 << level).collect();
        let falling: Vec<usize> = rising.iter().rev().copied().collect();
        let pass = |instruction, distances: &[usize], connections: &[(usize, usize)], from: &Operand| {
            let controls = route::one_pass(self.size, distances, connections)?;
            let inputs = vec![Source::Input(0), constant(self.networks.class, 8, controls.into_iter().map(u64::from))];
            Some(self.steered(instruction, inputs, vec![from.clone()]))
        };
        let connections: Vec<(usize, usize)> = goal.picks().map(|pick| (pick.index, pick.at)).collect();
        let (up, down) = (self.networks.rising, self.networks.falling);
        pass(up, &rising, &connections, &from).or_else(|| pass(down, &falling, &connections, &from)).or_else(|| {
            let middles = route::middles(self.size, &connections)?;
            let (first, second): (Vec<_>, Vec<_>) =
                connections.iter().zip(middles).map(|(&(from, to), middle)| ((from, middle), (middle, to))).unzip();
            pass(down, &falling, &second, &pass(up, &rising, &first, &from)?)
        })
    }

    /// Meets the chosen positions and the others apart, and selects between the two.
    fn apart(&self, goal: &Goal, merged: &Merged, chosen: impl Fn(usize) -> bool) -> Operand {
        let part = |side: bool| goal.map(|pick| if chosen(pick.at) == side { pick.byte() } else { Byte::Any });
        self.selected(&chosen, [true, false].map(|side| self.solve(&part(side), merged)))
    }

    fn selected(&self, is_first: impl Fn(usize) -> bool, operands: [Operand; 2]) -> Operand {
        let class = self.target[self.networks.select].inputs[0].class().expect("a mask is a register");
        let mask = constant(class, 1, (0..self.size).map(|at| is_first(at).into()));
        self.steered(self.networks.select, vec![mask, Source::Input(0), Source::Input(1)], operands.into())
    }

    fn steered(&self, instruction: InstructionId, inputs: Vec<Source>, operands: Vec<Operand>) -> Operand {
        Operand::made(vec![Step { instruction, inputs }], self.target[instruction].cost + CONTROL, operands)
    }

    /// Appends the steps of an operand, sharing those that are there already.
    fn write(&self, operand: &Operand, steps: &mut Vec<Step>) -> Source {
        let plan = match operand {
            Operand::Source(number) => return Source::Input((*number).into()),
            Operand::Zero => return constant(self.networks.class, 8, [0].into_iter()),
            Operand::Made(plan) => plan,
        };
        let operands: Vec<Source> = plan.operands.iter().map(|operand| self.write(operand, steps)).collect();
        let mut last = 0;
        for step in &plan.steps {
            let input = |input: &Source| match input {
                Source::Input(number) => operands[*number].clone(),
                Source::Step(_) => Source::Step(last),
                other => other.clone(),
            };
            let step = Step { instruction: step.instruction, inputs: step.inputs.iter().map(input).collect() };
            last = steps.iter().position(|other| *other == step).unwrap_or_else(|| {
                steps.push(step);
                steps.len() - 1
            });
        }
        Source::Step(last)
    }
}

fn constant(class: ClassId, lane_bits: u32, lanes: impl Iterator<Item = u64>) -> Source {
    Source::Constant { class, lane_bits, lanes: lanes.map(Number::Literal).collect() }
}
