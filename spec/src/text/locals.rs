//! The values and blocks of the function being read, by name.
//!
//! They are numbered as they are defined. A name that is used first gets a stand-in, which is replaced at the end.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::Result;
use super::lexer::Token;
use crate::diagnostic::{Diagnostic, Position};
use crate::ir::{Block, BlockId, Body, Kind, Operand, Value, ValueId};
use crate::limits;
use crate::types::Type;

/// No function has this many values or blocks, so the numbers from here on are free for stand-ins.
const FIRST_STAND_IN: usize = limits::FILE_BYTES;

#[derive(Default)]
pub struct Locals<'a> {
    names: FxHashMap<Cow<'a, str>, Local>,
    values: Vec<Value>,
    /// In the order of their stand-ins.
    early: Vec<Early<'a>>,
    /// Whether a stand-in has been given out since the last instruction or terminator ended.
    has_stood_in: bool,
    /// The instructions that hold stand-ins, each as its block and its place there.
    holders: Vec<(usize, usize)>,
    /// The number that the next unnamed value or block takes.
    next_unnamed: u64,
}

#[derive(Clone, Copy)]
struct Local {
    meaning: Meaning,
    first_line: u32,
}

#[derive(Clone, Copy)]
enum Meaning {
    Value(ValueId),
    Block(BlockId),
    /// In [`Locals::early`].
    Awaited(u32),
}

/// A name that is used before it is defined.
struct Early<'a> {
    name: Cow<'a, str>,
    /// `None` for a block.
    ty: Option<Type>,
    first_met: Position,
    /// Its place among the values or among the blocks.
    defined: Option<usize>,
}

impl<'a> Locals<'a> {
    /// Starts on another function.
    pub fn clear(&mut self) {
        self.names.clear();
        self.values.clear();
        self.early.clear();
        self.holders.clear();
        (self.has_stood_in, self.next_unnamed) = (false, 0);
    }

    /// The number of the value of type `ty`, or without a type of the block, that `token` names.
    pub fn meet(&mut self, token: Token<'a>, ty: Option<&Type>) -> Result<usize> {
        let name = token.borrowed_name()?;
        let local =
            self.names.get(&*name).copied().unwrap_or_else(|| self.await_name(name.clone(), ty, token.position));
        let (number, known) = match local.meaning {
            Meaning::Value(value) => (value.index(), Some(&self.values[value.index()].ty)),
            Meaning::Block(block) => (block.index(), None),
            Meaning::Awaited(index) => {
                self.has_stood_in = true;
                (FIRST_STAND_IN + index as usize, self.early[index as usize].ty.as_ref())
            }
        };
        if ty == known { Ok(number) } else { Err(mismatch(&name, (ty, token.position), (known, local.first_line))) }
    }

    fn await_name(&mut self, name: Cow<'a, str>, ty: Option<&Type>, first_met: Position) -> Local {
        let local = Local { meaning: Meaning::Awaited(self.early.len() as u32), first_line: first_met.line };
        self.names.insert(name.clone(), local);
        self.early.push(Early { name, ty: ty.cloned(), first_met, defined: None });
        local
    }

    /// Defines the name `token`, or the next number, as the next value.
    #[inline]
    pub fn define_value(&mut self, token: Option<&Token<'a>>, ty: Type, at: Position) -> Result<ValueId> {
        let place = self.values.len();
        let name = self.define(token, Some(&ty), place, at)?;
        self.values.push(Value { name, ty });
        Ok(ValueId::new(place))
    }

    /// Defines the name `token`, or the next number, as the block at `place`, and gives the name.
    pub fn define_block(&mut self, token: Option<&Token<'a>>, place: usize, at: Position) -> Result<String> {
        self.define(token, None, place, at)
    }

    fn define(&mut self, token: Option<&Token<'a>>, ty: Option<&Type>, place: usize, at: Position) -> Result<String> {
        let (name, at) = match token {
            Some(token) => (token.borrowed_name()?, token.position),
            None => (self.next_unnamed.to_string().into(), at),
        };
        if let Ok(number) = name.parse::<u32>() {
            self.next_unnamed = u64::from(number) + 1;
        }
        let meaning =
            if ty.is_some() { Meaning::Value(ValueId::new(place)) } else { Meaning::Block(BlockId::new(place)) };
        let owned = String::from(&*name);
        match self.names.entry(name) {
            Entry::Vacant(entry) => _ = entry.insert(Local { meaning, first_line: at.line }),
            Entry::Occupied(mut entry) => {
                let Meaning::Awaited(index) = std::mem::replace(&mut entry.get_mut().meaning, meaning) else {
                    return Err(Diagnostic::invalid(at, format!("`%{owned}` is defined twice")));
                };
                let early = &mut self.early[index as usize];
                if early.ty.as_ref() != ty {
                    return Err(mismatch(&owned, (ty, at), (early.ty.as_ref(), early.first_met.line)));
                }
                early.defined = Some(place);
            }
        }
        Ok(owned)
    }

    /// Notes that the names met last belong to the instruction at this place of this block.
    pub fn end_instruction(&mut self, block: usize, place: usize) {
        if std::mem::take(&mut self.has_stood_in) {
            self.holders.push((block, place));
        }
    }

    /// Terminators need no list, since nearly all of them hold stand-ins.
    pub fn end_terminator(&mut self) {
        self.has_stood_in = false;
    }

    /// The body of these blocks, with no stand-in left.
    pub fn finish(&mut self, mut blocks: Vec<Block>) -> Result<Body> {
        if let Some(Early { name, first_met, .. }) = self.early.iter().find(|early| early.defined.is_none()) {
            return Err(Diagnostic::invalid(*first_met, format!("`%{name}` is not defined")));
        }
        let settled = |number: usize| {
            number.checked_sub(FIRST_STAND_IN).and_then(|index| self.early[index].defined).unwrap_or(number)
        };
        let settle_block = |block: &mut BlockId| *block = BlockId::new(settled(block.index()));
        let settle = |operand: &mut Operand| {
            if let Operand::Value(value) = operand {
                *value = ValueId::new(settled(value.index()));
            }
        };
        for &(block, place) in &self.holders {
            match &mut blocks[block].instructions[place].kind {
                Kind::Phi(incoming) => {
                    for (value, from) in incoming {
                        settle(value);
                        settle_block(from);
                    }
                }
                kind => kind.operands_mut().into_iter().for_each(settle),
            }
        }
        for Block { terminator, .. } in &mut blocks {
            terminator.operand_mut().into_iter().for_each(settle);
            terminator.successors_mut().into_iter().for_each(settle_block);
        }
        Ok(Body { values: self.values.split_off(0), blocks })
    }
}

#[cold]
fn mismatch(name: &str, (here, at): (Option<&Type>, Position), (there, line): (Option<&Type>, u32)) -> Diagnostic {
    let [here, there] = [here, there].map(|ty| ty.map_or("a block".into(), |ty| format!("`{ty}`")));
    Diagnostic::invalid(at, format!("`%{name}` is {here} here, but {there} on line {line}"))
}
