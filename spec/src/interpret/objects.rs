//! Constants, and the making of objects: globals, buffers, allocas and `byval` copies.

use rustc_hash::FxHashMap;

use super::memory::{Contents, Memory, Object, forget_cut_nan};
use super::{Byte, Halt, Interpreter, Lane, Reason, Stop, Value};
use crate::ir::{Constant, Module, Parameter};
use crate::limits;
use crate::term::low_bits;
use crate::types::Type;

/// Gives every global and function an address.
pub(super) fn place_symbols(module: &Module) -> (Memory, FxHashMap<&str, u64>) {
    let (mut memory, mut addresses) = (Memory::default(), FxHashMap::default());
    for (index, global) in module.globals.iter().enumerate() {
        // A declaration may understate its size, as `[0 x i8]` does.
        let size = if global.initializer.is_some() { global.ty.alloc_size() } else { limits::RUN_BYTES };
        let object = Object { size, read_only: global.read_only, contents: Contents::Global(index) };
        addresses.insert(global.name.as_str(), memory.add(object, global.align));
    }
    for (index, function) in module.functions.iter().enumerate() {
        let object = Object { size: 0, read_only: true, contents: Contents::Function(index) };
        addresses.insert(function.name.as_str(), memory.add(object, 1));
    }
    (memory, addresses)
}

pub(super) fn only_declared(name: &str) -> Halt {
    Halt(Reason::Unsupported, format!("`@{name}` is not defined in this module, so the run cannot go on"))
}

/// A pointer of type `ty` into the object at `address`.
fn pointer_to(address: u64, offset: i64, ty: &Type) -> Result<Lane, Halt> {
    let all = low_bits(ty.element().map_or(64, |pointer| pointer.bits()));
    if u128::from(address + limits::RUN_BYTES) > all {
        return Err(Halt(Reason::Limit, "the run has used up its addresses".into()));
    }
    Ok(Lane { origin: Some(address), ..Lane::exactly(u128::from(address.wrapping_add_signed(offset)) & all) })
}

impl Interpreter<'_> {
    /// A pointer to a new writable object, which starts on a multiple of 4096 and lasts as long as the interpreter.
    pub fn buffer(&mut self, bytes: impl IntoIterator<Item = Byte>) -> Result<Lane, Stop> {
        let bytes: Vec<Byte> = bytes.into_iter().collect();
        let size = bytes.len() as u64;
        self.memory.hold(size).map_err(|halt| self.stop(halt))?;
        let address = self.memory.add(Object { size, read_only: false, contents: Contents::Bytes(bytes) }, 1);
        Ok(Lane { origin: Some(address), ..Lane::exactly(address.into()) })
    }

    /// What a buffer holds now.
    pub fn contents(&self, buffer: Lane) -> &[Byte] {
        self.memory.bytes(buffer.bits as u64).expect("the pointer is one that `buffer` gave")
    }

    /// The value of a constant at type `ty`.
    pub fn constant(&self, ty: &Type, constant: &Constant) -> Result<Value, Stop> {
        self.evaluate(ty, constant).map_err(|halt| self.stop(halt))
    }

    pub(super) fn evaluate(&self, ty: &Type, constant: &Constant) -> Result<Value, Halt> {
        let lane = match constant {
            Constant::Poison => Lane::POISON,
            Constant::Undef => Lane::UNDEF,
            Constant::Zero => Lane::exactly(0),
            Constant::Bits(bits) => Lane::exactly(*bits),
            Constant::Splat(lane) => return self.evaluate(ty, lane),
            Constant::Symbol(name, offset) => {
                pointer_to(*self.addresses.get(name.as_str()).ok_or_else(|| only_declared(name))?, *offset, ty)?
            }
            Constant::List(parts) => {
                let (mut value, lane) = (Value::new(), ty.element().map_or(Type::Void, Type::Scalar));
                for (index, part) in parts.iter().enumerate() {
                    value.extend(self.evaluate(ty.member(index as u64).unwrap_or(&lane), part)?);
                }
                return Ok(value);
            }
        };
        Ok(vec![lane; self.scale.lanes(ty)])
    }

    /// A pointer of type `ty` to a new object whose bytes are undefined.
    pub(super) fn allocate(&mut self, size: u64, align: u64, ty: &Type) -> Result<Lane, Halt> {
        self.memory.hold(size)?;
        self.spend(size / 16)?;
        let contents = Contents::Bytes(vec![Byte::UNDEF; size as usize]);
        pointer_to(self.memory.add(Object { size, read_only: false, contents }, align), 0, ty)
    }

    pub(super) fn copy_by_value(&mut self, source: Lane, ty: &Type, parameter: &Parameter) -> Result<Lane, Halt> {
        let (source, size) = (self.accessible(source)?, ty.alloc_size() * self.scale.of(ty));
        let mut bytes = self.memory.read(source, size, 1)?.to_vec();
        forget_cut_nan(&mut bytes, 0);
        let copy = self.allocate(size, parameter.align.unwrap_or(ty.alignment()), &parameter.ty)?;
        self.memory.write(copy, &bytes, 1).map(|()| copy)
    }

    /// Checks the address of an access, and fills in a global that is touched for the first time.
    pub(super) fn accessible(&mut self, pointer: Lane) -> Result<Lane, Halt> {
        self.decisive(pointer, "the address of an access")?;
        if let Some((_, &mut Object { size, contents: Contents::Global(index), .. })) = self.memory.object_of(pointer) {
            let global = &self.module.globals[index];
            let initializer = global.initializer.as_ref().ok_or_else(|| only_declared(&global.name))?;
            self.memory.hold(size)?;
            let mut bytes = vec![Byte::default(); size as usize];
            self.initialize(&mut bytes, &global.ty, initializer)?;
            self.memory.object_of(pointer).expect("it was just found").1.contents = Contents::Bytes(bytes);
        }
        Ok(pointer)
    }

    /// Writes a constant over zeros. A large array is never made into a value.
    fn initialize(&self, bytes: &mut [Byte], ty: &Type, constant: &Constant) -> Result<(), Halt> {
        let size = ty.store_size() as usize;
        match constant {
            Constant::Zero => {}
            Constant::Undef => bytes[..size].fill(Byte::UNDEF),
            Constant::Poison => bytes[..size].fill(Byte { poison: u8::MAX, ..Byte::default() }),
            Constant::List(parts) if ty.is_aggregate() => {
                for ((offset, member), part) in ty.members().zip(parts) {
                    self.initialize(&mut bytes[offset as usize..], member, part)?;
                }
            }
            _ => bytes[..size].copy_from_slice(&self.scale.pack(ty, &self.evaluate(ty, constant)?)),
        }
        Ok(())
    }
}
