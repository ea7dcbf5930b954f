//! `lanelaw verify`: proves lanelaw's assembly, or another compiler's, against the IR and the ABI.

use std::fmt::Write;
use std::path::PathBuf;

use lanelaw_model::target::Target;
use lanelaw_prove::verify::{Conclusion, Options, Verification, Verifier};
use lanelaw_spec::diagnostic::Position;
use lanelaw_spec::ir::Function;
use rayon::prelude::*;
use serde_json::json;

use crate::compilation::{self, Compilation};
use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::output::{self, Format};

const BOUND: u32 = 4;
/// The bits of a vector register for each `vscale`.
pub const VLEN_UNIT: u32 = 64;
/// How many of a refutation's inputs the text shows.
const SHOWN_INPUTS: usize = 24;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    compilation: compilation::Arguments,
    /// Prove this assembly, and not what `lower` gives
    #[arg(long, value_name = "OUT.s")]
    asm: Option<PathBuf>,
    /// How often to go through a loop that has no invariant
    #[arg(long, value_name = "TIMES", default_value_t = BOUND, value_parser = clap::value_parser!(u32).range(1..=1000))]
    bound: u32,
    /// The lengths of a vector register to prove for, on rvv [default: the least two]
    #[arg(long, value_name = "BITS,...", value_delimiter = ',')]
    vlen: Vec<u32>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// What was concluded of each function.
struct Report<'a> {
    source: &'a Input,
    assembly: &'a Input,
    functions: Vec<(&'a Function, Verification)>,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let compilation = arguments.compilation.read()?;
    let assembly = match &arguments.asm {
        Some(path) => Input::read(path)?,
        None => lowered(crate::lower::assembly(&compilation)?),
    };
    let report = verify(&compilation, &assembly, (arguments.bound, &arguments.vlen), arguments.asm.is_none())?;
    match arguments.format {
        Format::Text => output::print(&report.text())?,
        Format::Json => output::print_json(&report.json())?,
    }
    report.failure().map_or_else(|| compilation.conclusion(), Err)
}

/// Fails unless every function of lanelaw's own assembly is proved.
pub fn insist(compilation: &Compilation, assembly: &str) -> Result<(), Failure> {
    let assembly = lowered(assembly.into());
    let report = verify(compilation, &assembly, (BOUND, &[]), true)?;
    output::note(report.text().trim_end());
    report.failure().map_or(Ok(()), Err)
}

fn lowered(text: String) -> Input {
    Input::new("<assembly>".into(), text)
}

/// Of lanelaw's own assembly, the functions that were left out are not asked about.
fn verify<'a>(
    compilation: &'a Compilation,
    assembly: &'a Input,
    (bound, vlens): (u32, &[u32]),
    is_own: bool,
) -> Result<Report<'a>, Failure> {
    let vscales = vlens.iter().map(|vlen| vlen / VLEN_UNIT).collect();
    let options = Options { bound: bound as usize, vscales, cache: compilation.arguments.cache.folder() };
    let (mut verifiers, mut jobs) = (Vec::<(&Target, Verifier)>::new(), Vec::new());
    for (function, (target, settings)) in compilation.functions()? {
        if let Some(vlen) = vlens.iter().find(|&vlen| {
            vlen % VLEN_UNIT != 0 || target.vscales.len() > 1 && !target.vscales.contains(&(vlen / VLEN_UNIT))
        }) {
            return Err(Failure::new(Status::Invalid, format!("{} has no VLEN of {vlen}", target.title())));
        }
        let known = verifiers.iter().position(|&(other, _)| std::ptr::eq(other, target)).unwrap_or(verifiers.len());
        if known == verifiers.len() {
            verifiers.push((target, Verifier::new(target, &assembly.text).map_err(|fault| assembly.failure(&fault))?));
        }
        jobs.extend((!is_own || verifiers[known].1.defines(&function.name)).then_some((function, settings.abi, known)));
    }
    let module = &compilation.module;
    let verified = jobs
        .into_par_iter()
        .with_max_len(1)
        .map(|(function, abi, known)| (function, verifiers[known].1.verify(module, function, abi, &options)));
    Ok(Report { source: &compilation.input, assembly, functions: verified.collect() })
}

