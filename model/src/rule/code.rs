//! Builds a machine rule's instructions, choosing among those of one name by their operands.

use lanelaw_spec::diagnostic::Position;

use super::eval::{Evaluator, Outcome, Stop, error};
use super::syntax::Expr;
use super::value::Value;
use crate::instruction::{Effect, Input, Instruction, InstructionId};
use crate::register::{ClassId, ClassKind};
use crate::sequence::{Number, Sequence, Source, Step};
use crate::target::Target;

const MAX_STEPS: usize = 512;

impl<'a> Evaluator<'a> {
    pub(super) fn instruction(&mut self, at: Position, name: &str, arguments: &'a [Expr]) -> Outcome<Value<'a>> {
        let target = self.context.target;
        let Some(forms) = self.context.instructions.get(name) else {
            return error(at, format!("{} has no instruction `{name}`", target.name));
        };
        let values = self.eval_all(arguments)?;
        let Some(step) = self.choose(forms, &values) else {
            let given = values.iter().map(|value| describe(target, value)).collect::<Vec<_>>().join(", ");
            let forms = forms.iter().map(|&id| signature(target, &target[id])).collect::<Vec<_>>().join("; ");
            return error(at, format!("no one form of `{name}` takes ({given}); it has {forms}"));
        };
        self.check_state(at, &step)?;
        let (output, index) = (target[step.instruction].output, self.draft.steps.len());
        if index == MAX_STEPS {
            return error(at, format!("a rule has at most {MAX_STEPS} instructions"));
        }
        self.draft.steps.push(step);
        Ok(output.map_or(Value::Effect, |output| Value::Register(Source::Step(index), target.general(output.class))))
    }

    /// Of the forms that take `values`: the one with most immediates, then the one that makes the ambient class.
    fn choose(&self, forms: &[InstructionId], values: &[Value]) -> Option<Step> {
        let target = self.context.target;
        let fitting = forms.iter().filter(|&&id| target[id].inputs.len() == values.len()).filter_map(|&id| {
            let inputs = values.iter().zip(&target[id].inputs).map(|(value, &input)| source(target, value, input));
            Some(Step { instruction: id, inputs: inputs.collect::<Option<_>>()? })
        });
        let rank = |step: &Step| {
            let immediates = step.inputs.iter().filter(|input| matches!(input, Source::Immediate(_))).count();
            (
                immediates,
                target[step.instruction].output.map(|output| target.general(output.class)) == self.draft.ambient,
            )
        };
        let mut fitting: Vec<Step> = fitting.collect();
        fitting.sort_by_key(rank);
        let best = fitting.pop()?;
        fitting.last().is_none_or(|next| rank(next) < rank(&best)).then_some(best)
    }

    /// Implicit state has one register, so nothing may write it between a step that sets it and one that reads it.
    fn check_state(&self, at: Position, step: &Step) -> Outcome<()> {
        let target = self.context.target;
        for (source, input) in step.inputs.iter().zip(&target[step.instruction].inputs) {
            let state = input.class().map(|class| &target[class]).filter(|class| class.kind == ClassKind::State);
            let (Some(state), &Source::Step(set)) = (state, source) else { continue };
            let writes = |between: &&Instruction| {
                between.output.is_some_and(|output| target[output.class].bank == state.bank)
                    || between.clobbers.iter().any(|register| register.bank == state.bank)
            };
            if let Some(between) = self.draft.steps[set + 1..].iter().map(|step| &target[step.instruction]).find(writes)
            {
                let (between, state) = (&between.name, state.name);
                return error(
                    at,
                    format!("`{between}` overwrites the {state} that this reads; do it first, with `let`"),
                );
            }
        }
        Ok(())
    }

    pub(super) fn constant(&mut self, element: &'a Expr, numbers: &'a Expr) -> Outcome<Value<'a>> {
        let (lane_bits, mut leaves) = (self.element(element)?.bits(), Vec::new());
        self.eval(numbers)?.flatten_into(&mut leaves);
        if !lane_bits.is_power_of_two() || !leaves.len().is_power_of_two() {
            return error(element.position, "a constant's lane width and lane count are powers of two");
        }
        let lanes = leaves.into_iter().map(|leaf| self.as_number(numbers.position, leaf)).collect::<Outcome<_>>()?;
        Ok(Value::Constant { lane_bits, lanes })
    }

