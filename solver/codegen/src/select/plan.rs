//! What was chosen for a function, in either mode, and the machine code that follows from it.

use std::borrow::Cow;
use std::ops::Range;

use lanelaw_model::invariant::Part;
use lanelaw_model::layout::Layout;
use lanelaw_model::register::Register;
use lanelaw_spec::diagnostic::Diagnostic;
use lanelaw_spec::ir::{self, Function};
use lanelaw_spec::term::Term;

use super::method::constant;
use super::skeleton::{Bound, Call, Callee, Exit, Registers, Terms};
use super::{Catalog, Dag, Held, Id, Job, Kind, Method, Place, Planner, Purpose, Skeleton, Ty};
use crate::build::{Builder, Operands};
use crate::ssa::{self, BlockId, Operand};

#[derive(Default)]
pub struct Plan<'a> {
    /// Each after those that it reads, but for a phi.
    pub steps: Vec<Step<'a>>,
    pub operands: Vec<Held>,
    /// For each of those operands.
    pub sources: Vec<Source>,
    pub constants: Vec<Term>,
    /// For each imported node, the step that makes it, if one does.
    pub made: Vec<Option<u32>>,
}

/// Makes a value, or converts one.
pub struct Step<'a> {
    pub method: Cow<'a, Method>,
    pub ty: Ty,
    pub result: Option<Layout>,
    pub place: Place,
    pub operands: Range<usize>,
    pub constants: Range<usize>,
    /// For a conversion, the step that made the value.
    pub converts: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct Source {
    /// Of no meaning for a constant.
    pub step: u32,
    /// The step's own block, or for a phi the one at whose end the operand is handed over.
    pub block: usize,
}

impl<'a> Plan<'a> {
    pub fn job<'p>(&'p self, step: &'p Step) -> Job<'p> {
        let (constants, operands) = (&self.constants[step.constants.clone()], &self.operands[step.operands.clone()]);
        Job { method: &step.method, constants, ty: step.ty, result: step.result, operands }
    }

    /// What a step costs in one call, found by building it. `None` if it has no code.
    pub fn price(&self, catalog: &Catalog, skeleton: &Skeleton, step: &Step) -> Option<u64> {
        let often = |block: usize| skeleton.blocks[block].weight;
        let handed = |at: usize| {
            u64::from(Planner::handing_on(&step.method, &self.operands[at])) * often(self.sources[at].block)
        };
        let own = Planner::new(catalog, Purpose::Price).cost(self.job(step))?;
        Some(u64::from(own) * often(step.place.block) + step.operands.clone().map(handed).sum::<u64>())
    }

    /// Adds a step that takes the result of another to a new layout, in a block that the other's dominates.
    pub fn convert(&mut self, from: u32, method: &'a Method, to: Layout, block: usize) -> u32 {
        let Step { ty, result, place, converts, .. } = self.steps[from as usize];
        let place = if block == place.block { place } else { Place { order: 0, block, ..place } };
        self.operands.push(Held { ty, layout: result.expect("an effect is not converted"), constant: None });
        self.sources.push(Source { step: from, block });
        let (method, operands) = (Cow::Borrowed(method), self.operands.len() - 1..self.operands.len());
        let converts = converts.or(Some(from));
        self.steps.push(Step { method, ty, result: Some(to), place, operands, constants: 0..0, converts });
        self.steps.len() as u32 - 1
    }

    pub fn assemble(
        &self,
        catalog: &Catalog,
        function: &Function,
        dag: &Dag,
        skeleton: &Skeleton,
    ) -> Result<ssa::Function, Diagnostic> {
        let assembled = Builder::with(catalog.target, |builder| {
            let (planner, count) = (Planner::new(catalog, Purpose::Emit), self.steps.len());
            let (registers, parts) = (vec![0..0; count], Vec::with_capacity(3 * count));
            let (runs, results, origins) = (Vec::with_capacity(4), Vec::with_capacity(8), Vec::with_capacity(count));
            Assembler { plan: self, dag, skeleton, planner, builder, registers, parts, runs, results, origins }
                .function(function)
        });
        let failed = "internal error: the chosen code failed its own check";
        assembled.ok_or_else(|| Diagnostic::unsupported(function.position, failed))
    }

