//! Reads as instructions the constant expressions on scalable vectors, whose lanes no [`crate::ir::Constant`] can list.
//!
//! The loop vectorizer writes them for a sum that starts at a number, or for an address in every lane. They cannot trap and
//! need no value of the function, so they go to the start of its entry block.

use rustc_hash::FxHashMap;

use super::Result;
use super::parser::Parser;
use crate::ir::{Instruction, Kind, Operand, ValueId};
use crate::types::Type;

const KEYWORDS: [&str; 3] = ["insertelement", "shufflevector", "bitcast"];

/// Those of the function being read.
#[derive(Default)]
pub struct Hoisted {
    /// Each after those that it reads, and so in the order of their results.
    pub instructions: Vec<Instruction>,
    /// A phi that has two edges from one block needs the same value for both.
    known: FxHashMap<(Kind, Type), ValueId>,
}

impl Parser<'_> {
    pub fn sees_hoisted(&self, ty: &Type) -> bool {
        ty.is_scalable() && KEYWORDS.iter().any(|keyword| self.sees(keyword))
    }

    /// Within its parentheses, such an expression is written just as the instruction is.
    pub fn hoisted_operand(&mut self, ty: &Type) -> Result<Operand> {
        self.survey_body();
        let (start, keyword) = (self.at, self.take());
        let own = self.parenthesized(|parser| parser.instruction(keyword))?;
        if own != *ty {
            return Err(keyword.invalid(format!("expected type `{ty}`, found `{own}`")));
        }
        let kind = self.instructions.pop().expect("these instructions are never left out").kind;
        let hoisted = &self.hoisted.instructions;
        let is_constant = |operand: &Operand| match operand {
            Operand::Value(value) => hoisted.binary_search_by_key(&Some(*value), |it| it.result).is_ok(),
            Operand::Constant(..) => true,
        };
        if !kind.operands().into_iter().all(is_constant) {
            return Err(keyword.invalid("a constant cannot be made from a function's values"));
        }
        let value = *self.hoisted.known.entry((kind.clone(), own.clone())).or_insert_with(|| {
            let (position, value) = (self.source.position(start), self.locals.nameless(own));
            self.hoisted.instructions.push(Instruction { position, result: Some(value), kind });
            value
        });
        Ok(Operand::Value(value))
    }
}
