//! Reads a register at any type. None of the casts that this takes is an instruction of the machine.

use lanelaw_spec::types::{Count, Element, Type};

use super::value::Origin;
use super::{Value, Writer, int, mask, packed, parts, size};

/// The bits of the narrowest vector register: where it has a fixed size, and for each `vscale`.
const FIXED_UNIT: u32 = 128;
const SCALABLE_UNIT: u32 = 64;

impl Writer<'_> {
    /// The lowest bits of a value, as a `ty`.
    pub fn view(&mut self, value: &Value, ty: &Type) -> Value {
        let fits = |other: &Type| size(ty).scalable == size(other).scalable && size(ty).min <= size(other).min;
        match value.origin() {
            Origin::Widened(source) if fits(source.ty()) && value.ty() != ty => self.view(source, ty),
            _ if value.ty() == ty => value.clone(),
            Origin::Bytes(_) if ty.is_scalable() => {
                self.refuse("a constant has no scalable form");
                Value::any(ty)
            }
            Origin::Bytes(bytes) => Value::literal(ty, bytes),
            Origin::Term(term) => {
                let written = self.write(term.trunc(term.width().min(size(ty).min)));
                self.view(&written, ty)
            }
            Origin::Logic(op, [a, b]) if (2..size(value.ty()).min).contains(&size(ty).min) => {
                let narrow = self.binary(op, &mask(size(ty).min), a, b);
                self.view(&narrow, ty)
            }
            _ if value.text() == "undef" => Value::any(ty),
            _ => {
                let changed = self.changed(value, ty);
                let keeps_all = size(ty).scalable == size(value.ty()).scalable && size(ty).min >= size(value.ty()).min;
                if keeps_all { changed.with(Origin::Widened(value.clone())) } else { changed }
            }
        }
    }

    /// Views a value at each of these types in turn, with no way back to an earlier one.
    fn through(&mut self, value: &Value, types: &[&Type]) -> Value {
        types.iter().fold(value.clone(), |value, ty| self.view(&value, ty).with(Origin::Unknown))
    }

    fn changed(&mut self, value: &Value, to: &Type) -> Value {
        let from = value.ty();
        let ((from_lanes, old), (to_lanes, new)) = (parts(from), parts(to));
        let ([have, want], as_integers) =
            ([from, to].map(|ty| size(ty).min), |ty: &Type, bits| ty.with_element(Element::Int(bits)));
        let convert =
            |writer: &mut Self, op: &str, value: &Value, to: &Type| writer.pure(to, format!("{op} {value} to {to}"));
        match (from, to, old, new) {
            (.., Element::Pointer(bits), _) => {
                let integers = convert(self, "ptrtoint", value, &as_integers(from, bits));
                self.view(&integers, to)
            }
            (.., Element::Pointer(bits)) => self.cast("inttoptr", &as_integers(to, bits), value, to),
            _ if size(from) == size(to) => convert(self, "bitcast", value, to),
            _ if from_lanes.scalable != to_lanes.scalable => self.contained(value, to),
            (Type::Scalar(_), Type::Scalar(_), Element::Int(_), Element::Int(_)) => {
                convert(self, if want < have { "trunc" } else { "zext" }, value, to)
            }
            (Type::Scalar(_), Type::Scalar(_), ..) => self.through(value, &[&int(have), &int(want), to]),
            (Type::Scalar(_), ..) if new == Element::BOOL || want < have => self.through(value, &[&int(want), to]),
            (Type::Scalar(_), ..) if !super::is_ordinary(old) => {
                self.through(value, &[&int(have.next_power_of_two().max(8)), to])
            }
            (Type::Scalar(_), ..) => {
                let lanes = packed(want, old);
                let vector = self.pure(&lanes, format!("insertelement {lanes} undef, {value}, i32 0"));
                self.view(&vector, to)
            }
            (_, Type::Scalar(_), Element::BOOL, _) if want > 1 => {
                self.through(value, &[&mask(want.min(have.max(8))), &int(want.min(have.max(8))), to])
            }
            (_, Type::Scalar(_), ..) if have < want => self.through(value, &[&int(have), to]),
            (_, Type::Scalar(_), ..) if old != new && !super::is_ordinary(new) => {
                self.through(value, &[&int(want.next_power_of_two().max(8)), to])
            }
            (_, Type::Scalar(_), ..) => {
                let vector = self.view(value, &packed(have, new));
                self.pure(to, format!("extractelement {vector}, i32 0"))
            }
            _ if old == new => self.resized(value, to),
            _ => {
                let bits =
                    have.min(want).max(if to_lanes.scalable { SCALABLE_UNIT } else { FIXED_UNIT.min(have.max(want)) });
                let [before, after] =
                    [old, new].map(|element| Type::Vector(Count { min: bits / element.bits(), ..to_lanes }, element));
                let resized = self.view(value, &before);
                let cast = convert(self, "bitcast", &resized, &after);
                self.view(&cast, to)
            }
        }
    }

    /// More or fewer lanes of the same element.
    fn resized(&mut self, value: &Value, to: &Type) -> Value {
        let ((have, element), want) = (parts(value.ty()), parts(to).0);
        if have.scalable || want.scalable {
            let grows = if have.scalable == want.scalable { have.min < want.min } else { want.scalable };
            return match grows {
                true => self.call("vector.insert", to, &[Value::any(to), value.clone(), Value::number(64, 0)]),
                false => self.call("vector.extract", to, &[value.clone(), Value::number(64, 0)]),
            };
        }
        let padding = if element == Element::BOOL { Value::literal(value.ty(), &[]) } else { Value::any(value.ty()) };
        self.shuffle(
            value,
            &padding,
            (0..want.min).map(|lane| if lane < have.min { lane } else { have.min + lane % have.min }),
        )
    }

    /// Between a fixed vector and a scalable one, by way of the least scalable one that is sure to hold the fixed.
    fn contained(&mut self, value: &Value, to: &Type) -> Value {
        let (lanes, element) = parts(if to.is_scalable() { value.ty() } else { to });
        let container = Type::Vector(Count::scalable(lanes.min.div_ceil(self.target.vscales[0])), element);
        if to.is_scalable() {
            let contained = self.resized(value, &container);
            return self.view(&contained, to);
        }
        let contained = self.view(value, &container);
        self.resized(&contained, to)
    }
}
