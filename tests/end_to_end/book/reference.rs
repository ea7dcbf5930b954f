//! Makes `book/src/reference/` from the definitions that run. `LANELAW_WRITE_BOOK=1` writes it anew.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use lanelaw_model::instruction::{Effect, Input, Instruction, Machine};
use lanelaw_model::target::Target;
use lanelaw_spec::abi::{Abi, Convention};
use lanelaw_spec::ir::Signature;
use lanelaw_spec::semantics::{Flag, Flags, Lane, Op, TypedOp};
use lanelaw_spec::term::{Bits, Term};
use lanelaw_spec::types::{Element, Format};
use serde_json::Value;

use super::formula::formula;
use crate::conform::conform;
use crate::harness::succeeds;

/// Each architecture, by its fullest target.
const ARCHITECTURES: [(&str, &str, &str); 3] =
    [("x86", "x86", "x86-avx512"), ("hexagon", "Hexagon", "hexagon-v66"), ("rvv", "RISC-V V", "rvv")];

const NOTATION: &str = "In a formula, `u` and `s` mark unsigned and signed operators, `a[2..5]` is bits 2 to 4, and `join` puts its first \
    operand above its second, whose width follows the colon. A formula that is too long for a row is left out.";

fn page(name: &str, title: &str, body: &str) {
    let made = format!("<!-- Made by tests/end_to_end/book/reference.rs. -->\n# {title}\n\n{}\n", body.trim_end());
    let path = super::root().join(format!("book/src/reference/{name}.md"));
    if std::env::var_os("LANELAW_WRITE_BOOK").is_some() {
        std::fs::write(&path, &made).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).unwrap() == made,
        "{name}.md is stale; run this test with LANELAW_WRITE_BOOK=1"
    );
}

fn table<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let row = |cells: [String; N]| format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "));
    format!("| {} |\n{}|\n{}\n", heading.join(" | "), "|---".repeat(N), String::from_iter(rows.into_iter().map(row)))
}

fn code(text: impl Into<Option<String>>) -> String {
    text.into().map_or(String::new(), |text| format!("`{text}`"))
}

fn fullest(name: &str) -> &'static Target {
    lanelaw_model::variants(name).max_by_key(|target| target.features.len()).unwrap()
}

#[test]
fn operations() {
    let elements = [
        Element::Int(8),
        Element::Int(16),
        Element::Float(Format::Float),
        Element::Float(Format::Double),
        Element::Pointer(64),
    ];
    let row = |op: Op| {
        let pairs = elements.into_iter().flat_map(|from| {
            if op.is_cast() { elements.map(|to| TypedOp { op, from, to }) } else { [TypedOp::on(op, from); 5] }
        });
        let typed = { pairs }.find(|typed| typed.is_valid()).unwrap();
        let operands =
            Vec::from_iter((0..op.arity()).map(|index| Lane::exactly(Term::variable(typed.operand(index).bits()))));
        let choice = Term::variable(typed.choice_width().unwrap_or(1));
        let names = HashMap::from_iter(
            operands
                .iter()
                .map(|lane| lane.bits)
                .zip(["a", "b", "c"])
                .chain([(choice, "any")])
                .map(|(term, name)| (term, name.into())),
        );
        let (result, undefined) = (typed.apply(Flags::NONE, &operands, choice), typed.is_undefined(&operands));
        let condition = |term: Term| {
            if term == Term::FALSE { String::new() } else { formula(term, &names).map_or("sometimes".into(), code) }
        };
        let types = if op.is_cast() { format!("{} to {}", typed.from, typed.to) } else { typed.from.to_string() };
        let is_integer = |flag: &&Flag| typed.from.format().is_none() && !matches!(flag, Flag::Nnan | Flag::Ninf);
        let flags = Flag::ALL
            .iter()
            .filter(is_integer)
            .filter(|&&flag| typed.apply(Flags::NONE.with(flag), &operands, choice).poison != result.poison);
        [
            code(op.to_string()),
            types,
            code(formula(result.bits, &names)),
            condition(result.poison),
            condition(undefined),
            Vec::from_iter(flags.map(|flag| flag.name())).join(" "),
        ]
    };
    let rows = table(
        ["operation", "shown at", "result", "poison if", "undefined if", "flags that poison"],
        Op::all().map(row),
    );
    let about = "Each works lane by lane, and is run here on unknowns `a`, `b` and `c`. [The input language](../ir.md) has the rest of the IR.";
    page("operations", "Operations", &format!("{about} {NOTATION}\n\n{rows}"));
}

