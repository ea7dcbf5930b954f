//! The exact form of a formula: each primitive as the SMT-LIB bit-vector or float operator that it stands for.
//! Only the value of an `fma` is left open.

use lanelaw_spec::term::{BinaryOp, FloatOp, Formula, Node, Rounding, Term, low_bits};
use lanelaw_spec::types::Format;

use super::query::{Logic, Query, Script};

/// A step, in each sort that it may be read at.
#[derive(Clone)]
struct Value {
    width: u32,
    bits: String,
    /// For one bit.
    truth: String,
    /// For the result of a float operation, which the next one reads without a detour through bits.
    float: Option<(Format, String)>,
}

pub(super) fn query(formula: &Formula) -> Query {
    let (mut script, mut values) = (Script::default(), Vec::<Value>::new());
    for (index, &(width, node)) in formula.steps().iter().enumerate() {
        let value = encode(&mut script, format!("t{index}"), width, node.map(|operand| &values[operand]));
        values.push(value);
    }
    let floats = formula.steps().iter().any(|(_, node)| matches!(node, Node::Float(..)));
    let logic = if floats { Logic::Floats } else { Logic::Bits };
    script.against(&values[values.len() - 1].truth, logic, formula.parameters().collect())
}

impl Value {
    fn of_bits(width: u32, bits: String) -> Value {
        Value { width, truth: format!("(= {bits} #b1)"), bits, float: None }
    }

    fn of_truth(truth: String) -> Value {
        Value { width: 1, bits: format!("(ite {truth} #b1 #b0)"), truth, float: None }
    }

    fn float(&self, format: Format) -> String {
        match &self.float {
            Some((own, name)) if *own == format => name.clone(),
            _ => format!("({} {})", to_fp("to_fp", format), self.bits),
        }
    }
}

fn literal(width: u32, value: u128) -> String {
    if width.is_multiple_of(4) {
        format!("#x{value:00$x}", width as usize / 4)
    } else {
        format!("#b{value:00$b}", width as usize)
    }
}

fn to_fp(name: &str, format: Format) -> String {
    format!("(_ {name} {} {})", format.exponent_bits(), format.fraction_bits() + 1)
}

fn encode(script: &mut Script, name: String, width: u32, node: Node<&Value>) -> Value {
    use BinaryOp::*;
    let truth = match node {
        Node::Not(a) if width == 1 => Some(format!("(not {})", a.truth)),
        Node::Binary(And, a, b) if width == 1 => Some(format!("(and {} {})", a.truth, b.truth)),
        Node::Binary(Or, a, b) if width == 1 => Some(format!("(or {} {})", a.truth, b.truth)),
        Node::Binary(Xor, a, b) if width == 1 => Some(format!("(xor {} {})", a.truth, b.truth)),
        Node::Binary(op @ (Eq | Ult | Slt), a, b) => Some(format!("({} {} {})", operator(op), a.bits, b.bits)),
        Node::Float(FloatOp::Less(f), [a, b, _]) => Some(format!("(fp.lt {} {})", a.float(f), b.float(f))),
        Node::Float(FloatOp::Equal(f), [a, b, _]) => Some(format!("(fp.eq {} {})", a.float(f), b.float(f))),
        _ => None,
    };
    if let Some(truth) = truth {
        return Value::of_truth(script.bind(name, &truth));
    }
    let bits = match node {
        Node::Constant(value) => return Value::of_bits(width, literal(width, value)),
        Node::Variable(number) => {
            script.declare(&format!("v{number}"), "", &format!("(_ BitVec {width})"));
            return Value::of_bits(width, format!("v{number}"));
        }
        Node::Not(a) => format!("(bvnot {})", a.bits),
        Node::Binary(op, a, b) => format!("({} {} {})", operator(op), a.bits, b.bits),
        Node::Select(condition, a, b) => format!("(ite {} {} {})", condition.truth, a.bits, b.bits),
        Node::Extract(a, low) => format!("((_ extract {} {low}) {})", low + width - 1, a.bits),
        Node::Concat(high, low) => format!("(concat {} {})", high.bits, low.bits),
        Node::SignExtend(a) => format!("((_ sign_extend {}) {})", width - a.width, a.bits),
        Node::Float(FloatOp::ToInt { from, signed, width }, [a, ..]) => to_int(&a.float(from), from, signed, width),
        Node::Float(op, operands) => return float(script, name, op, operands),
    };
    Value::of_bits(width, script.bind(name, &bits))
}

