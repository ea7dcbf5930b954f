//! `lanelaw abi`: where each argument and the result go, and by which clause.

use std::path::Path;

use lanelaw_codegen::Symbols;
use lanelaw_codegen::agreement::{described, parameters};
use lanelaw_model::target::Target;
use lanelaw_spec::abi::variant::{self, Isa, Variant};
use lanelaw_spec::abi::{Abi, Authority, Convention, Location, Passing, Plan};
use lanelaw_spec::diagnostic::{Diagnostic, Position};
use lanelaw_spec::ir::{Extension, Signature};
use lanelaw_spec::text;
use lanelaw_spec::types::Type;
use serde_json::{Value, json};

use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::output::{self, Format};
use crate::setting::{self, Setting};

/// The version of the JSON form.
const VERSION: u32 = 1;

#[derive(clap::Args)]
pub struct Arguments {
    /// A signature such as 'float (ptr, <8 x half>)', the name of a vector variant such as _ZGVdN8v_sinf, a file of LLVM
    /// IR, or - for standard input
    #[arg(value_name = "SIGNATURE|NAME|FILE")]
    subject: String,
    #[command(flatten)]
    setting: Setting,
    /// Of a file, this function alone
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// The signature of the function that a vector variant is of [default: floats, or doubles if those fill a register]
    #[arg(long, value_name = "SIGNATURE")]
    scalar: Option<String>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// One signature, placed.
struct Answer {
    name: Option<String>,
    target: &'static Target,
    abi: Abi,
    signature: Signature,
    plan: Plan,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let subject = &arguments.subject;
    let answers = match Path::new(subject).exists() {
        false if subject.contains('(') => vec![arguments.of_signature()?],
        false if subject.trim_start_matches('@').starts_with("_ZGV") => {
            vec![arguments.of_variant(subject.trim_start_matches('@'))?]
        }
        _ => arguments.of_file()?,
    };
    match (arguments.format, &answers[..]) {
        (Format::Text, _) => output::print(&Vec::from_iter(answers.iter().map(Answer::text)).join("\n")),
        (Format::Json, _) => {
            let functions = Vec::from_iter(answers.iter().map(Answer::json));
            let mut report = if let [only] = &functions[..] { only.clone() } else { json!({}) };
            (report["version"], report["functions"]) = (VERSION.into(), functions.into());
            output::print_json(&report)
        }
    }
}

fn read_signature(text: &str, target: &Target) -> Result<Signature, Failure> {
    text::read_signature(text, target.pointer_bits)
        .map_err(|diagnostic| Failure::in_file("<signature>", text, &diagnostic))
}

impl Arguments {
    /// `usual` is the target for when none is named, and a convention names its architecture.
    fn bare(&self, usual: Option<&str>) -> Result<(&'static Target, Abi), Failure> {
        let processor = &self.setting.processor;
        let implied = match processor.conv.map(Convention::family) {
            Some(Convention::Hexagon) => Some("hexagon-v66"),
            Some(Convention::Lp64d) => Some("rvv"),
            _ => usual,
        };
        let resolved = processor.or_target(implied).resolve(None, None);
        let (target, abi) = resolved.map_err(|diagnostic| Failure::in_file("lanelaw", "", &diagnostic))?;
        Ok((target, abi.under(self.setting.authority(None))))
    }

    fn answer(
        name: Option<&str>,
        (target, abi): (&'static Target, Abi),
        signature: Signature,
    ) -> Result<Answer, Failure> {
        let plan = abi.plan(&signature).map_err(|refusal| Failure::new(setting::status(&refusal), refusal.cause))?;
        Ok(Answer { name: name.map(String::from), target, abi, signature, plan })
    }

    fn of_signature(&self) -> Result<Answer, Failure> {
        let setting = self.bare(None)?;
        Self::answer(None, setting, read_signature(&self.subject, setting.0)?)
    }

    fn of_variant(&self, name: &str) -> Result<Answer, Failure> {
        let invalid = |cause| Failure::new(Status::Invalid, cause);
        let variant = Variant::decode(name).map_err(invalid)?;
        let (target, abi) = self.bare(Some(match variant.isa {
            Isa::X86 { float_bytes: 16, .. } => "x86-sse2",
            Isa::X86 { float_bytes: 32, .. } => "x86-avx2",
            Isa::X86 { .. } => "x86-avx512",
            Isa::RiscV { .. } => "rvv",
        }))?;
        let family = if matches!(variant.isa, Isa::RiscV { .. }) { Convention::Lp64d } else { Convention::SystemV };
        if abi.convention.family() != family {
            return Err(invalid(format!("`{name}` is a variant for another architecture than {}", target.name)));
        }
        let likely = || Variant::likely_scalar_of(name).map_err(invalid);
        let scalar = self.scalar.as_ref().map_or_else(likely, |text| read_signature(text, target))?;
        Self::answer(Some(name), (target, abi.named(name)), variant.signature(&scalar).map_err(invalid)?)
    }

    fn of_file(&self) -> Result<Vec<Answer>, Failure> {
        let input = Input::read(Path::new(&self.subject))?;
        let module = self.setting.processor.read(&input)?;
        let wanted = self
            .function
            .as_deref()
            .map(|name| name.strip_prefix('@').filter(|_| module.function(name).is_none()).unwrap_or(name));
        if let Some(name) = wanted.filter(|name| module.function(name).is_none()) {
            return Err(input
                .failure(&Diagnostic::invalid(Position::default(), format!("the module has no function `{name}`"))));
        }
        let symbols = Symbols::new(&module);
        let answer = |function: &lanelaw_spec::ir::Function| {
            // A vector variant is declared with no attributes, so its caller's processor decides.
            let calls_it =
                |caller: &&lanelaw_spec::ir::Function| caller.calls().iter().any(|call| call.callee == function.name);
            let caller = module
                .functions
                .iter()
                .filter(|_| function.body.is_none() && variant::is_named(&function.name))
                .find(calls_it);
            let (target, abi) = self
                .setting
                .resolve(&module, caller.unwrap_or(function))
                .map_err(|diagnostic| input.failure(&diagnostic))?;
            let abi = abi.named(&function.name);
            let signature = symbols.as_called(abi, &function.name, &function.signature).into_owned();
            let plan = abi.plan(&signature).map_err(|refusal| {
                input
                    .failure(&Diagnostic::unsupported(function.position, &refusal.cause))
                    .with_status(setting::status(&refusal))
            })?;
            Ok(Answer { name: Some(function.name.clone()), target, abi, signature, plan })
        };
        module.functions.iter().filter(|function| wanted.is_none_or(|name| function.name == name)).map(answer).collect()
    }
}

/// What a location's bits are, beyond the value's own.
fn bits(passing: &Passing) -> Option<String> {
    let extension = if let Location::Pieces(pieces) = &passing.location {
        pieces.iter().find_map(|piece| piece.extension)
    } else {
        None
    };
    passing.lane_bits.map(|bits| format!("{bits}-bit lanes")).or(extension.map(|(extension, bits)| match extension {
        Extension::Zero => format!("zero-extended to {bits}"),
        Extension::Sign => format!("sign-extended to {bits}"),
        Extension::Ones => "NaN-boxed".into(),
    }))
}

impl Answer {
    fn convention(&self) -> &'static str {
        self.abi.convention.of(&self.signature).unwrap_or(self.abi.convention).name()
    }

