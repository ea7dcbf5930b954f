//! Builds the machine code that an extraction chose.

use egg::Id;
use lanelaw_codegen::build::{Arguments, Builder};
use lanelaw_codegen::ssa::{self, BlockId, Operand};
use lanelaw_model::register::Register;
use lanelaw_spec::ir::Function;
use rustc_hash::FxHashMap;

use crate::choices::Way;
use crate::decision::Decision;
use crate::extract::Conversion;
use crate::graph::Kind;
use crate::method::{Held, Job, Method, Parts, Planner, constant};
use crate::skeleton::{Bound, Call, Callee, Exit};

struct Emitter<'a, 'c> {
    decision: &'a Decision<'a>,
    planner: &'a mut Planner<'c>,
    builder: Builder<'static>,
    /// The registers that a value has in a layout from a block on, in all that the block dominates.
    held: FxHashMap<(usize, usize, usize), Parts>,
    /// The registers of each class that the ABI or a phi defines, or that is handed over.
    ends: FxHashMap<Id, Parts>,
    /// By block, then value.
    conversions: FxHashMap<usize, FxHashMap<usize, Vec<Conversion>>>,
}

/// `None` means that a synthesized shuffle failed its check.
pub fn emit(function: &Function, decision: &Decision, planner: &mut Planner) -> Option<ssa::Function> {
    let (skeleton, values) = (decision.skeleton, &decision.choices.values);
    let builder = Builder::new(decision.graph.analysis.catalog.target);
    let (held, ends, conversions) = Default::default();
    let mut emitter = Emitter { decision, planner, builder, held, ends, conversions };
    for &conversion in &decision.solution.conversions {
        emitter.conversions.entry(conversion.site).or_default().entry(conversion.value).or_default().push(conversion);
    }
    let mut made = vec![Vec::new(); skeleton.blocks.len()];
    for index in (0..values.len()).filter(|&index| decision.way(index).is_some()) {
        made[values[index].place.block].push(index);
    }

    let parameters = emitter.define(&skeleton.parameters);
    let blocks = made.iter().enumerate().map(|(block, made)| emitter.block(block, made)).collect::<Option<_>>()?;
    Some(ssa::Function {
        name: function.name.clone(),
        linkage: function.linkage,
        values: emitter.builder.into_values(),
        slots: skeleton.slots.clone(),
        parameters,
        preserved: skeleton.preserved.clone(),
        red_zone: skeleton.red_zone,
        blocks,
    })
}

fn registers(parts: &[Operand]) -> impl Iterator<Item = ssa::Value> {
    parts.iter().map(|part| match part {
        Operand::Register(value) => *value,
        _ => unreachable!("phis and the ABI have no address layout"),
    })
}

