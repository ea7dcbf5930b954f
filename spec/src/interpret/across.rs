//! The intrinsics that work across lanes. Where a lane comes from is left to the semantics.

use super::instructions::element;
use super::{Freedom, Halt, Interpreter, Lane, Reason, Value, undefined};
use crate::ir::{Intrinsic, Offset, Operand, configured_lanes};
use crate::semantics::{Flags, INDEX_BITS, Move, Op, TypedOp, granted};
use crate::term::{Term, low_bits};
use crate::types::{Count, Type};

/// The operands of an intrinsic, which the validator has seen.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub operands: &'a [Operand],
    pub types: &'a [&'a Type],
    pub values: &'a [Value],
    pub result: &'a Type,
}

impl Call<'_> {
    pub fn number(&self, index: usize) -> usize {
        self.values[index][0].bits as usize
    }
}

fn index(number: usize) -> Term {
    Term::constant(INDEX_BITS, number as u128)
}

/// All `count` lanes of a move.
fn moved(way: Move, vectors: &[Value], numbers: &[usize], count: usize) -> Value {
    let numbers = Vec::from_iter(numbers.iter().copied().map(index));
    let lane = |i| {
        let origin = way.origin(index(i), &numbers, index(vectors[0].len()));
        let from = origin.lane.value().filter(|_| origin.poison == Term::FALSE);
        from.map_or(Lane::POISON, |from| vectors[usize::from(origin.is_second == Term::TRUE)][from as usize])
    };
    (0..count).map(lane).collect()
}

