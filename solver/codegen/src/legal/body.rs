//! Writes a function's blocks, with a phi for each register that crosses an edge.

use std::collections::{BTreeMap, HashMap, HashSet};

use lanelaw_model::instruction::InstructionId;
use lanelaw_model::invariant::Part;
use lanelaw_model::layout::Fill;
use lanelaw_model::llvm::{Access, Step, Value, Writer, int};
use lanelaw_model::target::Target;
use lanelaw_spec::abi::Abi;
use lanelaw_spec::ir::{self, Kind, Signature};
use lanelaw_spec::semantics::Op;
use lanelaw_spec::term::Term;
use lanelaw_spec::text::spell_name;
use lanelaw_spec::types::{Count, Element, Type};

use super::signature::{Coerced, Side, coerce};
use crate::facts::Facts;
use crate::loops::Loops;
use crate::ssa::{self, Address, Base, BlockId, Constant, Exit, Operand, Statement};
use crate::{dead, expand};

/// What a function is rewritten under.
pub struct Setting<'a> {
    pub target: &'a Target,
    /// The ABI to follow, and the one that llc follows.
    pub abis: [Abi; 2],
    /// How the module writes each of its symbols.
    pub written: &'a HashMap<&'a str, &'a str>,
    /// The function's node of debug information.
    pub subprogram: Option<&'a str>,
}

pub struct Legal {
    pub signature: Signature,
    /// Of its parameters, without the `%`.
    pub names: Vec<String>,
    /// With its braces.
    pub body: String,
    /// The symbols that it uses and the module lacks, each with its line.
    pub additions: BTreeMap<String, String>,
}

pub(super) struct Translator<'a> {
    pub setting: &'a Setting<'a>,
    pub function: &'a ssa::Function,
    pub writer: Writer<'a>,
    pub values: Vec<Option<Value>>,
    labels: Vec<String>,
    pub frame: BTreeMap<Base, Value>,
    /// Room for one pointer, to take it out of llc's sight.
    pub hideout: Value,
    /// Where a pointer may have come from an integer, no sum is sure to point into the object of its first term.
    keeps_pointers: bool,
    /// The source's values that are pointers, by their escaped names.
    pointers: HashSet<String>,
    pub additions: BTreeMap<String, String>,
}

