//! Shuffles in registers of unknown length, whose bytes cannot be listed, from the rules that gather, slide, select and convert.

use crate::build::{Arguments, Builder, Operands};
use crate::ssa::Operand;
use lanelaw_model::layout::{Fill, Layout};
use lanelaw_model::reshape;
use lanelaw_model::rule::Across;
use lanelaw_spec::semantics::Move;
use lanelaw_spec::types::Count;

use super::{Planner, anything, constant, splat};
use crate::select::{Lanes, Machine, Pick, Ty};

/// The result's lanes that come from one register, each with its place there.
struct Share {
    register: Operand,
    places: Vec<Option<u64>>,
}

/// Lanes that stay side by side: those of a register from `from` on, which are the result's from `at` on.
struct Run {
    register: Operand,
    from: u64,
    at: u64,
}

/// The runs that make up the result, in order.
fn runs(shares: &[Share]) -> Vec<Run> {
    let mut runs = Vec::<Run>::new();
    for at in 0..shares.first().map_or(0, |share| share.places.len()) {
        let taken = shares.iter().find_map(|share| Some((share.register, share.places[at]?)));
        let goes_on = |run: &Run| taken == Some((run.register, run.from + at as u64 - run.at));
        if let Some((register, from)) = taken.filter(|_| !runs.last().is_some_and(goes_on)) {
            runs.push(Run { register, from, at: at as u64 });
        }
    }
    runs
}

/// A gather in a group of so many registers is slow, and its indices find no room to stay in a loop.
const LARGE_GROUP: u8 = 4;

