//! Chooses layouts and instructions for a whole function at once.
//!
//! A function is read into one e-graph. Rewrites add equal values, the forms that each type can take, and every way
//! that a rule offers to make a value in a layout. The extractor then picks the cheapest consistent set of ways and
//! conversions, and they are built as machine code over virtual registers.

mod choices;
mod decision;
mod derive;
mod dot;
mod explain;
mod extract;
mod forms;
mod graph;
mod idioms;
mod moves;
mod plan;
mod policy;
mod preference;
mod price;
mod rewrite;
mod routes;
mod rules;

use std::collections::BTreeSet;
use std::sync::Arc;

use lanelaw_codegen::select;
use lanelaw_codegen::ssa;
use lanelaw_model::rule::Rule;
use lanelaw_model::target::Target;
use lanelaw_spec::abi::Abi;
use lanelaw_spec::diagnostic::Diagnostic;
use lanelaw_spec::ir::{Function, Kind, Module};
use lanelaw_spec::types::Element;

pub use derive::derive;
pub use extract::DEFAULT_BUDGET;
pub use lanelaw_codegen::{
    ExplainedConversion, ExplainedLayout, ExplainedValue, Explanation, Made, Policy, Symbols, define,
};

use choices::Choices;
use decision::Decision;
use rules::Rules;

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
    rules: Arc<Rules>,
}

impl Search {
    /// The rules must be proved, and instantiated for the [`widths`] of the functions to be lowered.
    pub fn new(target: &'static Target, rules: impl IntoIterator<Item = Rule>) -> Search {
        Search::preferring(target, rules, u32::MAX)
    }

    /// A search that computes in no register of over `bits` bits where a narrower one exists. Values still cross calls
    /// in the registers that the ABI names.
    pub fn preferring(target: &'static Target, rules: impl IntoIterator<Item = Rule>, bits: u32) -> Search {
        Search { rules: Arc::new(Rules::new(target, rules, bits)) }
    }

    /// Selects instructions for a function of the module that `symbols` describes.
    pub fn lower(&self, symbols: &Symbols, function: &Function, options: Options) -> Result<ssa::Function, Diagnostic> {
        self.decide(symbols, function, options, |decision| {
            plan::plan(&decision).assemble(&self.rules.catalog, function, decision.skeleton)
        })
    }

    /// Says what [`Search::lower`] would choose.
    pub fn explain(&self, symbols: &Symbols, function: &Function, options: Options) -> Result<Explanation, Diagnostic> {
        self.decide(symbols, function, options, |decision| {
            let decision @ &Decision { graph, skeleton, choices, .. } = &decision.priced();
            let node_by_node = Decision::new(graph, skeleton, choices, Policy::NodeByNode, options.budget);
            Ok(explain::explain(function, decision, node_by_node.ok().as_ref()))
        })
    }

    /// The e-graph, and that choice, for Graphviz.
    pub fn dot(&self, symbols: &Symbols, function: &Function, options: Options) -> Result<String, Diagnostic> {
        self.decide(symbols, function, options, |decision| Ok(dot::dot(&function.name, &decision.priced())))
    }

    fn decide<T>(
        &self,
        symbols: &Symbols,
        function: &Function,
        options: Options,
        then: impl FnOnce(Decision) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        lanelaw_spec::term::scope(|| {
            let (dag, skeleton) = select::import(&self.rules.catalog, options.abi, symbols, function)?;
            let mut graph = graph::new(&self.rules, &dag, &skeleton);
            rewrite::saturate(&mut graph);
            let choices = Choices::new(&graph, &skeleton);
            then(Decision::new(&graph, &skeleton, &choices, options.policy, options.budget)?)
        })
    }
}

/// The integer widths that rules must be instantiated at to lower a module.
pub fn widths(module: &Module) -> Vec<u32> {
    let mut widths = BTreeSet::from([1, 8, 16, 32, 64]);
    for body in module.functions.iter().filter_map(|function| function.body.as_ref()?.as_ref().ok()) {
        body.values.iter().for_each(|value| select::add_widths(&value.ty, &mut widths));
        // A comparison of a reduction may become a mask.
        for instruction in body.instructions() {
            if let Kind::Reduce { vector, .. } = &instruction.kind {
                select::add_widths(&body.type_of(vector).with_element(Element::BOOL), &mut widths);
            }
        }
        for block in &body.blocks {
            let operands = block.instructions.iter().flat_map(|instruction| instruction.kind.operands());
            operands.chain(block.terminator.operand()).for_each(|it| select::add_widths(body.type_of(it), &mut widths));
        }
    }
    widths.into_iter().filter(|width| (1..=64).contains(width)).collect()
}