fn operator(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::And => "bvand",
        BinaryOp::Or => "bvor",
        BinaryOp::Xor => "bvxor",
        BinaryOp::Add => "bvadd",
        BinaryOp::Sub => "bvsub",
        BinaryOp::Mul => "bvmul",
        BinaryOp::UDiv => "bvudiv",
        BinaryOp::URem => "bvurem",
        BinaryOp::SDiv => "bvsdiv",
        BinaryOp::SRem => "bvsrem",
        BinaryOp::Shl => "bvshl",
        BinaryOp::LShr => "bvlshr",
        BinaryOp::AShr => "bvashr",
        BinaryOp::Eq => "=",
        BinaryOp::Ult => "bvult",
        BinaryOp::Slt => "bvslt",
    }
}

/// An operation that gives a float. SMT-LIB has no way from a float to its bits, so they are an unknown that must
/// encode it.
fn float(script: &mut Script, name: String, op: FloatOp, operands: [&Value; 3]) -> Value {
    let format = op.result_format().expect("the other operations are encoded apart");
    let [a, b, c] =
        operands.map(|value| op.operand_format().map_or_else(|| value.bits.clone(), |from| value.float(from)));
    let result = match op {
        FloatOp::Add(_) => format!("(fp.add RNE {a} {b})"),
        FloatOp::Mul(_) => format!("(fp.mul RNE {a} {b})"),
        FloatOp::Div(_) => format!("(fp.div RNE {a} {b})"),
        FloatOp::Sqrt(_) => format!("(fp.sqrt RNE {a})"),
        // z3 4.8 rounds a few sums that are just past a tie the wrong way, so it is only asked whether there is a NaN.
        FloatOp::Fma(_) => {
            script.declare(&format!("{name}_any"), "", &format!("(_ BitVec {})", format.bits()));
            let any = format!("({} {name}_any)", to_fp("to_fp", format));
            script.assert(&format!("(= (fp.isNaN {any}) (fp.isNaN (fp.fma RNE {a} {b} {c})))"));
            any
        }
        // z3 4.8 cannot round a format with as few digits as exponent bits. Both changes of format here are exact.
        FloatOp::Round(Format::BFloat, rounding) => {
            format!("({} RNE (fp.roundToIntegral {} ((_ to_fp 8 16) RNE {a})))", to_fp("to_fp", format), mode(rounding))
        }
        FloatOp::Round(_, rounding) => format!("(fp.roundToIntegral {} {a})", mode(rounding)),
        FloatOp::FromInt { signed: false, .. } => format!("({} RNE {a})", to_fp("to_fp_unsigned", format)),
        _ => format!("({} RNE {a})", to_fp("to_fp", format)),
    };
    let (width, bits) = (format.bits(), format!("{name}_bits"));
    let result = script.bind(name, &result);
    script.declare(&bits, "", &format!("(_ BitVec {width})"));
    script.assert(&format!("(= {result} ({} {bits}))", to_fp("to_fp", format)));
    script.assert(&format!("(=> (fp.isNaN {result}) (= {bits} {}))", literal(width, format.quiet_nan())));
    Value { float: Some((format, result)), ..Value::of_bits(width, bits) }
}

fn mode(rounding: Rounding) -> &'static str {
    match rounding {
        Rounding::NearestEven => "RNE",
        Rounding::NearestAway => "RNA",
        Rounding::Down => "RTN",
        Rounding::Up => "RTP",
        Rounding::TowardZero => "RTZ",
    }
}

/// SMT-LIB leaves a conversion unspecified out of range, where the primitive clamps.
fn to_int(a: &str, format: Format, signed: bool, width: u32) -> String {
    let digits = width - u32::from(signed);
    let power = Term::constant(64, u128::from(1023 + digits) << Format::Double.fraction_bits());
    let limit = Term::float(FloatOp::Convert { from: Format::Double, to: format }, &[power]);
    let limit =
        format!("({} {})", to_fp("to_fp", format), literal(format.bits(), limit.value().expect("constants fold")));
    let (zero, most) = (literal(width, 0), literal(width, low_bits(digits)));
    // z3 4.8 cannot convert to a single bit, and a number in range loses nothing by going through more.
    let cut = |name: &str| format!("((_ extract {} 0) ((_ {name} {}) RTZ {a}))", width - 1, width.max(2));
    let below = if signed {
        format!("(ite (fp.leq {a} (fp.neg {limit})) (bvnot {most}) {})", cut("fp.to_sbv"))
    } else {
        format!("(ite (fp.isNegative {a}) {zero} {})", cut("fp.to_ubv"))
    };
    format!("(ite (fp.isNaN {a}) {zero} (ite (fp.geq {a} {limit}) {most} {below}))")
}
