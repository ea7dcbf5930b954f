//! Scalar floats. v66 adds and compares doubles, and multiplies only floats.

use lanelaw_spec::term::{FloatOp, Term};
use lanelaw_spec::types::Format;

use super::Unit::Xtype;
use super::{PAIR, REGISTER};
use crate::define::Table;
use crate::hexagon::registers::{P, R, RR};
use crate::instruction::Input;
use crate::register::ClassId;

const FORMATS: [(Format, &str, Input, ClassId); 2] =
    [(Format::Float, "sf", REGISTER, R), (Format::Double, "df", PAIR, RR)];

/// The one NaN that the processor makes is all ones.
fn computed(op: FloatOp, operands: &[Term]) -> Term {
    let result = Term::float(op, operands);
    result.is_nan(op.result_format().expect("arithmetic gives a float")).select(result.like(u128::MAX), result)
}

type Comparison = fn(Format, Term, Term) -> Term;

pub(super) fn define(table: &mut Table) {
    let comparisons: [(&str, Comparison); 4] = [
        ("eq", |format, a, b| a.float_equals(format, b)),
        ("gt", |format, a, b| b.less(format, a)),
        ("ge", |format, a, b| b.less(format, a) | a.float_equals(format, b)),
        ("uo", |format, a, b| a.is_nan(format) | b.is_nan(format)),
    ];
    for (format, prefix, input, class) in FORMATS {
        let (name, bits) = (format.name(), format.bits());
        let add = move |a, b| computed(FloatOp::Add(format), &[a, b]);
        table.binary(format!("fadd.{name}"), &format!("{prefix}add"), Xtype, class).lanewise(bits, add);
        table
            .binary(format!("fsub.{name}"), &format!("{prefix}sub"), Xtype, class)
            .lanewise(bits, move |a, b| add(a, b.fneg()));
        for (predicate, holds) in comparisons {
            let syntax = format!("{{out}} = {prefix}cmp.{predicate}({{0}},{{1}})");
            let compare = table.op(format!("fcmp.{predicate}.{name}"), syntax, Xtype, P).takes([input; 2]);
            compare.lanewise(bits, move |a, b| holds(format, a, b).sext(8));
        }
        conversions(table, format, prefix, input, class);
    }
    table.binary("fmul.float", "sfmpy", Xtype, R).lanewise(32, |a, b| computed(FloatOp::Mul(Format::Float), &[a, b]));
    let fused = table.update("fma.float", "{out} += sfmpy({1},{2})", Xtype, R).takes([REGISTER; 2]);
    fused.word(|x| computed(FloatOp::Fma(Format::Float), &[x[1].term(), x[2].term(), x[0].term()]));
}

fn conversions(table: &mut Table, format: Format, prefix: &str, input: Input, class: ClassId) {
    let name = format.name();
    for (to, other, _, to_class) in FORMATS.into_iter().filter(|other| other.0 != format) {
        let draft = table.unary(
            format!("convert.{name}.{}", to.name()),
            &format!("convert_{prefix}2{other}"),
            Xtype,
            input,
            to_class,
        );
        draft.word(move |x| computed(FloatOp::Convert { from: format, to }, &[x[0].term()]));
    }
    for (bits, letter, int_input, int_class) in [(32, 'w', REGISTER, R), (64, 'd', PAIR, RR)] {
        for (signed, kind, sign) in [(true, "signed", ""), (false, "unsigned", "u")] {
            let mnemonic = format!("convert_{sign}{letter}2{prefix}");
            let draft = table.unary(format!("{kind}.i{bits}.{name}"), &mnemonic, Xtype, int_input, class);
            draft.word(move |x| x[0].term().to_float(signed, format));

            let syntax = format!("{{out}} = convert_{prefix}2{sign}{letter}({{0}}):chop");
            table.op(format!("{kind}.{name}.i{bits}"), syntax, Xtype, int_class).takes([input]).word(move |x| {
                let (clamped, _) = x[0].term().to_int(format, signed, bits);
                x[0].term().is_nan(format).select(clamped.like(u128::MAX), clamped)
            });
        }
    }
}
