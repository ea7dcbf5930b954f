//! Conversions between formats, and between floats and signed integers.
//!
//! `cvtp.FROM.TO` is packed and `cvts.FROM.TO` scalar; `cvttp` and `cvtts` cut towards zero. A packed conversion that
//! narrows clears the rest of its `xmm`.

use lanelaw_spec::term::{Bits, FloatOp, Rounding, Term};
use lanelaw_spec::types::Element;
use lanelaw_spec::types::Format::{Double, Float, Half};

use super::float::{FORMATS, any_nan, scalar};
use super::forms::Destination;
use super::forms::Operand::{Low, Part, WholeOrMemory};
use super::{LONG, QUAD, Set};
use crate::instruction::{Input, Machine};
use crate::x86::Level::{Avx2, Sse2};
use crate::x86::registers::{GPR, XMM};

const INT: Element = Element::Int(32);
const HALF: Element = Element::Float(Half);
const FLOAT: Element = Element::Float(Float);
const DOUBLE: Element = Element::Float(Double);

#[derive(Clone, Copy)]
struct Conversion {
    from: Element,
    to: Element,
    truncates: bool,
}

impl Conversion {
    fn name(self, kind: char) -> String {
        format!("cvt{}{kind}.{}.{}", if self.truncates { "t" } else { "" }, self.from, self.to)
    }

    /// Converts one lane of `source`. A float that fits no integer gives the least one.
    fn lane(self, machine: &mut dyn Machine, source: &Bits, index: u32) -> Term {
        let (a, width) = (source.lane(self.from.bits(), index), self.to.bits());
        match (self.from.format(), self.to.format()) {
            (Some(from), Some(to)) => any_nan(machine, to, Term::float(FloatOp::Convert { from, to }, &[a])),
            (None, Some(to)) => a.to_float(true, to),
            (Some(from), None) => {
                let a = if self.truncates { a } else { Term::float(FloatOp::Round(from, Rounding::NearestEven), &[a]) };
                let (integer, fits) = a.to_int(from, true, width);
                fits.select(integer, Term::sign_bit(width))
            }
            (None, None) => unreachable!("every conversion has a float on one side"),
        }
    }

    /// Converts as many lanes as fill `width` bits on the wider side.
    fn packed(self, machine: &mut dyn Machine, source: &Bits, width: u32) -> Bits {
        let lanes = width / self.from.bits().max(self.to.bits());
        let result: Bits = (0..lanes).map(|i| self.lane(machine, source, i)).collect();
        result.resize(result.width().max(128))
    }
}

pub(super) fn define(set: &mut Set) {
    packed(set);
    scalars(set);
}

fn packed(set: &mut Set) {
    for (mnemonic, since, from, to) in [
        ("cvtdq2ps", Sse2, INT, FLOAT),
        ("cvtdq2pd", Sse2, INT, DOUBLE),
        ("cvtps2dq", Sse2, FLOAT, INT),
        ("cvttps2dq", Sse2, FLOAT, INT),
        ("cvtpd2dq#", Sse2, DOUBLE, INT),
        ("cvttpd2dq#", Sse2, DOUBLE, INT),
        ("cvtps2pd", Sse2, FLOAT, DOUBLE),
        ("cvtpd2ps#", Sse2, DOUBLE, FLOAT),
        ("cvtph2ps", Avx2, HALF, FLOAT),
    ] {
        let conversion = Conversion { from, to, truncates: mnemonic.starts_with("cvtt") };
        let forms = set.unary(conversion.name('p'), mnemonic).since(since);
        let forms = match from.bits().cmp(&to.bits()) {
            std::cmp::Ordering::Less => forms.takes([Part(2)]).also_loads().cost(13),
            std::cmp::Ordering::Equal => forms.takes([WholeOrMemory]),
            std::cmp::Ordering::Greater => forms.writes(Destination::Xmm).cost(13),
        };
        forms.whole(move |machine, x, width| conversion.packed(machine, &x[0], width));
    }
    if set.level >= Avx2 {
        let conversion = Conversion { from: FLOAT, to: HALF, truncates: false };
        for &(class, width) in set.vectors() {
            // The immediate asks for rounding to nearest even.
            let draft = set.either(conversion.name('p'), "cvtps2ph $0, {0}, {out}").takes([Input::register(class)]);
            draft.gives(XMM).cost(13).means(move |machine, x| conversion.packed(machine, &x[0], width));
        }
    }
}

fn scalars(set: &mut Set) {
    let mut to_float = |mnemonic: String, class, from: Element, to| {
        let conversion = Conversion { from, to, truncates: false };
        let forms = set.unary(conversion.name('s'), mnemonic).only(XMM).takes([Low(class, from.bits() / 8)]).cost(13);
        forms.writes(Destination::Merged).whole(move |machine, x, _| {
            let result = conversion.lane(machine, &x[0], 0);
            scalar(machine, result)
        });
    };
    to_float("cvtss2sd".into(), XMM, FLOAT, DOUBLE);
    to_float("cvtsd2ss".into(), XMM, DOUBLE, FLOAT);
    for (format, letter) in FORMATS {
        for size in [LONG, QUAD] {
            to_float(format!("cvtsi2s{letter}{}", size.suffix), GPR, Element::Int(size.bits), Element::Float(format));
        }
    }
    for (format, letter) in FORMATS {
        for (bits, stem) in [(32, "cvt"), (32, "cvtt"), (64, "cvt"), (64, "cvtt")] {
            let conversion =
                Conversion { from: Element::Float(format), to: Element::Int(bits), truncates: stem == "cvtt" };
            let forms = set.unary(conversion.name('s'), format!("{stem}s{letter}2si")).only(XMM).cost(13);
            let forms = forms.takes([Low(XMM, format.bits() / 8)]).writes(Destination::General(bits));
            forms.whole(move |machine, x, _| conversion.lane(machine, &x[0], 0).zext(64).into());
        }
    }
}