    /// The steps that make code, each after one number that has its block above its order there.
    fn in_order(&self) -> Vec<(u64, u32)> {
        let mut order = Vec::with_capacity(self.steps.len());
        for (Step { method, place, .. }, index) in self.steps.iter().zip(0..) {
            if !matches!(**method, Method::Given | Method::Phi(_)) {
                order.push(((place.block as u64) << u32::BITS | u64::from(place.order), index));
            }
        }
        order.sort_by_key(|step| step.0);
        order
    }
}

struct Assembler<'a> {
    plan: &'a Plan<'a>,
    dag: &'a Dag,
    skeleton: &'a Skeleton,
    planner: Planner<'a>,
    builder: &'a mut Builder,
    /// Of each step's result, or of what it hands over.
    registers: Vec<Range<usize>>,
    parts: Vec<Operand>,
    /// Of each operand of the step being built, and of its result.
    runs: Vec<Range<usize>>,
    results: Vec<Operand>,
    origins: Vec<(ssa::Value, u32)>,
}

fn values(parts: &[Operand]) -> impl Iterator<Item = ssa::Value> {
    parts.iter().map(|part| part.value().expect("phis and the ABI have no address layout"))
}

impl<'a> Assembler<'a> {
    fn function(mut self, function: &Function) -> Option<ssa::Function> {
        let (skeleton, order) = (self.skeleton, self.plan.in_order());
        let (parameters, mut rest) = (self.define(&skeleton.parameters), &order[..]);
        let mut blocks = Vec::with_capacity(skeleton.blocks.len());
        for block in 0..skeleton.blocks.len() {
            let own = rest.split_off(..rest.partition_point(|step| step.0 >> u32::BITS == block as u64))?;
            self.builder.expect(own.len());
            blocks.push(self.block(block, own.iter().map(|step| step.1 as usize))?);
        }
        Some(ssa::Function {
            phis: self.phi_parts(function),
            origins: self.origins,
            name: function.name.clone(),
            linkage: function.linkage,
            values: self.builder.end_function(),
            slots: skeleton.slots.clone(),
            parameters,
            preserved: skeleton.preserved.clone(),
            red_zone: skeleton.red_zone,
            blocks,
        })
    }

    fn block(&mut self, block: usize, steps: impl Iterator<Item = usize>) -> Option<ssa::Block> {
        let (plan, source, mut parameters) = (self.plan, &self.skeleton.blocks[block], Vec::new());
        for index in self.phis(block) {
            let Step { ty, result, .. } = plan.steps[index];
            self.registers[index] = self.fresh(result?, result?.parts(ty.lanes));
            parameters.extend(self.values(index));
        }

        let (mut calls, mut branch) = (source.calls.iter().peekable(), None);
        for index in steps {
            let step = &plan.steps[index];
            while let Some(call) = calls.next_if(|call| call.order < step.place.order) {
                self.call(call);
            }
            self.runs.clear();
            for operand in step.operands.clone() {
                let run = self.operand(operand);
                self.runs.push(run);
            }
            let operands = Operands { parts: &self.parts, runs: &self.runs };
            match &plan.job(step) {
                Job { method: Method::Rule { rule, .. }, result: None, constants, .. } => {
                    branch = Some(self.builder.branch(&self.planner.prepared(rule).on(operands, constants)));
                }
                job => self.planner.build(self.builder, job, operands, &mut self.results)?,
            }
            self.registers[index] = self.keep_results();
            self.origins.push((self.builder.next_value(), step.place.position.line));
        }
        calls.for_each(|call| self.call(call));

        let exit = match source.exit {
            Exit::Jump(to) => ssa::Exit::Jump(BlockId::new(to), self.edge(block, to)?),
            Exit::Branch { then, otherwise } => {
                let (instruction, inputs) = branch?;
                ssa::Exit::Branch { instruction, inputs, then: BlockId::new(then), otherwise: BlockId::new(otherwise) }
            }
            Exit::Return(ref results) => ssa::Exit::Return(results.iter().flat_map(|bound| self.bind(bound)).collect()),
            Exit::Unreachable => ssa::Exit::Unreachable,
        };
        let statements = self.builder.end_block();
        Some(ssa::Block { name: source.name.clone(), weight: source.weight, parameters, statements, exit })
    }

