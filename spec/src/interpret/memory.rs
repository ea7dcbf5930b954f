//! The objects of a run. Every access is checked against the bounds, the life and the alignment of its object.

use std::collections::BTreeMap;

use super::value::{Byte, Lane};
use super::{Halt, Reason};
use crate::limits;

/// Objects start on multiples of this, with at least as much between them.
const PAGE: u64 = 4096;

pub struct Object {
    pub size: u64,
    pub read_only: bool,
    pub contents: Contents,
}

pub enum Contents {
    Bytes(Vec<Byte>),
    /// The global with this index, which nothing has touched yet.
    Global(usize),
    /// The function with this index.
    Function(usize),
}

#[derive(Default)]
pub struct Memory {
    objects: BTreeMap<u64, Object>,
    /// No address is given out twice, so a dangling pointer stays one.
    end: u64,
    held: u64,
}

impl Memory {
    /// Adds an object, and gives its address.
    pub fn add(&mut self, object: Object, align: u64) -> u64 {
        let address = (self.end + PAGE).next_multiple_of(align.max(PAGE));
        self.end = address + object.size;
        self.objects.insert(address, object);
        address
    }

    /// Counts `size` more bytes against the limit, before they are made.
    pub fn hold(&mut self, size: u64) -> Result<(), Halt> {
        if self.held.saturating_add(size) > limits::RUN_BYTES {
            return Err(Halt(Reason::Limit, format!("the run needs more than {} bytes of memory", limits::RUN_BYTES)));
        }
        self.held += size;
        Ok(())
    }

    pub fn free(&mut self, address: u64) {
        self.held -= self.objects.remove(&address).map_or(0, |object| object.size);
    }

    /// The live object that `pointer` was derived from, or else the one it points into or just past; and its address.
    pub fn object_of(&mut self, pointer: Lane) -> Option<(u64, &mut Object)> {
        let address = pointer.origin.unwrap_or(pointer.bits as u64);
        let (&start, object) = self.objects.range_mut(..=address).next_back()?;
        (address - start <= object.size).then_some((start, object))
    }

    pub fn bytes(&self, address: u64) -> Option<&[Byte]> {
        match &self.objects.get(&address)?.contents {
            Contents::Bytes(bytes) => Some(bytes),
            Contents::Global(_) | Contents::Function(_) => None,
        }
    }

    pub fn read(&mut self, pointer: Lane, size: u64, align: u64) -> Result<&[Byte], Halt> {
        let (bytes, offset) = self.locate(pointer, size, align, false)?;
        Ok(&bytes[offset..offset + size as usize])
    }

    pub fn write(&mut self, pointer: Lane, new: &[Byte], align: u64) -> Result<(), Halt> {
        let (bytes, start) = self.locate(pointer, new.len() as u64, align, true)?;
        for edge in [start, start + new.len()] {
            forget_cut_nan(bytes, edge);
        }
        bytes[start..start + new.len()].copy_from_slice(new);
        Ok(())
    }

    /// The bytes of the object that an access is to, and its offset in them.
    fn locate(&mut self, pointer: Lane, size: u64, align: u64, writes: bool) -> Result<(&mut [Byte], usize), Halt> {
        let (address, access) = (pointer.bits as u64, if writes { "store" } else { "load" });
        let undefined = |cause: String| Err(Halt(Reason::Undefined, format!("a {access} of {size} bytes {cause}")));
        if size == 0 {
            return Ok((&mut [], 0));
        }
        let Some((start, Object { size: room, read_only, contents: Contents::Bytes(bytes) })) = self.object_of(pointer)
        else {
            return undefined(format!("at {address:#x}, where there is no live object"));
        };
        let offset = address.wrapping_sub(start);
        if offset.saturating_add(size) > *room {
            undefined(format!("at offset {} of an object of {room} bytes", offset as i64))
        } else if !address.is_multiple_of(align) {
            undefined(format!("at offset {offset} of its object, which is not aligned to {align}"))
        } else if writes && *read_only {
            undefined("to a constant".into())
        } else {
            Ok((bytes, offset as usize))
        }
    }
}

/// Once a NaN is cut before the byte at `edge`, what is left of it is no longer known to be a NaN.
pub fn forget_cut_nan(bytes: &mut [Byte], edge: usize) {
    if let Some(&Byte { nan: Some((format, index @ 1..)), .. }) = bytes.get(edge) {
        let start = edge.saturating_sub(index.into());
        let end = edge + format.bits() as usize / 8 - usize::from(index);
        bytes.iter_mut().take(end).skip(start).for_each(|byte| byte.nan = None);
    }
}