impl Planner<'_> {
    /// One register of `to`, which has the same lanes as `from`. They move whole, so they keep their fill.
    pub(super) fn gather_by_rules(
        &self,
        builder: &mut Builder,
        bits: u32,
        to: Layout,
        picks: &[Pick],
        from: Layout,
        operands: &[&[Operand]],
    ) -> Option<Operand> {
        let lanes = Count::fixed(picks.len() as u32);
        let (mut shares, mut constants): (Vec<Share>, _) = (Vec::new(), vec![None; picks.len()]);
        for (position, &pick) in picks.iter().enumerate() {
            match pick {
                Pick::Poison => {}
                Pick::Undef => constants[position] = Some(0),
                Pick::Constant(value) => constants[position] = Some(value),
                Pick::Lane { operand, lane } => {
                    let part = reshape::run(reshape::part_of, [lane, from.lanes.min]);
                    let place = reshape::run(reshape::index_in_part, [lane, from.lanes.min]);
                    let register = operands[operand as usize][part as usize];
                    let share = shares.iter().position(|share| share.register == register).unwrap_or_else(|| {
                        shares.push(Share { register, places: vec![None; picks.len()] });
                        shares.len() - 1
                    });
                    shares[share].places[position] = Some(place.into());
                }
            }
        }

        let [source, result] = [from, to].map(|layout| Layout { fill: Fill::Any, ..layout });
        let work = if source.lanes < result.lanes { result } else { source };
        let (runs, most) = (runs(&shares), shares.len() + usize::from(self.target[work.class].span >= LARGE_GROUP));
        let vector = |builder: &mut Builder, values: &[Option<u64>], bits: u32, layout: Layout| {
            let any = values.iter().flatten().next().copied().unwrap_or(0);
            let values: Vec<u64> = values.iter().map(|value| value.unwrap_or(any)).collect();
            let mut parts = Vec::new();
            constant(builder, &Lanes::new(&values), Ty { lanes, bits }, layout, &mut parts);
            parts[0]
        };
        let mut whole = constants.iter().any(Option::is_some).then(|| vector(builder, &constants, bits, to));
        // Constants can be what the first run is appended to.
        let is_prefix = |run: &Run| work == result && constants[run.at as usize..].iter().all(Option::is_none);
        let may_join = whole.map_or(runs.len() > 1, |_| runs.first().is_some_and(is_prefix));
        // A short mask is an immediate, so lanes that are in their places are merged.
        let is_blend = lanes.min <= work.lane_bits.min(u8::BITS) && runs.iter().all(|run| run.from == run.at);
        if may_join && runs.len() <= most && !is_blend {
            let joined = self.joined(builder, whole, &runs, [source, work], lanes.min)?;
            return self.reshaped(builder, joined, work, result, lanes);
        }
        for Share { register, places } in shares {
            let mut moved = self.reshaped(builder, register, source, work, source.lanes)?;
            let mut distances = (0..).zip(&places).filter_map(|(position, place)| Some((*place)? as i64 - position));
            let distance = distances.next().filter(|&first| distances.all(|other| other == first));
            if let Some(distance) = distance {
                moved = self.slid(builder, moved, work, distance, lanes.min)?;
            } else {
                let rule = self.catalog.moves(work.lane_bits).gathers.get(&work)?;
                let indices = vector(builder, &places, work.lane_bits, work);
                moved = self.made(builder, rule, lanes, &[moved, indices]);
            }
            moved = self.reshaped(builder, moved, work, result, lanes)?;
            if let Some(rest) = whole {
                let rule = self.catalog.moves(result.lane_bits).selects.get(&result)?;
                let chosen: Vec<Option<u64>> = places.iter().map(|place| Some(place.is_some().into())).collect();
                let mask = vector(builder, &chosen, 1, rule.statement.operands[0].layout);
                moved = self.made(builder, rule, lanes, &[mask, moved, rest]);
            }
            whole = Some(moved);
        }
        Some(whole.unwrap_or_else(|| anything(builder, to)))
    }

    /// The first register that a rule makes from up to three operands of one register each.
    fn made(&self, builder: &mut Builder, rule: &Machine, lanes: Count, parts: &[Operand]) -> Operand {
        let (operands, mut results) = (Operands { parts, runs: &[0..1, 1..2, 2..3] }, Vec::new());
        self.prepared(rule).repeat(builder, lanes, operands, &[], &mut results);
        results[0]
    }

    /// One run after another, and after any lanes that there are, in the second layout from registers of the first.
    fn joined(
        &self,
        builder: &mut Builder,
        mut whole: Option<Operand>,
        runs: &[Run],
        [source, work]: [Layout; 2],
        lanes: u32,
    ) -> Option<Operand> {
        for &Run { register, from, at } in runs {
            let register = self.reshaped(builder, register, source, work, source.lanes)?;
            let lowered = self.slid(builder, register, work, from as i64 - whole.map_or(at as i64, |_| 0), lanes)?;
            whole = Some(match whole {
                None => lowered,
                Some(whole) => self.moved(builder, Move::Append, work, &[whole, lowered], [at, lanes.into()])?,
            });
        }
        whole
    }

    /// A register whose first `lanes` lanes are those so many further up in another.
    fn slid(
        &self,
        builder: &mut Builder,
        register: Operand,
        layout: Layout,
        distance: i64,
        lanes: u32,
    ) -> Option<Operand> {
        let way = if distance > 0 { Move::Take } else { Move::Put };
        let numbers = [distance.unsigned_abs(), lanes.into()];
        if distance == 0 { Some(register) } else { self.moved(builder, way, layout, &[register], numbers) }
    }

    fn moved(
        &self,
        builder: &mut Builder,
        way: Move,
        layout: Layout,
        vectors: &[Operand],
        numbers: [u64; 2],
    ) -> Option<Operand> {
        let rules = self.catalog.across(Across::Move(way), layout.lane_bits);
        let rule = &rules.iter().find(|rule| rule.statement.lanes == layout.lanes)?.statement;
        let word = rule.operands[vectors.len()].layout;
        let numbers = numbers.map(|number| splat(builder, number, u64::BITS, word));
        Some(
            builder.apply(&rule.sequence, Arguments { inputs: &[vectors, &numbers].concat(), ..Arguments::default() })
                [0],
        )
    }

    /// The first `lanes` lanes of a register, in another shape.
    fn reshaped(
        &self,
        builder: &mut Builder,
        register: Operand,
        from: Layout,
        to: Layout,
        lanes: Count,
    ) -> Option<Operand> {
        if from == to {
            return Some(register);
        }
        let rule =
            self.catalog.moves(to.lane_bits).reshapes.get(&(from, to)).filter(|rule| rule.statement.lanes >= lanes)?;
        Some(self.made(builder, rule, lanes, &[register]))
    }
}