    /// A register read at another class of its bank, or a constant at a class.
    pub(super) fn view(&mut self, shape: &'a Expr, register: &'a Expr) -> Outcome<Value<'a>> {
        let (target, class, value) = (self.context.target, self.class(shape)?, self.eval(register)?);
        let family = |class: ClassId| (target[class].bank, target[class].span, target[class].kind);
        let viewed = match &value {
            Value::Register(Source::Constant { .. }, _) => None,
            Value::Register(source, from) if family(*from) == family(class) => Some(source.clone()),
            _ => source(target, &value, Input::register(class)),
        };
        match viewed {
            Some(source) => Ok(Value::Register(source, class)),
            None => {
                error(register.position, format!("{} is not also a {}", describe(target, &value), target[class].name))
            }
        }
    }

    pub(super) fn address(
        &mut self,
        base: &'a Expr,
        index: Option<(&'a Expr, &'a Expr)>,
        offset: &'a Expr,
    ) -> Outcome<Value<'a>> {
        let target = self.context.target;
        let Some(class) = target.classes.iter().position(|class| class.kind == ClassKind::Address) else {
            return error(base.position, format!("{} has no addresses", target.name));
        };
        let register = |this: &mut Self, expr: &'a Expr| match this.eval(expr)? {
            Value::Register(source @ (Source::Input(_) | Source::Step(_)), found)
                if target[found].bank == target.classes[class].bank
                    && (target[found].kind == ClassKind::Data || index.is_none()) =>
            {
                Ok(Box::new(source))
            }
            other => error(expr.position, format!("{} cannot stand here in an address", describe(target, &other))),
        };
        let base = register(self, base)?;
        let takes_index = || target.instructions.iter().any(|it| (target.frame.encodes)(it, Some(1), 0));
        let index = match index {
            Some(_) if !takes_index() => return Err(Stop::Dropped),
            Some((index, scale)) => match (register(self, index)?, self.known(scale)?) {
                (index, scale @ (1 | 2 | 4 | 8)) => Some((index, scale as u8)),
                _ => return error(scale.position, "a scale is 1, 2, 4 or 8"),
            },
            None => None,
        };
        Ok(Value::Register(Source::Address { base, index, offset: self.number(offset)? }, ClassId::new(class)))
    }

    /// The steps made so far, without those that neither `results` nor an effect needs.
    pub(super) fn sequence(&mut self, mut results: Vec<Source>) -> Sequence {
        let target = self.context.target;
        let mut steps = std::mem::take(&mut self.draft.steps);
        let mut live: Vec<bool> = steps.iter().map(|step| target[step.instruction].effect != Effect::None).collect();
        visit_steps(&mut results, &mut |index| live[*index] = true);
        for (at, step) in steps.iter_mut().enumerate().rev() {
            if live[at] {
                visit_steps(&mut step.inputs, &mut |index| live[*index] = true);
            }
        }
        let mut renumber = |index: &mut usize| *index = live[..*index].iter().filter(|&&kept| kept).count();
        let mut steps: Vec<Step> =
            steps.into_iter().zip(&live).filter_map(|(step, kept)| kept.then_some(step)).collect();
        steps.iter_mut().for_each(|step| visit_steps(&mut step.inputs, &mut renumber));
        visit_steps(&mut results, &mut renumber);
        Sequence { steps, results }
    }
}

fn visit_steps(sources: &mut [Source], visit: &mut dyn FnMut(&mut usize)) {
    for source in sources {
        match source {
            Source::Step(index) => visit(index),
            Source::Address { base, index, .. } => {
                visit_steps(std::slice::from_mut(base), visit);
                index.iter_mut().for_each(|(index, _)| visit_steps(std::slice::from_mut(index), visit));
            }
            _ => {}
        }
    }
}

/// `value` as an operand of this kind, if it can be one. 0 and -1 fill a register at any lane width.
pub(super) fn source(target: &Target, value: &Value, input: Input) -> Option<Source> {
    let constant = |class: ClassId, lane_bits: u32, lanes: &[Number]| {
        (target[class].kind == ClassKind::Data && target[class].bits.min.is_multiple_of(lane_bits))
            .then(|| Source::Constant { class: target.general(class), lane_bits, lanes: lanes.into() })
    };
    match (value, input) {
        (Value::Type(element), _) => source(target, &Value::literal(element.bits()), input),
        (Value::Register(source, found), Input::Register { class, .. })
            if *found == class || *found == target.general(class) =>
        {
            Some(source.clone())
        }
        (Value::Register(source, found), Input::Address) if target[*found].kind == ClassKind::Address => {
            Some(source.clone())
        }
        (Value::Constant { lane_bits, lanes }, Input::Register { class, .. }) => constant(class, *lane_bits, lanes),
        (Value::Number(number @ Number::Literal(0 | u64::MAX)), Input::Register { class, .. }) => {
            constant(class, 8, std::slice::from_ref(number))
        }
        (Value::Number(Number::Literal(value)), Input::Immediate { bits, .. })
            if !(-(1i128 << (bits - 1))..1 << bits).contains(&(*value as i64).into()) =>
        {
            None
        }
        (Value::Number(number), Input::Immediate { .. }) => Some(Source::Immediate(number.clone())),
        _ => None,
    }
}

pub(super) fn describe(target: &Target, value: &Value) -> String {
    match value {
        Value::Register(_, class) => target[*class].name.into(),
        Value::List(parts) => format!("a list of {}", parts.len()),
        Value::Word(word) => format!("the unknown name `{word}`"),
        other => other.to_string(),
    }
}

fn signature(target: &Target, instruction: &Instruction) -> String {
    let inputs = instruction.inputs.iter().map(|input| match input {
        Input::Register { class, .. } => target[*class].name.into(),
        Input::Immediate { bits, .. } => format!("imm{bits}"),
        Input::Address => "address".into(),
    });
    let output = instruction.output.map_or(String::new(), |output| format!(" -> {}", target[output.class].name));
    format!("({}){output}", inputs.collect::<Vec<_>>().join(", "))
}
