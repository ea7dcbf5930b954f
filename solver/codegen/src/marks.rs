//! What the linker is told of symbols besides their definitions.
//!
//! GNU ld wants a definition of every hidden symbol that a file names, so a file marks only what it defines or uses.

use std::collections::BTreeSet;

use lanelaw_model::program::{Callee, Data, Function, Located, Mark, Op};
use lanelaw_spec::ir::{Linkage, Module, Visibility};
use rustc_hash::FxHashMap;

/// Those of the symbols of a module that have any.
pub struct Marks<'m>(FxHashMap<&'m str, [Option<Mark>; 2]>);

impl<'m> Marks<'m> {
    pub fn new(module: &'m Module) -> Marks<'m> {
        let functions = module.functions.iter().map(|f| (&*f.name, f.linkage, f.visibility, f.body.is_none()));
        let globals = module.globals.iter().map(|g| (&*g.name, g.linkage, g.visibility, g.initializer.is_none()));
        let marks = |(name, linkage, visibility, is_declaration)| {
            let seen = match visibility {
                Visibility::Hidden => Some(Mark::Hidden),
                Visibility::Protected => Some(Mark::Protected),
                Visibility::Default => None,
            };
            (name, [(is_declaration && linkage == Linkage::Weak).then_some(Mark::Optional), seen])
        };
        Marks(functions.chain(globals).map(marks).filter(|(_, marks)| *marks != [None; 2]).collect())
    }

    /// The marked symbols that a function names, itself among them.
    pub fn in_function(&self, function: &Function) -> impl Iterator<Item = &'m str> {
        let blocks = if self.0.is_empty() { &[][..] } else { &function.blocks };
        let used = blocks.iter().flat_map(|block| &block.code).filter_map(|op| match op {
            Op::Call(Callee::Direct(symbol)) | Op::Locate(Located::Symbol(symbol), _) => Some(&symbol.name),
            _ => None,
        });
        self.among(used.chain([&function.name]))
    }

    pub fn in_data(&self, data: &[Data]) -> impl Iterator<Item = &'m str> {
        self.among(data.iter().flat_map(|data| data.addresses.iter().map(|address| &address.1).chain([&data.name])))
    }

    /// Of symbols that those two have given.
    pub fn list(&self, names: BTreeSet<&str>) -> Vec<(String, Mark)> {
        let marks = |name: &'_ str| self.0[name].map(|mark| mark.map(|mark| (name.to_owned(), mark)));
        names.into_iter().flat_map(marks).flatten().collect()
    }

    fn among<'n>(&self, names: impl Iterator<Item = &'n String>) -> impl Iterator<Item = &'m str> {
        names.filter_map(|name| Some(*self.0.get_key_value(name.as_str())?.0))
    }
}
