//! A test for each function of a user's module, through an entry that loads its arguments and stores its result.

use std::collections::{HashMap, HashSet};

use lanelaw_spec::diagnostic::Diagnostic;
use lanelaw_spec::ir::{Body, Constant, Function, Instruction, Kind, Linkage, Module, Operand, Value, ValueId};
use lanelaw_spec::text::outline;
use lanelaw_spec::types::{Element, Type};

use super::text::store;
use crate::Platform;
use crate::test::{ENTRY, Origin, PARAMETERS, Test, in_memory};

const WRAPPER: &str = "conform_entry";
/// Each argument has so many bytes of `%b`, and the result as many after the first half of `%out`.
const SLOT: u64 = 256;
const RESULT: u64 = 2048;

/// What lets a compiler give results that the semantics does not, or count on what the inputs may not keep to.
const LICENCES: [&str; 8] = ["fast", "reassoc", "contract", "arcp", "nsz", "afn", "!range", "@llvm.assume"];

/// One of those that a function has, or any that it may call.
fn licence<'t>(module: &Module, bodies: &HashMap<&str, &'t str>, function: &Function) -> Option<&'t str> {
    let (mut work, mut seen) = (vec![function], HashSet::from([function.name.clone()]));
    while let Some(function) = work.pop() {
        let code = bodies.get(&*function.name).into_iter().flat_map(|body| body.lines());
        let mut words = code.filter_map(|line| line.split(';').next()).flat_map(|line| line.split([' ', '\t', '(']));
        if let Some(word) = words.find(|word| LICENCES.contains(word)) {
            return Some(word);
        }
        let is_indirect = |it: &Instruction| matches!(it.kind, Kind::Call { callee: Operand::Value(_), .. });
        if function.body.iter().flatten().flat_map(Body::instructions).any(is_indirect) {
            work.extend(module.functions.iter().filter(|function| seen.insert(function.name.clone())));
        }
        let callees = function.calls().into_iter().filter(|call| seen.insert(call.callee.clone()));
        work.extend(callees.filter_map(|call| module.function(&call.callee)));
    }
    None
}

fn is_entry(function: &Function) -> bool {
    let types = Vec::from_iter(function.signature.parameters.iter().map(|it| it.ty.to_string()));
    function.name == ENTRY && function.signature.result.ty == Type::Void && types == ["ptr", "ptr", "ptr", "i32"]
}

/// Pointers get the three buffers in turn, and the first `i32` gets `%n`.
fn wrapper(platform: &Platform, function: &Function) -> Result<String, &'static str> {
    let (signature, result) = (&function.signature, &function.signature.result.ty);
    let (mut pointers, mut numbers) = (["%out", "%a", "%b"].into_iter(), ["%n"].into_iter());
    let is_plain = |ty: &Type| {
        platform.scale().store_size(ty) <= SLOT
            && ty.leaves().iter().all(|it| !matches!(it.1.element(), Some(Element::Pointer(_))))
    };
    if signature.parameters.len() > 16 || !is_plain(result) {
        return Err("its signature is too long, or its result too large or a pointer");
    }
    let (mut body, mut names) = (String::new(), Vec::new());
    for (index, ty) in (0..).zip(signature.parameters.iter().map(|it| &it.ty)) {
        let given = match ty {
            Type::Scalar(Element::Pointer(_)) => Some(pointers.next().ok_or("it takes over three pointers")?),
            Type::Scalar(Element::Int(32)) => numbers.next(),
            _ if is_plain(ty) => None,
            _ => return Err("an argument is too large, or has pointers in it"),
        };
        let (stored, name) = (in_memory(ty), format!("%x{index}"));
        if given.is_none() {
            body += &format!("%p{index} = getelementptr i8, ptr %b, i32 {}\n", index * SLOT);
            body += &match stored == *ty {
                true => format!("{name} = load {ty}, ptr %p{index}\n"),
                false => {
                    format!("%w{index} = load {stored}, ptr %p{index}\n{name} = trunc {stored} %w{index} to {ty}\n")
                }
            };
        }
        names.push(given.map_or(name, String::from));
    }
    let values = names
        .iter()
        .zip(&signature.parameters)
        .map(|(name, it)| (name[1..].to_owned(), it.ty.clone()))
        .chain([("r".into(), result.clone())]);
    let scope = Body { values: values.map(|(name, ty)| Value { name, ty }).collect(), blocks: Vec::new() };
    let callee = Operand::Constant(
        Type::Scalar(Element::Pointer(platform.pointer_bits)),
        Constant::Symbol(function.name.clone(), 0),
    );
    let arguments = (0..names.len()).map(|index| Operand::Value(ValueId::new(index))).collect();
    let kind = Kind::Call { callee, signature: signature.clone().into(), arguments };
    let kept = (*result != Type::Void).then(|| ValueId::new(names.len()));
    body += &(scope.spell(&Instruction { position: function.position, result: kept, kind }) + "\n");
    body.extend(kept.map(|_| {
        format!("%result = getelementptr i8, ptr %out, i32 {RESULT}\n{}", store(result).replace("%out", "%result"))
    }));
    Ok(format!("\ndefine void @{WRAPPER}({PARAMETERS}) {{\n{body}ret void\n}}\n"))
}

/// Also gives why each other function is not a test.
pub(super) fn tests(platform: &Platform, name: &str, text: &str) -> Result<(Vec<Test>, Vec<Diagnostic>), Diagnostic> {
    let (module, mut tests, mut left_out) = (platform.read(text)?, Vec::new(), Vec::new());
    let outline = outline(text)?;
    let bodies =
        HashMap::from_iter(outline.functions.iter().filter_map(|it| Some((&*it.name, &text[it.body.clone()?]))));
    for function in module.functions.iter().filter(|function| function.linkage != Linkage::Internal) {
        let made = match &function.body {
            None => continue,
            Some(Err(refusal)) => Err(refusal.clone()),
            Some(Ok(_)) if let Some(word) = licence(&module, &bodies, function) => {
                Err(Diagnostic::unsupported(function.position, format!("its `{word}` may allow other results")))
            }
            Some(Ok(_)) if is_entry(function) => Ok((String::new(), ENTRY)),
            Some(Ok(_)) => wrapper(platform, function)
                .map(|text| (text, WRAPPER))
                .map_err(|cause| Diagnostic::unsupported(function.position, cause)),
        };
        match made {
            Ok((wrapper, entry)) => {
                let (row, case) = (format!("user/{name}"), function.name.escape_debug().to_string());
                let text = text.trim_start_matches('\u{feff}').to_owned() + &wrapper;
                tests.push(Test { row, column: "mixed".into(), case, text, entry: entry.into(), origin: Origin::User });
            }
            Err(refusal) => left_out.push(refusal),
        }
    }
    Ok((tests, left_out))
}
