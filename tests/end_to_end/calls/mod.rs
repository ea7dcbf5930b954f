//! Random signatures are executed with lanelaw's code on either side of the call, and another compiler's on the other.
//!
//! Values must arrive, the stack must be aligned, and preserved registers must survive. Beside clang, lanelaw's code
//! must also verify.

mod thunks;
mod types;

use std::fmt::Write;
use std::ops::Range;

use fastrand::Rng;
use lanelaw_spec::abi::Authority::{self, Clang, Gcc, Llvm};
use lanelaw_spec::abi::{Abi, Convention};
use lanelaw_spec::ir::Signature;
use lanelaw_spec::types::{Element, Type};
use lanelaw_testing::random::{BUFFER_BYTES, Inputs};
use lanelaw_testing::tools::{clang_assembly, gcc_assembly, target_flags};
use rayon::prelude::*;

use crate::harness::{link, processor, succeeds, try_execute};
use thunks::RECORD_BYTES;
use types::Both;

/// Each value has a slot of this size in the buffers: the result first, and then the arguments.
const SLOT: usize = 256;
const MOST_ARGUMENTS: usize = 11;
/// That of the RISC-V that runs the tests.
const VSCALE: u64 = 4;
/// Where the records of registers are put in `a` and in `b`.
const RECORDS: usize = BUFFER_BYTES - RECORD_BYTES;

#[derive(Clone, Copy)]
struct Case {
    target: &'static str,
    convention: Convention,
    authority: Authority,
}

/// A caller loads its arguments from `a`. The callee stores them to `out`, and returns what `b` has.
struct Call {
    number: usize,
    /// The result, and then the arguments.
    values: Vec<Both>,
}

impl Case {
    fn abi(self) -> Abi {
        Abi {
            convention: self.convention,
            authority: self.authority,
            ..lanelaw_model::target(self.target).unwrap().abi
        }
    }

    /// In IR, and in C.
    fn keywords(self) -> (&'static str, &'static str) {
        match self.convention {
            Convention::Win64 => ("win64cc", "__attribute__((ms_abi))"),
            Convention::VectorCall => ("x86_vectorcallcc", "__vectorcall"),
            Convention::RiscVVector => ("riscv_vector_cc", "__attribute__((riscv_vector_cc))"),
            Convention::RiscVVls(_) => ("riscv_vls_cc(128)", "__attribute__((riscv_vls_cc(128)))"),
            _ => ("", ""),
        }
    }

    /// What LLVM 22 crashes on, or compiles wrongly on both sides.
    fn breaks_peer(self, values: &[Both]) -> bool {
        let is_mask = |leaf: &Type| leaf.element() == Some(Element::BOOL);
        let has = |test: &dyn Fn(&Type) -> bool| {
            values.iter().any(|value| value.ir.leaves().into_iter().any(|(_, leaf)| test(leaf)))
        };
        match self.convention {
            Convention::Hexagon => has(&is_mask),
            Convention::RiscVVls(_) => values.iter().any(|value| {
                let leaves = value.ir.leaves();
                let is_odd = |leaf: &Type| match leaf {
                    Type::Vector(_, Element::Float(format)) if format.bits() == 16 => true,
                    Type::Vector(..) => leaves.len() > 1 && leaf.store_size() < leaf.alloc_size().max(16),
                    _ => false,
                };
                leaves.iter().all(|(_, leaf)| is_odd(leaf))
            }),
            _ => false,
        }
    }

    /// Types are drawn again until the authority has a plan that uses no x87 register.
    fn call(self, number: usize, rng: &mut Rng) -> Call {
        let sizes: &[u64] = if self.convention == Convention::Hexagon {
            &[2, 4, 8, 16, 32, 128, 128, 256]
        } else {
            &[2, 4, 8, 16, 16, 32, 64]
        };
        let (mut values, count) = (Vec::<Both>::new(), rng.usize(2..=MOST_ARGUMENTS + 1));
        while values.len() < count {
            values.push(types::any(rng, sizes, self.convention == Convention::RiscVVector));
            let plan = self
                .abi()
                .plan(&Signature::new(values[0].ir.clone(), values[1..].iter().map(|value| value.ir.clone())));
            let is_small = values.iter().all(|value| value.ir.alloc_size() as usize <= SLOT);
            if !is_small || self.breaks_peer(&values) || !plan.is_ok_and(|plan| !plan.spell(0).contains("st0")) {
                values.pop();
            }
        }
        Call { number, values }
    }

