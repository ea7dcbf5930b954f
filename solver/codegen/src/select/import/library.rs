//! What may be a call of the C library: `memcpy` and its kin, and the operations on floats that a target lacks.

use lanelaw_spec::ir::{Action, Bulk, Operand, Signature};
use lanelaw_spec::semantics::Op;
use lanelaw_spec::types::{Element, Format, Type};
use smallvec::smallvec;

use super::calls::Argument;
use super::memory::memory;
use super::{Importer, Members, Outcome};
use crate::select::skeleton::Callee;
use crate::select::{Id, Ty, Values};
use crate::ssa::{Memory, Object, Symbol};

/// What memory is copied in.
const PIECE_BYTES: u64 = 64;
/// The most bytes for which a call is slower, and the most that are copied inline where a call is ruled out.
const FEW_BYTES: u64 = 256;
pub const MOST_INLINE_BYTES: u64 = 1 << 16;

/// The offsets and types of the vectors that cover so many bytes.
fn pieces(bytes: u64) -> impl Iterator<Item = (u64, Ty)> {
    let piece = move |offset: u64| (offset, Ty::vector((bytes - offset).min(PIECE_BYTES) as u32, 8));
    (0..bytes).step_by(PIECE_BYTES as usize).map(piece)
}

impl Importer<'_> {
    pub fn call_library(&mut self, name: &str, result: Type, arguments: &[(Element, Id)]) -> Outcome<Members> {
        // As under llc, an internal function of that name is called instead. For a trap llc calls none.
        let local = self.symbols.is_local.get(name) == Some(&true);
        let is_own = name == self.name;
        let is_hidden = match name {
            "abort" => local || is_own,
            _ => local && (is_own || self.symbols.unfit.contains(name)),
        };
        if is_hidden {
            return self
                .unsupported(&format!("a call of the C library's `{name}`, which the module's own @{name} hides"));
        }
        let callee = Callee::Direct(Symbol { name: name.into(), local });
        let signature = Signature::new(result, arguments.iter().map(|argument| Type::Scalar(argument.0)));
        let arguments =
            arguments.iter().map(|argument| Argument { members: smallvec![argument.1], object: Object::Unknown });
        let plan = self.plan(Some(name), &signature)?;
        self.invoke(|_| Ok(callee), &signature, plan, arguments.collect())
    }

    /// A call for each lane. `name` is that of the function of doubles.
    pub fn math(&mut self, name: &str, element: Element, operands: &[Id]) -> Outcome<Id> {
        let ty = self.ty(operands[0]);
        let name = match element.format() {
            Some(Format::Double) if !ty.lanes.scalable => name.into(),
            Some(Format::Float) if !ty.lanes.scalable => format!("{name}f"),
            _ => return self.unsupported(&format!("`{name}` on {} lanes of {element}", ty.lanes)),
        };
        let call = |lane| {
            let arguments = Vec::from_iter(operands.iter().map(|&operand| (element, self.lane(operand, lane))));
            Ok(self.call_library(&name, Type::Scalar(element), &arguments)?[0])
        };
        let lanes = (0..ty.lanes.min).map(call).collect::<Outcome<Vec<Id>>>()?;
        Ok(self.concat(&lanes))
    }

    pub fn bulk(&mut self, Bulk { action, is_inline, aligns }: Bulk, operands: &[Operand]) -> Outcome<()> {
        let (values, volatile) = (self.singles(&operands[..3])?, operands[3].number() == Some(1));
        let [to, from] =
            [0, 1].map(|end| (values[end], memory(self.objects.of(&operands[end]), aligns[end], volatile)));
        let most = if is_inline { MOST_INLINE_BYTES } else { FEW_BYTES };
        match (action, self.known(values[2]).map(|bytes| bytes.get(0)).filter(|&bytes| bytes <= most)) {
            (Action::Copy, Some(bytes)) => self.copy(from, to, bytes),
            (Action::Move, Some(bytes)) => {
                let loaded =
                    Vec::from_iter(pieces(bytes).map(|(at, ty)| (at, self.load_member(ty, from.0, from.1, at))));
                loaded.into_iter().for_each(|(at, piece)| self.store_member(piece, to.0, to.1, at));
            }
            (Action::Set, Some(bytes)) => {
                for (at, ty) in pieces(bytes) {
                    let piece = self.splat(values[1], ty);
                    self.store_member(piece, to.0, to.1, at);
                }
            }
            _ if is_inline => return self.unsupported("an inline copy of unknown size, or of over 64 KiB"),
            _ => {
                let (bits, pointer) = (self.target.pointer_bits, Element::Pointer(self.target.pointer_bits));
                let source = if action == Action::Set { Element::Int(32) } else { pointer };
                let arguments = [(pointer, 0), (source, 1), (Element::Int(bits), 2)]
                    .map(|(element, index)| (element, self.resize(values[index], element.bits(), Op::ZExt)));
                self.call_library(action.name(), Type::Void, &arguments)?;
            }
        }
        Ok(())
    }

    pub fn copy(&mut self, from: (Id, Memory), to: (Id, Memory), bytes: u64) {
        for (at, ty) in pieces(bytes) {
            let piece = self.load_member(ty, from.0, from.1, at);
            self.store_member(piece, to.0, to.1, at);
        }
    }
}
