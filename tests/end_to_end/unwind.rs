//! The unwind tables lead from a frame of any kind to the caller's registers.

use std::collections::HashMap;
use std::process::Command;

use lanelaw_testing::tools::{Program, START, llvm_tool};
use rayon::prelude::*;

use crate::harness::{MODES, lower_in, processor};

/// Functions that call `look` on either of two ways out, and the null-ended list `subjects` of them.
fn subjects(slots: &[&str]) -> (String, usize) {
    let (mut source, mut names) = ("declare void @look(ptr)\n@word = global i32 0\n".to_owned(), Vec::new());
    for (slot, live) in slots.iter().flat_map(|slot| [0, 1, 4, 15].map(|live| (slot, live))) {
        let each = |line: &str| String::from_iter((0..live).map(|i| line.replace('#', &i.to_string())));
        let (loads, stores) =
            (each("%x# = load volatile i32, ptr @word\n"), each("store volatile i32 %x#, ptr @word\n"));
        source += &format!(
            "define void @f{}(i32 %n) {{\n%p = {slot}\n{loads}%c = icmp eq i32 %n, 0\nbr i1 %c, label %a, label %b
             a:\ncall void @look(ptr %p)\n{stores}ret void\nb:\ncall void @look(ptr @word)\n{stores}{stores}ret void\n}}
             define void @g{0}(i32 %n) {{\n%p = {slot}\n{loads}call void @look(ptr %p)\n{stores}ret void\n}}\n",
            names.len()
        );
        names.extend(["f", "g"].map(|stem| format!("ptr @{stem}{}, ", names.len())));
    }
    (source + &format!("@subjects = constant [{} x ptr] [{}ptr null]", names.len() + 1, names.concat()), names.len())
}

const SLOTS: [&str; 5] = [
    "bitcast ptr null to ptr",
    "alloca i32",
    "alloca i8, i32 9000",
    "alloca i32, align 256",
    "alloca i8, i32 9000, align 64",
];

#[test]
fn the_systems_unwinder_finds_the_caller_from_every_instruction() {
    let (source, count) = subjects(&SLOTS);
    for mode in MODES {
        let folder = tempfile::tempdir().unwrap();
        let [code, program] = ["subjects.s", "program"].map(|name| folder.path().join(name));
        std::fs::write(&code, lower_in(mode, &source, "x86-sse2")).unwrap();
        let driver = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/end_to_end/unwind.c");
        assert!(Command::new("gcc").arg(driver).arg(&code).arg("-o").arg(&program).status().unwrap().success());
        let said = String::from_utf8(Command::new(program).output().unwrap().stdout).unwrap();
        assert!(said.parse().is_ok_and(|steps: usize| steps > 20 * count), "{mode}: {said}");
    }
}

