//! Reads the blocks of a function, and resolves the names of its values and blocks.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::Result;
use super::lexer::{Class, Token};
use super::parser::Parser;
use crate::diagnostic::{Diagnostic, Position};
use crate::ir::{Block, BlockId, Body, Constant, Instruction, Kind, Operand, Signature, Terminator, Value, ValueId};
use crate::types::{Element, Type};

/// The names of the function being read. They are numbered as they are met, and again at the end as they are defined.
#[derive(Default)]
pub struct Locals<'a> {
    numbers: FxHashMap<Cow<'a, str>, usize>,
    names: Vec<Local<'a>>,
    /// The number that the next unnamed value or block takes.
    next_unnamed: u64,
}

struct Local<'a> {
    name: Cow<'a, str>,
    /// `None` for a block.
    ty: Option<Type>,
    first_met: Position,
    /// Its place among the values or among the blocks.
    defined: Option<usize>,
}

impl<'a> Locals<'a> {
    fn meet(&mut self, name: Cow<'a, str>, ty: Option<&Type>, position: Position) -> Result<usize> {
        let Some(&number) = self.numbers.get(&name) else {
            self.numbers.insert(name.clone(), self.names.len());
            self.names.push(Local { name, ty: ty.cloned(), first_met: position, defined: None });
            return Ok(self.names.len() - 1);
        };
        let local = &self.names[number];
        if local.ty.as_ref() != ty {
            let describe = |ty: Option<&Type>| ty.map_or("a block".into(), |ty| format!("`{ty}`"));
            let (here, there, line) = (describe(ty), describe(local.ty.as_ref()), local.first_met.line);
            return Err(Diagnostic::invalid(position, format!("`%{name}` is {here} here, but {there} on line {line}")));
        }
        Ok(number)
    }

    /// Defines the name `token`, or the next number, as the value or block at `place`.
    fn define(&mut self, token: Option<Token<'a>>, ty: Option<&Type>, place: usize, at: Position) -> Result<String> {
        let name = token.map_or_else(|| Ok(self.next_unnamed.to_string().into()), |token| token.local_name())?;
        if let Ok(number) = name.parse::<u32>() {
            self.next_unnamed = u64::from(number) + 1;
        }
        let at = token.map_or(at, |token| token.position);
        match self.numbers.entry(name.clone()) {
            Entry::Occupied(number) if self.names[*number.get()].defined.is_some() => {
                return Err(Diagnostic::invalid(at, format!("`%{name}` is defined twice")));
            }
            Entry::Occupied(_) => {
                let number = self.meet(name.clone(), ty, at)?;
                self.names[number].defined = Some(place);
            }
            Entry::Vacant(number) => {
                number.insert(self.names.len());
                self.names.push(Local { name: name.clone(), ty: ty.cloned(), first_met: at, defined: Some(place) });
            }
        }
        Ok(name.into_owned())
    }

    fn renumber(&self, body: &mut Body) -> Result<()> {
        let undefined =
            |local: &Local| Diagnostic::invalid(local.first_met, format!("`%{}` is not defined", local.name));
        let places = self.names.iter().map(|local| local.defined.ok_or_else(|| undefined(local)));
        let places = places.collect::<Result<Vec<usize>>>()?;
        let block_id = |block: &mut BlockId| *block = BlockId::new(places[block.index()]);
        let value_id = |operand: &mut Operand| {
            if let Operand::Value(value) = operand {
                *value = ValueId::new(places[value.index()]);
            }
        };
        for block in &mut body.blocks {
            for instruction in &mut block.instructions {
                instruction.kind.operands_mut().into_iter().for_each(value_id);
                if let Kind::Phi(incoming) = &mut instruction.kind {
                    incoming.iter_mut().for_each(|(_, from)| block_id(from));
                }
            }
            block.terminator.operand_mut().into_iter().for_each(value_id);
            block.terminator.successors_mut().into_iter().for_each(block_id);
        }
        Ok(())
    }
}

