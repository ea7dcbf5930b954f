//! The intrinsics that work across lanes. Where a lane comes from is left to the semantics.

use lanelaw_spec::ir::{Intrinsic, Offset, Operand, configured_lanes};
use lanelaw_spec::semantics::{Compound, Flags, INDEX_BITS, Move, Op, TypedOp, granted};
use lanelaw_spec::term::Term;
use lanelaw_spec::types::{Count, Element, Format, Type};

use super::instructions::{element, is_number, lane_at};
use super::operations::Formulas;
use super::{Lane, Value, packed};
use crate::verify::claims::Need;
use crate::verify::{Outcome, Walk};

/// Those of one call, which the validator has seen.
#[derive(Clone, Copy)]
pub struct Operands<'o> {
    pub operands: &'o [Operand],
    pub types: &'o [&'o Type],
    pub values: &'o [Value],
    pub result: &'o Type,
}

impl Operands<'_> {
    fn number(&self, index: usize) -> usize {
        self.operands[index].number().unwrap_or_default() as usize
    }
}

pub fn index(number: usize) -> Term {
    Term::constant(INDEX_BITS, number as u128)
}

/// All `count` lanes of a move.
fn moved(way: Move, vectors: &[Value], numbers: &[Term], count: usize) -> Vec<Lane> {
    let lane = |i| {
        let origin = way.origin(index(i), numbers, index(vectors[0].len()));
        let [first, second] = [0, way.arity().0 - 1].map(|vector| lane_at(&vectors[vector], origin.lane));
        second.if_else(origin.is_second, first).poisoned_if(origin.poison)
    };
    (0..count).map(lane).collect()
}

/// Whether a lane is below a length and set in a mask, if there is one. A poison bit disables.
fn is_enabled(mask: Option<&Value>, n: Term, i: usize) -> Term {
    index(i).ult(n) & mask.map_or(Term::TRUE, |mask| mask[i].bits & !mask[i].is_poison())
}

fn any_poison(lanes: &[Lane]) -> Term {
    Term::any(lanes.iter().map(|lane| lane.is_poison()))
}

