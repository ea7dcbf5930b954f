//! Runs machine code on labelled bytes, to learn from the instructions' definitions where each byte goes.
//!
//! The answer is sound: a byte is called zero, or a copy of an input byte, only if it is that for every input.

use lanelaw_model::instruction::Machine;
use lanelaw_model::sequence::Sequence;
use lanelaw_model::target::Target;
use lanelaw_spec::term::{self, BinaryOp, Bits, Node, Term};
use rustc_hash::FxHashMap;

use super::Byte;

/// The bytes of the sequence's one result, where `inputs` holds the bytes of each input. A byte that is no plain copy
/// comes out as [`Byte::Any`]. There is no answer if the sequence does more than compute.
pub(super) fn trace(target: &Target, sequence: &Sequence, inputs: &[Vec<Byte>]) -> Option<Vec<Byte>> {
    term::scope(|| {
        let mut labels = Labels::default();
        let inputs: Vec<Bits> =
            inputs.iter().map(|bytes| bytes.iter().map(|&byte| labels.term(byte)).collect()).collect();
        let mut machine = Pure { spoiled: false };
        let [result] = <[Bits; 1]>::try_from(sequence.run(target, &mut machine, &inputs, &[])).ok()?;
        (!machine.spoiled).then(|| result.lanes(8).into_iter().map(|byte| labels.byte(byte)).collect())
    })
}

/// The bytes of source number `source`, each under its own label.
pub(super) fn labelled(source: usize, bytes: usize) -> Vec<Byte> {
    (0..bytes).map(|index| Byte::of(source as u16, index)).collect()
}

/// A machine that notices any effect.
struct Pure {
    spoiled: bool,
}

impl Machine for Pure {
    fn load(&mut self, _: Term, bytes: u32) -> Bits {
        self.spoiled = true;
        Bits::zeros(bytes * 8)
    }

    fn store(&mut self, _: Term, _: &Bits) {
        self.spoiled = true;
    }

    fn unspecified(&mut self, width: u32) -> Term {
        Term::variable(width)
    }

    fn trap_if(&mut self, condition: Term) {
        self.spoiled |= condition != Term::FALSE;
    }

    fn branch_if(&mut self, _: Term) {
        self.spoiled = true;
    }

    fn vscale(&self) -> u32 {
        1
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bit {
    Known(bool),
    /// A bit of a variable, by the variable's number and the bit's.
    Of(u32, u8),
    Unknown,
}

#[derive(Default)]
struct Labels {
    /// What each variable stands for, by its number.
    variables: Vec<Byte>,
    bits: FxHashMap<Term, Vec<Bit>>,
}

impl Labels {
    fn term(&mut self, byte: Byte) -> Term {
        if byte == Byte::Zero {
            return Term::constant(8, 0);
        }
        self.variables.push(byte);
        Term::variable(8)
    }

    fn byte(&mut self, term: Term) -> Byte {
        let number = match term.node() {
            Node::Constant(0) => return Byte::Zero,
            Node::Variable(number) => number,
            _ => match self.bits(term)[..] {
                ref bits if bits == [Bit::Known(false); 8] => return Byte::Zero,
                ref bits @ [Bit::Of(number, _), ..] if (0..8).all(|i| bits[i] == Bit::Of(number, i as u8)) => number,
                _ => return Byte::Any,
            },
        };
        self.variables.get(number as usize).copied().unwrap_or(Byte::Any)
    }

    /// What is known of each bit, lowest first. This sees through what the terms' own folding leaves: chiefly a
    /// saturation that the operand's range rules out.
    fn bits(&mut self, term: Term) -> Vec<Bit> {
        if let Some(bits) = self.bits.get(&term) {
            return bits.clone();
        }
        let width = term.width() as usize;
        let bits = match term.node() {
            Node::Constant(value) => (0..width).map(|i| Bit::Known(value >> i & 1 == 1)).collect(),
            Node::Variable(number) => (0..width).map(|i| Bit::Of(number, i as u8)).collect(),
            Node::Extract(whole, low) => self.bits(whole)[low as usize..][..width].to_vec(),
            Node::Concat(high, low) => [self.bits(low), self.bits(high)].concat(),
            Node::SignExtend(short) => {
                let mut bits = self.bits(short);
                bits.resize(width, bits[bits.len() - 1]);
                bits
            }
            Node::Not(a) => self.bits(a).into_iter().map(Bit::not).collect(),
            Node::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let pairs = self.bits(a).into_iter().zip(self.bits(b));
                pairs.map(|(a, b)| a.join(b, op == BinaryOp::Or)).collect()
            }
            Node::Binary(BinaryOp::Slt, a, b) => match (signed_range(&self.bits(a)), signed_range(&self.bits(b))) {
                ((_, most), (least, _)) if most < least => vec![Bit::Known(true)],
                ((least, _), (_, most)) if least >= most => vec![Bit::Known(false)],
                _ => vec![Bit::Unknown],
            },
            Node::Select(condition, a, b) => self.select(condition, a, b),
            Node::Binary(..) | Node::Float(..) => vec![Bit::Unknown; width],
        };
        self.bits.insert(term, bits.clone());
        bits
    }

    fn select(&mut self, condition: Term, a: Term, b: Term) -> Vec<Bit> {
        if let Bit::Known(holds) = self.bits(condition)[0] {
            return self.bits(if holds { a } else { b });
        }
        let (a, b) = (self.bits(a), self.bits(b));
        let equal = self.equal_unless(condition);
        let same = |a: Bit, b: Bit| a == b || b != Bit::Unknown && (equal.contains(&(a, b)) || equal.contains(&(b, a)));
        a.into_iter().zip(b).map(|(a, b)| if same(a, b) { a } else { Bit::Unknown }).collect()
    }

    /// Pairs of bits that are equal when the condition fails: `x < y` fails only for `x = y` if their ranges just touch.
    fn equal_unless(&mut self, condition: Term) -> Vec<(Bit, Bit)> {
        let Node::Binary(BinaryOp::Slt, x, y) = condition.node() else { return Vec::new() };
        let (x, y) = (self.bits(x), self.bits(y));
        if signed_range(&x).1 <= signed_range(&y).0 { x.into_iter().zip(y).collect() } else { Vec::new() }
    }
}

impl Bit {
    fn not(self) -> Bit {
        match self {
            Bit::Known(value) => Bit::Known(!value),
            _ => Bit::Unknown,
        }
    }

    /// `or` if `absorbing` is true, and otherwise `and`.
    fn join(self, other: Bit, absorbing: bool) -> Bit {
        match (self, other) {
            (Bit::Known(known), rest) | (rest, Bit::Known(known)) if known != absorbing => rest,
            (Bit::Known(_), _) | (_, Bit::Known(_)) => Bit::Known(absorbing),
            _ if self == other => self,
            _ => Bit::Unknown,
        }
    }
}

/// The least and the greatest signed value that the bits may have.
fn signed_range(bits: &[Bit]) -> (i128, i128) {
    let sign = bits[bits.len() - 1];
    let copies = if sign == Bit::Unknown { 1 } else { bits.iter().rev().take_while(|&&bit| bit == sign).count() };
    let top = (-i128::from(sign != Bit::Known(false)), -i128::from(sign == Bit::Known(true)));
    bits[..bits.len() - copies].iter().rev().fold(top, |(least, most), &bit| {
        (least * 2 + i128::from(bit == Bit::Known(true)), most * 2 + i128::from(bit != Bit::Known(false)))
    })
}
