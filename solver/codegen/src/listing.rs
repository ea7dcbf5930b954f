//! A function's assembly, with the line of the source that each instruction was selected for.

use lanelaw_model::instruction::InstructionId;
use lanelaw_model::program::{self, Op, Program};
use lanelaw_model::register::Register;
use lanelaw_model::target::Target;

use crate::allocated::{Allocated, Outcome};
use crate::code::{Action, Code, Statement};
use crate::facts::{Facts, Given};
use crate::print::print_with_starts;

/// Lines of assembly. Copies, spills, constants and the frame come from no line of the source.
pub type Listing = Vec<(String, Option<u32>)>;

/// Each allocated instruction, with the register that it writes and the line that it is for.
pub(crate) type Trace = Vec<(InstructionId, Option<Register>, u32)>;

/// A store goes with the value that it stores.
pub(crate) fn trace(facts: &Facts, code: &Code, allocated: &Allocated) -> Trace {
    let origins = &code.function.origins;
    let traced = |(statement, outcome): (&Statement, &Outcome)| {
        let Action::Run(run) = statement.action else { return None };
        let mut reads = run.form.ports.iter().zip(code.reads(statement));
        let value = run.output.or_else(|| {
            Some(*reads.rfind(|it| matches!(run.form.operands[usize::from(it.0.input)], Given::Register(_)))?.1)
        })?;
        let (_, line) = origins.get(origins.partition_point(|origin| origin.0 <= value))?;
        Some((run.form.id(), outcome.output.map(|register| facts.register(register)), *line))
    };
    code.statements.iter().zip(&allocated.outcomes).filter_map(traced).collect()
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