    /// For each value, where each other authority would put it instead.
    fn differences(&self) -> Vec<Vec<(&'static str, String)>> {
        let others = [Authority::Platform, Authority::Gcc, Authority::Clang, Authority::Llvm].into_iter();
        let plans = Vec::from_iter(
            others.filter_map(|other| Some((other.name(), self.abi.under(other).plan(&self.signature).ok()?))),
        );
        let of = |value| {
            let places = plans.iter().map(|(name, plan)| (*name, described(plan, value)));
            places.filter(|(_, place)| *place != described(&self.plan, value)).collect()
        };
        (0..self.plan.values().count()).map(of).collect()
    }

    /// Whether the document does not say where each value goes.
    fn silences(&self) -> Vec<bool> {
        let plan = self.abi.under(Authority::Platform).plan(&self.signature);
        plan.as_ref().unwrap_or(&self.plan).values().map(|passing| !passing.clause.is_documented).collect()
    }

    fn text(&self) -> String {
        let mut rows = vec![["value", "type", "location", "bits", "document", "clause", "others"].map(String::from)];
        let values = parameters(&self.signature).zip(self.plan.values()).zip(self.silences()).zip(self.differences());
        for (value, (((parameter, passing), is_silent), others)) in
            values.enumerate().filter(|(_, (((parameter, _), _), _))| parameter.ty != Type::Void)
        {
            rows.push([
                if value == 0 { "result".into() } else { value.to_string() },
                parameter.byval.as_ref().map_or(parameter.ty.to_string(), |ty| format!("byval({ty})")),
                self.plan.spell(value),
                bits(passing).unwrap_or_default(),
                (if is_silent { "silent" } else { "defines" }).into(),
                passing.clause.text.into(),
                Vec::from_iter(others.iter().map(|(name, place)| format!("{name}: {place}"))).join("; "),
            ]);
        }
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: [usize; 7] = std::array::from_fn(width);
        let line = |row: &[String; 7]| {
            let cells = row.iter().zip(widths).map(|(cell, width)| format!("  {cell:width$}"));
            cells.collect::<String>().trim_end().to_string() + "\n"
        };
        let name = self.name.as_ref().map_or(String::new(), |name| format!("@{}: ", name.escape_debug()));
        let Plan { stack_bytes, stack_alignment, preserved, .. } = &self.plan;
        let count = self
            .plan
            .variadic_count
            .as_ref()
            .map_or(String::new(), |(place, count)| format!("  the caller sets {place} to {count}\n"));
        format!(
            "{name}{} on {}, --abi {}\n{}{count}  stack: {stack_bytes} bytes, aligned to {stack_alignment}\n  preserved: {}\n",
            self.convention(),
            self.target.title(),
            self.abi.authority.name(),
            rows.iter().map(line).collect::<String>(),
            preserved.join(" ")
        )
    }

    fn json(&self) -> Value {
        let values = parameters(&self.signature).zip(self.plan.values()).zip(self.silences()).zip(self.differences());
        let mut values = values.enumerate().map(|(value, (((parameter, passing), is_silent), others))| {
            let others: serde_json::Map<String, Value> =
                others.into_iter().map(|(name, place)| (name.into(), place.into())).collect();
            json!({
                "type": parameter.ty.to_string(),
                "location": self.plan.spell(value),
                "bits": bits(passing),
                "clause": passing.clause.text,
                "document_is_silent": is_silent,
                "others": others,
            })
        });
        json!({
            "name": self.name,
            "target": self.target.name,
            "convention": self.convention(),
            "abi": self.abi.authority.name(),
            "result": values.next(),
            "arguments": values.collect::<Value>(),
            "stack_bytes": self.plan.stack_bytes,
            "stack_alignment": self.plan.stack_alignment,
            "preserved": self.plan.preserved,
        })
    }
}