/// Gives nameless unknowns, so that what depends on memory has no formula.
struct Nameless;

impl Machine for Nameless {
    fn load(&mut self, _: Term, bytes: u32) -> Bits {
        Bits::filled(8 * bytes, Term::variable)
    }

    fn store(&mut self, _: Term, _: &Bits) {}

    fn unspecified(&mut self, width: u32) -> Term {
        Term::variable(width)
    }

    fn trap_if(&mut self, _: Term) {}

    fn branch_if(&mut self, _: Term) {}

    fn vscale(&self) -> u32 {
        2
    }
}

/// The lowest lane of the output, in lanes of the last element that the name has, or else of a scalar.
fn lowest_lane(target: &Target, instruction: &Instruction) -> Option<String> {
    let width = target
        [instruction.output.filter(|_| instruction.effect == Effect::None && !target.scales(instruction))?.class]
        .bits
        .min;
    let named = instruction.name.rsplit('.').find_map(|word| word.strip_prefix('i')?.parse::<u32>().ok());
    let (bits, mut names) = (named.or((width <= 64).then_some(width))?, HashMap::new());
    let input = |(&input, letter): (&Input, char)| {
        let width = target.input_bits(input).min;
        let lanes = Vec::from_iter((0..width).step_by(bits as usize).map(|low| Term::variable(bits.min(width - low))));
        names.extend(
            lanes
                .iter()
                .enumerate()
                .map(|(index, &lane)| (lane, if index == 0 { letter.into() } else { format!("{letter}{index}") })),
        );
        Bits::from_iter(lanes)
    };
    let inputs = Vec::from_iter(instruction.inputs.iter().zip('a'..).map(input));
    formula((instruction.meaning)(&mut Nameless, &inputs).lane(bits.min(width), 0), &names)
}

#[test]
fn instructions() {
    for (file, title, name) in ARCHITECTURES {
        let (target, mut forms) = (fullest(name), BTreeMap::<String, Vec<&Instruction>>::new());
        let is_variant =
            |word: &&str| ["m1", "m2", "m4", "m8", "mf2", "mf4", "mf8", "merge", "broadcast"].contains(word);
        for instruction in &target.instructions {
            forms
                .entry(Vec::from_iter(instruction.name.split('.').filter(|word| !is_variant(word))).join("."))
                .or_default()
                .push(instruction);
        }
        let row = |(name, forms): (String, Vec<&Instruction>)| {
            let syntax = Vec::from_iter(forms[0].syntax.lines());
            let syntax =
                if syntax.len() > 2 { "a routine".into() } else { code(syntax.join("; ").replace("\\{", "{")) };
            [
                code(name),
                syntax,
                forms.len().to_string(),
                forms[0].cost.to_string(),
                code(lanelaw_spec::term::scope(|| lowest_lane(target, forms[0]))),
            ]
        };
        let about = format!(
            "The names that [rules](../rules.md#instructions) use on `{}`, without the suffixes for a register group, a merging mask or a broadcast. Each row shows \
             its first form. `{{0}}` is the input `a` and `{{1}}` is `b`; `a1` is the second lane of `a`. A cost is in tenths of a simple instruction. {NOTATION}",
            target.title()
        );
        page(
            &format!("instructions-{file}"),
            &format!("Instructions of {title}"),
            &format!(
                "{about}\n\n{}",
                table(["name", "assembly", "forms", "cost", "lowest lane"], forms.into_iter().map(row))
            ),
        );
    }
}

