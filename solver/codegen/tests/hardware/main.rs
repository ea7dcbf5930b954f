//! Every instruction of every target, run on a processor or an emulator and compared with its definition.
//!
//! Each is printed and assembled, with registers and with each operand that may be memory. All registers and
//! the memory around an operand are compared afterwards, so an undeclared effect is found as surely as a wrong result.

mod bench;
mod flaws;
mod predict;
mod record;
mod stub;
mod symbolic;
mod trials;
mod values;

use std::sync::Arc;

use bench::{Bench, Driver, TRIALS};
use lanelaw_model::instruction::{Access, Effect, Input, Instruction};
use lanelaw_model::target::Target;
use lanelaw_spec::term::{Bits, Term};
use lanelaw_testing::tools::Processor;

const X86: Driver = Driver { source: include_str!("x86.s"), spread_banks: &["status"], boxed_classes: &[] };
const HEXAGON: Driver = Driver { source: include_str!("hexagon.s"), spread_banks: &["q"], boxed_classes: &[] };
const RVV: Driver = Driver { source: include_str!("rvv.s"), spread_banks: &[], boxed_classes: &["s"] };

/// AVX-512 has several times the forms of any other target, and a wide form meets many pairs of edge values at once.
const AVX512_TRIALS: usize = 47;
/// RVV has a form for each choice of groups, and runs at two lengths.
const RVV_TRIALS: usize = 47;
/// Bochs takes far longer to be given a record than to run it.
const BOCHS_TRIALS: usize = 13;

fn target(name: &str) -> &'static Target {
    lanelaw_model::target(name).expect("a target")
}

fn benches(name: &str) -> Vec<Bench<'static>> {
    let bench = |driver, processor, vscale| Bench { target: target(name), driver, processor, vscale, trials: TRIALS };
    match name {
        "x86-sse2" | "x86-sse4" | "x86-avx2" => vec![bench(&X86, Processor::x86(), 1)],
        "x86-avx512" => {
            let bench = bench(&X86, Processor::avx512(), 1);
            vec![Bench {
                trials: if bench.processor == Processor::Bochs { BOCHS_TRIALS } else { AVX512_TRIALS },
                ..bench
            }]
        }
        "hexagon-v66" => vec![bench(&HEXAGON, Processor::hexagon(), 1)],
        "rvv" => {
            [128, 256].map(|vlen| Bench { trials: RVV_TRIALS, ..bench(&RVV, Processor::rvv(vlen), vlen / 64) }).into()
        }
        _ => panic!("nothing runs the instructions of {name}"),
    }
}

#[test]
fn every_instruction_agrees_with_its_processor() {
    assert_agree(lanelaw_model::target_names().filter(|&name| name != "rvv").flat_map(benches));
}

#[test]
fn every_rvv_instruction_agrees_with_qemu() {
    assert_agree(benches("rvv").into_iter());
}

/// A longer VLEN changes only the setters, and Zvfh only adds instructions.
#[test]
fn the_instructions_of_rvv_extensions_agree_with_qemu() {
    let (plain, full) = (target("rvv"), lanelaw_model::variants("rvv").last().expect("a variant"));
    let setters = full.instructions.iter().filter(|instruction| instruction.name.starts_with("vset"));
    let instructions = setters.chain(&full.instructions[plain.instructions.len()..]).cloned().collect();
    let target = &Target { instructions, ..full.clone() };
    let bench = |vlen| Bench {
        target,
        driver: &RVV,
        processor: Processor::rvv_with_half(vlen),
        vscale: vlen / 64,
        trials: RVV_TRIALS,
    };
    assert_agree([256, 512].map(bench).into_iter());
}

/// Most of RVV's are made from its own by one definition, so each gets few trials.
#[test]
fn the_instructions_of_other_compilers_agree_with_their_processors() {
    for (name, trials) in [("x86-avx2", TRIALS), ("hexagon-v66", TRIALS), ("rvv", 4)] {
        let (plain, whole) = (target(name), lanelaw_model::with_foreign(target(name)));
        let setters = plain.instructions.iter().filter(|it| it.name.starts_with("vset") || it.name == "cmp.i32");
        let instructions = setters.chain(&whole.instructions[plain.instructions.len()..]).cloned().collect();
        assert_agree(
            [Bench { target: &Target { instructions, ..whole.clone() }, trials, ..benches(name).remove(0) }]
                .into_iter(),
        );
    }
}

