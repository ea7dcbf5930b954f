//! Builds the machine code that follows from a plan.

use std::ops::Range;

use lanelaw_model::invariant::Part;
use lanelaw_model::register::{ClassId, Register};
use lanelaw_spec::diagnostic::Diagnostic;
use lanelaw_spec::ir::{self, Function};

use super::method::constant;
use super::skeleton::{Binding, Bound, Call, Callee, Exit, Terms};
use super::{
    Catalog, Held, Id, Job, Method, Origin, Plan, Planner, Purpose, Skeleton, Source, Step, StepId, append, within,
};
use crate::build::{Builder, Operands};
use crate::ssa::{self, BlockId, Operand};

impl Plan<'_> {
    pub fn assemble(
        &self,
        catalog: &Catalog,
        function: &Function,
        skeleton: &Skeleton,
    ) -> Result<ssa::Function, Diagnostic> {
        let assembled = Builder::with(catalog.target, |builder| {
            let count = self.steps.len();
            let assembler = Assembler {
                plan: self,
                skeleton,
                planner: Planner::new(catalog, Purpose::Emit),
                builder,
                registers: vec![0..0; count],
                parts: Vec::with_capacity(3 * count),
                runs: Vec::with_capacity(4),
                operands: Vec::with_capacity(4),
                results: Vec::with_capacity(8),
                origins: Vec::with_capacity(count),
            };
            assembler.function(function)
        });
        let failed = "internal error: the chosen code failed its own check";
        assembled.ok_or_else(|| Diagnostic::unsupported(function.position, failed))
    }

    /// The steps that make code, each after its block and its order there.
    fn in_order(&self) -> Vec<(u32, u32, StepId)> {
        let mut order = Vec::with_capacity(self.steps.len());
        for (index, Step { method, place, .. }) in self.steps.iter().enumerate() {
            if !matches!(method, Method::Given | Method::Phi(_)) {
                order.push((place.block as u32, place.order, StepId::new(index)));
            }
        }
        order.sort_by_key(|&(block, order, _)| u64::from(block) << u32::BITS | u64::from(order));
        order
    }
}

struct Assembler<'a> {
    plan: &'a Plan<'a>,
    skeleton: &'a Skeleton,
    planner: Planner<'a>,
    builder: &'a mut Builder,
    /// Of each step's result, or of what it hands over.
    registers: Vec<Range<u32>>,
    parts: Vec<Operand>,
    /// Of each operand of the step being built, and of its result.
    runs: Vec<Range<usize>>,
    operands: Vec<Held>,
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
            let own = rest.split_off(..rest.partition_point(|step| step.0 as usize == block))?;
            self.builder.expect(own.len());
            blocks.push(self.block(block, own.iter().map(|step| step.2))?);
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

    fn block(&mut self, block: usize, steps: impl Iterator<Item = StepId>) -> Option<ssa::Block> {
        let (plan, source, mut parameters) = (self.plan, &self.skeleton.blocks[block], Vec::new());
        for phi in self.phis(block) {
            let Step { ty, result, .. } = plan.steps[phi.index()];
            self.registers[phi.index()] = self.fresh(result?.class, result?.parts(ty.lanes));
            parameters.extend(self.values(phi));
        }

        let (mut calls, mut branch) = (source.calls.iter().peekable(), None);
        for id in steps {
            let step = &plan.steps[id.index()];
            while let Some(call) = calls.next_if(|call| call.order < step.place.order) {
                self.call(call);
            }
            self.runs.clear();
            for source in plan.sources(step) {
                let run = self.operand(source);
                self.runs.push(run);
            }
            // A rule knows the layouts of its own operands.
            self.operands.clear();
            if !matches!(step.method, Method::Rule { .. }) {
                self.operands.extend(plan.operands(step));
            }
            let operands = Operands { parts: &self.parts, runs: &self.runs };
            match &plan.job(step, &self.operands) {
                Job { method: Method::Rule { rule, .. }, result: None, constants, .. } => {
                    branch = Some(self.builder.branch(&self.planner.prepared(rule).on(operands, constants)));
                }
                job => self.planner.build(self.builder, job, operands, &mut self.results)?,
            }
            self.registers[id.index()] = self.keep_results();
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
                    let Some(step) = self.plan.made[node.index()] else { continue };
                    let Step { ty, result: Some(layout), .. } = self.plan.steps[step.index()] else { continue };
                    let value: String = body.values[phi].name.escape_default().collect();
                    let part = |number| Part { value: value.clone(), member, bits: ty.bits, layout, number };
                    parts.extend(self.values(step).zip((0..).map(part)));
                }
            }
        }
        parts.sort_unstable_by_key(|part| part.0);
        parts
    }

    fn keep_results(&mut self) -> Range<u32> {
        let kept = append(&mut self.parts, &self.results);
        self.results.clear();
        kept
    }

    fn fresh(&mut self, class: ClassId, count: usize) -> Range<u32> {
        let start = self.parts.len() as u32;
        (0..count).for_each(|_| self.parts.push(Operand::Register(self.builder.value(class))));
        start..self.parts.len() as u32
    }

    fn values(&self, step: StepId) -> impl Iterator<Item = ssa::Value> {
        values(within(&self.parts, &self.registers[step.index()]))
    }

    /// The steps of those phis of a block that are used.
    fn phis(&self, block: usize) -> impl Iterator<Item = StepId> + use<'a> {
        let made = &self.plan.made;
        self.skeleton.blocks[block].phis.iter().filter_map(|phi| made[phi.index()])
    }

    fn edge(&mut self, from: usize, to: usize) -> Option<Vec<ssa::Value>> {
        let (plan, mut arguments) = (self.plan, Vec::new());
        for phi in self.phis(to) {
            let incoming = plan.sources(&plan.steps[phi.index()]);
            let parts = self.operand(&incoming[incoming.binary_search_by_key(&from, |it| it.block as usize).ok()?]);
            arguments.extend(values(&self.parts[parts]));
        }
        Some(arguments)
    }

    #[inline]
    fn operand(&mut self, source: &Source) -> Range<usize> {
        let Held { ty, layout, constant: lanes } = match source.origin {
            Origin::Step(step) => {
                let Range { start, end } = self.registers[step.index()];
                return start as usize..end as usize;
            }
            Origin::Held(index) => &self.plan.held[index as usize],
        };
        let start = self.parts.len();
        constant(
            self.builder,
            lanes.as_ref().expect("what no step makes is a constant"),
            *ty,
            *layout,
            &mut self.parts,
        );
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
        for Binding { node, class, registers } in bound {
            let parts = self.fresh(*class, registers.len());
            defined.extend(values(within(&self.parts, &parts)).zip(registers.iter().copied()));
            if let Some(step) = self.plan.made[node.index()] {
                self.registers[step.index()] = parts;
            }
        }
        defined
    }

    fn bind(&self, Binding { node, registers, .. }: &Binding) -> impl Iterator<Item = (ssa::Value, Register)> {
        self.passed(*node).zip(registers.iter().copied())
    }

    fn passed(&self, pass: Id) -> impl Iterator<Item = ssa::Value> {
        self.values(self.plan.made[pass.index()].expect("what is handed over is made"))
    }
}
