//! The fixed moves of a class that has networks, indexed so that one for a goal is found without trying them all.

use lanelaw_model::instruction::{Cost, Input};
use lanelaw_model::network::{self, Networks};
use lanelaw_model::sequence::{Number, Sequence, Source, Step};
use lanelaw_model::target::Target;
use serde::{Deserialize, Serialize};

use crate::select::Bytes;
use crate::shuffle::goal::{Goal, Pick};
use crate::shuffle::labels::{labelled, trace};
use crate::shuffle::{Byte, class_bytes};

/// No class that has networks has more.
const MOST_BYTES: usize = u128::BITS as usize;

#[derive(Serialize, Deserialize)]
pub(in crate::shuffle) struct Moves {
    all: Vec<Move>,
    /// For each position in turn, the index that each move takes it from, or a greater number.
    indices: Bytes,
}

/// Steps over inputs 0 and 1, and where they put each byte.
#[derive(Serialize, Deserialize)]
pub(super) struct Move {
    family: usize,
    pub steps: Vec<Step>,
    result: Goal,
    /// For each input, a bit for each byte that goes somewhere.
    pub keeps: [u128; 2],
    pub cost: Cost,
}

/// A bit for each byte that a goal takes from each of two sources.
pub(super) fn taken(goal: &Goal, sources: [u16; 2]) -> [u128; 2] {
    let bit = |pick: Pick| 1u128.checked_shl(pick.index as u32).expect("a network has 128 bytes at most");
    sources.map(|source| goal.picks().filter(|pick| pick.source == source).fold(0, |set, pick| set | bit(pick)))
}

impl Moves {
    /// There are none for a target without networks.
    pub fn derive(target: &Target) -> Moves {
        let mut all = Vec::new();
        if let Some(networks) = &target.networks {
            for (number, family) in networks.moves.iter().enumerate() {
                all.extend(family.amounts.iter().filter_map(|&n| Move::derive(target, networks, (number, family), n)));
            }
        }
        let index = |byte| if let Byte::From { index, .. } = byte { index as u8 } else { u8::MAX };
        let indices = Vec::from_iter((0..MOST_BYTES).flat_map(|at| all.iter().map(move |it| index(it.result.at(at)))));
        Moves { all, indices: indices.into() }
    }

    pub(super) fn families(&self) -> impl Iterator<Item = &[Move]> {
        self.all.chunk_by(|a, b| a.family == b.family)
    }

    /// The cheapest that meets a goal which picks some byte, with the first byte of each operand that it needs.
    pub(super) fn single(&self, goal: &Goal) -> Option<(&Move, [Byte; 2])> {
        // Many moves leave a byte where it is, so one that travels tells more of them apart.
        let probe = goal.picks().find(|pick| pick.at != pick.index).or_else(|| goal.picks().next())?;
        let indices = &self.indices[probe.at * self.all.len()..][..self.all.len()];
        let likely = memchr::memchr_iter(probe.index as u8, indices).map(|number| &self.all[number]);
        likely.filter_map(|one| Some((one, one.result.operands_for(goal)?))).min_by_key(|(one, _)| one.cost)
    }
}

impl Move {
    fn derive(
        target: &Target,
        networks: &Networks,
        (number, family): (usize, &network::Move),
        amount: u64,
    ) -> Option<Move> {
        let mut registers = (0..).map(Source::Input);
        let input = |input: &Input| match input.class() {
            Some(class) if class == networks.class => registers.next(),
            Some(class) => Some(Source::Constant { class, lane_bits: 32, lanes: vec![Number::Literal(amount)] }),
            None => Some(Source::Immediate(Number::Literal(amount))),
        };
        let inputs = target[family.instruction].inputs.iter().map(input).collect::<Option<Vec<_>>>()?;
        let constants = inputs.iter().filter(|input| matches!(input, Source::Constant { .. })).count() as Cost;
        let mut steps = vec![Step { instruction: family.instruction, inputs }];
        steps.extend(family.then.map(|instruction| Step { instruction, inputs: vec![Source::Step(0)] }));
        let cost = steps.iter().map(|step| target[step.instruction].cost).sum::<Cost>() + constants;
        let sequence = Sequence { results: vec![Source::Step(steps.len() - 1)], steps };
        let operands = [0, 1].map(|source| labelled(source, class_bytes(target, networks.class)));
        let result = Goal::new(trace(target, &sequence, &operands)?);
        Some(Move { family: number, keeps: taken(&result, [0, 1]), result, steps: sequence.steps, cost })
    }

    /// For each input, the last place that each of its bytes goes to.
    pub fn places(&self) -> [[Option<u8>; MOST_BYTES]; 2] {
        let mut places = [[None; MOST_BYTES]; 2];
        self.result.picks().for_each(|pick| places[usize::from(pick.source)][pick.index] = Some(pick.at as u8));
        places
    }
}
