//! Float arithmetic and comparisons, each packed (`addp.float`) and scalar (`adds.float`).
//!
//! The model does not say which NaN arithmetic gives, nor what lies above a scalar result. That is what lets `addps`
//! and `addss` commute.

use lanelaw_spec::semantics::FloatPredicate;
use lanelaw_spec::term::{Bits, FloatOp, Rounding, Term};
use lanelaw_spec::types::Format;

use super::Set;
use super::forms::Operand::{Immediate, Low, Short, Whole, WholeOrMemory};
use super::forms::{Destination, Operand};
use crate::define::pick;
use crate::instruction::{Cost, Machine, SIMPLE};
use crate::x86::Level::{self, Avx2, Avx512, Sse2, Sse4};
use crate::x86::registers::XMM;

/// Each format that x86 computes in, with the letter that mnemonics end in.
pub(super) const FORMATS: [(Format, char); 2] = [(Format::Float, 's'), (Format::Double, 'd')];

/// `result`, or any quiet NaN if it is a NaN.
pub(super) fn any_nan(machine: &mut dyn Machine, format: Format, result: Term) -> Term {
    result.is_nan(format).select(machine.unspecified(format.bits()) | format.quiet_nan(), result)
}

/// An `xmm` with `lane` at its bottom.
pub(super) fn scalar(machine: &mut dyn Machine, lane: Term) -> Bits {
    Bits::from(lane).then(Bits::filled(128 - lane.width(), |piece| machine.unspecified(piece)))
}

/// An operation on lanes that has four instructions: packed and scalar, for float and double.
#[derive(Clone, Copy)]
struct Family<'a> {
    /// The name in rules, before the `p` or `s`, and after it.
    name: (&'a str, &'a str),
    mnemonic: &'a str,
    since: Level,
    operands: &'a [Operand],
    destination: Destination,
    commutes: Option<(usize, usize)>,
    /// Whether a NaN result is a new one, rather than a copy of an input or a mask.
    computes: bool,
    vex_only: bool,
    masks: bool,
    /// For float and for double.
    costs: [Cost; 2],
}

impl<'a> Family<'a> {
    fn binary(name: &'a str) -> Self {
        Family {
            name: (name, ""),
            mnemonic: name,
            since: Sse2,
            operands: &[Whole, WholeOrMemory],
            destination: Destination::First,
            commutes: None,
            computes: true,
            vex_only: false,
            masks: true,
            costs: [SIMPLE; 2],
        }
    }

    fn unary(name: &'a str) -> Self {
        Family { operands: &[WholeOrMemory], destination: Destination::Fresh, ..Family::binary(name) }
    }

    /// `op` is given one lane of each vector, and then the immediate.
    fn define(self, set: &mut Set, op: impl Fn(Format, &[Term]) -> Term + Copy + Send + Sync + 'static) {
        let (computes, (stem, predicate)) = (self.computes, self.name);
        for ((format, letter), cost) in FORMATS.into_iter().zip(self.costs) {
            let lane = move |machine: &mut dyn Machine, inputs: &[Bits], i: u32| {
                let read = |input: &Bits| if input.width() < 128 { input.term() } else { input.lane(format.bits(), i) };
                let result = op(format, &Vec::from_iter(inputs.iter().map(read)));
                if computes { any_nan(machine, format, result) } else { result }
            };
            for kind in ['p', 's'] {
                let name = format!("{stem}{kind}{predicate}.{}", format.name());
                let forms = set.binary(name, format!("{}{kind}{letter}", self.mnemonic));
                let forms = forms.since(self.since).commuting(self.commutes).vex_only_if(self.vex_only).cost(cost);
                if kind == 'p' {
                    let forms = if self.masks { forms.masks(format.bits()) } else { forms }.broadcasts(format.bits());
                    forms.takes(self.operands).writes(self.destination).whole(move |machine, x, width| {
                        (0..width / format.bits()).map(|i| lane(machine, x, i)).collect()
                    });
                    continue;
                }
                let narrowed = |&operand| if operand == WholeOrMemory { Low(XMM, format.bits() / 8) } else { operand };
                let merges = self.destination == Destination::Fresh;
                let forms = forms.only(XMM).takes(Vec::from_iter(self.operands.iter().map(narrowed)));
                forms.writes(if merges { Destination::Merged } else { self.destination }).whole(
                    move |machine, x, _| {
                        let result = lane(machine, x, 0);
                        scalar(machine, result)
                    },
                );
            }
        }
    }
}

pub(super) fn define(set: &mut Set) {
    arithmetic(set);
    fused(set);
    comparisons(set);
}

