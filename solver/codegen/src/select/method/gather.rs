//! Shuffles in registers of unknown length, whose bytes cannot be listed, from the rules that gather, slide, select and convert.

use crate::build::{Arguments, Builder};
use crate::ssa::Operand;
use lanelaw_model::layout::{Fill, Layout};
use lanelaw_model::reshape;
use lanelaw_model::rule::Across;
use lanelaw_spec::semantics::Move;
use lanelaw_spec::types::Count;

use super::{Parts, Planner, anything, constant, repeat};
use crate::select::{Lanes, Pick, Ty};
use smallvec::smallvec;

/// The result's lanes that come from one register, each with its place there.
struct Share {
    register: Operand,
    places: Vec<Option<u64>>,
}

impl Planner<'_> {
    /// One register of `to`, which has the same lanes as `from`. They move whole, so they keep their fill.
    pub(super) fn gather_by_rules(
        &self,
        builder: &mut Builder,
        bits: u32,
        to: Layout,
        picks: &[Pick],
        from: Layout,
        operands: &[Parts],
    ) -> Option<Operand> {
        let lanes = Count::fixed(picks.len() as u32);
        let (mut shares, mut constants): (Vec<Share>, _) = (Vec::new(), vec![None; picks.len()]);
        for (position, &pick) in picks.iter().enumerate() {
            match pick {
                Pick::Poison => {}
                Pick::Undef => constants[position] = Some(0),
                Pick::Constant(value) => constants[position] = Some(value),
                Pick::Lane { operand, lane } => {
                    let [part, place] =
                        [reshape::part_of, reshape::index_in_part].map(|of| reshape::run(of, [lane, from.lanes.min]));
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
        let vector = |builder: &mut Builder, values: &[Option<u64>], bits: u32, layout: Layout| {
            let any = values.iter().flatten().next().copied().unwrap_or(0);
            let values: Vec<u64> = values.iter().map(|value| value.unwrap_or(any)).collect();
            constant(builder, &Lanes::new(&values), Ty { lanes, bits }, layout)[0]
        };
        let mut whole = constants.iter().any(Option::is_some).then(|| vector(builder, &constants, bits, to));
        for Share { register, places } in shares {
            let mut moved = self.reshaped(builder, register, source, work, source.lanes)?;
            let mut distances = (0..).zip(&places).filter_map(|(position, place)| Some((*place)? as i64 - position));
            let distance = distances.next().filter(|&first| distances.all(|other| other == first));
            if let Some(distance) = distance {
                moved = self.slid(builder, moved, work, distance)?;
            } else {
                let rule = &self.catalog.moves(work.lane_bits).gathers.get(&work)?.statement;
                let indices = vector(builder, &places, work.lane_bits, work);
                moved = repeat(builder, rule, &[], lanes, &[smallvec![moved], smallvec![indices]])[0];
            }
            moved = self.reshaped(builder, moved, work, result, lanes)?;
            if let Some(rest) = whole {
                let rule = &self.catalog.moves(result.lane_bits).selects.get(&result)?.statement;
                let chosen: Vec<Option<u64>> = places.iter().map(|place| Some(place.is_some().into())).collect();
                let mask = vector(builder, &chosen, 1, rule.operands[0].layout);
                moved = repeat(builder, rule, &[], lanes, &[smallvec![mask], smallvec![moved], smallvec![rest]])[0];
            }
            whole = Some(moved);
        }
        Some(whole.unwrap_or_else(|| anything(builder, to)))
    }

    /// A register whose lanes are those so many further up in another.
    fn slid(&self, builder: &mut Builder, register: Operand, layout: Layout, distance: i64) -> Option<Operand> {
        if distance == 0 {
            return Some(register);
        }
        let rules =
            self.catalog.across(Across::Move(if distance > 0 { Move::Down } else { Move::Up }), layout.lane_bits);
        let rule = &rules.iter().find(|rule| rule.statement.lanes == layout.lanes)?.statement;
        let number =
            constant(builder, &Lanes::new(&[distance.unsigned_abs()]), Ty::scalar(u64::BITS), rule.operands[1].layout)
                [0];
        Some(builder.apply(&rule.sequence, Arguments { inputs: &[register, number], ..Arguments::default() })[0])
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
        let rule = &self
            .catalog
            .moves(to.lane_bits)
            .reshapes
            .get(&(from, to))
            .filter(|rule| rule.statement.lanes >= lanes)?
            .statement;
        Some(repeat(builder, rule, &[], lanes, &[smallvec![register]])[0])
    }
}
