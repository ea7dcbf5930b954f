//! The names that a rule file can use on one target.

use lanelaw_spec::semantics::Op;
use rustc_hash::FxHashMap;

use super::syntax::{Definition, File};
use crate::instruction::InstructionId;
use crate::target::Target;

pub(super) struct Context<'a> {
    pub(super) target: &'a Target,
    /// The integer widths that `ints` picks from.
    pub(super) widths: &'a [u32],
    /// Whether a feature or shape that the target lacks is looked for in the others, to catch a misspelling.
    /// That builds every target's model, so built-in files leave it to the tests.
    check_spelling: bool,
    pub(super) instructions: FxHashMap<&'a str, Vec<InstructionId>>,
    pub(super) operations: FxHashMap<String, Op>,
    own: FxHashMap<&'a str, Vec<&'a Definition>>,
    shared: FxHashMap<&'a str, Vec<&'a Definition>>,
}

impl<'a> Context<'a> {
    pub(super) fn new(
        target: &'a Target,
        widths: &'a [u32],
        file: &'a File,
        shared: &'a [File],
        check_spelling: bool,
    ) -> Context<'a> {
        let instructions = target.instructions.iter().enumerate();
        let definitions = |files: &'a [File]| {
            grouped(files.iter().flat_map(|file| &file.definitions).map(|found| (found.name.as_str(), found)))
        };
        Context {
            target,
            widths,
            check_spelling,
            instructions: grouped(instructions.map(|(id, found)| (found.name.as_str(), InstructionId::new(id)))),
            operations: Op::all().map(|op| (op.to_string(), op)).collect(),
            own: definitions(std::slice::from_ref(file)),
            shared: definitions(shared),
        }
    }

    /// The alternatives of a definition, and whether they come from outside the file. The file's own come first.
    pub(super) fn definitions(&self, name: &str) -> Option<(&[&'a Definition], bool)> {
        let own = self.own.get(name).map(|found| (found.as_slice(), false));
        own.or_else(|| self.shared.get(name).map(|found| (found.as_slice(), true)))
    }

    /// Whether the target has this feature or this name; `None` if no target does.
    pub(super) fn has_feature(&self, name: &str) -> Option<bool> {
        let has = |target: &Target| target.name == name || target.features.contains(&name);
        if has(self.target) { Some(true) } else { self.exists_elsewhere(has).then_some(false) }
    }

    pub(super) fn exists_elsewhere(&self, has: impl Fn(&Target) -> bool) -> bool {
        !self.check_spelling || crate::target_names().flat_map(crate::variants).any(has)
    }
}

fn grouped<'a, T>(named: impl Iterator<Item = (&'a str, T)>) -> FxHashMap<&'a str, Vec<T>> {
    let mut groups = FxHashMap::<_, Vec<T>>::default();
    for (name, item) in named {
        groups.entry(name).or_default().push(item);
    }
    groups
}
