//! What the grammar ensures of a module that is read, and must be checked of one that is built: that its types exist,
//! its constants fit them, and its numbers name something. The other checks count on all this.

use rustc_hash::FxHashSet;

use super::types::{Checked, require, same};
use super::{at, successors};
use crate::diagnostic::Diagnostic;
use crate::ir::{Body, Constant, Extension, Function, Global, Instruction, Intrinsic, Kind, Module, Operand};
use crate::ir::{Signature, Terminator};
use crate::limits;
use crate::types::{Element, Type};

struct Form {
    /// Those that are wanted, or else those of the first pointer.
    pointer_bits: Option<u32>,
}

pub fn check(module: &Module, pointer_bits: Option<u32>) -> Result<(), Diagnostic> {
    let globals = module.globals.iter().map(|global| (&global.name, global.position));
    let mut names = FxHashSet::default();
    for (name, position) in globals.chain(module.functions.iter().map(|function| (&function.name, function.position))) {
        if name.is_empty() || !names.insert(name) {
            return Err(Diagnostic::invalid(position, format!("`@{name}` is not a name of its own")));
        }
    }
    let mut form = Form { pointer_bits };
    module.globals.iter().try_for_each(|global| form.global(global).map_err(at(global.position)))?;
    module.functions.iter().try_for_each(|function| form.function(function))
}

pub fn alignment(bytes: u64) -> Checked {
    let limit = limits::ALIGNMENT;
    require!(bytes.is_power_of_two() && bytes <= limit, "an alignment is a power of two up to {limit}, not {bytes}");
    Ok(())
}

impl Form {
    fn global(&mut self, global: &Global) -> Checked {
        self.ty(&global.ty).and(alignment(global.align))?;
        global.initializer.iter().try_for_each(|initializer| self.constant(&global.ty, initializer))
    }

    fn function(&mut self, function: &Function) -> Result<(), Diagnostic> {
        self.signature(&function.signature).map_err(at(function.position))?;
        let Some(Ok(body)) = &function.body else { return Ok(()) };
        self.values(&function.signature, body).map_err(at(function.position))?;
        let mut is_defined = Vec::from_iter((0..body.values.len()).map(|id| id < function.signature.parameters.len()));
        for block in &body.blocks {
            for instruction in &block.instructions {
                self.instruction(body, instruction, &mut is_defined).map_err(at(instruction.position))?;
            }
            self.terminator(body, &block.terminator).map_err(at(block.terminator_position))?;
        }
        Ok(())
    }

    fn signature(&mut self, Signature { result, parameters, named, .. }: &Signature) -> Checked {
        require!(named.is_none_or(|named| named <= parameters.len()), "more parameters are named than there are");
        for parameter in parameters.iter().chain(Some(result).filter(|result| result.ty != Type::Void)) {
            [&parameter.ty]
                .into_iter()
                .chain(&parameter.byval)
                .chain(&parameter.sret)
                .try_for_each(|ty| self.ty(ty))?;
            parameter.align.map_or(Ok(()), alignment)?;
            require!(parameter.extension != Some(Extension::Ones), "only a convention extends with ones");
        }
        Ok(())
    }

    fn values(&mut self, Signature { parameters, .. }: &Signature, Body { values, blocks }: &Body) -> Checked {
        require!(!blocks.is_empty(), "a body has at least one block");
        require!(values.len() >= parameters.len(), "a body's first values are its parameters");
        values.iter().try_for_each(|value| self.ty(&value.ty))?;
        values.iter().zip(parameters).try_for_each(|(value, parameter)| same(&value.ty, &parameter.ty))
    }

    fn instruction(
        &mut self,
        body: &Body,
        Instruction { result, kind, .. }: &Instruction,
        is_defined: &mut [bool],
    ) -> Checked {
        kind.operands().into_iter().try_for_each(|operand| self.operand(body, operand))?;
        if let Some(id) = result.map(|id| id.index()) {
            require!(id < is_defined.len(), "there is no value {id}");
            require!(!std::mem::replace(&mut is_defined[id], true), "`%{}` is defined twice", body.values[id].name);
        }
        match kind {
            Kind::Call { .. } | Kind::Intrinsic { .. } => {}
            Kind::Store { .. } => require!(result.is_none(), "a store has no result"),
            _ => require!(result.is_some(), "this instruction must have a result"),
        }
        match kind {
            Kind::Alloca { ty, align, .. } => self.ty(ty).and(alignment(*align)),
            Kind::Load { align, .. } | Kind::Store { align, .. } => alignment(*align),
            Kind::Intrinsic { intrinsic: Intrinsic::Transfer(transfer), .. } => alignment(transfer.align),
            Kind::Intrinsic { intrinsic: Intrinsic::Bulk(bulk), .. } => bulk.aligns.into_iter().try_for_each(alignment),
            Kind::GetElementPtr { ty, .. } => self.ty(ty),
            Kind::Call { signature, .. } => self.signature(signature),
            Kind::Phi(incoming) => incoming.iter().try_for_each(|(_, from)| block(body, from.index())),
            _ => Ok(()),
        }
    }