/// How to set and to see an architecture's registers. `R` is a register and `N` a number.
struct Machine {
    target: &'static str,
    /// The stack pointer, where `look` has its return address, and those that a call preserves.
    registers: &'static str,
    /// The table's name for the return address.
    link: &'static str,
    set: &'static str,
    keep: &'static str,
    /// Of the second argument.
    call: &'static str,
    /// Comes first in `look`, and last.
    around_look: [&'static str; 2],
}

const MACHINES: [Machine; 3] = [
    Machine {
        target: "x86-sse2",
        registers: "rsp rax rbx rbp r12 r13 r14 r15",
        link: "rip",
        set: "movq $N, %R",
        keep: "movq %R, seen+N(%rip)",
        call: "call *%rsi",
        around_look: ["popq %rax", "call report"],
    },
    Machine {
        target: "rvv",
        registers: "x2 x1 x8 x9 x18 x19 x20 x21 x22 x23 x24 x25 x26 x27",
        link: "x1",
        set: "li R, N",
        keep: "sd R, seen+N, t0",
        call: "jalr a1",
        around_look: ["", "call report"],
    },
    Machine {
        target: "hexagon-v66",
        registers: "r29 r31 r16 r17 r18 r19 r20 r21 r22 r23 r24 r25 r26 r27 r30",
        link: "r31",
        set: "R = #N",
        keep: "memw(##seen+N) = R",
        call: "callr r1",
        around_look: ["", "call report"],
    },
];

/// Runs the subject that the input names as far as `look`. Writes 32 slots of 8 bytes, and then the stack.
const REPORTER: &str = "
    enum { TOP = 30, BACK };
    unsigned long long seen[32];
    extern void (*const subjects[])(int), back(void), enter(int, void (*)(int));
    void report(void) {
      seen[BACK] = (long)back;
      system_call(WRITE, 1, seen, sizeof seen);
      system_call(WRITE, 1, (void *)(long)seen[0], seen[TOP] - seen[0]);
      system_call(EXIT, 0, 0, 0);
    }
    int serve(void) {
      char which[2];
      system_call(READ, 0, which, 2);
      enter(which[1], subjects[which[0]]);
    }";

impl Machine {
    /// `enter` gives each preserved register its own number, and `look` keeps them all.
    fn stubs(&self) -> String {
        let registers = Vec::from_iter(self.registers.split(' '));
        let line = |form: &str, i: usize, number: usize| {
            form.replace('R', registers[i]).replace('N', &number.to_string()) + "\n"
        };
        let sets = String::from_iter((2..registers.len()).map(|i| line(self.set, i, 1000 + i)));
        let keeps = String::from_iter((0..registers.len()).map(|i| line(self.keep, i, 8 * i)));
        let (top, call, [first, last]) = (line(self.keep, 0, 8 * 30), self.call, self.around_look);
        format!(".text\n.globl enter, back, look\nenter:\n{top}{sets}{call}\nback:\nlook:\n{first}\n{keeps}{last}\n")
    }
}

/// The rows of a program's tables in the order of their addresses, as `llvm-dwarfdump` works them out.
fn rows(program: &Program) -> Vec<(u64, String)> {
    let output = Command::new(llvm_tool("llvm-dwarfdump").unwrap()).arg("--eh-frame").arg(program.path()).output();
    let text = String::from_utf8(output.unwrap().stdout).unwrap().to_lowercase();
    let row = |line: &str| {
        let (address, rules) = line.trim().strip_prefix("0x")?.split_once(": cfa=")?;
        Some((u64::from_str_radix(address, 16).ok()?, rules.to_owned()))
    };
    let mut rows = Vec::from_iter(text.lines().filter_map(row));
    rows.sort_by_key(|row| row.0);
    rows
}

/// A register with an offset, or a stack machine's steps.
fn evaluate(rule: &str, registers: &HashMap<&str, u64>) -> u64 {
    let mut stack = Vec::new();
    for step in rule.split(", ") {
        let operand = step.rsplit(' ').next().unwrap();
        let value = match (operand.strip_prefix("0x"), operand.split_once('+').unwrap_or((operand, "0"))) {
            (Some(number), _) => u64::from_str_radix(number, 16).unwrap(),
            (_, ("dw_op_plus", _)) => stack.drain(stack.len() - 2..).sum(),
            (_, ("dw_op_mul", _)) => stack.drain(stack.len() - 2..).product(),
            (_, (register, offset)) => registers[register] + offset.parse::<u64>().unwrap(),
        };
        stack.push(value);
    }
    stack[0]
}

#[test]
fn the_tables_of_every_architecture_give_the_callers_registers_at_a_call() {
    const SCALABLE: [&str; 3] =
        ["alloca <vscale x 8 x i8>", "alloca <vscale x 2 x i64>, i32 4", "alloca <vscale x 8 x i8>, i32 6"];
    let cases = Vec::from_iter(MACHINES.iter().flat_map(|machine| MODES.map(|mode| (machine, mode))));
    cases.par_iter().for_each(|&(machine, mode)| {
        let (target, reporter) = (machine.target, [START, REPORTER].concat());
        let (source, count) = subjects(&[&SLOTS[..], if target == "rvv" { &SCALABLE } else { &[] }].concat());
        let (code, stubs) = (lower_in(mode, &source, target), machine.stubs());
        let program = Program::build(target, &[("code.s", &code), ("stubs.s", &stubs), ("main.c", &reporter)], &[]);
        let (program, word) = (program.unwrap(), lanelaw_model::target(target).unwrap().pointer_bits as usize / 8);
        let rows = rows(&program);
        assert_eq!(code.contains(".cfi_escape"), target == "rvv");

        for which in (0..count as u8).flat_map(|subject| [[subject, 0], [subject, 1]]) {
            let output = processor(target).run(&program, &which).unwrap();
            let read = |at: u64| output[at as usize..][..word].iter().rfold(0, |all, &byte| all << 8 | u64::from(byte));
            let mut registers = HashMap::from_iter(machine.registers.split(' ').zip((0..).map(|i| read(8 * i))));
            registers.insert("vlenb", 32);
            let row = &rows[rows.partition_point(|row| row.0 < read(8)) - 1].1;
            let (top, saves) = row.split_once(": ").unwrap();
            let top = evaluate(top, &registers);
            assert_eq!(top, read(8 * 30), "{target}, {mode}, {which:?}: {row}");
            for (register, below) in saves.split(", ").map(|save| save.split_once("=[cfa-").unwrap()) {
                registers
                    .insert(register, read(256 + top - below.trim_end_matches(']').parse::<u64>().unwrap() - read(0)));
            }
            let preserved = machine.registers.split(' ').zip(1000..).skip(2);
            for (register, expected) in preserved.chain([(machine.link, read(8 * 31))]) {
                assert_eq!(registers[register], expected, "{target}, {mode}, {which:?}: {register} by {row}");
            }
        }
    });
}
