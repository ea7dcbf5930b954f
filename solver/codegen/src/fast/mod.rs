//! The fast path: layouts and instructions for a whole function, from the derived tables.
//!
//! It knows no operation and no target. `survey` goes forward, and has `price` find what each value would cost in each
//! layout. `choose` goes back, and gives each the way that suits its users best. `rounds` does this up to
//! four times, and `blend` keeps the best of each by its `bill`. `place` writes that out, with the conversions that
//! `convert` finds.

mod bill;
mod blend;
mod cheapest;
mod choices;
mod choose;
mod convert;
mod costs;
mod credit;
mod equals;
mod ledger;
mod lineage;
mod losses;
mod menu;
mod offered;
mod place;
mod price;
mod rounds;
mod space;
mod surprises;
mod survey;
pub mod tables;
mod value;

use lanelaw_model::processor;
use lanelaw_model::program::{self, Program};
use lanelaw_model::target::Target;
use lanelaw_spec::abi::Abi;
use lanelaw_spec::diagnostic::Diagnostic;
use lanelaw_spec::ir::{Function, Module, SECTION};

use crate::calls::Calls;
use crate::select::{self, Plan, Policy, Purpose, Skeleton};
use crate::{Explanation, Finisher, Symbols, define, ssa};
use menu::Menus;
use survey::Survey;

/// Lowers functions for one target, on any number of threads. Making one costs next to nothing.
///
/// It keeps the table rows that it has fitted to each type, and the code that it has synthesized for each shuffle and
/// constant, for as long as it lives. So a program that compiles without end should make a new one now and then. What
/// it gives for a function never depends on those that went before.
///
/// The target and the preferred width are the compiler's own, whatever a function's attributes say.
/// [`processor::for_function`] and [`processor::preferred_bits`] read those.
pub struct Compiler {
    menus: Menus,
    finisher: Finisher<'static>,
    policy: Policy,
}

fn marked(Symbols { marks, .. }: &Symbols, functions: Vec<program::Function>, data: Vec<program::Data>) -> Program {
    let names = functions.iter().flat_map(|function| marks.in_function(function)).chain(marks.in_data(&data));
    Program { marks: marks.list(names.collect()), functions, data }
}

impl Compiler {
    /// A compiler that uses all of the target's registers.
    pub fn new(target: &'static Target) -> Compiler {
        Compiler::preferring(target, u32::MAX)
    }

    /// A compiler that computes in no register of over `bits` bits where a narrower one exists. Values still cross
    /// calls in the registers that the ABI names.
    pub fn preferring(target: &'static Target, bits: u32) -> Compiler {
        let menus = Menus::new(target, select::too_wide(target, bits));
        Compiler { menus, finisher: Finisher::new(target), policy: Policy::Global }
    }

    /// The same compiler, choosing layouts by another policy than [`Policy::Global`].
    pub fn with_policy(self, policy: Policy) -> Compiler {
        Compiler { policy, ..self }
    }

    /// What decides where a function's values go, and those of its calls, by the module's triple and its front end.
    pub fn abi(&self, module: &Module, function: &Function) -> Abi {
        let abi = processor::situated(self.menus.catalog.target.abi, module.triple.as_deref(), Some(function));
        abi.under(module.authority())
    }

    /// Validates a module, and lowers all its functions and variables, each under [`Compiler::abi`]. It refuses a module
    /// that lacks a definition which it was read with, or that has a call whose two sides would disagree.
    pub fn program(&self, module: &Module) -> Result<Program, Diagnostic> {
        lanelaw_spec::validate_for(module, self.menus.catalog.target.pointer_bits)?;
        module.left_out.first().cloned().map_or(Ok(()), Err)?;
        let (symbols, abi_of) = (Symbols::new(module), |function: &Function| Some(self.abi(module, function)));
        let calls = Calls::new(module, &symbols.plans, &abi_of);
        let lower = |function| {
            let abi = self.abi(module, function);
            calls.check(function, abi, |_| {}).and(has_no_section(function))?;
            self.lower(&symbols, function, abi)
        };
        let data = module.globals.iter().filter_map(|global| define(global).transpose()).collect::<Result<_, _>>()?;
        let defined = module.functions.iter().filter(|function| function.body.is_some());
        Ok(marked(&symbols, defined.map(lower).collect::<Result<_, _>>()?, data))
    }