    fn run(self, seed: u64, count: usize, lanelaw_calls: bool) {
        let rng = &mut Rng::with_seed(seed);
        let calls = Vec::from_iter((0..count).map(|number| self.call(number, rng)));
        let (keyword, attribute) = self.keywords();
        // Compilers have `vectorcall` only on Windows.
        let (triple, usual, flags) = match self.convention {
            Convention::VectorCall => (
                "target triple = \"x86_64-pc-windows-elf\"",
                "x86_64_sysvcc",
                vec!["--target=x86_64-pc-windows-elf", target_flags(self.target)[1], "-mno-stack-arg-probe"],
            ),
            _ => ("", "", target_flags(self.target).to_vec()),
        };
        let module = |is_caller| {
            let buffers =
                "@out = external hidden global ptr\n@a = external hidden global ptr\n@b = external hidden global ptr\n";
            calls.iter().fold(format!("{triple}\n{buffers}declare {usual} void @scramble()\n"), |text, call| {
                text + &call.ir(keyword, usual, is_caller)
            })
        };
        let c = calls.iter().fold(PRELUDE.to_string(), |text, call| text + &call.c(attribute, !lanelaw_calls));
        let peer = match self.authority {
            Gcc => gcc_assembly(self.target, &c),
            Llvm => clang_assembly(&flags, "ir", &module(!lanelaw_calls)),
            _ => clang_assembly(&flags, "c", &c),
        };
        let mut lower = vec!["lower", "-", "--target", self.target, "--abi", self.authority.name()];
        lower.extend((self.authority == Clang).then_some(["--verify", "--no-cache"]).into_iter().flatten());
        let ours = succeeds(&lower, &module(lanelaw_calls));
        let files = [
            ("lowered.s", &ours),
            ("peer.s", &peer.unwrap()),
            ("thunks.s", &thunks::assembly(self.convention, count)),
            ("kernel.c", &kernel(count)),
        ];
        let program = link(self.target, &files.map(|(name, text)| (name, text.as_str())));
        let inputs = Vec::from_iter((0..count as u32).map(|n| Inputs { n, ..Inputs::new(n.into()) }));
        let (processor, alignment) =
            (processor(self.target), if self.convention == Convention::Hexagon { 8 } else { 16 });
        // LLVM 22's callees do not save v1 to v7 when they use a group that starts at v0.
        let excused = if lanelaw_calls && self.convention == Convention::RiscVVector { thunks::V1_TO_V7 } else { 0..0 };
        // After a crash, each is run alone to find which it was.
        let together = try_execute(&processor, &program, &inputs).ok();
        let fault = |call: &Call| {
            let own = &inputs[call.number..=call.number];
            let found = together
                .as_ref()
                .map(|all| all[call.number].clone())
                .or_else(|| try_execute(&processor, &program, own).ok()?.pop());
            let fault = found
                .map_or(Some("it crashes".into()), |found| call.fault(alignment, &excused, &own[0].buffers, &found))?;
            Some(format!("call {}: {fault}: {}", call.number, call.spelled()))
        };
        let faults = Vec::from_iter(calls.iter().filter_map(fault));
        let side = if lanelaw_calls { "caller" } else { "callee" };
        assert!(
            faults.is_empty(),
            "{} on {} against {:?}, as the {side}:\n{}",
            self.convention.name(),
            self.target,
            self.authority,
            faults.join("\n")
        );
    }
}

const PRELUDE: &str = "extern __attribute__((visibility(\"hidden\"))) char *out, *a, *b;
    #ifdef __x86_64__
    #define USUAL __attribute__((sysv_abi))
    #else
    #define USUAL
    #endif
    #ifdef _WIN32
    void *memcpy(void *to, const void *from, __SIZE_TYPE__ n) { while (n--) ((volatile char *)to)[n] = ((char *)from)[n]; return to; }
    #endif
";

fn kernel(count: usize) -> String {
    let each = |spell: &dyn Fn(usize) -> String| (0..count).map(spell).collect::<String>();
    format!(
        "char *out, *a, *b; extern char before[], after[];
        {}
        static void (*const callers[])(void) = {{ {} }};
        void kernel(char *to, char *first, char *second, int n) {{
          out = to, a = first, b = second;
          callers[n]();
          for (int i = 0; i < {RECORD_BYTES}; i++) a[{RECORDS} + i] = ((volatile char *)before)[i], b[{RECORDS} + i] = after[i];
        }}",
        each(&|n| format!("void caller{n}(void);")),
        each(&|n| format!("caller{n},"))
    )
}

impl Call {
    fn spelled(&self) -> String {
        format!(
            "{} ({})",
            self.values[0].ir,
            Vec::from_iter(self.values[1..].iter().map(|value| value.ir.to_string())).join(", ")
        )
    }

    /// A callee calls `scramble` first, so that it must save registers.
    fn ir(&self, keyword: &str, usual: &str, is_caller: bool) -> String {
        let (number, result) = (self.number, &self.values[0].ir);
        let arguments = || self.values.iter().enumerate().skip(1);
        let list =
            Vec::from_iter(arguments().map(|(index, value)| format!("{} {} %x{index}", value.ir, value.extension)))
                .join(", ");
        let mut body = ["out", "a", "b"].map(|name| format!("%{name} = load ptr, ptr @{name}\n")).concat();
        for (index, Both { ir, .. }) in arguments() {
            _ = writeln!(
                body,
                "%p{index} = getelementptr i8, ptr %{}, i32 {}",
                if is_caller { "a" } else { "out" },
                index * SLOT
            );
            _ = if is_caller {
                writeln!(body, "%x{index} = load {ir}, ptr %p{index}")
            } else {
                writeln!(body, "store {ir} %x{index}, ptr %p{index}")
            };
        }
        match is_caller {
            true => format!(
                "declare {keyword} {result} @\"\\01callee{number}\"({list})\ndefine {usual} void @caller{number}() {{\n{body}\
                 %r = call {keyword} {result} @\"\\01callee{number}\"({list})\nstore {result} %r, ptr %out\nret void\n}}\n"
            ),
            false => format!(
                "define {keyword} {result} @\"\\01real{number}\"({list}) {{\ncall {usual} void @scramble()\n{body}\
                 %r = load {result}, ptr %b\nret {result} %r\n}}\n"
            ),
        }
    }

