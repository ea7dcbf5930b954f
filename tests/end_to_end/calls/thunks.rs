//! Code that stands between every caller and its callee, and records the registers that must survive the call.

use lanelaw_spec::abi::Convention;

/// Of each record. Its first word is the stack pointer, as it is just before the call.
pub const RECORD_BYTES: usize = 1024;
/// Where a record of RISC-V's vector variant has those registers.
pub const V1_TO_V7: std::ops::Range<usize> = 32 * 13..32 * 20;

/// `callee0` and so on, each of which calls its `real0`; and `scramble`, which spoils what a C function may. On x86,
/// also what LLVM calls to get back a `bfloat` that it has widened.
pub fn assembly(convention: Convention, count: usize) -> String {
    let numbered = |prefix: &str, numbers: &mut dyn Iterator<Item = u32>| {
        Vec::from_iter(numbers.map(|number| format!("{prefix}{number}")))
    };
    let each = |names: &[String], line: &dyn Fn(&str, usize) -> String| -> String {
        names.iter().enumerate().map(|(index, name)| line(name, 32 * index) + "\n").collect()
    };
    let words = |text: &str| Vec::from_iter(text.split(' ').map(String::from));
    let (entry, around, scramble): (fn(usize) -> String, _, _) = match convention.family() {
        Convention::SystemV => {
            let mut kept = words("rsp rbx rbp r12 r13 r14 r15");
            if convention != Convention::SystemV {
                kept.extend(words("rsi rdi").into_iter().chain(numbered("xmm", &mut (6..16))));
            }
            let record = |to| {
                each(&kept, &|name, at| {
                    format!("{} %{name}, {to}+{at}(%rip)", if name.starts_with('x') { "movups" } else { "movq" })
                })
            };
            let spoil = each(&numbered("xmm", &mut (0..16)), &|name, _| format!("pcmpeqb %{name}, %{name}"))
                + &each(&words("rax rcx rdx rsi rdi r8 r9 r10 r11"), &|name, at| format!("movq $-{at}, %{name}"));
            let around = format!("popq back(%rip)\n{}call *%r11\n{}jmp *back(%rip)", record("before"), record("after"));
            (
                |n| format!("leaq real{n}(%rip), %r11\njmp around"),
                around,
                spoil + "ret\n.globl __truncsfbf2, _fltused\n_fltused:\n__truncsfbf2: psrld $16, %xmm0\nret",
            )
        }
        Convention::Hexagon => {
            let kept = numbered("r", &mut [29].into_iter().chain(16..28).chain([30]));
            let record = |to| each(&kept, &|name, at| format!("memw(##{to}+{at}) = {name}"));
            let spoil = each(&numbered("r", &mut (0..16)), &|name, at| format!("{name} = #-{at}"))
                + &each(&numbered("v", &mut (0..32)), &|name, _| format!("{name} = vsplat(r9)"));
            let around = format!(
                "memw(##back) = r31\n{}callr r28\n{}r31 = memw(##back)\njumpr r31",
                record("before"),
                record("after")
            );
            (|n| format!("r28 = ##real{n}\njump around"), around, spoil + "jumpr r31")
        }
        _ => {
            let mut kept = [words("sp"), numbered("s", &mut (0..12))].concat();
            kept.extend(
                numbered("v", &mut (1..8).chain(24..32)).into_iter().filter(|_| convention == Convention::RiscVVector),
            );
            let store = |name: &str| if name.starts_with('v') { "vs1r.v" } else { "sd" };
            let floats =
                |to| (0..12).map(|n| format!("lla t0, {to}+{}\nfsd fs{n}, (t0)\n", 32 * n + 8)).collect::<String>();
            let record =
                |to| each(&kept, &|name, at| format!("lla t0, {to}+{at}\n{} {name}, (t0)", store(name))) + &floats(to);
            let spoil =
                each(&numbered("a", &mut (0..8)), &|name, at| format!("li {name}, -{at}\nfmv.d.x f{name}, {name}"))
                    + "vsetvli t0, zero, e8, m8, ta, ma\n"
                    + &each(&words("v0 v8 v16 v24"), &|name, _| format!("vmv.v.i {name}, 11"));
            let around = format!("sd ra, back, t0\n{}jalr t1\n{}ld ra, back\nret", record("before"), record("after"));
            (|n| format!("lla t1, real{n}\nj around"), around, spoil + "ret")
        }
    };
    let entries: String = (0..count).map(|n| format!(".globl callee{n}\ncallee{n}:\n{}\n", entry(n))).collect();
    format!(
        ".text\n{entries}around:\n{around}\n.globl scramble\nscramble:\n{scramble}\n.data\n.p2align 5\n.globl before, after\n\
         before: .space {RECORD_BYTES}\nafter: .space {RECORD_BYTES}\nback: .space 8\n"
    )
}
