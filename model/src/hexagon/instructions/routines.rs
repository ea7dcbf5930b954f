//! What Hexagon has no instruction for. Each meaning here is a contract that no proof covers.
//!
//! Division, square roots and exact products of floats, and integer division, are inline, so that vector registers stay where they are
//! and half and bfloat need no library. Products, quotients and roots of doubles call the run-time library.

use lanelaw_spec::term::{Bits, FloatOp, Term};
use lanelaw_spec::types::Format;

use super::{PAIR, REGISTER};
use crate::define::{Draft, Table};
use crate::hexagon::registers::{GENERAL, PREDICATE, R, RR, VECTOR, VECTOR_PREDICATE};
use crate::instruction::{Constraint, Cost, Input, Machine, SIMPLE, Standing};
use crate::register::{BankId, ClassId, Register};

/// Newton's iteration on the scaled operands, as the architecture prescribes it. r13 is the reciprocal.
const FLOAT_DIVISION: &str = "\
    \\{ r13,p3 = sfrecipa({0},{1}); r14 = sffixupd({0},{1}); r12 = ##0x3f800000 }
    \\{ r15 = sffixupn({0},{1}); r12 -= sfmpy(r14,r13):lib; r28 = ##0x3f800000 }
    \\{ r13 += sfmpy(r12,r13):lib; {out} = and(r15,##-0x80000000); r12 = r15 }
    \\{ {out} += sfmpy(r15,r13):lib; r28 -= sfmpy(r14,r13):lib }
    \\{ r12 -= sfmpy(r14,{out}):lib; r13 += sfmpy(r28,r13):lib }
    {out} += sfmpy(r12,r13):lib
    r15 -= sfmpy({out},r14):lib
    {out} += sfmpy(r15,r13,p3):scale";

/// Goldschmidt's iteration, in which r13 is half the reciprocal of the root. Zeros and infinity are their own roots.
const FLOAT_ROOT: &str = "\
    \\{ r12,p3 = sfinvsqrta({0}); r15 = sffixupr({0}); r14 = ##0x3f000000 }
    \\{ {out} = sfmpy(r15,r12); r13 = sfmpy(r14,r12); r12 = r14 }
    \\{ r12 -= sfmpy({out},r13):lib; p2 = sfclass({0},#1) }
    \\{ {out} += sfmpy({out},r12):lib; r13 += sfmpy(r13,r12):lib; r12 = r15 }
    \\{ r14 -= sfmpy({out},r13):lib; r12 -= sfmpy({out},{out}):lib }
    \\{ {out} += sfmpy(r12,r13):lib; r13 += sfmpy(r13,r14):lib; r28 = mux(p2,{0},##0x7f800000) }
    \\{ r15 -= sfmpy({out},{out}):lib; p2 = cmp.eq({0},r28) }
    {out} += sfmpy(r15,r13,p3):scale
    if (p2) {out} = {0}";

/// Multiplies the significands as integers. Where an operand is zero, infinite or a NaN, the product of floats is right.
const EXACT_PRODUCT: &str = "\
    \\{ r13:12 = convert_sf2df({0}); r15:14 = convert_sf2df({1}) }
    \\{ r28 = extractu(r13,#11,#20); r11 = extractu(r15,#11,#20) }
    \\{ r13:12 = extractu(r13:12,#23,#29); r15:14 = extractu(r15:14,#23,#29); r28 = add(r28,r11) }
    \\{ r12 = setbit(r12,#23); r14 = setbit(r14,#23); r28 = add(r28,#-2092) }
    \\{ r13:12 = mpyu(r12,r14); r11 = sfmpy({0},{1}) }
    \\{ {out} = convert_ud2df(r13:12); r15:14 = convert_sf2df(r11) }
    \\{ {out:h} += asl(r28,#20); p2 = sfclass({0},#6) }
    \\{ p3 = sfclass({1},#6); r11 = and(r11,##-0x80000000) }
    \\{ p2 = and(p2,p3); {out:h} = or({out:h},r11) }
    {out} = vmux(p2,{out},r15:14)";

/// Subtracts the divisor at each place, from the highest at which it fits the dividend. The remainder is the high word.
const WORD_DIVISION: &str = "\
    \\{ r28 = cl0({1}); r15 = cl0({0}); {out:h} = {0}; {out:l} = #0 }
    r28 = sub(r28,r15)
    r28 = max(r28,{out:l})
    r15 = asl({1},r28)
    1: \\{ p3 = cmp.gtu(r15,{out:h}); {out:l} = asl({out:l},#1); p2 = cmp.gt(r28,#0); r28 = add(r28,#-1) }
    \\{ if (!p3) {out:h} = sub({out:h},r15); if (!p3) {out:l} = add({out:l},#1); r15 = lsr(r15,#1); if (p2) jump:t 1b }";

/// The same on pairs, with the quotient in r13:12 and the remainder in r11:10.
const PAIR_DIVISION: &str = "\
    \\{ r28 = cl0({1}); r14 = cl0({0}); r11:10 = combine({0:h},{0:l}); r13:12 = combine(#0,#0) }
    r28 = sub(r28,r14)
    r28 = max(r28,r12)
    r15:14 = asl({1},r28)
    1: \\{ p3 = cmp.gtu(r15:14,r11:10); r13:12 = asl(r13:12,#1); p2 = cmp.gt(r28,#0); r28 = add(r28,#-1) }
    \\{ {out} = sub(r11:10,r15:14); r15:14 = lsr(r15:14,#1); if (!p3) r12 = add(r12,#1) }
    \\{ r11:10 = vmux(p3,r11:10,{out}); if (p2) jump:t 1b }";

fn units(bank: BankId, units: impl IntoIterator<Item = u8>) -> impl Iterator<Item = Register> {
    units.into_iter().map(move |unit| Register { bank, unit })
}

/// A routine that works in r28, the general registers from `first` to r15, and p2 and p3.
fn routine<'t>(table: &'t mut Table, name: &str, code: &str, class: ClassId, first: u8, packets: Cost) -> Draft<'t> {
    let syntax = code.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let draft = table.define(name, syntax).gives_at(class, Constraint::EarlyClobber).standing(Standing::Routine);
    draft.clobbers(units(GENERAL, (first..16).chain([28])).chain(units(PREDICATE, 2..4))).cost(packets * SIMPLE)
}

/// The result of a float operation, or any quiet NaN if that is one.
fn computed(machine: &mut dyn Machine, op: FloatOp, inputs: &[Bits]) -> Bits {
    let (result, format) = (Term::float(op, &Vec::from_iter(inputs.iter().map(Bits::term))), op.result_format());
    let format = format.expect("arithmetic gives a float");
    result.is_nan(format).select(machine.unspecified(format.bits()) | format.quiet_nan(), result).into()
}

pub(super) fn define(table: &mut Table) {
    let divide = routine(table, "fdiv.float", FLOAT_DIVISION, R, 12, 8).takes([REGISTER; 2]);
    divide.means(|machine, x| computed(machine, FloatOp::Div(Format::Float), x));
    let root = routine(table, "sqrt.float", FLOAT_ROOT, R, 12, 9).takes([REGISTER]);
    root.means(|machine, x| computed(machine, FloatOp::Sqrt(Format::Float), x));

    routine(table, "fmul.float.double", EXACT_PRODUCT, RR, 11, 10).takes([REGISTER; 2]).means(|machine, x| {
        let extend =
            |a: &Bits| Term::float(FloatOp::Convert { from: Format::Float, to: Format::Double }, &[a.term()]).into();
        computed(machine, FloatOp::Mul(Format::Double), &[extend(&x[0]), extend(&x[1])])
    });

    let unless_zero = |machine: &mut dyn Machine, divisor: &Bits, result: Term| {
        Bits::from(divisor.term().is(0).select(machine.unspecified(64), result))
    };
    routine(table, "divide.i32", WORD_DIVISION, RR, 15, 24).takes([REGISTER; 2]).means(move |machine, x| {
        unless_zero(machine, &x[1], x[0].term().urem(x[1].term()).concat(x[0].term().udiv(x[1].term())))
    });
    for (name, result, op) in
        [("udiv.i64", "r13,r12", Term::udiv as fn(_, _) -> _), ("urem.i64", "r11,r10", Term::urem)]
    {
        let draft = routine(table, name, &format!("{PAIR_DIVISION}\n{{out}} = combine({result})"), RR, 10, 60);
        draft.takes([PAIR; 2]).means(move |machine, x| unless_zero(machine, &x[1], op(x[0].term(), x[1].term())));
    }

    let helpers = [
        ("fmul.double", "__hexagon_muldf3", FloatOp::Mul(Format::Double)),
        ("fdiv.double", "__hexagon_divdf3", FloatOp::Div(Format::Double)),
        ("sqrt.double", "sqrt", FloatOp::Sqrt(Format::Double)),
        ("fma.double", "fma", FloatOp::Fma(Format::Double)),
    ];
    for (name, symbol, op) in helpers {
        let pairs = units(GENERAL, [0, 2, 4]).take(op.arity());
        let call = table.define(name, format!("call {symbol}@PLT")).standing(Standing::Helper).cost(30 * SIMPLE);
        let call = call.takes(pairs.map(|first| Input::Register { class: RR, fixed: Some(first), memory: None }));
        let scalars = units(GENERAL, (2..16).chain([28, 31])).chain(units(PREDICATE, 0..4));
        let call = call.clobbers(scalars.chain(units(VECTOR, 0..32)).chain(units(VECTOR_PREDICATE, 0..4)));
        let call = call.gives_at(RR, Constraint::Fixed(Register { bank: GENERAL, unit: 0 }));
        call.means(move |machine, x| computed(machine, op, x));
    }
}