    fn c(&self, attribute: &str, is_caller: bool) -> String {
        let n = self.number;
        let each = |spell: &dyn Fn(usize) -> String| Vec::from_iter((1..self.values.len()).map(spell));
        let types: String = self
            .values
            .iter()
            .enumerate()
            .map(|(index, value)| format!("typedef {} T{n}_{index};\n", value.c))
            .collect();
        let name = if is_caller { "callee" } else { "real" };
        let head =
            format!("T{n}_0 {attribute} {name}{n}({})", each(&|index| format!("T{n}_{index} x{index}")).join(", "));
        let body = if is_caller {
            let loads = each(&|index| format!("*(T{n}_{index} *)(a + {})", index * SLOT)).join(", ");
            format!("USUAL void caller{n}(void) {{ *(T{n}_0 *)out = callee{n}({loads}); }}")
        } else {
            // LLVM 22 crashes if it tries to merge the store of a tuple with another.
            let store = |index| {
                format!("*(T{n}_{index} *)(out + {}) = x{index}; __asm__ volatile(\"\" ::: \"memory\");", index * SLOT)
            };
            let stores = each(&store).concat();
            format!("{head} {{ {stores} return *(T{n}_0 *)b; }}")
        };
        format!("{types}{head} __asm__(\"{name}{n}\");\n{body}\n")
    }

    fn fault(
        &self,
        alignment: u8,
        excused: &Range<usize>,
        [_, a, b]: &[Vec<u8>; 3],
        [out, before, after]: &[Vec<u8>; 3],
    ) -> Option<String> {
        let arrives = |index: usize, (offset, leaf): (u64, &Type)| {
            let scale = if leaf.is_scalable() { VSCALE } else { 1 };
            let (start, bytes) = (index * SLOT + (offset * scale) as usize, (leaf.store_size() * scale) as usize);
            out[start..][..bytes] == (if index == 0 { b } else { a })[start..][..bytes]
        };
        let lost = (0..self.values.len())
            .find(|&index| !self.values[index].ir.leaves().into_iter().all(|leaf| arrives(index, leaf)));
        let spoiled = (RECORDS..BUFFER_BYTES)
            .find(|&at| before[at] != after[at] && !excused.contains(&(at - RECORDS)))
            .map(|at| format!("preserved register {} is lost", (at - RECORDS) / 32));
        let misaligned = (!before[RECORDS].is_multiple_of(alignment)).then(|| "the stack is misaligned".to_string());
        lost.map(|index| format!("value {index} is wrong")).or(spoiled).or(misaligned)
    }
}

/// `count` signatures in all, shared out over the targets, each with lanelaw on both sides in turn.
fn check(targets: &[&'static str], convention: Convention, authority: Authority, count: usize) {
    let runs =
        Vec::from_iter((0..).zip(targets).flat_map(|(seed, &target)| [false, true].map(|calls| (seed, target, calls))));
    runs.into_par_iter().for_each(|(seed, target, calls)| {
        Case { target, convention, authority }.run(seed, count.div_ceil(targets.len()), calls)
    });
}

const X86: &[&str] = &["x86-sse2", "x86-avx2", "x86-avx512"];

macro_rules! conventions {
    ($($name:ident: $targets:expr, $convention:expr, $authority:expr, $count:expr;)*) => {
        $(#[test]
        fn $name() {
            check($targets, $convention, $authority, $count);
        })*
    };
}

conventions! {
    sysv_against_clang: X86, Convention::SystemV, Clang, 200;
    sysv_against_gcc: X86, Convention::SystemV, Gcc, 200;
    sysv_against_llc: X86, Convention::SystemV, Llvm, 90;
    win64_against_clang: X86, Convention::Win64, Clang, 200;
    win64_against_gcc: X86, Convention::Win64, Gcc, 200;
    win64_against_llc: X86, Convention::Win64, Llvm, 90;
    vectorcall_against_clang: X86, Convention::VectorCall, Clang, 200;
    vectorcall_against_llc: X86, Convention::VectorCall, Llvm, 90;
    hexagon_against_clang: &["hexagon-v66"], Convention::Hexagon, Clang, 200;
    lp64d_against_clang: &["rvv"], Convention::Lp64d, Clang, 200;
    lp64d_against_llc: &["rvv"], Convention::Lp64d, Llvm, 90;
    riscv_vector_against_clang: &["rvv"], Convention::RiscVVector, Clang, 200;
    riscv_vls_against_clang: &["rvv"], Convention::RiscVVls(128), Clang, 200;
}
