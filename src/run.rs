//! `lanelaw run`: executes a function on the semantics, and prints its result and its buffers.

use std::path::PathBuf;

use lanelaw_spec::diagnostic::Diagnostic;
use lanelaw_spec::interpret::{Byte, Freedom, Interpreter, Lane, Options, Reason, Scale, Stop, Value};
use lanelaw_spec::types::{Element, Type};
use lanelaw_spec::{limits, text};
use serde_json::json;

use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::output::{self, Format};

/// The version of the JSON report.
const VERSION: u32 = 1;

pub const ARGUMENTS: &str = "\
How to write arguments:
  scalar    7   -1   0xff   true   1.5   nan   poison
  vector    1,2,3,4   '<i32 1, i32 2, i32 3, i32 4>'   7 (in every lane)
  pointer   zeros:64   hex:00ff10   float:1,2,3   '[16 x i8]:0'   null
Put -- before the arguments if a list starts with a minus sign.";

#[derive(clap::Args)]
pub struct Arguments {
    /// LLVM IR text, or - for standard input
    file: PathBuf,
    /// The function to run
    #[arg(long, value_name = "NAME")]
    function: String,
    /// One for each parameter; a pointer takes a buffer, which is printed afterwards
    #[arg(value_name = "ARG", allow_negative_numbers = true)]
    values: Vec<String>,
    /// What scalable vectors are multiplied by; on RISC-V, VLEN / 64
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u32).range(1..=1024))]
    vscale: u32,
    /// How much work the run may do, in instructions and lanes
    #[arg(long, default_value_t = limits::RUN_STEPS)]
    steps: u64,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// The memory behind a pointer argument.
struct Buffer {
    parameter: String,
    pointer: Lane,
    /// What its bytes are shown as; `None` for hexadecimal.
    ty: Option<Type>,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let input = Input::read(&arguments.file)?;
    let module = input.module(None)?;
    let function = input.function(&module, &arguments.function)?;
    let body = function.body.iter().next().expect("the function is defined").as_ref();
    let body = body.map_err(|refusal| input.failure(refusal))?;
    let parameters = &body.values[..function.signature.parameters.len()];
    if parameters.len() != arguments.values.len() {
        let list: Vec<_> = parameters.iter().map(|parameter| format!("{} %{}", parameter.ty, parameter.name)).collect();
        let (name, list, given) = (&function.name, list.join(", "), arguments.values.len());
        let cause = format!("`@{name}({list})` needs one argument for each parameter, and is given {given}");
        return Err(Failure::new(Status::Invalid, cause));
    }

    let scale = Scale(arguments.vscale);
    let mut interpreter = Interpreter::new(&module, Options { vscale: arguments.vscale, steps: arguments.steps });
    let (mut values, mut buffers) = (Vec::new(), Vec::new());
    for (parameter, given) in parameters.iter().zip(&arguments.values) {
        let invalid = |cause| Failure::new(Status::Invalid, format!("the argument for `%{}`: {cause}", parameter.name));
        values.push(match parameter.ty {
            Type::Scalar(Element::Pointer(bits)) if given != "null" => {
                let (bytes, ty) = read_buffer(&interpreter, given, bits, scale).map_err(invalid)?;
                let pointer = interpreter.buffer(bytes).map_err(|stop| invalid(stop.cause))?;
                buffers.push(Buffer { parameter: parameter.name.clone(), pointer, ty });
                vec![pointer]
            }
            ref ty => read_value(&interpreter, given, ty, scale).map_err(invalid)?,
        });
    }

    let result = interpreter.call(function, values);
    let report = Report { interpreter: &interpreter, scale, result_type: &function.signature.result.ty, buffers };
    match (arguments.format, &result) {
        (Format::Json, _) => output::print_json(&report.json(&function.name, &result))?,
        (Format::Text, Ok(value)) => output::print(&report.text(value))?,
        (Format::Text, Err(_)) => {}
    }
    if let Some(position) = interpreter.unsettled() {
        let place = format!("{}:{}:{}", input.name, position.line, position.column);
        output::note(format_args!(
            "{place}: note: an open choice bears on what happens here, so this run is one of several"
        ));
    }
    result.map(drop).map_err(|Stop { reason, position, cause }| match reason {
        Reason::Undefined => {
            let diagnostic = Diagnostic::invalid(position, format!("undefined behaviour: {cause}"));
            input.failure(&diagnostic).with_status(Status::Finding)
        }
        Reason::Limit | Reason::Unsupported => input.failure(&Diagnostic::unsupported(position, cause)),
    })
}

fn read_value(interpreter: &Interpreter, given: &str, ty: &Type, scale: Scale) -> Result<Value, String> {
    if scale.lanes(ty) as u64 > limits::SCALARS_IN_VALUE {
        return Err(format!("at this vscale `{ty}` is past the limit of {} scalars", limits::SCALARS_IN_VALUE));
    }
    let constant = text::read_value(given, ty, scale.0).map_err(|diagnostic| diagnostic.message)?;
    interpreter.constant(ty, &constant).map_err(|stop| stop.cause)
}