    fn terminator(&mut self, body: &Body, terminator: &Terminator) -> Checked {
        terminator.operand().map_or(Ok(()), |operand| self.operand(body, operand))?;
        if let Terminator::Switch { value, cases, .. } = terminator {
            let (ty, widest) = (body.type_of(value), cases.iter().map(|case| case.0).max().unwrap_or(0));
            let fits = ty.element().is_none_or(|element| u128::BITS - widest.leading_zeros() <= element.bits());
            require!(fits, "case {widest} has more bits than `{ty}`");
        }
        successors(terminator).try_for_each(|to| block(body, to))
    }

    fn operand(&mut self, body: &Body, operand: &Operand) -> Checked {
        match operand {
            Operand::Value(id) => require!(id.index() < body.values.len(), "there is no value {}", id.index()),
            Operand::Constant(ty, constant) => self.ty(ty).and_then(|()| self.constant(ty, constant))?,
        }
        Ok(())
    }

    fn constant(&mut self, ty: &Type, constant: &Constant) -> Checked {
        match (constant, ty) {
            (Constant::Poison | Constant::Undef | Constant::Zero, _) | (Constant::Bits(_), Type::Scalar(_)) => Ok(()),
            (Constant::Symbol(..), &Type::Scalar(Element::Int(bits) | Element::Pointer(bits))) => self.pointer(bits),
            (Constant::Splat(lane), &Type::Vector(_, element)) => self.constant(&Type::Scalar(element), lane),
            (Constant::List(parts), &Type::Vector(lanes, element))
                if !lanes.scalable && parts.len() == lanes.min as usize =>
            {
                parts.iter().try_for_each(|lane| self.constant(&Type::Scalar(element), lane))
            }
            (Constant::List(parts), Type::Array(..) | Type::Struct { .. })
                if parts.len() as u64 == ty.member_count() =>
            {
                (0..).map_while(|index| ty.member(index)).zip(parts).try_for_each(|(ty, part)| self.constant(ty, part))
            }
            _ => Err(format!("this constant is not a `{ty}`")),
        }
    }

    fn ty(&mut self, ty: &Type) -> Checked {
        self.nested(ty, 0)
    }

    fn nested(&mut self, ty: &Type, depth: usize) -> Checked {
        require!(depth <= limits::NESTING, "this type nests past the limit of {}", limits::NESTING);
        match ty {
            Type::Void => Err("only a function's result can be `void`".into()),
            Type::Scalar(element) => self.element(*element),
            Type::Vector(lanes, element) => {
                require!((1..=limits::LANES).contains(&lanes.min), "a vector has 1 to {} lanes", limits::LANES);
                self.element(*element)
            }
            Type::Array(_, item) => self.nested(item, depth + 1),
            Type::Struct { fields, .. } => {
                fields.iter().try_for_each(|field| self.nested(field, depth + 1))?;
                let is_even = !ty.is_scalable() || fields.iter().all(Type::is_scalable);
                require!(is_even, "a struct cannot have both scalable and fixed fields");
                Ok(())
            }
            Type::Tuple(fields, _, bytes) => {
                require!(Type::tuple(*fields, *bytes).as_ref() == Some(ty), "this is no type that `Type::tuple` gives");
                Ok(())
            }
        }
    }

    fn element(&mut self, element: Element) -> Checked {
        match element {
            Element::Int(1..=128) | Element::Float(_) => Ok(()),
            Element::Int(bits) => Err(format!("an integer has 1 to 128 bits, not {bits}")),
            Element::Pointer(bits) => self.pointer(bits),
        }
    }

    fn pointer(&mut self, bits: u32) -> Checked {
        require!(matches!(bits, 32 | 64), "an address has 32 or 64 bits, not {bits}");
        let wanted = *self.pointer_bits.get_or_insert(bits);
        require!(bits == wanted, "this address has {bits} bits, where addresses have {wanted}");
        Ok(())
    }
}

fn block(body: &Body, number: usize) -> Checked {
    require!(number < body.blocks.len(), "there is no block {number}");
    Ok(())
}
