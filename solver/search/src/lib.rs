//! Chooses layouts and instructions for a whole function at once.
//!
//! A function is read into one e-graph. Rewrites add equal values, the forms that each type can take, and every way
//! that a rule offers to make a value in a layout. The extractor then picks the cheapest consistent set of ways and
//! conversions, and they are built as machine code over virtual registers.

mod catalog;
mod choices;
mod data;
mod decision;
mod emit;
mod explain;
mod extract;
mod graph;
mod import;
mod method;
mod policy;
mod preference;
mod rewrite;
mod skeleton;

use std::collections::BTreeSet;
use std::sync::Arc;

use lanelaw_codegen::ssa;
use lanelaw_model::rule::Rule;
use lanelaw_model::target::Target;
use lanelaw_spec::abi::Abi;
use lanelaw_spec::diagnostic::Diagnostic;
use lanelaw_spec::ir::{Function, Module};
use lanelaw_spec::types::Element;

pub use data::define;
pub use explain::{ExplainedConversion, ExplainedLayout, ExplainedValue, Explanation, Made};
pub use extract::DEFAULT_BUDGET;
pub use import::Symbols;
pub use policy::Policy;

use catalog::Catalog;
use choices::Choices;
use decision::Decision;
use method::Planner;
use preference::Preference;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub policy: Policy,
    /// The target's own, unless the function's processor has wider registers than the target uses.
    pub abi: Abi,
    /// The extractor's work, in steps, after which it settles for the best that it has found.
    pub budget: u64,
}

impl Options {
    pub fn new(target: &Target) -> Options {
        Options { policy: Policy::Global, abi: target.abi, budget: DEFAULT_BUDGET }
    }
}

/// A target's rules, ready to lower any number of functions on any number of threads.
pub struct Search {
    catalog: Arc<Catalog>,
    preference: Preference,
}

impl Search {
    /// The rules must be proved, and instantiated for the [`widths`] of the functions to be lowered.
    pub fn new(target: &'static Target, rules: impl IntoIterator<Item = Rule>) -> Search {
        Search::preferring(target, rules, u32::MAX)
    }

    /// A search that computes in no register of over `bits` bits where a narrower one exists. Values still cross calls
    /// in the registers that the ABI names.
    pub fn preferring(target: &'static Target, rules: impl IntoIterator<Item = Rule>, bits: u32) -> Search {
        let preference = Preference::new(target, bits);
        let rules = rules.into_iter().map(|rule| preference.narrow_rule(rule));
        Search { catalog: Arc::new(Catalog::new(target, rules)), preference }
    }

    /// Selects instructions for a function of the module that `symbols` describes.
    pub fn lower(&self, symbols: &Symbols, function: &Function, options: Options) -> Result<ssa::Function, Diagnostic> {
        self.decide(symbols, function, options, |decision, planner| {
            emit::emit(function, decision, planner).ok_or_else(|| {
                Diagnostic::unsupported(function.position, "internal error: the chosen code failed its own check")
            })
        })
    }

    /// Says what [`Search::lower`] would choose.
    pub fn explain(&self, symbols: &Symbols, function: &Function, options: Options) -> Result<Explanation, Diagnostic> {
        self.decide(symbols, function, options, |decision @ &Decision { graph, skeleton, choices, .. }, _| {
            let node_by_node = Decision::new(graph, skeleton, choices, Policy::NodeByNode, options.budget);
            Ok(explain::explain(decision, node_by_node.ok().as_ref()))
        })
    }

    fn decide<T>(
        &self,
        symbols: &Symbols,
        function: &Function,
        options: Options,
        then: impl FnOnce(&Decision, &mut Planner) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        let declared = || Diagnostic::invalid(function.position, format!("@{} has no body", function.name));
        let body = function.body.as_ref().ok_or_else(declared)?.as_ref().map_err(Clone::clone)?;
        lanelaw_spec::term::scope(|| {
            let (mut graph, skeleton) = import::import(&self.catalog, options, symbols, function, body)?;
            rewrite::saturate(&mut graph);
            let mut planner = Planner::new(&self.catalog);
            let mut choices = Choices::new(&graph, &skeleton, &mut planner);
            self.preference.narrow_choices(&mut choices);
            then(&Decision::new(&graph, &skeleton, &choices, options.policy, options.budget)?, &mut planner)
        })
    }
}

/// The integer widths that rules must be instantiated at to lower a module.
pub fn widths(module: &Module) -> Vec<u32> {
    let mut widths = BTreeSet::from([1, 8, 16, 32, 64]);
    for body in module.functions.iter().filter_map(|function| function.body.as_ref()?.as_ref().ok()) {
        let mut types: Vec<_> = body.values.iter().map(|value| &value.ty).collect();
        for block in &body.blocks {
            let operands = block.instructions.iter().flat_map(|instruction| instruction.kind.operands());
            types.extend(operands.chain(block.terminator.operand()).map(|operand| body.type_of(operand)));
        }
        while let Some(ty) = types.pop() {
            types.extend(import::distinct_members(ty));
            match ty.element().zip(ty.lanes()) {
                // A mask is also tested, loaded and stored as integers of up to 64 of its lanes.
                Some((Element::BOOL, lanes)) => widths.extend([lanes.min % 64]),
                Some((element, _)) => widths.extend([element.bits()]),
                None => {}
            }
        }
    }
    widths.into_iter().filter(|width| (1..=64).contains(width)).collect()
}