/// The IR of what was selected for `source`, or why there is none.
pub fn legalize(setting: &Setting, source: &ir::Function, mut function: ssa::Function) -> Result<Legal, String> {
    let (target, body) = (setting.target, source.body.iter().flatten().next().expect("it has been lowered"));
    let loops = Loops::arrange(&mut function).map_err(|error| error.to_string())?;
    dead::remove(&mut function, target);
    expand::long_constants(&mut function, &loops, &Facts::new(target));

    let coerced =
        coerce(target, [setting.abis[0].named(&source.name), setting.abis[1]], &source.signature, Side::Callee)?;
    let own = Vec::from_iter(body.values[..source.signature.parameters.len()].iter().map(|value| &*value.name));
    let prefix = (1..)
        .map(|count| "v".repeat(count))
        .find(|it| !own.iter().any(|name| name.contains(&format!("%{it}")) || name.starts_with(it)));
    let (prefix, is_same) = (prefix.expect("names have an end"), coerced.signature == source.signature);
    let name = |(number, (_, index)): (usize, &(_, Option<usize>))| {
        let kept = index.map(|index| own[index]).filter(|name| is_same || name.parse::<u32>().is_err());
        kept.map_or_else(|| format!("{prefix}.{number}"), String::from)
    };
    let label = |(number, block): (usize, &ssa::Block)| {
        format!("{prefix}.{}.{number}", block.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
    };
    let is_integer_address = |operand: &ir::Operand| {
        let ir::Operand::Constant(ty, constant) = operand else { return false };
        !matches!(ty.element(), Some(Element::Pointer(_))) && constant.symbols().into_iter().next().is_some()
    };
    let is_cast = |it: &ir::Instruction| {
        matches!(it.kind, Kind::Lanewise { op: Op::PtrToInt | Op::IntToPtr, .. })
            || it.kind.operands().into_iter().any(is_integer_address)
    };
    let names = Vec::from_iter(coerced.arguments.iter().enumerate().map(name));
    let pointers = body.values.iter().filter(|value| matches!(value.ty, Type::Scalar(Element::Pointer(_))));
    lanelaw_spec::term::scope(|| {
        let mut translator = Translator {
            setting,
            function: &function,
            writer: Writer::new(target, &prefix),
            values: vec![None; function.values.len()],
            labels: function.blocks.iter().enumerate().map(label).collect(),
            frame: BTreeMap::new(),
            hideout: Value::bytes(&[]),
            keeps_pointers: !body.instructions().any(is_cast),
            pointers: pointers.map(|value| value.name.escape_default().collect()).collect(),
            additions: BTreeMap::new(),
        };
        translator.blocks(&coerced, &names)?;
        let body = format!("{{\n{}}}", translator.writer.finish()?);
        Ok(Legal { signature: coerced.signature, names, body, additions: translator.additions })
    })
}

/// Where the arm of a branch leads, and with what. An empty block on a loop's edge keeps llc from seeing a counted loop.
fn through(function: &ssa::Function, arm: BlockId) -> (BlockId, &[ssa::Value]) {
    match &function.blocks[arm.index()] {
        ssa::Block { statements, exit: Exit::Jump(to, arguments), .. } if statements.is_empty() => (*to, arguments),
        _ => (arm, &[]),
    }
}

impl Translator<'_> {
    fn blocks(&mut self, coerced: &Coerced, names: &[String]) -> Result<(), String> {
        let (function, mut phis, mut edges) = (self.function, BTreeMap::new(), Vec::new());
        let mut skipped = HashSet::new();
        for (number, block) in function.blocks.iter().enumerate() {
            if skipped.contains(&number) {
                continue;
            }
            self.writer.label(&self.labels[number]);
            if number == 0 {
                self.enter(coerced, names)?;
            }
            for &parameter in &block.parameters {
                let ty = self.phi_type(parameter);
                let line = self.writer.fresh(&ty, format!("phi {ty}"));
                self.values[parameter.index()] = Some(self.filled(parameter, &line));
                phis.insert(parameter, line);
            }
            for statement in &block.statements {
                match statement {
                    Statement::Run { instruction, inputs, output, memory } => {
                        self.writer.access = memory.map_or(Access { align: 1, volatile: false }, |it| Access {
                            align: it.align,
                            volatile: it.volatile,
                        });
                        let value = self.run(*instruction, inputs);
                        output.iter().for_each(|output| self.values[output.index()] = Some(value.clone()));
                    }
                    Statement::Call(call) => self.call(call)?,
                }
            }
            let mut label = |translator: &mut Self, to: BlockId, arguments: &[ssa::Value]| {
                for (&parameter, &argument) in function.blocks[to.index()].parameters.iter().zip(arguments) {
                    let value = translator.viewed(argument, &translator.phi_type(parameter));
                    edges.push((parameter, format!("[ {}, %{} ]", value.text(), translator.labels[number])));
                }
                format!("label %{}", translator.labels[to.index()])
            };
            let exit = match &block.exit {
                Exit::Jump(to, arguments) => format!("br {}", label(self, *to, arguments)),
                Exit::Branch { instruction, inputs, then, otherwise } => {
                    let (taken, ends) =
                        (self.run(*instruction, inputs), [*then, *otherwise].map(|arm| (arm, through(function, arm))));
                    let [then, otherwise] = ends.map(|(arm, (to, arguments))| {
                        let is_skipped = to != arm && ends[0].1.0 != ends[1].1.0;
                        skipped.extend(is_skipped.then_some(arm.index()));
                        if is_skipped { label(self, to, arguments) } else { label(self, arm, &[]) }
                    });
                    format!("br {}, {then}, {otherwise}", self.writer.view(&taken, &int(1)))
                }
                Exit::Return(results) => self.leave(coerced, results),
                Exit::Unreachable => "unreachable".into(),
            };
            self.writer.effect(&Type::Void, exit);
        }
        edges.iter().for_each(|(parameter, edge)| self.writer.extend(&phis[parameter], edge));
        Ok(())
    }

    fn part(&self, parameter: ssa::Value) -> &Part {
        &self.function.phis[self.function.phis.partition_point(|phi| phi.0 < parameter)].1
    }

    /// That of its layout, but a condition stays a condition, and a pointer a pointer.
    fn phi_type(&self, parameter: ssa::Value) -> Type {
        let (Part { value, bits, layout, .. }, target) = (self.part(parameter), self.setting.target);
        let (held, pointer) =
            ((target.llvm.held)(target, layout.class, layout.lane_bits, layout.lanes), self.writer.pointer());
        match held {
            Type::Scalar(Element::Int(_)) if layout.lanes == Count::ONE && *bits == 1 && layout.fill != Fill::Top => {
                int(1)
            }
            Type::Scalar(Element::Int(width))
                if width == target.pointer_bits && self.keeps_pointers && self.pointers.contains(value) =>
            {
                pointer
            }
            held => held,
        }
    }

    fn filled(&mut self, parameter: ssa::Value, phi: &Value) -> Value {
        let layout = self.part(parameter).layout;
        let is_spread = *phi.ty() == int(1) && layout.fill == Fill::Sign;
        if is_spread { Value::term(self.writer.unknown(phi, 1).sext(layout.lane_bits)) } else { phi.clone() }
    }

    fn run(&mut self, instruction: InstructionId, inputs: &[Operand]) -> Value {
        let input = |input: &Operand| match *input {
            Operand::Register(value) => self.value(value),
            Operand::Immediate(number) => Value::number(64, number),
            Operand::Address(address) => self.address(address),
        };
        let inputs = &Vec::from_iter(inputs.iter().map(input));
        self.writer.run(Step { instruction: &self.setting.target[instruction], inputs })
    }

    pub fn address(&mut self, Address { base, index, offset }: Address) -> Value {
        let bits = self.setting.target.pointer_bits;
        let base = if let Base::Register(base) = base { self.value(base) } else { self.frame[&base].clone() };
        let index = index.map(|(index, scale)| (self.value(index), u128::from(scale)));
        let scaled = index.map_or(Term::constant(bits, 0), |(index, scale)| self.writer.unknown(&index, bits) * scale);
        Value::term(self.writer.unknown(&base, bits) + scaled + offset as u128)
    }

    fn value(&mut self, value: ssa::Value) -> Value {
        let name = match &self.function.values[value.index()].constant {
            None => return self.values[value.index()].clone().expect("a value is made before it is read"),
            Some(Constant::Bytes(bytes)) => return Value::bytes(bytes),
            Some(Constant::Address(symbol)) => self.symbol(&symbol.name),
            Some(Constant::Pooled(contents)) => {
                let name =
                    format!("@.lanelaw.{}", String::from_iter(contents.iter().map(|byte| format!("{byte:02x}"))));
                let (ty, text) = (
                    Type::bytes(contents.len() as u64),
                    String::from_iter(contents.iter().map(|byte| format!("\\{byte:02X}"))),
                );
                let line = format!("{name} = private unnamed_addr constant {ty} c\"{text}\", align 8");
                self.additions.extend((!self.setting.written.contains_key(&name[1..])).then(|| (name.clone(), line)));
                name
            }
        };
        self.pointed(Value::new(self.writer.pointer(), name))
    }

    pub fn viewed(&mut self, value: ssa::Value, ty: &Type) -> Value {
        let value = self.value(value);
        self.writer.view(&value, ty)
    }

    pub fn symbol(&self, name: &str) -> String {
        self.setting.written.get(name).map_or_else(|| format!("@{}", spell_name(name)), |text| text.to_string())
    }

    /// A value from outside, which is an integer from here on unless pointers are kept.
    pub fn pointed(&mut self, value: Value) -> Value {
        if self.keeps_pointers || *value.ty() != self.writer.pointer() {
            return value;
        }
        let number = self.writer.view(&value, &int(self.setting.target.pointer_bits));
        Value::new(number.ty().clone(), number.text())
    }
}
