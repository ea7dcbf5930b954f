//! The values and blocks of the function being read, by name.
//!
//! They are numbered as they are defined. A name that is used first gets a stand-in, which is replaced at the end.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Result;
use super::parser::Parser;
use super::token::{Class, Token};
use super::{spelling, stack};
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
    /// The values that the text does not define, each with the stem of the name that it will get.
    nameless: Vec<(ValueId, &'static str)>,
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
pub struct Key(u128);

impl Key {
    const BYTES: usize = 16;

    /// Of the name that `text` starts with, and its length, if it is short and all its bytes can be loaded at once.
    #[inline(always)]
    fn in_place(text: &[u8]) -> Option<(Key, usize)> {
        let window: &[u8; Key::BYTES] = text.first_chunk()?;
        let length = window.iter().position(|&byte| !spelling::is_in_name(byte)).filter(|&length| length > 0)?;
        Some((Key(u128::from_le_bytes(*window) & ((1 << (8 * length)) - 1)), length))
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

impl Meaning {
    fn number(self) -> usize {
        match self {
            Meaning::Value(value) => value.index(),
            Meaning::Block(block) => block.index(),
            Meaning::Awaited(index) => FIRST_STAND_IN + index as usize,
        }
    }
}

/// A name where it is defined.
pub enum NewName<'a> {
    Short {
        key: Key,
        name: &'a str,
        start: usize,
    },
    /// A fault in it is reported only once the rest of the definition has been read.
    Written(Token<'a>),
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
        self.nameless.clear();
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

    fn keyed(&mut self, name: Cow<'a, str>, at: usize) -> (Key, String, usize) {
        (self.key(name.clone()), name.into_owned(), at)
    }

    fn await_name(&mut self, key: Key, ty: Option<&Type>, first_met: usize) -> Local {
        let local = Local { meaning: Meaning::Awaited(self.early.len() as u32), first_met: first_met as u32 };
        self.names.insert(key, local);
        self.early.push(Early { ty: ty.cloned(), first_met, defined: None });
        local
    }

    /// A value that the text does not define, and that is named when the function ends.
    pub fn nameless(&mut self, stem: &'static str, ty: Type) -> ValueId {
        let value = ValueId::new(self.values.len());
        self.values.push(Value { name: String::new(), ty });
        self.nameless.push((value, stem));
        value
    }

    fn name(&mut self) {
        let mut numbers = 0..;
        for (value, stem) in std::mem::take(&mut self.nameless) {
            let mut names = numbers.by_ref().map(|number| format!("{stem}.{number}"));
            let is_free = |name: &String| {
                let key = self.key(name.clone().into());
                !self.names.contains_key(&key)
            };
            self.values[value.index()].name = names.find(is_free).expect("there is no end of them");
        }
    }

    /// Notes that the names met last belong to the instructions at these places of this block.
    pub fn end_instruction(&mut self, block: usize, places: Range<usize>) {
        if std::mem::take(&mut self.has_stood_in) {
            self.holders.extend(places.map(|place| (block, place)));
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
    #[inline(always)]
    pub fn value_name(&mut self, ty: &Type) -> Result<ValueId> {
        match self.defined_value(ty) {
            Some(value) => Ok(value),
            None => self.meet(Some(ty)).map(ValueId::new),
        }
    }

    /// [`Parser::value_name`] where nothing is out of the ordinary.
    #[inline(never)]
    fn defined_value(&mut self, ty: &Type) -> Option<ValueId> {
        let (key, length) = Key::in_place(self.text.as_bytes().get(self.at + 1..)?)?;
        let Meaning::Value(value) = self.locals.names.get(&key)?.meaning else { return None };
        is_same(ty, &self.locals.values[value.index()].ty).then(|| {
            self.advance(1 + length);
            value
        })
    }

    pub fn block_name(&mut self) -> Result<BlockId> {
        if !self.sees_byte(b'%') {
            return Err(self.peek().expected("the name of a block"));
        }
        self.meet(None).map(BlockId::new)
    }

    /// Takes the name of a value of type `ty`, or without a type of a block, and gives its number.
    fn meet(&mut self, ty: Option<&Type>) -> Result<usize> {
        let start = self.at;
        let key = match Key::in_place(&self.rest()[1..]) {
            Some((key, length)) => {
                self.advance(1 + length);
                key
            }
            None => {
                let name = self.expect_class(Class::Local, "a name")?.borrowed_name()?;
                self.locals.key(name)
            }
        };
        let locals = &mut self.locals;
        let local = locals.names.get(&key).copied().unwrap_or_else(|| locals.await_name(key, ty, start));
        let known = match local.meaning {
            Meaning::Value(value) => Some(&self.locals.values[value.index()].ty),
            Meaning::Block(_) => None,
            Meaning::Awaited(index) => {
                self.locals.has_stood_in = true;
                self.locals.early[index as usize].ty.as_ref()
            }
        };
        if agree(ty, known) {
            return Ok(local.meaning.number());
        }
        Err(self.mismatch(&self.token(start).name()?, (ty, start), (known, local.first_met as usize)))
    }

    /// Takes the name of a value that is being defined, if one comes next.
    #[inline(always)]
    pub fn new_name(&mut self) -> Option<NewName<'a>> {
        if !self.sees_byte(b'%') {
            return None;
        }
        let start = self.at;
        let Some((key, length)) = Key::in_place(&self.rest()[1..]) else { return Some(NewName::Written(self.take())) };
        self.advance(1 + length);
        Some(NewName::Short { key, name: &self.source.text[start + 1..start + 1 + length], start })
    }

    /// Defines a name, or the next number at the offset `at`, as the next value.
    #[inline(always)]
    pub fn define_value(&mut self, name: Option<&NewName<'a>>, ty: Type, at: usize) -> Result<ValueId> {
        let value = ValueId::new(self.locals.values.len());
        let name = self.define(name, Some(&ty), Meaning::Value(value), at)?;
        self.locals.values.push(Value { name, ty });
        Ok(value)
    }

    /// Defines a label, or the next number at the offset `at`, as this block, and gives the name.
    pub fn define_block(&mut self, label: Option<Token<'a>>, block: BlockId, at: usize) -> Result<String> {
        self.define(label.map(NewName::Written).as_ref(), None, Meaning::Block(block), at)
    }

    #[inline(always)]
    fn define(&mut self, name: Option<&NewName<'a>>, ty: Option<&Type>, meaning: Meaning, at: usize) -> Result<String> {
        let (key, name, at) = match name {
            Some(&NewName::Short { key, name, start }) => (key, String::from(name), start),
            Some(NewName::Written(token)) => self.locals.keyed(token.borrowed_name()?, token.start()),
            None => self.locals.keyed(self.locals.next_unnamed.to_string().into(), at),
        };
        if name.as_bytes().first().is_some_and(|&first| first == b'+' || first.is_ascii_digit())
            && let Ok(number) = name.parse::<u32>()
        {
            self.locals.next_unnamed = u64::from(number) + 1;
        }
        match self.locals.names.entry(key) {
            Entry::Vacant(entry) => _ = entry.insert(Local { meaning, first_met: at as u32 }),
            Entry::Occupied(mut entry) => {
                let before = std::mem::replace(&mut entry.get_mut().meaning, meaning);
                self.arrive(&name, ty, before, meaning, at)?;
            }
        }
        Ok(name)
    }

    /// Checks the definition of a name that has been met before.
    fn arrive(&mut self, name: &str, ty: Option<&Type>, before: Meaning, now: Meaning, at: usize) -> Result<()> {
        let Meaning::Awaited(index) = before else {
            return Err(Diagnostic::invalid(self.source.position(at), format!("`%{name}` is defined twice")));
        };
        self.locals.early[index as usize].defined = Some(now.number());
        let Early { ty: awaited, first_met, .. } = &self.locals.early[index as usize];
        if agree(ty, awaited.as_ref()) {
            Ok(())
        } else {
            Err(self.mismatch(name, (ty, at), (awaited.as_ref(), *first_met)))
        }
    }

    /// The body of these blocks, with no stand-in left.
    pub fn finish(&mut self, mut blocks: Vec<Block>) -> Result<Body> {
        if let Some(early) = self.locals.early.iter().find(|early| early.defined.is_none()) {
            let token = self.token(early.first_met);
            return Err(token.invalid(format!("`%{}` is not defined", token.name()?)));
        }
        self.locals.settle(&mut blocks);
        if !self.stack_calls.is_empty() {
            let pointer = self.pointer();
            stack::settle(&mut blocks, &self.stack_calls, || self.locals.nameless("step", pointer.clone()))?;
        }
        self.locals.name();
        blocks[0].instructions.splice(..0, self.hoisted.instructions.drain(..));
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
