//! One function and its assembly, with what attempts at its proof have learnt so far.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use lanelaw_model::assembly::{Assembly, Decoder, Step};
use lanelaw_model::target::Target;
use lanelaw_spec::abi::{Abi, Plan, Refusal};
use lanelaw_spec::ir::{Body, Function, Module, Signature};
use rustc_hash::FxHashMap;

use super::Options;
use super::claims::Judge;
use super::loops::Changed;
use super::machine::{Crossing, Zone};
use super::source::Origins;

pub struct Task<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub body: &'a Body,
    pub origins: Origins,
    /// The functions that the source calls by name.
    pub callees: BTreeSet<String>,
    pub target: &'static Target,
    pub abi: Abi,
    pub plan: Plan,
    pub assembly: &'a Assembly,
    /// The function's first statement.
    pub entry: usize,
    pub decoder: &'a Decoder<'static>,
    pub options: &'a Options,
    pub judge: Judge,

    /// These three are by statement.
    pub decoded: RefCell<FxHashMap<usize, Option<Decoded>>>,
    pub changes: RefCell<FxHashMap<usize, Changed>>,
    pub alignments: RefCell<FxHashMap<usize, (u64, u64)>>,
    /// By the first statement of packets in which rounds overlap.
    pub crossings: RefCell<FxHashMap<(usize, Zone), Crossing>>,
    pub trusted: RefCell<BTreeSet<String>>,
    /// Whether a path was left at the bound.
    pub is_bounded: Cell<bool>,
}

/// The plan of a call. No other module sees a function that is internal, so there a convention that is not known may
/// be taken for C's, if every call does so.
pub fn plan(module: &Module, abi: Abi, name: Option<&str>, signature: &Signature) -> Result<Plan, Refusal> {
    let abi = name.map_or(abi, |name| abi.named(name));
    let is_internal =
        name.and_then(|name| module.function(name)).is_some_and(|it| it.linkage == lanelaw_spec::ir::Linkage::Internal);
    abi.plan(signature).or_else(|refusal| {
        if is_internal { abi.plan(&Signature { convention: None, ..signature.clone() }) } else { Err(refusal) }
    })
}

impl Task<'_> {
    pub fn plan_for(&self, name: Option<&str>, signature: &Signature) -> Result<Plan, Refusal> {
        plan(self.module, self.abi, name, signature)
    }
}

pub type Decoded = Rc<(Step, usize)>;
