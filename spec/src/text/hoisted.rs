//! Reads as instructions the constant expressions that no [`crate::ir::Constant`] can stand for.
//!
//! Front ends write them for the low bits of an address and for the distance from one, and the loop vectorizer for a scalable
//! vector's lanes. They cannot trap and need no value of the function, so they go to the start of its entry block.

use rustc_hash::FxHashMap;

use super::expansions::{in_first_lane, repeated};
use super::instructions::flags_of;
use super::parser::{Parser, among};
use super::token::Token;
use super::{Result, intrinsics};
use crate::ir::{Instruction, Kind, Operand, ValueId};
use crate::types::Type;

/// Within its parentheses, each of these is written just as the instruction is.
const AS_INSTRUCTIONS: &str = "insertelement shufflevector bitcast getelementptr ptrtoint inttoptr trunc zext sext";
/// These give each operand a type.
const BINARY: &str = "add sub mul and or xor shl lshr ashr";

pub fn is_hoisted(keyword: Token) -> bool {
    keyword.text == "splat" || among(keyword.text, AS_INSTRUCTIONS) || among(keyword.text, BINARY)
}

/// Those of the function being read.
#[derive(Default)]
pub struct Hoisted {
    /// Each after those that it reads, and so in the order of their results.
    pub instructions: Vec<Instruction>,
    /// A phi that has two edges from one block needs the same value for both.
    known: FxHashMap<(Kind, Type), ValueId>,
}

impl Parser<'_> {
    pub fn hoisted_operand(&mut self, ty: &Type) -> Result<Operand> {
        self.survey_body();
        let keyword = self.take();
        let (kind, own) = match *ty {
            Type::Vector(..) if keyword.text == "splat" => (self.as_shuffle(keyword, ty)?, ty.clone()),
            _ => self.as_instruction(keyword)?,
        };
        if own != *ty {
            return Err(keyword.invalid(format!("expected type `{ty}`, found `{own}`")));
        }
        self.hoist(keyword, kind, own)
    }

    fn hoist(&mut self, keyword: Token, kind: Kind, ty: Type) -> Result<Operand> {
        let hoisted = &self.hoisted.instructions;
        let is_constant = |operand: &Operand| match operand {
            Operand::Value(value) => hoisted.binary_search_by_key(&Some(*value), |it| it.result).is_ok(),
            Operand::Constant(..) => true,
        };
        if !kind.operands().into_iter().all(is_constant) {
            return Err(keyword.invalid("a constant cannot be made from a function's values"));
        }
        let value = *self.hoisted.known.entry((kind.clone(), ty.clone())).or_insert_with(|| {
            let (position, value) = (keyword.position(), self.locals.nameless("constant", ty));
            self.hoisted.instructions.push(Instruction { position, result: Some(value), kind });
            value
        });
        Ok(Operand::Value(value))
    }

    fn as_shuffle(&mut self, splat: Token, ty: &Type) -> Result<Kind> {
        let lane = self.parenthesized(Self::typed_operand)?.1;
        Ok(repeated(self.hoist(splat, in_first_lane(lane, ty), ty.clone())?, ty))
    }

    fn as_instruction(&mut self, keyword: Token) -> Result<(Kind, Type)> {
        if let Some(op) = intrinsics::instruction(keyword.text).filter(|_| among(keyword.text, BINARY)) {
            let flags = self.flags(flags_of(op));
            let ((ty, first), (_, second)) = self.parenthesized(|it| Ok((it.typed_operand()?, it.next_operand()?)))?;
            return Ok((Kind::Lanewise { op, flags, operands: vec![first, second] }, ty));
        }
        self.skip_address_flags();
        let ty = self.parenthesized(|parser| parser.instruction(keyword))?;
        Ok((self.instructions.pop().expect("these instructions are never left out").kind, ty))
    }
}
