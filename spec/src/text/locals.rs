//! The values and blocks of the function being read, by name.
//!
//! They are numbered as they are defined. A name that is used first gets a stand-in, which is replaced at the end.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::Result;
use super::parser::Parser;
use super::spelling;
use super::token::{Class, Token};
use crate::diagnostic::Diagnostic;
use crate::ir::{Block, BlockId, Body, Kind, Operand, Terminator, Value, ValueId};
use crate::limits;
use crate::types::Type;
use crate::validate::is_same;

/// No function has this many values or blocks, so the numbers from here on are free for stand-ins.
const FIRST_STAND_IN: usize = limits::FILE_BYTES;

#[derive(Default)]
pub struct Locals<'a> {
    names: FxHashMap<Key, Local>,
    /// A number for each name that does not fit in a key.
    long_names: FxHashMap<Cow<'a, str>, usize>,
    values: Vec<Value>,
    /// In the order of their stand-ins.
    early: Vec<Early>,
    /// Whether a stand-in has been given out since the last instruction or terminator ended.
    has_stood_in: bool,
    /// The instructions that hold stand-ins, each as its block and its place there.
    holders: Vec<(usize, usize)>,
    /// The number that the next unnamed value or block takes.
    next_unnamed: u64,
}

/// A name that is quick to hash and to compare: its bytes padded with zeros, or a zero and its number as a long name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key(u128);

impl Key {
    const BYTES: usize = 16;

    /// Of the first `length` bytes of `text`, if there are as many as can be loaded at once.
    #[inline]
    fn in_place(text: &[u8], length: usize) -> Option<Key> {
        let window = text.first_chunk().filter(|_| (1..=Key::BYTES).contains(&length))?;
        Some(Key(u128::from_le_bytes(*window) & u128::MAX >> (8 * (Key::BYTES - length))))
    }
}

#[derive(Clone, Copy)]
struct Local {
    meaning: Meaning,
    /// An offset in the source.
    first_met: u32,
}

#[derive(Clone, Copy)]
enum Meaning {
    Value(ValueId),
    Block(BlockId),
    /// In [`Locals::early`].
    Awaited(u32),
}

/// A name that is used before it is defined.
struct Early {
    /// `None` for a block.
    ty: Option<Type>,
    first_met: usize,
    /// Its place among the values or among the blocks.
    defined: Option<usize>,
}

impl<'a> Locals<'a> {
    /// Starts on another function.
    pub fn clear(&mut self) {
        self.names.clear();
        self.long_names.clear();
        self.values.clear();
        self.early.clear();
        self.holders.clear();
        (self.has_stood_in, self.next_unnamed) = (false, 0);
    }

    fn key(&mut self, name: Cow<'a, str>) -> Key {
        let mut bytes = [0; Key::BYTES];
        let Some(start) = bytes.get_mut(..name.len()) else {
            let next = self.long_names.len();
            return Key((*self.long_names.entry(name).or_insert(next) as u128) << 8);
        };
        start.copy_from_slice(name.as_bytes());
        Key(u128::from_le_bytes(bytes))
    }

    #[inline(never)]
    fn await_name(&mut self, key: Key, ty: Option<&Type>, first_met: usize) -> Local {
        let local = Local { meaning: Meaning::Awaited(self.early.len() as u32), first_met: first_met as u32 };
        self.names.insert(key, local);
        self.early.push(Early { ty: ty.cloned(), first_met, defined: None });
        local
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

    fn settle(&self, blocks: &mut [Block]) {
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
        for Block { terminator, .. } in blocks {
            terminator.operand_mut().into_iter().for_each(settle);
            match terminator {
                Terminator::Jump(to) => settle_block(to),
                Terminator::Branch { then, otherwise, .. } => [then, otherwise].into_iter().for_each(settle_block),
                other => other.successors_mut().into_iter().for_each(settle_block),
            }
        }
    }
}

impl<'a> Parser<'a> {
    /// Takes the name of a value of type `ty`.
    #[inline(never)]
    pub fn value_name(&mut self, ty: &Type) -> Result<ValueId> {
        self.meet(Some(ty)).map(ValueId::new)
    }

    pub fn block_name(&mut self) -> Result<BlockId> {
        if !self.sees_byte(b'%') {
            return Err(self.peek().expected("the name of a block"));
        }
        self.meet(None).map(BlockId::new)
    }