/// The bytes of a buffer, and the type that they were given at.
fn read_buffer(
    interpreter: &Interpreter,
    given: &str,
    pointer_bits: u32,
    scale: Scale,
) -> Result<(Vec<Byte>, Option<Type>), String> {
    match given.split_once(':') {
        None => Err("a pointer takes a buffer, such as `zeros:64`, `hex:00ff` or `i32:1,2,3`, or `null`".into()),
        Some(("zeros", size)) => match size.parse() {
            Ok(size @ ..=limits::RUN_BYTES) => Ok((vec![Byte::default(); size as usize], None)),
            _ => Err(format!("`{size}` is not a number of bytes up to {}", limits::RUN_BYTES)),
        },
        Some(("hex", digits)) => {
            let bytes = hex::decode(digits).map_err(|_| "`hex:` takes two hexadecimal digits for each byte")?;
            Ok((bytes.into_iter().map(Byte::exactly).collect(), None))
        }
        Some((ty, values)) => {
            let ty = match text::read_type(ty, pointer_bits).map_err(|diagnostic| diagnostic.message)? {
                item @ Type::Scalar(_) => Type::Array(values.split(',').count() as u64, Box::new(item)),
                ty => ty,
            };
            Ok((scale.pack(&ty, &read_value(interpreter, values, &ty, scale)?), Some(ty)))
        }
    }
}

struct Report<'a> {
    interpreter: &'a Interpreter<'a>,
    scale: Scale,
    result_type: &'a Type,
    buffers: Vec<Buffer>,
}

impl Report<'_> {
    fn text(&self, result: &Value) -> String {
        let mut lines = String::new();
        if *self.result_type != Type::Void {
            lines += &format!("result = {}\n", self.typed(self.result_type, result));
        }
        for buffer in &self.buffers {
            let bytes = self.interpreter.contents(buffer.pointer);
            let shown = match &buffer.ty {
                Some(ty) => self.typed(ty, &self.scale.unpack(ty, bytes)),
                None => bytes.iter().fold("hex:".to_owned(), |text, &byte| text + &spell_byte(byte)),
            };
            lines += &format!("%{} = {shown}\n", buffer.parameter);
        }
        lines
    }

    fn json(&self, function: &str, result: &Result<Value, Stop>) -> serde_json::Value {
        let value = |ty: &Type, value: &Value| json!({ "type": ty.to_string(), "lanes": self.lanes(ty, value) });
        let buffer = |buffer: &Buffer| {
            let bytes = self.interpreter.contents(buffer.pointer);
            json!({
                "parameter": buffer.parameter,
                "bytes": hex::encode(Vec::from_iter(bytes.iter().map(|byte| byte.bits))),
                "unconstrained": hex::encode(Vec::from_iter(bytes.iter().map(|byte| byte.unconstrained()))),
                "value": buffer.ty.as_ref().map(|ty| value(ty, &self.scale.unpack(ty, bytes))),
            })
        };
        let outcome = match result.as_ref().map_err(|stop| stop.reason) {
            Ok(_) => "returned",
            Err(Reason::Undefined) => "undefined",
            Err(Reason::Limit) => "limit",
            Err(Reason::Unsupported) => "unsupported",
        };
        json!({
            "version": VERSION,
            "function": function,
            "vscale": self.scale.0,
            "outcome": outcome,
            "stop": result.as_ref().err().map(|stop| json!({ "line": stop.position.line, "cause": stop.cause })),
            "unsettled_line": self.interpreter.unsettled().map(|position| position.line),
            "result": result.as_ref().ok().map(|result| value(self.result_type, result)),
            "buffers": Vec::from_iter(self.buffers.iter().map(buffer)),
        })
    }

    fn lanes(&self, ty: &Type, value: &Value) -> Vec<String> {
        self.scale.positions(ty).into_iter().zip(value).map(|((_, element), &lane)| spell_lane(element, lane)).collect()
    }

    fn typed(&self, ty: &Type, value: &Value) -> String {
        format!("{ty} {}", self.bracketed(ty, &mut self.lanes(ty, value).into_iter()))
    }

    /// Takes the lanes of one value of type `ty`, and puts them in its brackets.
    fn bracketed(&self, ty: &Type, lanes: &mut impl Iterator<Item = String>) -> String {
        let parts: Vec<String> = match ty.is_aggregate() {
            true => ty.members().map(|(_, member)| self.bracketed(member, lanes)).collect(),
            false => lanes.take(self.scale.lanes(ty)).collect(),
        };
        match ty {
            Type::Vector(..) => format!("<{}>", parts.join(", ")),
            Type::Array(..) | Type::Tuple(..) => format!("[{}]", parts.join(", ")),
            Type::Struct { .. } => format!("{{ {} }}", parts.join(", ")),
            Type::Scalar(_) | Type::Void => parts.concat(),
        }
    }
}

fn spell_lane(element: Element, lane: Lane) -> String {
    match lane.freedom {
        Freedom::Open(0) => text::spell_scalar(element, lane.bits),
        Freedom::Open(_) => text::spell_scalar(element, lane.bits) + "?",
        Freedom::AnyNan => "nan".into(),
        Freedom::Undef => "undef".into(),
        Freedom::Poison => "poison".into(),
    }
}

/// Two digits, with `?` for one that is not certain.
fn spell_byte(byte: Byte) -> String {
    let digit = |shift: u8| match byte.unconstrained() >> shift & 15 {
        0 => format!("{:x}", byte.bits >> shift & 15),
        _ => "?".into(),
    };
    digit(4) + &digit(0)
}
