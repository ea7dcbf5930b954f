//! The steps that work across the lanes of scalable vectors. Lanes that one leaves as poison are replaced at once.

use lanelaw_spec::types::{Count, Element, Type};

use super::builder::{Builder, INDEX, Value};
use super::operations::is_vector;

fn scalable(lanes: u32, element: Element) -> Type {
    Type::Vector(Count::scalable(lanes), element)
}

pub fn is_whole(element: Element) -> bool {
    (8..=64).contains(&element.bits()) && element.bits().is_power_of_two()
}

impl Builder<'_> {
    pub fn call(&mut self, ty: &Type, name: &str, arguments: String) -> Value {
        self.emit(ty, format!("call {ty} @llvm.{name}({arguments})"))
    }

    /// A computed count of lanes, from none to all.
    fn length(&mut self, lanes: u32) -> Value {
        let (vscale, any) = (self.call(&INDEX, "vscale", String::new()), self.value(&INDEX));
        let all = self.with_constant("mul", &vscale, lanes.into());
        let bound = self.with_constant("add", &all, 1);
        self.binary("urem", &any, &bound)
    }

    pub fn across(&mut self) {
        let Some(a) = self.any_value(is_vector) else { return };
        let (ty, lanes, element) = (&a.ty, a.lanes(), a.element());
        let (b, mask) = (self.value_or_constant(ty), self.value_or_constant(&ty.with_element(Element::BOOL)));
        let (n, all) = (self.length(lanes), Value::uniform(&mask.ty, 1));
        let made = match self.rng.u8(..11) {
            0 => self.call(ty, "vector.reverse", a.to_string()),
            1 => {
                let offset = self.rng.i32(-(lanes as i32)..lanes as i32);
                self.call(ty, "vector.splice", format!("{a}, {b}, i32 {offset}"))
            }
            2 => self.call(ty, "vp.merge", format!("{mask}, {a}, {b}, {n}")),
            3 => {
                let reversed = self.call(ty, "experimental.vp.reverse", format!("{a}, {all}, {n}"));
                self.call(ty, "vp.merge", format!("{all}, {reversed}, {b}, {n}"))
            }
            4 => {
                let first = self.index_below(8);
                self.call(&mask.ty, "get.active.lane.mask", format!("{first}, {n}"))
            }
            5 => {
                let bits = self.pick(&[8, 16, 32, 64]);
                self.call(&ty.with_element(Element::Int(bits)), "stepvector", String::new())
            }
            6 => self.regrouped(&a, &b),
            7 => self.overlaid(&a, &b),
            _ if is_whole(element) => self.transferred(&a, &b, &mask, &n),
            _ => self.call(&INDEX, "experimental.cttz.elts", format!("{mask}, i1 false")),
        };
        self.offer(made, a.loose || b.loose);
    }

    /// One field of some interleaved vectors, after they have been reversed.
    fn regrouped(&mut self, a: &Value, b: &Value) -> Value {
        let count = self.rng.usize(2..=8);
        let fields = Vec::from_iter([a, b].into_iter().cycle().take(count).map(Value::to_string));
        let whole = scalable(a.lanes() * count as u32, a.element());
        let mixed = self.call(&whole, &format!("vector.interleave{count}"), fields.join(", "));
        let reversed = self.call(&whole, "vector.reverse", mixed.to_string());
        let tuple = Type::Struct { fields: vec![a.ty.clone(); count], packed: false };
        let (apart, field) =
            (self.call(&tuple, &format!("vector.deinterleave{count}"), reversed.to_string()), self.rng.usize(..count));
        self.emit(&a.ty, format!("extractvalue {apart}, {field}"))
    }

    /// `a`, with a part of `b` in some place of it.
    fn overlaid(&mut self, a: &Value, b: &Value) -> Value {
        let lanes = self.rng.u32(1..=a.lanes());
        let part = Type::Vector(Count { min: lanes, scalable: self.rng.bool() }, a.element());
        let [from, to] = [(); 2].map(|()| self.rng.u32(..a.lanes() / lanes) * lanes);
        let taken = self.call(&part, "vector.extract", format!("{b}, i64 {from}"));
        self.call(&a.ty, "vector.insert", format!("{a}, {taken}, i64 {to}"))
    }

    /// Stores some lanes of `a`, and loads others over `b`.
    fn transferred(&mut self, a: &Value, b: &Value, mask: &Value, n: &Value) -> Value {
        let (ty, bytes, a) = (&a.ty, a.element().bits() / 8, self.scrubbed(a.clone()));
        let (buffer, align, stride) =
            (self.pick(&["%a", "%b"]), self.pick(&[1, bytes]), self.pick(&[0, bytes, 2 * bytes]));
        let indices = self.value(&ty.with_element(Element::Int(8)));
        let indices = self.with_constant("and", &indices, 15);
        let pointers = self.emit(
            &ty.with_element(Element::Pointer(64)),
            format!("getelementptr {}, ptr {buffer}, {indices}", a.element()),
        );
        let ways = [
            ("vp.store", "vp.load", format!("ptr align {align} {buffer}")),
            ("vp.scatter", "vp.gather", format!("{} align {bytes} {}", pointers.ty, pointers.name)),
            (
                "experimental.vp.strided.store",
                "experimental.vp.strided.load",
                format!("ptr align {bytes} {buffer}, i64 {stride}"),
            ),
        ];
        let (store, _, place) = self.pick(&ways);
        self.line(format!("call void @llvm.{store}({a}, {place}, {mask}, {n})"));
        let (_, load, place) = self.pick(&ways);
        if self.one_in(4) {
            return self.call(ty, "masked.load", format!("ptr align {align} {buffer}, {mask}, {b}"));
        }
        let loaded = self.call(ty, load, format!("{place}, {mask}, {n}"));
        self.call(ty, "vp.merge", format!("{mask}, {loaded}, {b}, {n}"))
    }

    pub fn bitcast_scalable(&mut self, value: Value) {
        let (bits, to) = (value.lanes() * value.element().bits(), self.pick(&self.options.elements));
        if is_vector(&value.ty)
            && is_whole(value.element())
            && is_whole(to)
            && bits.is_multiple_of(to.bits())
            && bits / to.bits() <= 16
        {
            let value = self.scrubbed(value);
            let result = self.cast("bitcast", &value, &scalable(bits / to.bits(), to));
            self.offer(result, false);
        }
    }
}
