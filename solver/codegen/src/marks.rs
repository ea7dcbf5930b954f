//! What the linker is told of symbols besides their definitions.

use std::collections::HashMap;

use lanelaw_model::program::{self, Callee, Located, Mark, Op};
use lanelaw_spec::ir::{Linkage, Module, Visibility};

/// GNU ld wants a definition of every hidden symbol that a file names, so a visibility is given only where the symbol
/// is defined or used.
pub struct Marks<'a> {
    /// In the module's order, each with whether it is to be written.
    all: Vec<(&'a str, Mark, bool)>,
    /// The places there of the visibilities that are not yet to be.
    waiting: HashMap<&'a str, usize>,
}

impl<'a> Marks<'a> {
    pub fn new(module: &'a Module) -> Marks<'a> {
        let functions = module.functions.iter().map(|f| (&*f.name, f.linkage, f.visibility, f.body.is_none()));
        let globals = module.globals.iter().map(|g| (&*g.name, g.linkage, g.visibility, g.initializer.is_none()));
        let (mut all, mut waiting) = (Vec::new(), HashMap::new());
        for (name, linkage, visibility, is_declaration) in functions.chain(globals) {
            if is_declaration && linkage == Linkage::Weak {
                all.push((name, Mark::Optional, true));
            }
            let mark = match visibility {
                Visibility::Hidden => Mark::Hidden,
                Visibility::Protected => Mark::Protected,
                Visibility::Default => continue,
            };
            waiting.insert(name, all.len());
            all.push((name, mark, false));
        }
        Marks { all, waiting }
    }

    pub fn add_function(&mut self, function: &program::Function) {
        self.name(&function.name);
        if self.waiting.is_empty() {
            return;
        }
        for op in function.blocks.iter().flat_map(|block| &block.code) {
            if let Op::Call(Callee::Direct(symbol)) | Op::Locate(Located::Symbol(symbol), _) = op {
                self.name(&symbol.name);
            }
        }
    }

    pub fn add_data(&mut self, data: &program::Data) {
        self.name(&data.name);
        data.addresses.iter().for_each(|(_, name, _)| self.name(name));
    }

    pub fn finish(self) -> Vec<(String, Mark)> {
        self.all.into_iter().filter(|it| it.2).map(|(name, mark, _)| (name.into(), mark)).collect()
    }

    fn name(&mut self, name: &str) {
        if let Some(place) = self.waiting.remove(name) {
            self.all[place].2 = true;
        }
    }
}