    /// The layout and the rule that each value gets, and what node-by-node choice from the same tables would cost.
    pub fn explain(&self, symbols: &Symbols, function: &Function, abi: Abi) -> Result<Explanation, Diagnostic> {
        let explain = |policy| {
            self.decide(symbols, (function, abi), policy, |plan, skeleton| {
                plan.assemble(&self.menus.catalog, function, skeleton)?;
                Ok(plan.explain(&self.menus.catalog, function, skeleton, |_| Vec::new()))
            })
        };
        let own = explain(self.policy)?;
        let node_by_node_cost = match self.policy {
            Policy::Global => explain(Policy::NodeByNode).ok().map(|other| other.cost),
            Policy::NodeByNode => Some(own.cost),
        };
        Ok(Explanation { node_by_node_cost, ..own })
    }

    /// Machine instructions over virtual registers, for a compiler that has an allocator of its own.
    pub fn select(&self, symbols: &Symbols, function: &Function, abi: Abi) -> Result<ssa::Function, Diagnostic> {
        self.decide(symbols, (function, abi), self.policy, |plan, skeleton| {
            plan.assemble(&self.menus.catalog, function, skeleton)
        })
    }

    /// Machine instructions over physical registers, with the frame laid out.
    pub fn lower(&self, symbols: &Symbols, function: &Function, abi: Abi) -> Result<program::Function, Diagnostic> {
        self.finish(symbols, (function, abi), self.select_for_own_allocator(symbols, (function, abi))?)
    }

    /// What [`Compiler::lower`] gives for each. For a dozen or two small functions it is a little faster, as the code of
    /// each stage stays in the processor's caches.
    pub fn lower_each(
        &self,
        symbols: &Symbols,
        functions: &[(&Function, Abi)],
    ) -> Vec<Result<program::Function, Diagnostic>> {
        let selected = Vec::from_iter(functions.iter().map(|&source| self.select_for_own_allocator(symbols, source)));
        selected.into_iter().zip(functions).map(|(selected, &source)| self.finish(symbols, source, selected?)).collect()
    }

    /// A file of GNU assembly that defines the function and nothing else. If it uses an internal symbol, only a
    /// [`Compiler::program`] will link.
    pub fn assembly(&self, symbols: &Symbols, function: &Function, abi: Abi) -> Result<String, Diagnostic> {
        has_no_section(function)?;
        let program = marked(symbols, vec![self.lower(symbols, function, abi)?], Vec::new());
        Ok(crate::print(&program, self.menus.catalog.target))
    }

    fn select_for_own_allocator(
        &self,
        symbols: &Symbols,
        (function, abi): (&Function, Abi),
    ) -> Result<ssa::Function, Diagnostic> {
        processor::check_registers(function)?;
        self.select(symbols, function, abi)
    }

    fn finish(
        &self,
        symbols: &Symbols,
        (function, abi): (&Function, Abi),
        selected: ssa::Function,
    ) -> Result<program::Function, Diagnostic> {
        let finished = match self.finisher.first(selected) {
            Err(crate::Error::Unsupported(_)) => self.finisher.best(self.select(symbols, function, abi)?),
            finished => finished,
        };
        finished.map_err(|error| Diagnostic::unsupported(function.position, error.to_string()))
    }

    fn decide<T>(
        &self,
        symbols: &Symbols,
        (function, abi): (&Function, Abi),
        policy: Policy,
        then: impl Fn(&Plan, &Skeleton) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        let attempt = |purpose| {
            let (dag, skeleton) = select::import(&self.menus.catalog, abi, symbols, function)?;
            let plan = rounds::plan(Survey::new(&self.menus, dag, &skeleton, purpose), policy)?;
            then(&plan, &skeleton)
        };
        // A shuffle whose cost was only guessed may turn out to have no code, and a layout no route to a later user.
        lanelaw_spec::term::scope(|| attempt(Purpose::Estimate).or_else(|_| attempt(Purpose::Price)))
    }
}

/// A [`Program`] cannot say where a function goes.
fn has_no_section(function: &Function) -> Result<(), Diagnostic> {
    let refusal = |_| Err(Diagnostic::unsupported(function.position, "`section` is not supported"));
    function.attribute(SECTION).map_or(Ok(()), refusal)
}
