//! Right assembly with one thing changed. A mutant that `verify` proves must behave as the source does when it is run.

use fastrand::Rng;
use lanelaw_prove::verify::{Conclusion, Options, Verifier};
use lanelaw_testing::random::Inputs;
use rayon::prelude::*;

use crate::harness::{assert_same, link, lower, processor, try_execute};

/// Of each kind, on each target.
const MUTANTS: usize = 10;

/// A loop that keeps scalars and vectors across a call, and a callee that is no help to it.
const SOURCE: &str = "
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  %first = load <8 x i16>, ptr %b, align 16
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi <8 x i16> [ %first, %entry ], [ %more, %loop ]
  %p = getelementptr <8 x i16>, ptr %a, i32 %i
  %x = load <8 x i16>, ptr %p, align 16
  %k = call i32 @other(i32 %i)
  %less = icmp slt <8 x i16> %x, %sum
  %part = lshr <8 x i16> %x, splat (i16 3)
  %y = select <8 x i1> %less, <8 x i16> %part, <8 x i16> %x
  %more = add <8 x i16> %sum, %y
  %q = getelementptr i32, ptr %out, i32 %i
  store i32 %k, ptr %q
  %next = add i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  %low = trunc <8 x i16> %more to <8 x i8>
  %r = getelementptr i8, ptr %out, i32 256
  store <8 x i8> %low, ptr %r, align 8
  ret void
}
declare i32 @other(i32)";
const OTHER: &str = "define i32 @other(i32 %i) {\n  %k = xor i32 %i, 77\n  ret i32 %k\n}";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Operand,
    Immediate,
    DroppedSave,
    StackOffset,
    Configuration,
    LyingInvariant,
}

/// Each run of digits: where it starts, and what it says.
fn numbers(line: &str) -> Vec<(usize, &str)> {
    let starts = (0..line.len())
        .filter(|&at| line.as_bytes()[at].is_ascii_digit() && !line[..at].ends_with(|c: char| c.is_ascii_digit()));
    starts.map(|at| (at, line[at..].split(|c: char| !c.is_ascii_digit()).next().unwrap())).collect()
}

/// The ways to change one line.
fn changes(kind: Kind, line: &str) -> Vec<String> {
    let is_code = line.starts_with('\t') && !line.trim_start().starts_with('.');
    let is_framed = ["(%rsp)", "(sp)", "(r29+"].iter().any(|stack| line.contains(stack));
    let renumbered = |suits: &dyn Fn(&str) -> bool, change: fn(u64) -> u64| {
        let chosen = numbers(line).into_iter().filter(|(at, _)| suits(&line[..*at]));
        chosen
            .map(|(at, old)| format!("{}{}{}", &line[..at], change(old.parse().unwrap()), &line[at + old.len()..]))
            .collect()
    };
    let is_register = |before: &str| {
        ["mm", "%r", " v", " a", " s", "(v", ",v", "(r", ",r", " r"].iter().any(|start| before.ends_with(start))
    };
    let swapped = |pairs: &[(&str, &str)]| {
        pairs.iter().filter(|it| line.contains(it.0)).map(|it| line.replacen(it.0, it.1, 1)).collect()
    };
    match kind {
        Kind::Operand if is_code => renumbered(&is_register, |number| number ^ 1),
        Kind::Immediate if is_code && !is_framed => {
            renumbered(&|before| before.ends_with(['$', '#', ' ']), |number| number + 1)
        }
        Kind::StackOffset if is_code && is_framed => {
            renumbered(&|before| before.ends_with(['#', ' ']), |number| number ^ 16)
        }
        Kind::DroppedSave if line.contains("pushq") => vec!["\tsubq $8, %rsp".into()],
        Kind::DroppedSave if is_framed && line.contains("sd ") => vec![String::new()],
        Kind::DroppedSave if is_framed && line.contains(") = r") => {
            vec![format!(
                "{} nop {}",
                if line.contains('{') { "{" } else { "" },
                if line.contains('}') { "}" } else { "" }
            )]
        }
        Kind::Configuration if line.contains("vset") => {
            swapped(&[("e16", "e8"), ("e8", "e16"), (" m1", " mf2"), ("mf2", "mf4"), (", 8,", ", 7,")])
        }
        Kind::LyingInvariant if line.contains("holds") => {
            let (before, home) = line.split_once("holds ").unwrap();
            let mut lies: Vec<String> =
                renumbered(&|text| text.len() < before.len() + 6 + home.find(' ').unwrap(), |number| number ^ 1);
            lies.extend::<Vec<_>>(swapped(&[("of i", "of sum"), ("part 0", "part 1"), ("64 any", "64 sign")]));
            lies.into_iter().chain([String::new()]).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn no_mutant_that_behaves_differently_is_proved() {
    use Kind::*;
    ["x86-sse2", "x86-avx2", "x86-avx512", "hexagon-v66", "rvv"].into_par_iter().for_each(|name| {
        let (target, right, other) = (lanelaw_model::target(name).unwrap(), lower(SOURCE, name), lower(OTHER, name));
        let read = |text: &str| lanelaw_spec::text::read(text, Some(target.pointer_bits)).unwrap();
        let (module, whole) = (read(SOURCE), read(&SOURCE.replace("declare i32 @other(i32)", OTHER)));
        let options = Options { bound: 2, vscales: Vec::new(), cache: None };
        let conclusion = |assembly: &str| {
            Some(
                Verifier::new(target, assembly)
                    .ok()?
                    .verify(&module, module.function("kernel")?, target.abi, &options)
                    .conclusion,
            )
        };
        assert!(matches!(conclusion(&right), Some(Conclusion::Proved)), "{:?}\n{right}", conclusion(&right));

        let (lines, inputs) =
            (Vec::from_iter(right.lines()), Vec::from_iter((1..6).map(|n| Inputs { n, ..Inputs::new(n.into()) })));
        let kinds = [Operand, Immediate, DroppedSave, StackOffset, Configuration, LyingInvariant];
        for kind in kinds.into_iter().filter(|&kind| kind != Configuration || name == "rvv") {
            let each = lines
                .iter()
                .enumerate()
                .flat_map(|(at, line)| changes(kind, line).into_iter().map(move |new| (at, new)));
            let mut caught = 0;
            for (at, new) in Rng::with_seed(1).choose_multiple(each, MUTANTS) {
                let mutant = [&lines[..at], &[&new], &lines[at + 1..]].concat().join("\n") + "\n";
                let what = format!("on {name}, `{}` as `{new}`", lines[at]);
                if !matches!(conclusion(&mutant), Some(Conclusion::Proved)) {
                    caught += 1;
                    continue;
                }
                // A caller need not notice a register that it has lost.
                assert_ne!(kind, DroppedSave, "{what} is proved");
                let program = link(name, &[("mutant.s", &mutant), ("other.s", &other)]);
                let found =
                    try_execute(&processor(name), &program, &inputs).unwrap_or_else(|error| panic!("{what}: {error}"));
                found
                    .iter()
                    .zip(&inputs)
                    .for_each(|(found, inputs)| assert_same(found, &inputs.expected(&whole), &what));
            }
            assert!(caught > 0, "on {name}, no mutant of the kind {kind:?} is caught\n{right}");
        }
    });
}