impl<'a> Emitter<'a, '_> {
    fn block(&mut self, block: usize, made: &[usize]) -> Option<ssa::Block> {
        let (decision, values) = (self.decision, &self.decision.choices.values);
        let source = &decision.skeleton.blocks[block];
        let mut parameters = Vec::new();
        for (index, way) in self.phis(block) {
            let layout = way.result?;
            let parts = (0..layout.parts(values[index].ty.lanes)).map(|_| self.builder.value(layout.class));
            let parts: Parts = parts.map(Operand::Register).collect();
            parameters.extend(registers(&parts));
            self.ends.insert(values[index].class, parts);
        }

        let mut earlier: Vec<usize> =
            self.conversions.get(&block).into_iter().flat_map(|here| here.keys().copied()).collect();
        earlier.retain(|&index| values[index].place.block != block);
        earlier.sort_unstable();
        earlier.into_iter().try_for_each(|index| self.convert_here(index, block))?;

        let (mut calls, mut branch) = (source.calls.iter().peekable(), None);
        for &index in made {
            while let Some(call) = calls.next_if(|call| call.order < values[index].place.order) {
                self.call(call);
            }
            match decision.way(index)? {
                way @ Way { method: Method::Rule { rule, constants, .. }, result: None, .. } => {
                    let inputs = self.operands(way)?.concat();
                    let arguments = Arguments { inputs: &inputs, constants, memory: None };
                    branch = Some(self.builder.branch(&rule.statement.sequence, arguments));
                }
                way => self.make(index, way, block)?,
            }
        }
        calls.for_each(|call| self.call(call));

        let exit = match &source.exit {
            Exit::Jump(to) => ssa::Exit::Jump(BlockId::new(*to), self.edge(block, *to)?),
            Exit::Branch { then, otherwise } => {
                let (instruction, inputs) = branch?;
                ssa::Exit::Branch {
                    instruction,
                    inputs,
                    then: BlockId::new(*then),
                    otherwise: BlockId::new(*otherwise),
                }
            }
            Exit::Return(results) => ssa::Exit::Return(self.bind(results)),
            Exit::Unreachable => ssa::Exit::Unreachable,
        };
        let statements = self.builder.end_block();
        Some(ssa::Block { name: source.name.clone(), weight: source.weight, parameters, statements, exit })
    }

    /// The phis of a block that are used.
    fn phis(&self, block: usize) -> Vec<(usize, &'a Way)> {
        let decision = self.decision;
        let used = |&phi: &Id| decision.position(phi).and_then(|index| Some((index, decision.way(index)?)));
        decision.skeleton.blocks[block].phis.iter().filter_map(used).collect()
    }

    fn edge(&mut self, from: usize, to: usize) -> Option<Vec<ssa::Value>> {
        let mut arguments = Vec::new();
        for (_, way) in self.phis(to) {
            let incoming = way.sources.iter().position(|source| source.1 == from)?;
            arguments.extend(registers(&self.operand(&way.operands[incoming], way.sources[incoming])?));
        }
        Some(arguments)
    }

    fn make(&mut self, index: usize, way: &Way, block: usize) -> Option<()> {
        let value = &self.decision.choices.values[index];
        let parts = match way.method {
            Method::Given | Method::Phi(_) => self.ends[&value.class].clone(),
            _ => {
                let operands = self.operands(way)?;
                self.planner.emit(&mut self.builder, way.job(value.ty), &operands)?
            }
        };
        let Some(layout) = way.result else {
            self.ends.insert(value.class, parts);
            return Some(());
        };
        let made = value.conversions.index(layout)?;
        let kept = self.decision.question.homes[index].unwrap_or(made);
        let parts = self.convert(index, parts, made, kept)?;
        self.held.insert((index, kept, block), parts);
        self.convert_here(index, block)
    }

    /// Makes the conversions of a value that the extraction placed in this block, each after those that it follows.
    fn convert_here(&mut self, index: usize, block: usize) -> Option<()> {
        let mut waiting = self.conversions.get_mut(&block).and_then(|here| here.remove(&index)).unwrap_or_default();
        while !waiting.is_empty() {
            let ready = waiting.iter().position(|conversion| self.find(index, conversion.from, block).is_some())?;
            let Conversion { from, to, .. } = waiting.remove(ready);
            let parts = self.step(index, self.find(index, from, block)?, from, to)?;
            self.held.insert((index, to, block), parts);
        }
        Some(())
    }

    fn convert(&mut self, index: usize, mut parts: Parts, mut from: usize, to: usize) -> Option<Parts> {
        for next in self.decision.choices.values[index].conversions.routes.path(from, to)? {
            (parts, from) = (self.step(index, parts, from, next)?, next);
        }
        Some(parts)
    }

    fn step(&mut self, index: usize, parts: Parts, from: usize, to: usize) -> Option<Parts> {
        let conversions = &self.decision.choices.values[index].conversions;
        let (ty, layouts) = (conversions.ty, &conversions.layouts);
        let operands = &[Held { ty, layout: layouts[from], constant: None }];
        let job = Job { method: &conversions.steps[&(from, to)].1, ty, result: Some(layouts[to]), operands };
        self.planner.emit(&mut self.builder, job, &[parts])
    }

    /// A value's registers in a layout, from the nearest block that has them.
    fn find(&self, index: usize, layout: usize, block: usize) -> Option<Parts> {
        let (blocks, own) = (&self.decision.skeleton.blocks, self.decision.choices.values[index].place.block);
        let mut dominators = std::iter::successors(Some(block), |&block| blocks[block].dominator);
        let at = |block| self.held.get(&(index, layout, block));
        at(own).or_else(|| dominators.find_map(at)).cloned()
    }

    fn operands(&mut self, way: &Way) -> Option<Vec<Parts>> {
        way.operands.iter().zip(&way.sources).map(|(held, &source)| self.operand(held, source)).collect()
    }

    fn operand(&mut self, held: &Held, (class, block): (Id, usize)) -> Option<Parts> {
        if let Some(lanes) = &held.constant {
            return Some(constant(&mut self.builder, lanes, held.ty, held.layout));
        }
        let index = self.decision.position(class)?;
        let wanted = self.decision.choices.values[index].conversions.index(held.layout)?;
        let kept = self.decision.question.homes[index].unwrap_or(wanted);
        self.convert(index, self.find(index, kept, block)?, kept, wanted)
    }

    fn call(&mut self, call: &Call) {
        let callee = match &call.callee {
            Callee::Direct(symbol) => ssa::Callee::Direct(symbol.clone()),
            Callee::Indirect(pass) => ssa::Callee::Indirect(self.end(*pass)[0]),
        };
        let (arguments, results) = (self.bind(&call.arguments), self.define(&call.results));
        let Call { stack_bytes, stack_alignment, .. } = *call;
        self.builder.call(ssa::Call {
            callee,
            arguments,
            results,
            stack_bytes,
            stack_alignment,
            preserved: call.preserved.clone(),
        });
    }

    /// Makes values for what arrives in registers.
    fn define(&mut self, bound: &Bound) -> Vec<(ssa::Value, Register)> {
        for (class, registers) in bound {
            let class = self.decision.graph.find(*class);
            if let Kind::Given(_, layout) = self.decision.graph[class].nodes[0].kind {
                let parts = registers.iter().map(|_| Operand::Register(self.builder.value(layout.class))).collect();
                self.ends.insert(class, parts);
            }
        }
        self.bind(bound)
    }

    fn bind(&self, bound: &Bound) -> Vec<(ssa::Value, Register)> {
        bound
            .iter()
            .flat_map(|(class, registers)| self.end(*class).into_iter().zip(registers.iter().copied()))
            .collect()
    }

    fn end(&self, class: Id) -> Vec<ssa::Value> {
        registers(&self.ends[&self.decision.graph.find(class)]).collect()
    }
}
