//! The steps with intrinsics of fixed vectors that are not one lanewise operation.

use lanelaw_spec::types::{Element, Type};

use super::across::is_whole;
use super::builder::{Builder, Value};
use super::operations::is_vector;

impl Builder<'_> {
    pub fn intrinsic(&mut self) {
        let Some(a) = self.any_value(|_| true).map(|a| self.scrubbed(a)) else { return };
        let (ty, flags) = (&a.ty, a.ty.with_element(Element::BOOL));
        let (b, mask) = (self.value_or_constant(ty), self.value_or_constant(&flags));
        let (b, is_lanes) = (self.scrubbed(b), is_vector(ty) && is_whole(a.element()));
        let made = match (self.rng.u8(..8), a.element()) {
            (0, _) => return self.block_copy(),
            (1, _) if is_lanes => self.call(ty, "experimental.vector.compress", format!("{a}, {mask}, {b}")),
            (2, element) if is_lanes => {
                let none = Value::uniform(&Type::Scalar(element), 0);
                self.call(&none.ty, "experimental.vector.extract.last.active", format!("{a}, {mask}, {none}"))
            }
            (3..=5, _) if is_lanes => self.masked(&a, &b, &mask),
            (_, Element::Float(_)) => {
                let classes = self.rng.u32(..1024);
                self.call(&flags, "is.fpclass", format!("{a}, i32 {classes}"))
            }
            (6, _) => {
                let name = self.pick(&["scmp", "ucmp"]);
                self.call(&ty.with_element(Element::Int(8)), name, format!("{a}, {b}"))
            }
            _ => {
                let name = self.pick(&["sadd", "uadd", "ssub", "usub", "smul", "umul"]);
                let both = Type::Struct { fields: vec![ty.clone(), flags.clone()], packed: false };
                let both = self.call(&both, &format!("{name}.with.overflow"), format!("{a}, {b}"));
                let overflows = self.emit(&flags, format!("extractvalue {both}, 1"));
                self.offer(overflows, false);
                self.emit(ty, format!("extractvalue {both}, 0"))
            }
        };
        self.offer(made, false);
    }

    /// Stores some lanes of `a`, and loads others over `b`.
    fn masked(&mut self, a: &Value, b: &Value, mask: &Value) -> Value {
        let indices = self.value(&a.ty.with_element(Element::Int(8)));
        let (indices, pointers) = (self.with_constant("and", &indices, 15), a.ty.with_element(Element::Pointer(64)));
        let pointers = self.emit(&pointers, format!("getelementptr {}, ptr %a, {indices}", a.element()));
        let ways = [
            ("store", "load", "ptr align 1 %a".into()),
            ("compressstore", "expandload", "ptr %a".into()),
            ("scatter", "gather", format!("{} align {} {}", pointers.ty, a.element().bits() / 8, pointers.name)),
        ];
        let ((store, _, to), (_, load, from)) = (self.pick(&ways), self.pick(&ways));
        self.line(format!("call void @llvm.masked.{store}({a}, {to}, {mask})"));
        let other = self.value_or_constant(&mask.ty);
        self.call(&a.ty, &format!("masked.{load}"), format!("{from}, {other}, {b}"))
    }

    fn block_copy(&mut self) {
        let (to, offset, bytes) = (self.fresh("%p"), self.rng.u32(..40), self.rng.u32(..150));
        self.line(format!("{to} = getelementptr i8, ptr %a, i32 {offset}"));
        let (name, source) = self.pick(&[("memcpy", "ptr %b"), ("memmove", "ptr %a"), ("memset", "i8 90")]);
        self.line(format!("call void @llvm.{name}(ptr {to}, {source}, i32 {bytes}, i1 false)"));
    }
}
