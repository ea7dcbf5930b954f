//! Loads and stores. Results go one after another into `%out`; all other accesses crowd into the first bytes of the
//! buffers, so that they overlap.

use lanelaw_spec::types::{Element, Type};

use super::builder::{Builder, Value};
use super::{BUFFER_ALIGNMENT, BUFFER_BYTES, GREATEST_VSCALE};

/// The accesses that may overlap start within this many bytes.
const CROWDED: u64 = 256;
/// Where results start in `%out`.
const RESULTS: u64 = 1024;

/// A mask that fills whole bytes goes through memory as it is.
fn in_memory(ty: &Type) -> Type {
    let is_whole = ty.element() == Some(Element::BOOL) && ty.lanes().is_some_and(|lanes| lanes.min % 8 == 0);
    if is_whole { ty.clone() } else { crate::test::in_memory(ty) }
}

impl Builder<'_> {
    /// `ptr %address, align N` for `offset` bytes into `buffer`.
    fn address(&mut self, buffer: &str, offset: u64, mut align: u64) -> String {
        align = align.min(1 << (offset | BUFFER_ALIGNMENT as u64).trailing_zeros());
        if self.one_in(3) {
            align = 1 << self.rng.u32(..=align.ilog2());
        }
        if offset == 0 {
            return format!("ptr {buffer}, align {align}");
        }
        let (name, inbounds) = (self.fresh("%p"), self.pick(&["", "inbounds "]));
        self.line(format!("{name} = getelementptr {inbounds}i8, ptr {buffer}, i32 {offset}"));
        format!("ptr {name}, align {align}")
    }

    fn crowded_address(&mut self, buffers: &[&str]) -> String {
        let (buffer, stride) = (self.pick(buffers), self.pick(&[1, 2, 4, 8, 16, 32, 64]));
        let offset = if self.one_in(4) { 0 } else { self.rng.u64(..CROWDED / 2) / stride * stride };
        if !self.one_in(5) {
            return self.address(buffer, offset, BUFFER_ALIGNMENT as u64);
        }
        let index = self.existing(|ty| *ty == super::builder::INDEX).expect("`%n` is always in scope");
        let (index, name) = (self.with_constant("and", &index, 3), self.fresh("%p"));
        self.line(format!("{name} = getelementptr [{stride} x i8], ptr {buffer}, {index}"));
        self.address(&name, offset, stride)
    }

    pub fn load(&mut self, ty: &Type) -> Value {
        let (stored, address) = (in_memory(ty), self.crowded_address(&["%a", "%a", "%b", "%b", "%out"]));
        let loaded = self.emit(&stored, format!("load {stored}, {address}"));
        if stored == *ty { loaded } else { self.cast("trunc", &loaded, ty) }
    }

    fn store(&mut self, value: Value, address: String) {
        let (stored, extension) = (in_memory(&value.ty), self.pick(&["zext", "sext"]));
        let value = if stored == value.ty { self.scrubbed(value) } else { self.cast(extension, &value, &stored) };
        self.line(format!("store {value}, {address}"));
    }

    /// Stores a value where nothing else does, as long as there is room. The gaps show a store that is too wide.
    pub fn observe(&mut self, value: Value) {
        let scale = if value.ty.is_scalable() { GREATEST_VSCALE.into() } else { 1 };
        let (size, align) = (in_memory(&value.ty).store_size() * scale, self.pick(&[1, 4, 16, 32]));
        let next = (RESULTS + self.results + 1).next_multiple_of(align);
        let offset = if next + size <= BUFFER_BYTES as u64 { next } else { RESULTS };
        self.results = offset + size - RESULTS;
        let address = self.address("%out", offset, align);
        self.store(value, address);
    }

    /// A store that later loads may meet.
    pub fn overwrite(&mut self) {
        let Some(value) = self.any_value(|_| true) else { return };
        let address = self.crowded_address(&["%a", "%b", "%out"]);
        self.store(value, address);
    }

    /// The same load before and after a store that overlaps it.
    pub fn reload(&mut self) {
        let Some(value) = self.any_value(|_| true) else { return };
        let (ty, address) = (in_memory(&self.any_type()), self.crowded_address(&["%a", "%b", "%out"]));
        let before = self.emit(&ty, format!("load {ty}, {address}"));
        self.store(value, address.clone());
        let after = self.emit(&ty, format!("load {ty}, {address}"));
        self.offer(before, false);
        self.offer(after, false);
    }
}
