//! Scalar floats: the F and D extensions. Arithmetic takes its rounding from `frm`, which is to nearest even.

use lanelaw_spec::term::{FloatOp, Rounding, Term};
use lanelaw_spec::types::Format;

use crate::define::{Binary, Table};
use crate::instruction::{Cost, Input, SIMPLE};
use crate::register::ClassId;
use crate::rvv::registers::{F, S, X};

const ARITHMETIC: Cost = 15;
const DIVIDE: Cost = 150;

const ROUNDINGS: [(&str, Rounding); 5] = [
    ("rtz", Rounding::TowardZero),
    ("rdn", Rounding::Down),
    ("rup", Rounding::Up),
    ("rne", Rounding::NearestEven),
    ("rmm", Rounding::NearestAway),
];

/// A format, with the letter that mnemonics have for it and the class that holds it.
#[derive(Clone, Copy)]
struct Precision {
    format: Format,
    letter: char,
    class: ClassId,
}

const SINGLE: Precision = Precision { format: Format::Float, letter: 's', class: S };
const DOUBLE: Precision = Precision { format: Format::Double, letter: 'd', class: F };

pub(super) fn define(table: &mut Table) {
    for (precision, other) in [(SINGLE, DOUBLE), (DOUBLE, SINGLE)] {
        precision.arithmetic(table);
        precision.signs(table);
        precision.order(table);
        precision.resize(table, other);
        precision.integers(table);
    }
}

/// Every NaN that an operation gives is the canonical one.
fn computed(op: FloatOp, operands: &[Term]) -> Term {
    let (result, format) = (Term::float(op, operands), op.result_format().expect("arithmetic gives a float"));
    result.is_nan(format).select(result.like(format.quiet_nan()), result)
}

impl Precision {
    /// An instruction on `N` floats.
    fn define<const N: usize>(
        self,
        table: &mut Table,
        stem: &str,
        output: ClassId,
        cost: Cost,
        op: impl Fn([Term; N]) -> Term + Send + Sync + 'static,
    ) {
        let syntax = format!("{stem}.{} {{out}}, {}", self.letter, ["{0}", "{1}", "{2}"][..N].join(", "));
        let draft = table.define(format!("{stem}.{}", self.format.name()), syntax);
        let draft = draft.takes([Input::register(self.class); N]).gives(output).cost(cost);
        draft.means(move |_, x| op(std::array::from_fn(|index| x[index].term())).into());
    }

    fn arithmetic(self, table: &mut Table) {
        let Precision { format, class, .. } = self;
        self.define(table, "fadd", class, ARITHMETIC, move |[a, b]| computed(FloatOp::Add(format), &[a, b]));
        self.define(table, "fsub", class, ARITHMETIC, move |[a, b]| computed(FloatOp::Add(format), &[a, b.fneg()]));
        self.define(table, "fmul", class, ARITHMETIC, move |[a, b]| computed(FloatOp::Mul(format), &[a, b]));
        self.define(table, "fdiv", class, DIVIDE, move |[a, b]| computed(FloatOp::Div(format), &[a, b]));
        self.define(table, "fsqrt", class, DIVIDE, move |[a]| computed(FloatOp::Sqrt(format), &[a]));

        // With whether the product is negated, and whether the addend is.
        for (stem, product, addend) in
            [("fmadd", false, false), ("fmsub", false, true), ("fnmsub", true, false), ("fnmadd", true, true)]
        {
            let signed = |negated: bool, term: Term| if negated { term.fneg() } else { term };
            self.define(table, stem, class, ARITHMETIC, move |[a, b, c]| {
                computed(FloatOp::Fma(format), &[signed(product, a), b, signed(addend, c)])
            });
        }
    }

    /// These change no bit but the sign, even in a NaN.
    fn signs(self, table: &mut Table) {
        self.define(table, "fneg", self.class, SIMPLE, |[a]| a.fneg());
        self.define(table, "fabs", self.class, SIMPLE, |[a]| a.fabs());
        self.define(table, "fsgnj", self.class, SIMPLE, |[a, b]| a.fabs() | b & Term::sign_bit(b.width()));
    }

    fn order(self, table: &mut Table) {
        let Precision { format, class, .. } = self;
        self.define(table, "feq", X, ARITHMETIC, move |[a, b]| a.float_equals(format, b).zext(64));
        self.define(table, "flt", X, ARITHMETIC, move |[a, b]| a.less(format, b).zext(64));
        self.define(table, "fle", X, ARITHMETIC, move |[a, b]| {
            (a.less(format, b) | a.float_equals(format, b)).zext(64)
        });

        // A NaN is passed over, and -0 is less than +0.
        let extremes: [(&str, bool, Binary); 2] = [("fmin", true, |a, b| a | b), ("fmax", false, |a, b| a & b)];
        for (stem, least, tie) in extremes {
            self.define(table, stem, class, ARITHMETIC, move |[a, b]| {
                let wins = |a: Term, b: Term| if least { a.less(format, b) } else { b.less(format, a) };
                let of_numbers = wins(a, b).select(a, wins(b, a).select(b, tie(a, b)));
                let without_a = b.is_nan(format).select(a.like(format.quiet_nan()), b);
                a.is_nan(format).select(without_a, b.is_nan(format).select(a, of_numbers))
            });
        }
    }

    fn resize(self, table: &mut Table, to: Precision) {
        let name = format!("fcvt.{}.{}", self.format.name(), to.format.name());
        let draft = table.define(name, format!("fcvt.{}.{} {{out}}, {{0}}", to.letter, self.letter));
        let draft = draft.takes([Input::register(self.class)]).gives(to.class).cost(ARITHMETIC);
        draft.means(move |_, x| computed(FloatOp::Convert { from: self.format, to: to.format }, &[x[0].term()]).into());
    }

    /// A conversion is named for its source and then its result, as in `fcvtu.float.i32.rtz`.
    fn integers(self, table: &mut Table) {
        let Precision { format, letter, class } = self;
        let float = format.name();
        for (bits, size) in [(32, 'w'), (64, 'l')] {
            for (signed, u) in [(true, ""), (false, "u")] {
                let syntax = format!("fcvt.{letter}.{size}{u} {{out}}, {{0}}");
                let draft = table.define(format!("fcvt{u}.i{bits}.{float}"), syntax).takes([Input::register(X)]);
                let draft = draft.gives(class).cost(ARITHMETIC);
                draft.means(move |_, x| x[0].lane(bits, 0).to_float(signed, format).into());

                for (mode, rounding) in ROUNDINGS {
                    let syntax = format!("fcvt.{size}{u}.{letter} {{out}}, {{0}}, {mode}");
                    let draft = table.define(format!("fcvt{u}.{float}.i{bits}.{mode}"), syntax);
                    let draft = draft.takes([Input::register(class)]).gives(X).cost(ARITHMETIC);
                    draft.means(move |_, x| to_int(x[0].term(), format, rounding, signed, bits).sext(64).into());
                }
            }
        }
    }
}

/// What is out of range is clamped, and a NaN gives the greatest integer.
pub(super) fn to_int(float: Term, format: Format, rounding: Rounding, signed: bool, bits: u32) -> Term {
    let whole = match rounding {
        Rounding::TowardZero => float,
        _ => Term::float(FloatOp::Round(format, rounding), &[float]),
    };
    let greatest = if signed { !Term::sign_bit(bits) } else { !Term::constant(bits, 0) };
    float.is_nan(format).select(greatest, whole.to_int(format, signed, bits).0)
}
