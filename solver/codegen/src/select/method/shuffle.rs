//! Shuffles, one result register at a time, by synthesis from the target's permutes.

use crate::build::{Arguments, Builder};
use crate::shuffle::Byte;
use crate::ssa::Operand;
use lanelaw_model::layout::{Fill, Layout};
use lanelaw_model::reshape;
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Count;
use smallvec::SmallVec;

use super::{Parts, Planner, Purpose, anything, splat};
use crate::select::promoted;
use crate::select::{Pick, Ty};

/// A register that a gather reads.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Register(Operand),
    /// The shuffle's constant lanes, each already in its place, in this stretch of the result.
    Constants(usize),
}

/// How far back a register of a result looks for its like.
const LONGEST_PERIOD: usize = 8;

/// An earlier register of a result, of `each` lanes to a register, that has the same picks as this one.
pub fn repeated(picks: &[Pick], each: usize, index: usize) -> Option<usize> {
    let own = picks.chunks(each).nth(index).filter(|_| each > 1)?;
    (index.saturating_sub(LONGEST_PERIOD)..index).find(|earlier| picks[earlier * each..].starts_with(own))
}

impl Planner<'_> {
    /// A value of type `ty` in `to` whose lanes are `picks` of operands in `from`.
    pub(super) fn shuffle(
        &self,
        builder: &mut Builder,
        ty: Ty,
        to: Layout,
        picks: &[Pick],
        from: Layout,
        operands: &[&[Operand]],
    ) -> Option<Parts> {
        let mut part = |picks: &[Pick]| match picks[0] {
            _ if to.lanes != Count::ONE => self.gather(builder, ty.bits, to, picks, from, operands),
            Pick::Lane { operand, lane } => Some(operands[operand as usize][lane as usize]),
            Pick::Constant(bits) => Some(splat(builder, bits, ty.bits, to)),
            Pick::Poison | Pick::Undef => Some(anything(builder, to)),
        };
        // The last of several registers is as long as the others, so that a length that is set once serves all.
        let each = to.lanes.min as usize;
        let is_padded = self.target[to.class].bits.scalable && picks.len() > each;
        let padded =
            is_padded.then(|| [picks, &vec![Pick::Poison; picks.len().next_multiple_of(each) - picks.len()]].concat());
        let (mut parts, all) = (Parts::new(), padded.as_deref().unwrap_or(picks));
        for (index, picks) in all.chunks(each).enumerate() {
            parts.push(repeated(all, each, index).map_or_else(|| part(picks), |earlier| Some(parts[earlier]))?);
        }
        Some(parts)
    }

    /// One register of `to`. The two layouts have the same lanes, or `to` zero- or any-extends those of `from`.
    pub(super) fn gather(
        &self,
        builder: &mut Builder,
        bits: u32,
        to: Layout,
        picks: &[Pick],
        from: Layout,
        operands: &[&[Operand]],
    ) -> Option<Operand> {
        if self.target[to.class].bits.scalable || self.target[from.class].bits.scalable {
            return self.gather_by_rules(builder, bits, to, picks, from, operands);
        }
        let [source_bytes, result_bytes] = [from, to].map(|layout| self.target[layout.class].bits.min as usize / 8);
        let [from_lane, to_lane, element] = [from.lane_bits, to.lane_bits, bits].map(|bits| bits.div_ceil(8) as usize);
        let matters = match to.fill {
            Fill::Any => 0..element,
            Fill::Top => to_lane - element..to_lane,
            Fill::Zero | Fill::Sign => 0..to_lane,
        };

        let (mut wanted, mut constants) = (vec![Byte::Any; result_bytes], Vec::new());
        let mut sources = SmallVec::<[Source; 4]>::new();
        let mut number = |source: Source| {
            sources.iter().position(|&other| other == source).unwrap_or_else(|| {
                sources.push(source);
                sources.len() - 1
            }) as u16
        };
        // The part that was read last, and its number. Mostly the next lane is in the same.
        let mut last = None;
        for (position, &pick) in picks.iter().enumerate() {
            let start = position * to_lane;
            let bytes = &mut wanted[start..][matters.clone()];
            match pick {
                Pick::Poison => {}
                Pick::Undef if matches!(to.fill, Fill::Any | Fill::Top) => {}
                Pick::Undef | Pick::Constant(0) => bytes.fill(Byte::Zero),
                Pick::Constant(value) => {
                    let lane = promoted(Term::constant(bits, value.into()), to.lane_bits, to.fill);
                    constants.resize(result_bytes.max(source_bytes), 0);
                    for (wanted, byte) in bytes.iter_mut().zip(matters.clone()) {
                        let (at, source) = (start + byte, number(Source::Constants((start + byte) / source_bytes)));
                        constants[at] = lane.extract(8 * byte as u32, 8).value()? as u8;
                        *wanted = Byte::From { source, index: (at % source_bytes) as u16 };
                    }
                }
                Pick::Lane { .. } if matters.start >= from_lane => bytes.fill(Byte::Zero),
                Pick::Lane { operand, lane } => {
                    let part = reshape::run(reshape::part_of, [lane, from.lanes.min]) as usize;
                    let first = reshape::run(reshape::index_in_part, [lane, from.lanes.min]) as usize * from_lane;
                    let source = match last {
                        Some((read, source)) if read == (operand, part) => source,
                        _ => number(Source::Register(operands[operand as usize][part])),
                    };
                    last = Some(((operand, part), source));
                    for (wanted, byte) in bytes.iter_mut().zip(matters.clone()) {
                        let index = (first + byte) as u16;
                        *wanted = if byte < from_lane { Byte::From { source, index } } else { Byte::Zero };
                    }
                }
            }
        }

        let mut register = |source: Source| match source {
            Source::Register(register) => register,
            Source::Constants(stretch) => {
                let bytes = &constants[stretch * source_bytes..][..source_bytes];
                Operand::Register(builder.bytes(from.class, bytes))
            }
        };
        let mut inputs = Parts::new();
        sources.iter().for_each(|&source| inputs.push(register(source)));
        if inputs.is_empty() {
            inputs.push(anything(builder, from));
        }
        let shuffles = &self.catalog.shuffles;
        let gather = match self.purpose {
            Purpose::Emit => shuffles.checked(from.class, to.class, &wanted)?,
            Purpose::Price => shuffles.gather(from.class, to.class, &wanted)?,
            Purpose::Estimate => {
                let cost = shuffles.estimate(from.class, to.class, &wanted)?;
                return Some(builder.pretend(to.class, &inputs, cost));
            }
        };
        Some(builder.apply(&gather.sequence, Arguments { inputs: &inputs, ..Arguments::default() })[0])
    }
}
