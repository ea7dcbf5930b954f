//! Reads the blocks of a function, their terminators, and operands.

use super::Result;
use super::hoisted::{Hoisted, is_hoisted};
use super::locals::NewName;
use super::parser::Parser;
use super::token::Class;
use crate::diagnostic::{Fault, Position};
use crate::ir::{Block, BlockId, Body, Constant, Operand, Signature, Terminator};
use crate::types::{Element, Type};

impl<'a> Parser<'a> {
    /// The body whose `{` is at `brace`, and has been passed.
    pub fn body(&mut self, brace: usize, signature: &Signature, names: &[Option<NewName<'a>>]) -> Result<Body> {
        self.locals.clear();
        self.instructions.clear();
        self.blocks.clear();
        self.stack_calls.clear();
        self.hoisted = Hoisted::default();
        for (parameter, name) in signature.parameters.iter().zip(names) {
            self.define_value(name.as_ref(), parameter.ty.clone(), brace)?;
        }
        let mut position = self.source.position(brace);
        loop {
            let block = self.block(self.blocks.len(), position)?;
            position = block.terminator_position;
            self.blocks.push(block);
            if self.sees("}") || self.sees("uselistorder") {
                self.end_body();
                let blocks = self.blocks.split_off(0);
                return self.finish(blocks);
            }
        }
    }

    /// `position` lies shortly before the block.
    fn block(&mut self, index: usize, mut position: Position) -> Result<Block> {
        let (start, label) = (self.at, Some(self.peek()).filter(|token| token.class == Class::Label));
        if let Some(label) = label {
            self.pass(label);
        }
        let name = self.define_block(label, BlockId::new(index), start)?;
        loop {
            let start = self.at;
            position = self.source.position_from(position.line, start.min(self.source.text.len()));
            let result_name = self.new_name();
            if result_name.is_some() {
                self.expect("=")?;
            }
            let keyword = self.take_word();
            match (&result_name, keyword.class, keyword.text) {
                (Some(_), ..) => {}
                (_, Class::DebugRecord, _) => {
                    self.skip_group("(");
                    continue;
                }
                (_, Class::Label, _) | (.., "}") => {
                    return Err(keyword.invalid(format!("block `%{name}` needs a terminator, such as `ret` or `br`")));
                }
                (.., "ret" | "br" | "switch" | "unreachable") => {
                    let terminator = self.terminator(keyword.text)?;
                    self.skip_attachments()?;
                    self.locals.end_terminator();
                    let instructions = self.instructions.split_off(0);
                    return Ok(Block { name, instructions, terminator, terminator_position: position });
                }
                _ => {}
            }
            let place = self.instructions.len();
            let ty = self.instruction(keyword)?;
            self.skip_attachments()?;
            let result = match (ty, &result_name) {
                (Type::Void, Some(_)) => {
                    return Err(self.token(start).invalid("this instruction has no result to name"));
                }
                (Type::Void, None) => None,
                (ty, name) => Some(self.define_value(name.as_ref(), ty, start)?),
            };
            if let [steps @ .., last] = &mut self.instructions[place..] {
                steps.iter_mut().for_each(|step| step.position = position);
                (last.position, last.result) = (position, result);
                self.locals.end_instruction(index, place..self.instructions.len());
            }
        }
    }

    fn terminator(&mut self, keyword: &str) -> Result<Terminator> {
        Ok(match keyword {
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
        })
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

    #[inline(always)]
    pub fn operand(&mut self, ty: &Type) -> Result<Operand> {
        if self.sees_byte(b'%') { self.value_name(ty).map(Operand::Value) } else { self.constant_operand(ty) }
    }

    #[inline(never)]
    fn constant_operand(&mut self, ty: &Type) -> Result<Operand> {
        let start = self.at;
        match self.constant(ty) {
            Ok(constant) => Ok(Operand::Constant(ty.clone(), constant)),
            Err(refusal) if refusal.fault == Fault::Unsupported && is_hoisted(self.token(start)) => {
                self.at = start;
                self.hoisted_operand(ty)
            }
            Err(fault) => Err(fault),
        }
    }

    #[inline(always)]
    pub fn typed_operand(&mut self) -> Result<(Type, Operand)> {
        let ty = self.ty()?;
        self.operand(&ty).map(|operand| (ty, operand))
    }

    /// A comma, then an operand with its type.
    #[inline(always)]
    pub fn next_operand(&mut self) -> Result<(Type, Operand)> {
        self.expect(",")?;
        self.typed_operand()
    }
}