impl Walk<'_> {
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, flags: Flags, call: Operands) -> Outcome<Vec<Lane>> {
        let (Operands { values, result, types, operands }, scale) = (call, self.scale());
        let (count, width) = (scale.lanes(result), result.element().map_or(1, Element::bits));
        let whole = |number: usize| Lane::exactly(Term::constant(width, number as u128));
        let fitting = |number: usize| whole(number).poisoned_if(!is_number(whole(number).bits, number));
        let enabled =
            |lanes: Vec<Lane>, mask, n| (0..count).map(|i| lanes[i].poisoned_if(!is_enabled(mask, n, i))).collect();
        let lanes: Vec<Lane> = match intrinsic {
            Intrinsic::VScale => vec![fitting(scale.0 as usize)],
            Intrinsic::Step => (0..count).map(whole).collect(),
            Intrinsic::Insert => {
                let (mut lanes, first) = (values[0].to_vec(), call.number(2) * scale.of(types[1]) as usize);
                match lanes.get_mut(first..first + values[1].len()) {
                    Some(part) => part.copy_from_slice(&values[1]),
                    None => lanes.fill(Lane::poison(width)),
                }
                lanes
            }
            Intrinsic::Extract => {
                let first = call.number(1) * scale.of(result) as usize;
                values[0].get(first..first + count).map_or(vec![Lane::poison(width); count], <[Lane]>::to_vec)
            }
            Intrinsic::Reverse => {
                let n = self.length(values.get(2), count)?;
                enabled(moved(Move::Reverse, values, &[n], count), values.get(1), n)
            }
            Intrinsic::Splice(counted) => {
                let (first, n) = (self.length(values.get(4), count)?, self.length(values.get(5), count)?);
                let offset = values[2][0].bits.resize(INDEX_BITS);
                let from = match counted {
                    Offset::Start => offset,
                    Offset::End => first - offset,
                    Offset::Signed => offset.sign().select(first + offset, offset),
                };
                let lanes = moved(Move::Splice, values, &[from, first], count).into_iter();
                enabled(lanes.map(|lane| lane.poisoned_if(values[2][0].is_poison())).collect(), values.get(3), n)
            }
            Intrinsic::Interleave => (0..count).map(|i| values[i % values.len()][i / values.len()]).collect(),
            Intrinsic::ActiveLanes => {
                let [first, end] = [0, 1].map(|operand| values[operand][0].bits.resize(128));
                let lane = |i| Lane::exactly((first + i as u128).ult(end)).poisoned_if(any_poison(&values.concat()));
                (0..count).map(lane).collect()
            }
            Intrinsic::VectorLength => {
                let most = Count { min: call.number(1) as u32, scalable: call.number(2) == 1 }.at(scale.0);
                vec![self.granted(values[0][0], most, width)]
            }
            Intrinsic::SetLength => {
                let most = configured_lanes(operands).expect("the validator saw them").at(scale.0);
                vec![if values.len() == 3 { self.granted(values[0][0], most, width) } else { whole(most as usize) }]
            }
            Intrinsic::FirstSet => {
                let none = fitting(values[0].len()).poisoned_if((call.number(1) == 1).into());
                let first =
                    values[0].iter().enumerate().rfold(none, |later, (i, bit)| fitting(i).if_else(bit.bits, later));
                vec![first.poisoned_if(any_poison(&values[0]))]
            }
            Intrinsic::Merge | Intrinsic::Select => {
                let (n, select) = (self.length(values.get(3), count)?, TypedOp::on(Op::Select, element(result)));
                let chosen = (0..count).map(|i| self.apply(select, flags, &[values[0][i], values[1][i], values[2][i]]));
                let rest = if intrinsic == Intrinsic::Merge {
                    values[2].clone()
                } else {
                    vec![Lane::poison(width); count].into()
                };
                moved(Move::Merge, &[chosen.collect::<Outcome<_>>()?, rest], &[n], count)
            }
            Intrinsic::Reduce(op) => {
                let (n, op, mut folded) =
                    (self.length(values.get(3), values[1].len())?, TypedOp::on(op, element(result)), values[0][0]);
                // A NaN may come back as another, though no lane is on.
                if let Some(format) = op.to.format().filter(|_| self.is_replay()) {
                    folded = folded.poisoned_if(folded.bits.is_nan(format));
                }
                for (i, (&lane, &bit)) in values[1].iter().zip(values[2].iter()).enumerate() {
                    let next =
                        self.apply(op, flags, &[folded, lane])?.if_else(bit.bits, folded).poisoned_if(bit.is_poison());
                    folded = self.settled(next.if_else(index(i).ult(n), folded));
                }
                vec![folded]
            }
            Intrinsic::Lanewise(op) if !op.can_trap() => {
                let (operands, predicate) = values.split_at(op.arity());
                let (op, n) = (
                    TypedOp { op, from: element(types[0]), to: element(result) },
                    self.length(predicate.get(1), count)?,
                );
                let lanes =
                    (0..count).map(|i| self.apply(op, flags, &Vec::from_iter(operands.iter().map(|value| value[i]))));
                enabled(lanes.collect::<Outcome<_>>()?, predicate.first(), n)
            }
            Intrinsic::Compound(operation) => return self.compound(operation, call),
            Intrinsic::LastActive => {
                let last = values[0]
                    .iter()
                    .zip(values[1].iter())
                    .fold(values[2][0], |earlier, (lane, bit)| lane.if_else(bit.bits, earlier));
                vec![last.poisoned_if(any_poison(&values[1]))]
            }
            Intrinsic::Compress if count <= packed::MOST_LANES => {
                let mask = Vec::from_iter(values[1].iter().map(|bit| bit.bits));
                let lanes = packed::compressed(&values[0], &mask, &values[2]).into_iter();
                lanes.map(|lane| lane.poisoned_if(any_poison(&values[1]))).collect()
            }
            Intrinsic::Bulk(bulk) => return self.bulk(bulk, call).map(|()| Vec::new()),
            Intrinsic::Math(name) => return (0..count).map(|i| self.math(name, element(result), values, i)).collect(),
            Intrinsic::Transfer(transfer) => self.transfer(transfer, call)?,
            _ => return Err(self.unsupported("this intrinsic")),
        };
        Ok(lanes.into_iter().map(|lane| self.settled(lane)).collect())
    }

    /// An explicit vector length, or else all the lanes.
    pub(super) fn length(&mut self, given: Option<&Value>, count: usize) -> Outcome<Term> {
        let Some(given) = given else { return Ok(index(count)) };
        let n = self.decisive(given[0])?;
        self.assume(n.ule(index(count))).map(|()| n)
    }

    /// A length that may be given to a loop that wants so many lanes.
    fn granted(&mut self, wanted: Lane, most: u32, width: u32) -> Lane {
        let [least, greatest] =
            granted(wanted.bits.resize(128), Term::constant(128, most.into())).map(|it| it.trunc(width));
        let is_open = !least.equals(greatest);
        if self.is_replay() {
            return Lane::exactly(greatest).poisoned_if(wanted.is_poison() | is_open);
        }
        let own = self.adopt(greatest, is_open, |lane| least.ule(lane) & lane.ule(greatest));
        Lane::exactly(own.unwrap_or(greatest)).poisoned_if(wanted.is_poison())
    }

    fn compound(&mut self, operation: Compound, call: Operands) -> Outcome<Vec<Lane>> {
        let (from, to) = (element(call.types[0]), element(call.result.member(0).unwrap_or(call.result)));
        let mut results = [Vec::new(), Vec::new()];
        for index in 0..call.values[0].len() {
            let operands = Vec::from_iter(call.values[..operation.arity()].iter().map(|value| value[index]));
            let mut formulas = Formulas(self, None);
            let lanes = operation.apply(
                &mut formulas,
                from,
                to.bits(),
                &Vec::from_iter(operands.iter().map(|lane| Lane::exactly(lane.bits))),
            );
            formulas.1.map_or(Ok(()), Err)?;
            results
                .iter_mut()
                .zip(lanes)
                .for_each(|(result, lane)| result.push(lane.poisoned_if(any_poison(&operands))));
        }
        Ok(results.concat())
    }

    /// What the machine got from the C library for the same operands.
    fn math(&mut self, stem: &str, element: Element, values: &[Value], lane: usize) -> Outcome<Lane> {
        let name = if element == Element::Float(Format::Float) { format!("{stem}f") } else { stem.into() };
        let operands = Vec::from_iter(values.iter().map(|value| value[lane % value.len()]));
        let poison = any_poison(&operands);
        let is_same = |given: &[Term]| {
            let pairs = || given.iter().zip(&operands);
            pairs().all(|(given, own)| {
                given.width() == own.bits.width() && self.holds(given.equals(own.bits), Need::Guess)
            })
        };
        let call = self.library_calls.iter().rfind(|call| call.0 == name && is_same(&call.1));
        let bits = call.map_or_else(|| Term::variable(element.bits()), |call| call.2);
        Ok(Lane::exactly(bits).poisoned_if(poison | Term::from(self.is_replay())))
    }
}