fn arithmetic(set: &mut Set) {
    Family { commutes: Some((0, 1)), ..Family::binary("add") }.define(set, |f, x| Term::float(FloatOp::Add(f), x));
    Family::binary("sub").define(set, |f, x| Term::float(FloatOp::Add(f), &[x[0], x[1].fneg()]));
    Family { commutes: Some((0, 1)), ..Family::binary("mul") }.define(set, |f, x| Term::float(FloatOp::Mul(f), x));
    Family { costs: [50, 80], ..Family::binary("div") }.define(set, |f, x| Term::float(FloatOp::Div(f), x));
    Family { costs: [60, 100], ..Family::unary("sqrt") }.define(set, |f, x| Term::float(FloatOp::Sqrt(f), x));

    // Each gives its second input, bit for bit, on a tie or a NaN.
    Family { computes: false, ..Family::binary("min") }.define(set, |f, x| x[0].less(f, x[1]).select(x[0], x[1]));
    Family { computes: false, ..Family::binary("max") }.define(set, |f, x| x[1].less(f, x[0]).select(x[0], x[1]));

    // Under EVEX it has another name, and the upper bits of its immediate scale the result.
    let (mnemonic, mode) = if set.level >= Avx512 { ("rndscale", Short(4)) } else { ("round", Immediate) };
    let operands = &[WholeOrMemory, mode];
    let round = Family { mnemonic, since: Sse4, operands, masks: false, costs: [15; 2], ..Family::unary("round") };
    round.define(set, |format, x| {
        let modes = [Rounding::NearestEven, Rounding::Down, Rounding::Up, Rounding::TowardZero];
        let results = modes.map(|mode| Term::float(FloatOp::Round(format, mode), &x[..1]));
        let as_mxcsr_says = x[1].bit(2);
        as_mxcsr_says.select(results[0], pick(&results, x[1]))
    });
}

/// `a * b + c`, with the product or the addend negated. The `231` forms take `c` first, and overwrite it.
fn fused(set: &mut Set) {
    let signed = |negated, term: Term| if negated { term.fneg() } else { term };
    for (name, product, addend) in
        [("fmadd", false, false), ("fmsub", false, true), ("fnmadd", true, false), ("fnmsub", true, true)]
    {
        let (accumulating, overwriting) = (format!("{name}231"), format!("{name}213"));
        for (name, mnemonic, [a, b, c]) in [(name, &overwriting, [0, 1, 2]), (&accumulating, &accumulating, [1, 2, 0])]
        {
            let family = Family {
                mnemonic,
                since: Avx2,
                operands: &[Whole, Whole, WholeOrMemory],
                destination: Destination::Accumulator,
                // `verify` cannot move a sign from one factor to the other.
                commutes: (!product).then_some((a, b)),
                masks: false,
                ..Family::binary(name)
            };
            family.define(set, move |format, x| {
                Term::float(FloatOp::Fma(format), &[signed(product, x[a]), x[b], signed(addend, x[c])])
            });
        }
    }
}

/// `cmpp.lt.float` and its like give all-ones lanes, and `kcmp.olt.float` and its like a mask.
fn comparisons(set: &mut Set) {
    use FloatPredicate::*;
    let predicates = [
        ("eq", Sse2, Oeq),
        ("lt", Sse2, Olt),
        ("le", Sse2, Ole),
        ("unord", Sse2, Uno),
        ("neq", Sse2, Une),
        ("nlt", Sse2, Uge),
        ("nle", Sse2, Ugt),
        ("ord", Sse2, Ord),
        ("eq_uq", Avx2, Ueq),
        ("nge", Avx2, Ult),
        ("ngt", Avx2, Ule),
        ("neq_oq", Avx2, One),
        ("ge", Avx2, Oge),
        ("gt", Avx2, Ogt),
    ];
    for (name, since, predicate) in predicates {
        let family = Family {
            name: ("cmp", &format!(".{name}")),
            mnemonic: &format!("cmp{name}"),
            since,
            commutes: matches!(predicate, Oeq | Une | Ueq | One | Ord | Uno).then_some((0, 1)),
            computes: false,
            vex_only: true,
            ..Family::binary("cmp")
        };
        family.define(set, move |format, x| predicate.holds(format, x[0], x[1]).sext(format.bits()));
        for (format, letter) in FORMATS {
            let rule = format!("kcmp.{}.{}", format!("{predicate:?}").to_lowercase(), format.name());
            let forms = set.binary(rule, format!("cmp{name}p{letter}")).since(Avx512).commuting(family.commutes);
            forms.compares(format.bits(), move |a, b| predicate.holds(format, a, b));
        }
    }
}