#[test]
fn layouts() {
    let section = |(_, title, name): (&str, &str, &str)| {
        let target = lanelaw_model::target(name).unwrap();
        let row = |shapes: &[lanelaw_model::layout::Shape]| {
            let classes = shapes.iter().map(|shape| target[shape.class].name).collect::<BTreeSet<_>>();
            let bits = Vec::from_iter(shapes.iter().flat_map(|shape| &shape.lane_bits).map(u32::to_string));
            let lanes = shapes[0]
                .lanes
                .map_or(format!("{} bits' worth", target[shapes[0].class].bits), |lanes| lanes.to_string());
            [
                code(shapes[0].name.to_string()),
                Vec::from_iter(classes).join(", "),
                lanes,
                bits.join(", "),
                format!("{:?}", shapes[0].order).replace("InOrder", ""),
            ]
        };
        format!(
            "## {title}\n\n{}",
            table(
                ["shape", "register class", "lanes", "bits a lane", "order"],
                target.shapes.chunk_by(|a, b| a.name == b.name).map(row)
            )
        )
    };
    let about = "A [layout](../search.md#layouts) is one of these shapes, a width of its lanes, and a [fill](../rules.md#layouts) for their spare bits.";
    page("layouts", "Layouts", &format!("{about}\n\n{}", ARCHITECTURES.map(section).concat()));
}

#[test]
fn conventions() {
    let types = "i1,i32,i128,half,double,<2 x half>,<2 x i32>,<3 x float>,<8 x float>,<16 x i32>,<32 x i32>,<8 x i1>,{ i64; double },<vscale x 4 x i32>";
    let section = |convention: Convention| {
        let target = ["x86-avx2", "hexagon-v66", "rvv"]
            .map(|name| lanelaw_model::target(name).unwrap())
            .into_iter()
            .find(|it| it.abi.convention == convention.family())
            .unwrap();
        let row = |ty: &str| {
            let ty = lanelaw_spec::text::read_type(&ty.replace(';', ","), target.pointer_bits).unwrap();
            let plan = |signature| Abi { convention, ..target.abi }.plan(&signature).ok();
            let (taken, returned) = (
                plan(Signature::new(lanelaw_spec::types::Type::Void, [ty.clone()]))?,
                plan(Signature::new(ty.clone(), [])),
            );
            let clause = taken.arguments[0].clause;
            Some([
                code(ty.to_string()),
                code(taken.spell(1)),
                code(returned.map(|plan| plan.spell(0))),
                format!("{}{}", clause.text, if clause.is_documented { "" } else { " †" }),
            ])
        };
        let preserved = Abi { convention, ..target.abi }
            .plan(&Signature::new(lanelaw_spec::types::Type::Void, []))
            .unwrap()
            .preserved
            .join(" ");
        let rows =
            table(["type", "first argument", "result", "the argument's clause"], types.split(',').filter_map(row));
        format!("## {}\n\nOn `{}`. It preserves `{preserved}`.\n\n{rows}", convention.name(), target.name)
    };
    let about = "Some types under `--abi platform`; [`lanelaw abi`](../abi.md) answers for any other. A † means that the document is silent on the type.";
    page("conventions", "Conventions by type", &format!("{about}\n\n{}", Convention::ALL.map(section).concat()));
}

#[test]
fn commands() {
    let section = |name: String| format!("## {name}\n\n```text\n{}```\n\n", succeeds(&[&name, "-h"], ""));
    page("commands", "Commands", &String::from_iter(super::commands::names().into_iter().map(section)));
}

/// The path of each field, with the kinds of value that it has.
fn fields(path: &str, value: &Value, found: &mut BTreeMap<String, BTreeSet<&'static str>>) {
    let kind = match value {
        Value::Object(map) => {
            return map.iter().for_each(|(key, value)| fields(&format!("{path}.{key}"), value, found));
        }
        Value::Array(items) if !items.is_empty() => {
            return items.iter().for_each(|item| fields(&format!("{path}[]"), item, found));
        }
        Value::Array(_) => return found.entry(format!("{path}[]")).or_default().extend([""; 0]),
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
    };
    found.entry(path.into()).or_default().insert(kind);
}