impl Interpreter<'_> {
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, flags: Flags, call: Call) -> Result<Value, Halt> {
        let (Call { values, result, types, operands }, count) = (call, self.scale.lanes(call.result));
        let whole = |number: usize| Lane::exactly(number as u128 & low_bits(element(result).bits()));
        let fitting = |number: usize| {
            vec![Some(whole(number)).filter(|lane| lane.bits == number as u128).unwrap_or(Lane::POISON)]
        };
        Ok(match intrinsic {
            Intrinsic::VScale => fitting(self.scale.0 as usize),
            Intrinsic::Step => (0..count).map(whole).collect(),
            Intrinsic::Insert => {
                let (mut lanes, first) = (values[0].clone(), call.number(2) * self.scale.of(types[1]) as usize);
                match lanes.get_mut(first..first + values[1].len()) {
                    Some(part) => part.copy_from_slice(&values[1]),
                    None => lanes.fill(Lane::POISON),
                }
                lanes
            }
            Intrinsic::Extract => {
                let first = call.number(1) * self.scale.of(result) as usize;
                values[0].get(first..first + count).map_or(vec![Lane::POISON; count], <[Lane]>::to_vec)
            }
            Intrinsic::Reverse => {
                let n = self.length(values.get(2), count)?;
                self.enabled(moved(Move::Reverse, values, &[n], count), values.get(1), n)
            }
            Intrinsic::Splice(counted) => {
                let (first, n) = (self.length(values.get(4), count)?, self.length(values.get(5), count)?);
                let Some(offset) = self.steering(values[2][0]) else { return Ok(vec![Lane::POISON; count]) };
                let from = match counted {
                    Offset::End => (first as u32).wrapping_sub(offset as u32),
                    Offset::Signed if (offset as i32) < 0 => (first as u32).wrapping_add(offset as u32),
                    Offset::Start | Offset::Signed => offset as u32,
                };
                self.enabled(moved(Move::Splice, values, &[from as usize, first], count), values.get(3), n)
            }
            Intrinsic::Interleave => (0..count).map(|i| values[i % values.len()][i / values.len()]).collect(),
            Intrinsic::ActiveLanes => match self.steering(values[0][0]).zip(self.steering(values[1][0])) {
                Some((first, end)) => {
                    (0..count).map(|i| whole(usize::from((i as u128) < end.saturating_sub(first)))).collect()
                }
                None => vec![Lane::POISON; count],
            },
            Intrinsic::VectorLength => {
                let most = Count { min: call.number(1) as u32, scalable: call.number(2) == 1 }.at(self.scale.0).into();
                let Some(wanted) = self.steering(values[0][0]) else { return Ok(vec![Lane::POISON]) };
                // Any number will do that takes no more rounds.
                if wanted > most && wanted.div_ceil(wanted.div_ceil(most)) < most {
                    self.unsettle();
                }
                vec![whole(wanted.min(most) as usize)]
            }
            Intrinsic::SetLength => {
                let most = configured_lanes(operands).expect("the validator saw them").at(self.scale.0) as usize;
                vec![whole(if values.len() == 3 { self.granted(values[0][0], most)? } else { most })]
            }
            Intrinsic::FirstSet => {
                match values[0].iter().map(|&lane| self.steering(lane)).collect::<Option<Vec<_>>>() {
                    Some(bits) if bits.contains(&1) || call.number(1) == 0 => {
                        fitting(bits.iter().take_while(|&&bit| bit == 0).count())
                    }
                    _ => vec![Lane::POISON],
                }
            }
            Intrinsic::Merge | Intrinsic::Select => {
                let (n, select) = (self.length(values.get(3), count)?, TypedOp::on(Op::Select, element(result)));
                let chosen = (0..count).map(|i| self.apply(select, flags, &[values[0][i], values[1][i], values[2][i]]));
                let rest = if intrinsic == Intrinsic::Merge { values[2].clone() } else { vec![Lane::POISON; count] };
                moved(Move::Merge, &[chosen.collect::<Result<_, _>>()?, rest], &[n], count)
            }
            Intrinsic::Reduce(op) => {
                let (n, mut lanes) = (self.length(values.get(3), values[1].len())?, values[0].clone());
                for (&lane, &bit) in values[1].iter().zip(&values[2]).take(n) {
                    lanes.extend(self.steering(bit).map_or(Some(Lane::POISON), |bit| (bit == 1).then_some(lane)));
                }
                let op = TypedOp::on(op, element(result));
                // Lanes that are off count as neutral ones, which may still make one NaN of another.
                if let (&[start], Some(_)) = (&lanes[..], op.to.format()) {
                    lanes[0] = self.apply(TypedOp { op: Op::Minimum, ..op }, Flags::NONE, &[start, start])?;
                }
                vec![self.reduce(op, flags, &lanes)?]
            }
            Intrinsic::Lanewise(op) => {
                let (operands, predicate) = values.split_at(op.arity());
                let (op, n) = (
                    TypedOp { op, from: element(types[0]), to: element(result) },
                    self.length(predicate.get(1), count)?,
                );
                let lane = |i: usize| match (i < n).then(|| self.steering(predicate[0][i])) {
                    None | Some(Some(0)) => Ok(Lane::POISON),
                    // A lane whose bit is poison may be enabled, so its division must be defined.
                    Some(bit) => {
                        let lane = self.apply(op, flags, &Vec::from_iter(operands.iter().map(|value| value[i])))?;
                        Ok(if bit.is_some() { lane } else { Lane::POISON })
                    }
                };
                (0..count).map(lane).collect::<Result<_, _>>()?
            }
            Intrinsic::Compound(operation) => self.compound(operation, flags, call)?,
            Intrinsic::LastActive | Intrinsic::Compress => {
                let Some(bits) = values[1].iter().map(|&lane| self.steering(lane)).collect::<Option<Vec<_>>>() else {
                    return Ok(vec![Lane::POISON; count]);
                };
                let mut kept = Vec::from_iter(values[0].iter().zip(bits).filter(|it| it.1 == 1).map(|it| *it.0));
                if intrinsic == Intrinsic::LastActive {
                    kept.drain(..kept.len().saturating_sub(1));
                }
                kept.extend(&values[2][kept.len()..]);
                kept
            }
            Intrinsic::Bulk(bulk) => self.bulk(bulk, call).map(|()| Value::new())?,
            Intrinsic::Math(name) => {
                return Err(Halt(Reason::Unsupported, format!("what `{name}` gives is up to the C library")));
            }
            Intrinsic::Trap => return undefined("`llvm.trap` is reached"),
            Intrinsic::Transfer(transfer) => self.transfer(transfer, call)?,
            Intrinsic::SegmentLoad | Intrinsic::SegmentStore => {
                self.segment(intrinsic == Intrinsic::SegmentStore, call)?
            }
            Intrinsic::TupleInsert => {
                let (mut tuple, each) = (values[0].clone(), count / result.member_count() as usize);
                let field = &mut tuple[call.number(2) * each..][..each];
                let bytes = self.as_bytes(types[1], &values[1]);
                field.fill(Lane::POISON);
                field[..bytes.len()].copy_from_slice(&bytes);
                tuple
            }
            Intrinsic::TupleExtract => {
                let each = values[0].len() / types[0].member_count() as usize;
                self.of_bytes(result, &values[0][call.number(1) * each..])
            }
        })
    }

    /// The bits of a lane that steers an operation, unless it is poison.
    pub(super) fn steering(&mut self, lane: Lane) -> Option<u128> {
        if !lane.is_exact() && lane.freedom != Freedom::Poison {
            self.unsettle();
        }
        (lane.freedom != Freedom::Poison).then_some(lane.bits)
    }

    /// An explicit vector length, or else all the lanes.
    pub(super) fn length(&mut self, given: Option<&Value>, count: usize) -> Result<usize, Halt> {
        let Some(given) = given else { return Ok(count) };
        match self.decisive(given[0], "a vector length")?.bits as usize {
            n if n <= count => Ok(n),
            n => undefined(format!("a vector length of {n} is past the {count} lanes")),
        }
    }

    /// The `vl` that RISC-V gives.
    pub(super) fn granted(&mut self, wanted: Lane, most: usize) -> Result<usize, Halt> {
        let wanted = self.decisive(wanted, "a vector length")?.bits;
        let [least, greatest] = granted(Term::constant(128, wanted), Term::constant(128, most as u128));
        if least != greatest {
            self.unsettle();
        }
        Ok(greatest.value().expect("constants fold") as usize)
    }

    /// `lanes`, with poison where a mask is not set and from lane `n` on.
    fn enabled(&mut self, mut lanes: Value, mask: Option<&Value>, n: usize) -> Value {
        for (i, lane) in lanes.iter_mut().enumerate() {
            if i >= n || mask.is_some_and(|mask| self.steering(mask[i]) != Some(1)) {
                *lane = Lane::POISON;
            }
        }
        lanes
    }
}