impl<'a> Parser<'a> {
    /// The body whose `{` is the token at `start`.
    pub fn body(&mut self, start: usize, signature: &Signature, names: &[Option<Token<'a>>]) -> Result<Body> {
        (self.at, self.locals.next_unnamed) = (start + 1, 0);
        self.locals.numbers.clear();
        self.locals.names.clear();
        let mut body = Body::default();
        for (parameter, &name) in signature.parameters.iter().zip(names) {
            self.define_value(&mut body, name, parameter.ty.clone(), self.token(start).position)?;
        }
        loop {
            let block = self.block(&mut body)?;
            body.blocks.push(block);
            if self.sees("}") || self.sees("uselistorder") {
                return self.locals.renumber(&mut body).map(|()| body);
            }
        }
    }

    fn define_value(&mut self, body: &mut Body, name: Option<Token<'a>>, ty: Type, at: Position) -> Result<ValueId> {
        let name = self.locals.define(name, Some(&ty), body.values.len(), at)?;
        body.values.push(Value { name, ty });
        Ok(ValueId::new(body.values.len() - 1))
    }

    fn block(&mut self, body: &mut Body) -> Result<Block> {
        let label = (self.peek().class == Class::Label).then(|| self.take());
        let name = self.locals.define(label, None, body.blocks.len(), self.peek().position)?;
        let mut instructions = Vec::new();
        loop {
            let first = self.peek();
            let position = first.position;
            if first.class == Class::DebugRecord {
                self.at += 1;
                self.skip_group("(");
                continue;
            }
            if first.class == Class::Label || self.sees("}") {
                return Err(first.invalid(format!("block `%{name}` needs a terminator, such as `ret` or `br`")));
            }
            if let Some(terminator) = self.terminator()? {
                self.skip_attachments()?;
                return Ok(Block { name, instructions, terminator, terminator_position: position });
            }
            let result_name = (first.class == Class::Local).then(|| self.take());
            if result_name.is_some() {
                self.expect("=")?;
            }
            let instruction = self.instruction()?;
            self.skip_attachments()?;
            if result_name.is_some() && instruction.as_ref().is_none_or(|(_, ty)| *ty == Type::Void) {
                return Err(first.invalid("this instruction has no result to name"));
            }
            let Some((kind, ty)) = instruction else { continue };
            let result = (ty != Type::Void).then(|| self.define_value(body, result_name, ty, position)).transpose()?;
            instructions.push(Instruction { position, result, kind });
        }
    }

    fn terminator(&mut self) -> Result<Option<Terminator>> {
        if !matches!(self.peek().text, "ret" | "br" | "switch" | "unreachable") {
            return Ok(None);
        }
        Ok(Some(match self.take().text {
            "ret" => match self.type_or_void()? {
                Type::Void => Terminator::Return(None),
                ty => Terminator::Return(Some(self.operand(&ty)?)),
            },
            "br" if self.sees("label") => Terminator::Jump(self.label()?),
            "br" => {
                let condition = self.typed_operand()?.1;
                self.expect(",")?;
                let then = self.label()?;
                self.expect(",")?;
                Terminator::Branch { condition, then, otherwise: self.label()? }
            }
            "switch" => self.switch()?,
            _ => Terminator::Unreachable,
        }))
    }

    fn switch(&mut self) -> Result<Terminator> {
        let (ty, value) = self.typed_operand()?;
        self.expect(",")?;
        let (default, mut cases) = (self.label()?, Vec::new());
        self.expect("[")?;
        while !self.eat("]") {
            let token = self.peek();
            let case = match (&ty, self.constant_of(&ty)?) {
                (Type::Scalar(Element::Int(_)), Constant::Bits(case)) => case,
                (Type::Scalar(Element::Int(_)), Constant::Zero) => 0,
                _ => return Err(token.invalid("a case must be an integer constant")),
            };
            self.expect(",")?;
            cases.push((case, self.label()?));
        }
        Ok(Terminator::Switch { value, cases, default })
    }

    fn label(&mut self) -> Result<BlockId> {
        self.expect("label")?;
        self.block_name()
    }

    pub fn block_name(&mut self) -> Result<BlockId> {
        let token = self.expect_class(Class::Local, "the name of a block")?;
        self.locals.meet(token.local_name()?, None, token.position).map(BlockId::new)
    }

    pub fn operand(&mut self, ty: &Type) -> Result<Operand> {
        if self.peek().class != Class::Local {
            return Ok(Operand::Constant(ty.clone(), self.constant(ty)?));
        }
        let token = self.take();
        Ok(Operand::Value(ValueId::new(self.locals.meet(token.local_name()?, Some(ty), token.position)?)))
    }

    pub fn typed_operand(&mut self) -> Result<(Type, Operand)> {
        let ty = self.ty()?;
        self.operand(&ty).map(|operand| (ty, operand))
    }

    /// A comma, then an operand with its type.
    pub fn next_operand(&mut self) -> Result<(Type, Operand)> {
        self.expect(",")?;
        self.typed_operand()
    }
}