#[test]
fn formats() {
    let section = |command: &str, page: &str, report: Value| {
        let mut found = BTreeMap::new();
        fields("", &report, &mut found);
        let rows =
            found.into_iter().map(|(path, kinds)| [code(path[1..].to_owned()), Vec::from_iter(kinds).join(" or ")]);
        format!(
            "## {command}\n\nVersion {}; [its page](../{page}.md) says what the fields mean.\n\n{}",
            report["version"],
            table(["field", "holds"], rows)
        )
    };
    let reports = [
        ("explain", "lower", "examples/problems/mask-across-blocks.ll -t x86-avx2"),
        ("abi", "abi", "examples/problems/wide-call.ll"),
        ("check", "check", "examples/problems/wide-call.ll"),
        ("run", "run", "examples/problems/half-on-the-stack.ll --function four half:0"),
        ("prove", "proofs", "tests/wrong-rules/signed-for-unsigned.rules --no-cache"),
        ("verify", "verify", "examples/problems/mask-across-blocks.ll -t x86-avx2 --no-cache"),
        ("targets", "targets", ""),
    ];
    let sections = reports.map(|(command, page, flags)| {
        let arguments = Vec::from_iter([command, "--format=json"].into_iter().chain(flags.split_whitespace()));
        section(command, page, serde_json::from_str(&crate::harness::lanelaw(&arguments, "").stdout).unwrap())
    });
    let crash = section(
        "conform",
        "conform",
        conform("x86-sse2", "false {in} {out}", &["--language", "ir", "--only", "lanewise/add/v4i32"]).report,
    );
    let about = "The fields of each `--format json`, read off a real report. [Rule files](../rules.md#files), the [cache of proofs](../proofs.md#the-cache) \
        and [exported tests](../conform.md#exported-tests) have versions of their own.";
    page("formats", "File formats", &format!("{about}\n\n{}{crash}", sections.concat()));
}

/// From the report of `lanelaw prove`.
pub fn rules(obligations: &[Value]) {
    let text = |obligation: &Value, key: &str| obligation[key].as_str().unwrap_or_default().to_owned();
    let files = ARCHITECTURES
        .into_iter()
        .flat_map(|it| lanelaw_model::rule::builtin(fullest(it.2)).into_iter().map(move |file| (file, fullest(it.2))));
    let texts = BTreeMap::from_iter(
        files
            .flat_map(|(file, target)| file.instantiate(target, &[8]).unwrap())
            .map(|rule| ((rule.file, rule.position.line), rule.text)),
    );
    let verdicts = HashMap::<_, _>::from_iter(
        obligations.iter().map(|it| ((text(it, "file"), it["line"].as_u64().unwrap_or(0) as u32), text(it, "verdict"))),
    );
    let about = "Each with the [verdict](../proofs.md) of `lanelaw prove`.";
    for (folder, title) in ARCHITECTURES.map(|it| (it.0, it.1)).into_iter().chain([("generic", "every target")]) {
        let own = Vec::from_iter(texts.iter().filter(|(place, _)| place.0.starts_with(folder)));
        let file = |rules: &[(&(String, u32), &String)]| {
            let each = rules.iter().map(|(place, rule)| format!("; [{}]\n{}\n", verdicts[*place], rule.trim()));
            format!("## {}\n\n```text\n{}```\n\n", rules[0].0.0, Vec::from_iter(each).join("\n"))
        };
        let mut body = format!("{about}\n\n{}", String::from_iter(own.chunk_by(|a, b| a.0.0 == b.0.0).map(file)));
        if folder == "generic" {
            let others = obligations
                .iter()
                .filter(|it| it["kind"] != "rule")
                .map(|it| [code(text(it, "name")), text(it, "kind"), text(it, "verdict")]);
            body += &format!("## Generic rewrites and lemmas\n\n{}", table(["name", "kind", "verdict"], others));
        }
        page(&format!("rules-{folder}"), &format!("Rules of {title}"), &body);
    }
}