    /// Takes the name of a value of type `ty`, or without a type of a block, and gives its number.
    #[inline(always)]
    fn meet(&mut self, ty: Option<&Type>) -> Result<usize> {
        let (start, rest) = (self.at, self.rest());
        let key = match spelling::plain_name(rest).and_then(|end| Some((Key::in_place(&rest[1..], end - 1)?, end))) {
            Some((key, length)) => {
                self.advance(length);
                key
            }
            None => self.take_key()?,
        };
        let locals = &mut self.locals;
        let local = locals.names.get(&key).copied().unwrap_or_else(|| locals.await_name(key, ty, start));
        let (number, known) = match local.meaning {
            Meaning::Value(value) => (value.index(), Some(&self.locals.values[value.index()].ty)),
            Meaning::Block(block) => (block.index(), None),
            Meaning::Awaited(index) => {
                self.locals.has_stood_in = true;
                (FIRST_STAND_IN + index as usize, self.locals.early[index as usize].ty.as_ref())
            }
        };
        if agree(ty, known) {
            return Ok(number);
        }
        Err(self.mismatch(&self.token(start).name()?, (ty, start), (known, local.first_met as usize)))
    }

    #[inline(never)]
    fn take_key(&mut self) -> Result<Key> {
        let name = self.expect_class(Class::Local, "a name")?.borrowed_name()?;
        Ok(self.locals.key(name))
    }

    /// Defines the name `token`, or the next number at the offset `at`, as the next value.
    #[inline]
    pub fn define_value(&mut self, token: Option<&Token<'a>>, ty: Type, at: usize) -> Result<ValueId> {
        let place = self.locals.values.len();
        let name = self.define(token, Some(&ty), place, at)?;
        self.locals.values.push(Value { name, ty });
        Ok(ValueId::new(place))
    }

    /// Defines the name `token`, or the next number at the offset `at`, as the block at `place`, and gives the name.
    pub fn define_block(&mut self, token: Option<&Token<'a>>, place: usize, at: usize) -> Result<String> {
        self.define(token, None, place, at)
    }

    #[inline(always)]
    fn define(&mut self, token: Option<&Token<'a>>, ty: Option<&Type>, place: usize, at: usize) -> Result<String> {
        let (name, at) = match token {
            Some(token) => (token.borrowed_name()?, token.start()),
            None => (self.locals.next_unnamed.to_string().into(), at),
        };
        if name.as_bytes().first().is_some_and(|&first| first <= b'9')
            && let Ok(number) = name.parse::<u32>()
        {
            self.locals.next_unnamed = u64::from(number) + 1;
        }
        let in_place = match name {
            Cow::Borrowed(_) => {
                Key::in_place(&self.source.text.as_bytes()[at + usize::from(ty.is_some())..], name.len())
            }
            Cow::Owned(_) => None,
        };
        let (key, name) = (in_place.unwrap_or_else(|| self.locals.key(name.clone())), name.into_owned());
        let meaning =
            if ty.is_some() { Meaning::Value(ValueId::new(place)) } else { Meaning::Block(BlockId::new(place)) };
        let before = match self.locals.names.entry(key) {
            Entry::Vacant(entry) => {
                entry.insert(Local { meaning, first_met: at as u32 });
                return Ok(name);
            }
            Entry::Occupied(mut entry) => std::mem::replace(&mut entry.get_mut().meaning, meaning),
        };
        let Meaning::Awaited(index) = before else {
            return Err(Diagnostic::invalid(self.source.position(at), format!("`%{name}` is defined twice")));
        };
        self.locals.early[index as usize].defined = Some(place);
        let Early { ty: awaited, first_met, .. } = &self.locals.early[index as usize];
        if agree(ty, awaited.as_ref()) {
            Ok(name)
        } else {
            Err(self.mismatch(&name, (ty, at), (awaited.as_ref(), *first_met)))
        }
    }

    /// The body of these blocks, with no stand-in left.
    pub fn finish(&mut self, mut blocks: Vec<Block>) -> Result<Body> {
        if let Some(early) = self.locals.early.iter().find(|early| early.defined.is_none()) {
            let token = self.token(early.first_met);
            return Err(token.invalid(format!("`%{}` is not defined", token.name()?)));
        }
        self.locals.settle(&mut blocks);
        Ok(Body { values: self.locals.values.split_off(0), blocks })
    }

    #[cold]
    fn mismatch(&self, name: &str, here: (Option<&Type>, usize), there: (Option<&Type>, usize)) -> Diagnostic {
        let (at, line) = (self.source.position(here.1), self.source.position(there.1).line);
        let [here, there] = [here.0, there.0].map(|ty| ty.map_or("a block".into(), |ty| format!("`{ty}`")));
        Diagnostic::invalid(at, format!("`%{name}` is {here} here, but {there} on line {line}"))
    }
}

#[inline(always)]
fn agree(a: Option<&Type>, b: Option<&Type>) -> bool {
    a.zip(b).map_or(a.is_none() && b.is_none(), |(a, b)| is_same(a, b))
}
