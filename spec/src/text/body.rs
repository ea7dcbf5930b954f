//! Reads the blocks of a function, their terminators, and operands.

use super::Result;
use super::lexer::{Class, Token};
use super::parser::Parser;
use crate::ir::{Block, BlockId, Body, Constant, Instruction, Operand, Signature, Terminator, ValueId};
use crate::types::{Element, Type};

impl<'a> Parser<'a> {
    /// The body whose `{` is the token at `start`.
    pub fn body(&mut self, start: usize, signature: &Signature, names: &[Option<Token<'a>>]) -> Result<Body> {
        self.at = start + 1;
        self.locals.clear();
        self.instructions.clear();
        let (position, mut blocks) = (self.token(start).position, Vec::new());
        for (parameter, name) in signature.parameters.iter().zip(names) {
            self.locals.define_value(name.as_ref(), parameter.ty.clone(), position)?;
        }
        loop {
            blocks.push(self.block(blocks.len())?);
            if self.sees("}") || self.sees("uselistorder") {
                return self.locals.finish(blocks);
            }
        }
    }

    fn block(&mut self, index: usize) -> Result<Block> {
        let label = (self.peek().class == Class::Label).then(|| self.take());
        let name = self.locals.define_block(label.as_ref(), index, self.peek().position)?;
        loop {
            let first = self.peek();
            let position = first.position;
            let result_name = (first.class == Class::Local).then_some(&first);
            if result_name.is_some() {
                self.at += 1;
                self.expect("=")?;
            } else if first.class == Class::DebugRecord {
                self.at += 1;
                self.skip_group("(");
                continue;
            } else if first.class == Class::Label || first.text == "}" {
                return Err(first.invalid(format!("block `%{name}` needs a terminator, such as `ret` or `br`")));
            } else if matches!(first.text, "ret" | "br" | "switch" | "unreachable") {
                let terminator = self.terminator()?;
                self.skip_attachments()?;
                self.locals.end_terminator();
                let instructions = self.instructions.split_off(0);
                return Ok(Block { name, instructions, terminator, terminator_position: position });
            }
            let instruction = self.instruction()?;
            self.skip_attachments()?;
            if result_name.is_some() && matches!(instruction, None | Some((_, Type::Void))) {
                return Err(first.invalid("this instruction has no result to name"));
            }
            let Some((kind, ty)) = instruction else { continue };
            let result = match ty {
                Type::Void => None,
                ty => Some(self.locals.define_value(result_name, ty, position)?),
            };
            self.locals.end_instruction(index, self.instructions.len());
            self.instructions.push(Instruction { position, result, kind });
        }
    }

    fn terminator(&mut self) -> Result<Terminator> {
        Ok(match self.take().text {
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

    pub fn block_name(&mut self) -> Result<BlockId> {
        let token = self.expect_class(Class::Local, "the name of a block")?;
        self.locals.meet(token, None).map(BlockId::new)
    }

    #[inline]
    pub fn operand(&mut self, ty: &Type) -> Result<Operand> {
        if self.peek().class != Class::Local {
            return Ok(Operand::Constant(ty.clone(), self.constant(ty)?));
        }
        let token = self.take();
        Ok(Operand::Value(ValueId::new(self.locals.meet(token, Some(ty))?)))
    }

    #[inline]
    pub fn typed_operand(&mut self) -> Result<(Type, Operand)> {
        let ty = self.ty()?;
        self.operand(&ty).map(|operand| (ty, operand))
    }

    /// A comma, then an operand with its type.
    #[inline]
    pub fn next_operand(&mut self) -> Result<(Type, Operand)> {
        self.expect(",")?;
        self.typed_operand()
    }
}
