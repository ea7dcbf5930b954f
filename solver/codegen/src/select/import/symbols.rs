//! What a function's lowering must know of the rest of its module.

use std::borrow::Cow;

use lanelaw_spec::abi::Abi;
use lanelaw_spec::ir::{Function, Kind, Linkage, Module, Operand, PRIVATE, Signature};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Marks, Plans};

/// The functions and variables of a module.
pub struct Symbols<'m> {
    /// For each, whether a use of it is sure to bind within the module.
    pub(super) is_local: FxHashMap<&'m str, bool>,
    /// The variables and `private` functions, none of which can stand for a function of the C library.
    pub(super) unfit: FxHashSet<&'m str>,
    /// The `fastcc` functions whose every call is a direct one in the module, so that any convention will do.
    private: FxHashSet<&'m str>,
    pub(crate) plans: Plans,
    pub(crate) marks: Marks<'m>,
}

impl Symbols<'_> {
    pub fn new(module: &Module) -> Symbols<'_> {
        let functions = module.functions.iter().map(|function| (&*function.name, function.linkage));
        let all = functions.chain(module.globals.iter().map(|global| (&*global.name, global.linkage)));
        let is_local = all.map(|(name, linkage)| (name, linkage == Linkage::Internal)).collect();

        let is_fast =
            |it: &&Function| it.linkage == Linkage::Internal && it.signature.convention.as_deref() == Some("fastcc");
        let mut private = FxHashSet::from_iter(module.functions.iter().filter(is_fast).map(|function| &*function.name));
        if !private.is_empty() {
            addresses_taken(module).for_each(|name| _ = private.remove(name));
        }
        let unnamed = module.functions.iter().filter(|it| it.attribute(PRIVATE).is_some()).map(|it| &*it.name);
        let unfit = module.globals.iter().map(|global| &*global.name).chain(unnamed).collect();
        Symbols { is_local, unfit, private, plans: Plans::default(), marks: Marks::new(module) }
    }

    /// The signature by which a function is called. One that only this module calls need not keep to `fastcc`.
    #[doc(hidden)]
    pub fn as_called<'s>(&self, abi: Abi, name: &str, signature: &'s Signature) -> Cow<'s, Signature> {
        if self.private.contains(name) && self.plans.of(abi, signature).is_err() {
            return Cow::Owned(Signature { convention: None, ..signature.clone() });
        }
        Cow::Borrowed(signature)
    }
}

fn addresses_taken(module: &Module) -> impl Iterator<Item = &str> {
    let blocks =
        module.functions.iter().flat_map(|function| function.body.iter().flatten()).flat_map(|body| &body.blocks);
    let operands = blocks.flat_map(|block| {
        let kinds = block.instructions.iter().map(|instruction| &instruction.kind);
        let operands =
            kinds.flat_map(|kind| kind.operands().into_iter().skip(matches!(kind, Kind::Call { .. }).into()));
        operands.chain(block.terminator.operand())
    });
    let constants = operands.filter_map(|operand| if let Operand::Constant(_, it) = operand { Some(it) } else { None });
    constants
        .chain(module.globals.iter().flat_map(|global| &global.initializer))
        .flat_map(|constant| constant.symbols())
}