fn word(conclusion: &Conclusion) -> &'static str {
    match conclusion {
        Conclusion::Proved => "proved",
        Conclusion::Bounded(_) => "bounded",
        Conclusion::Refuted { .. } => "refuted",
        Conclusion::Unknown { .. } => "unknown",
        Conclusion::Unsupported(_) => "unsupported",
    }
}

impl Report<'_> {
    /// The file, the place in it and the words that say why a function is not proved.
    fn reason(&self, conclusion: &Conclusion) -> Option<(&Input, Position, String)> {
        Some(match conclusion {
            Conclusion::Proved => return None,
            Conclusion::Bounded(times) => (
                self.assembly,
                Position::default(),
                format!("a loop has no invariant; runs that go through it at most {times} times are right"),
            ),
            Conclusion::Refuted { position, fault: words, .. } | Conclusion::Unknown { position, reason: words } => {
                (self.assembly, *position, words.clone())
            }
            Conclusion::Unsupported(refusal) => (self.source, refusal.position, refusal.message.clone()),
        })
    }

    fn text(&self) -> String {
        let mut text = String::new();
        for (function, Verification { conclusion, vscales, trusted }) in &self.functions {
            let lengths = Vec::from_iter(vscales.iter().map(|vscale| (vscale * VLEN_UNIT).to_string()));
            let at = if lengths.is_empty() { String::new() } else { format!(" at VLEN {}", lengths.join(" and ")) };
            let mut lines = vec![format!("@{}: {}{at}", function.name.escape_debug(), word(conclusion))];
            if let Some((file, position, reason)) = self.reason(conclusion) {
                lines.push(if position.line == 0 {
                    reason
                } else {
                    format!("{}:{}: {reason}", file.name, position.line)
                });
            }
            match conclusion {
                Conclusion::Proved | Conclusion::Bounded(_) => {
                    lines.extend(trusted.iter().map(|what| format!("trusts {what}")))
                }
                Conclusion::Refuted { inputs, .. } => {
                    lines.extend(inputs.iter().take(SHOWN_INPUTS).map(|(name, value)| format!("{name} = {value}")));
                    lines.extend((inputs.len() > SHOWN_INPUTS).then(|| "--format json has the other inputs".into()));
                }
                _ => {}
            }
            writeln!(text, "{}", lines.join("\n  ")).expect("strings grow");
        }
        text
    }

    fn json(&self) -> serde_json::Value {
        let function = |(function, Verification { conclusion, vscales, trusted }): &(&Function, Verification)| {
            let reason = self
                .reason(conclusion)
                .map(|(file, at, words)| json!({ "file": file.name, "line": at.line, "text": words }));
            let inputs = if let Conclusion::Refuted { inputs, .. } = conclusion { &inputs[..] } else { &[] };
            json!({
                "name": function.name,
                "conclusion": word(conclusion),
                "vlens": Vec::from_iter(vscales.iter().map(|vscale| vscale * VLEN_UNIT)),
                "trusted": trusted,
                "reason": reason,
                "inputs": Vec::from_iter(inputs.iter().map(|(name, value)| json!({ "name": name, "value": value }))),
            })
        };
        json!({ "version": 1, "functions": Vec::from_iter(self.functions.iter().map(function)) })
    }

    fn failure(&self) -> Option<Failure> {
        let count = |wanted| self.functions.iter().filter(|it| word(&it.1.conclusion) == wanted).count();
        let all = self.functions.len();
        match (count("refuted"), all - count("proved")) {
            _ if all == 0 => Some(Failure::new(Status::Unsupported, "there is no function to verify")),
            (0, 0) => None,
            (0, open) => {
                Some(Failure::new(Status::Unsupported, format!("{open} of {all} functions are left undecided")))
            }
            (wrong, _) => Some(Failure::new(Status::Finding, format!("{wrong} of {all} functions are refuted"))),
        }
    }
}
