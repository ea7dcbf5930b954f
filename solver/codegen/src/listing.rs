//! A function's assembly, with the line of the source that each instruction was selected for.

use lanelaw_model::instruction::InstructionId;
use lanelaw_model::program::{self, Op, Program};
use lanelaw_model::register::Register;
use lanelaw_model::target::Target;

use crate::allocated::{Allocated, Step};
use crate::print::print_with_starts;
use crate::ssa::{Function, Statement};

/// Lines of assembly. Copies, spills, constants and the frame come from no line of the source.
pub type Listing = Vec<(String, Option<u32>)>;

/// Each allocated instruction, with the register that it writes and the line that it is for.
pub(crate) type Trace = Vec<(InstructionId, Option<Register>, u32)>;

/// A store goes with the value that it stores.
pub(crate) fn trace(function: &Function, allocated: &Allocated) -> Trace {
    let steps = |(block, steps): (&crate::ssa::Block, &Vec<Step>)| {
        let steps = steps.iter().filter(|step| matches!(step, Step::Run { .. } | Step::Call { .. }));
        let traced = |(step, statement): (&Step, &Statement)| {
            let (&Step::Run { instruction, output, .. }, Statement::Run { inputs, output: value, .. }) =
                (step, statement)
            else {
                return None;
            };
            let value = value.or_else(|| inputs.iter().rev().find_map(|input| input.value()))?;
            Some((
                instruction,
                output,
                function.origins.get(function.origins.partition_point(|origin| origin.0 <= value))?.1,
            ))
        };
        Vec::from_iter(steps.zip(&block.statements).filter_map(traced))
    };
    function.blocks.iter().zip(&allocated.blocks).flat_map(steps).collect()
}

pub(crate) fn listing(target: &Target, function: program::Function, mut trace: Trace) -> Listing {
    let (text, starts) = print_with_starts(&Program { functions: vec![function], ..Program::default() }, target);
    let (mut starts, mut end) = (starts.into_iter().peekable(), 0);
    let line = |line: &str| {
        end += line.len();
        let origin = starts.next_if(|start| start.0 < end).and_then(|(_, op)| {
            let Op::Run { instruction, output, .. } = op else { return None };
            Some(trace.remove(trace.iter().position(|it| (it.0, it.1) == (instruction, output))?).2)
        });
        (line.trim_end().to_owned(), origin)
    };
    text.split_inclusive('\n').map(line).collect()
}