fn assert_agree<'a>(benches: impl Iterator<Item = Bench<'a>>) {
    let faults: Vec<String> = std::thread::scope(|scope| {
        let run = |bench: Bench<'a>| {
            scope.spawn(move || {
                let place = format!("{} on {:?}", bench.target.name, bench.processor);
                Vec::from_iter(bench.faults().iter().map(|fault| format!("{place}: {fault}")))
            })
        };
        let threads = Vec::from_iter(benches.map(run));
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(faults.is_empty(), "{}\n\n{} forms are wrong", faults.join("\n\n"), faults.len());
}

/// The forms of a level that one of QEMU's processors refuses.
fn illegal(name: &str, cpu: &str) -> Vec<String> {
    let bench =
        Bench { target: target(name), driver: &X86, processor: Processor::emulated_x86(cpu), vscale: 1, trials: 1 };
    bench.faults().into_iter().filter(|fault| fault.contains("was illegal")).collect()
}

#[test]
fn no_x86_level_uses_a_newer_instruction() {
    assert_eq!(illegal("x86-sse2", "Opteron_G1,-pni"), [""; 0]);
    assert_eq!(illegal("x86-sse4", "Nehalem"), [""; 0]);
    assert!(illegal("x86-sse4", "Opteron_G1").iter().any(|fault| fault.starts_with("pshufb")));
}

type Mistake = fn(&mut Instruction);

/// Makes each mistake in the first instruction of that name, and expects an account that has the given words.
///
/// The instructions in `beside` give the state, and the inverses, that the others need.
fn assert_caught(target_name: &str, beside: &[&str], mistakes: &[(&str, Mistake, &str)]) {
    let sound = target(target_name);
    let named = |name: &&str| sound[sound.instructions_named(name).next().expect("an instruction")].clone();
    for (name, mistake, expected) in mistakes {
        let mut instructions = Vec::from_iter([name].into_iter().chain(beside).map(named));
        mistake(&mut instructions[0]);
        let target = Target { instructions, ..sound.clone() };
        let faults = Bench { target: &target, ..benches(target_name).remove(0) }.faults();
        let caught = faults.iter().any(|fault| fault.starts_with(name) && fault.contains(expected));
        assert!(caught, "{name} should be reported with `{expected}`, not as {faults:#?}");
    }
}

fn respell(instruction: &mut Instruction, from: &str, to: &str) {
    instruction.syntax = instruction.syntax.replace(from, to);
}

#[test]
fn a_wrong_x86_definition_is_caught() {
    fn unalign(instruction: &mut Instruction) {
        let Input::Register { memory, .. } = &mut instruction.inputs[1] else { panic!("not a register") };
        *memory = Some(Access { bytes: 16, align: 1 });
    }
    let mistakes: [(&str, Mistake, &str); 10] = [
        ("padds.i16", |it| respell(it, "paddsw", "paddusw"), "left vector register"),
        ("ucomis.float", |it| it.meaning = Arc::new(|_, _| Bits::zeros(5)), "left status register"),
        ("add.i32", |it| it.clobbers.clear(), "left status register"),
        (
            "irem.i32",
            |it| it.meaning = Arc::new(|_, x| x[0].lane(32, 0).srem(x[1].lane(32, 0)).zext(64).into()),
            "trapped",
        ),
        (
            "mov.i64",
            |it| it.meaning = Arc::new(|_, x| Term::constant(64, x[0].term().value().unwrap_or(0)).into()),
            "on variables",
        ),
        ("minp.float", |it| it.commutes = Some((0, 1)), "does not commute"),
        ("j.l", |it| it.effect = Effect::Branches { inverse: "j.g".into() }, "has no inverse"),
        ("punpckl.i8", unalign, "signal 11"),
        ("load.1", |it| respell(it, "movzbl {0}", "movzwl {0}, {out:d}\nmovzbl {out:b}"), "signal 11"),
        ("store.2", |it| respell(it, "movw {1:w}", "movb {1:b}"), "left memory"),
    ];
    assert_caught("x86-sse2", &["cmp.i32", "j.g", "j.le"], &mistakes);
}

#[test]
fn a_wrong_avx512_definition_is_caught() {
    let mistakes: [(&str, Mistake, &str); 4] = [
        ("padd.i32.zero", |it| respell(it, r" \{z}", ""), "left vector register"),
        ("kcmp.ult.i16", |it| respell(it, "ltu", "lt"), "left mask register"),
        ("store.i8.merge", |it| respell(it, "movdqu8", "movdqu16"), "left memory"),
        ("padd.i32.broadcast", |it| respell(it, r"\{1to4}", ""), "signal 11"),
    ];
    assert_caught("x86-avx512", &["cmp.i32"], &mistakes);
}

#[test]
fn a_wrong_hexagon_definition_is_caught() {
    let mistakes: [(&str, Mistake, &str); 5] = [
        ("vshuff.i16", |it| respell(it, ".h", ".b"), "left v register"),
        ("vsetq2", |it| respell(it, "vsetq2", "vsetq"), "left q register"),
        ("cmp.gt.i32", |it| respell(it, "gt", "gtu"), "left p register"),
        ("jump.if", |it| respell(it, "if (", "if (!"), "in the model"),
        ("load.unaligned", |it| respell(it, "vmemu", "vmem"), "left v register"),
    ];
    assert_caught("hexagon-v66", &[], &mistakes);
}

#[test]
fn a_wrong_rvv_definition_is_caught() {
    let mistakes: [(&str, Mistake, &str); 5] = [
        ("vadd.vv", |it| respell(it, "vadd", "vsadd"), "left v register"),
        ("vsetvli.i16.m1", |it| it.clobbers.clear(), "left x register 31"),
        ("vsetvli.i8.m2", |it| respell(it, "m2", "m4"), "left vconfig register"),
        ("vse.i32", |it| respell(it, "vse32", "vs1r"), "left memory"),
        (
            "load.4",
            |it| respell(it, "lwu {out}, {0}", "ld {out}, {0}\nslli {out}, {out}, 32\nsrli {out}, {out}, 32"),
            "signal 11",
        ),
    ];
    assert_caught("rvv", &["vsetivli.i32.m1"], &mistakes);
}