    fn phi_parts(&self, function: &Function) -> Vec<(ssa::Value, Part)> {
        let mut parts = Vec::new();
        for body in function.body.iter().flatten() {
            let is_phi = |instruction: &&ir::Instruction| matches!(instruction.kind, ir::Kind::Phi(_));
            let phis = body.blocks.iter().flat_map(|block| block.instructions.iter().take_while(is_phi));
            for phi in phis.filter_map(|phi| Some(phi.result?.index())) {
                for (member, node) in self.skeleton.values[phi].iter().enumerate() {
                    let Some(step) = self.plan.made[node.index()].map(|step| step as usize) else { continue };
                    let Step { ty, result: Some(layout), .. } = self.plan.steps[step] else { continue };
                    let value: String = body.values[phi].name.escape_default().collect();
                    let part = |number| Part { value: value.clone(), member, bits: ty.bits, layout, number };
                    parts.extend(self.values(step).zip((0..).map(part)));
                }
            }
        }
        parts.sort_unstable_by_key(|part| part.0);
        parts
    }

    fn keep_results(&mut self) -> Range<usize> {
        let start = self.parts.len();
        self.results.iter().for_each(|&part| self.parts.push(part));
        self.results.clear();
        start..self.parts.len()
    }

    fn fresh(&mut self, layout: Layout, count: usize) -> Range<usize> {
        (0..count).for_each(|_| self.parts.push(Operand::Register(self.builder.value(layout.class))));
        self.parts.len() - count..self.parts.len()
    }

    fn values(&self, step: usize) -> impl Iterator<Item = ssa::Value> {
        values(&self.parts[self.registers[step].clone()])
    }

    /// The steps of those phis of a block that are used.
    fn phis(&self, block: usize) -> impl Iterator<Item = usize> + use<'a> {
        let made = &self.plan.made;
        self.skeleton.blocks[block].phis.iter().filter_map(|phi| Some(made[phi.index()]? as usize))
    }

    fn edge(&mut self, from: usize, to: usize) -> Option<Vec<ssa::Value>> {
        let (plan, mut arguments) = (self.plan, Vec::new());
        for phi in self.phis(to) {
            let incoming = plan.steps[phi].operands.clone();
            let place = plan.sources[incoming.clone()].binary_search_by_key(&from, |source| source.block).ok()?;
            let parts = self.operand(incoming.start + place);
            arguments.extend(values(&self.parts[parts]));
        }
        Some(arguments)
    }

    #[inline]
    fn operand(&mut self, index: usize) -> Range<usize> {
        let Held { ty, layout, constant: Some(lanes) } = &self.plan.operands[index] else {
            return self.registers[self.plan.sources[index].step as usize].clone();
        };
        let start = self.parts.len();
        constant(self.builder, lanes, *ty, *layout, &mut self.parts);
        start..self.parts.len()
    }

    fn call(&mut self, call: &Call) {
        let callee = match &call.callee {
            Callee::Direct(symbol) => ssa::Callee::Direct(symbol.clone()),
            Callee::Indirect(pass) => {
                ssa::Callee::Indirect(self.passed(*pass).next().expect("a pointer has a register"))
            }
        };
        let arguments = call.arguments.iter().flat_map(|bound| self.bind(bound)).collect();
        let Terms { ref signature, stack_bytes, stack_alignment, ref preserved } = *call.terms;
        let (results, signature, preserved) = (self.define(&call.results), signature.clone(), preserved.clone());
        self.builder.call(ssa::Call { callee, signature, arguments, results, stack_bytes, stack_alignment, preserved });
    }

    /// Makes values for what arrives in registers.
    fn define(&mut self, bound: &Bound) -> Vec<(ssa::Value, Register)> {
        let mut defined = Vec::with_capacity(bound.len());
        for (node, registers) in bound {
            let Kind::Given(_, layout) = self.dag[*node].kind else { unreachable!("what arrives is given") };
            let parts = self.fresh(layout, registers.len());
            defined.extend(values(&self.parts[parts.clone()]).zip(registers.iter().copied()));
            if let Some(step) = self.plan.made[node.index()] {
                self.registers[step as usize] = parts;
            }
        }
        defined
    }

    fn bind(&self, (pass, registers): &(Id, Registers)) -> impl Iterator<Item = (ssa::Value, Register)> {
        self.passed(*pass).zip(registers.iter().copied())
    }

    fn passed(&self, pass: Id) -> impl Iterator<Item = ssa::Value> {
        self.values(self.plan.made[pass.index()].expect("what is handed over is made") as usize)
    }
}
