//! Arguments and results arrive where C has them, with lanelaw's code on either side of the call.

use std::fmt::Write;

use lanelaw_testing::random::Inputs;

use crate::harness::{X86, execute, link, lower, processor};

/// A type in IR, the same in C, and how many of its bytes carry its value.
const TYPES: [(&str, &str, usize); 20] = [
    ("i8", "char", 1),
    ("i16", "short", 2),
    ("i32", "int", 4),
    ("i64", "long", 8),
    ("ptr", "void *", 8),
    ("float", "float", 4),
    ("double", "double", 8),
    ("half", "_Float16", 2),
    ("<4 x i8>", "char __attribute__((vector_size(4)))", 4),
    ("<3 x i8>", "char __attribute__((ext_vector_type(3)))", 3),
    ("<2 x float>", "float __attribute__((vector_size(8)))", 8),
    ("<3 x float>", "float __attribute__((ext_vector_type(3)))", 12),
    ("<8 x i16>", "short __attribute__((vector_size(16)))", 16),
    ("<16 x i1>", "_Bool __attribute__((ext_vector_type(16)))", 2),
    ("<8 x float>", "float __attribute__((vector_size(32)))", 32),
    ("<16 x i32>", "int __attribute__((vector_size(64)))", 64),
    ("{ float, float, float }", "struct { float x, y, z; }", 12),
    ("{ i32, float }", "struct { int x; float y; }", 8),
    ("{ i64, double }", "struct { long x; double y; }", 16),
    ("{ i64, i64, i64 }", "struct { long x, y, z; }", 24),
];

/// Each argument has a slot of this size in the buffers, and the result has the one after.
const SLOT: usize = 64;
const ARGUMENTS: usize = 14;
const SIGNATURES: usize = 24;

/// A caller that loads its arguments from `a`, and a callee that stores them to `out` and returns one from `b`.
struct Signature {
    number: usize,
    result: usize,
    arguments: Vec<usize>,
}

impl Signature {
    fn random(number: usize) -> Signature {
        let mut random = fastrand::Rng::with_seed(number as u64);
        // clang returns a vector wider than any register in several, against the document.
        let results: Vec<usize> = (0..TYPES.len()).filter(|&ty| TYPES[ty].2 < 32).collect();
        let arguments = (0..ARGUMENTS).map(|_| random.usize(..TYPES.len())).collect();
        Signature { number, result: results[number % results.len()], arguments }
    }

    fn ir(&self, is_caller: bool) -> String {
        let (number, result) = (self.number, TYPES[self.result].0);
        let (mut body, mut list) = (String::new(), String::from("ptr %out, ptr %b"));
        for (index, &ty) in self.arguments.iter().enumerate() {
            let (ty, buffer) = (TYPES[ty].0, if is_caller { "a" } else { "out" });
            _ = write!(list, ", {ty} %x{index}");
            _ = writeln!(body, "%p{index} = getelementptr i8, ptr %{buffer}, i32 {}", index * SLOT);
            _ = match is_caller {
                true => writeln!(body, "%x{index} = load {ty}, ptr %p{index}, align 1"),
                false => writeln!(body, "store {ty} %x{index}, ptr %p{index}, align 1"),
            };
        }
        if !is_caller {
            return format!(
                "define {result} @callee{number}({list}) {{\n{body}%r = load {result}, ptr %b\nret {result} %r\n}}\n"
            );
        }
        format!(
            "declare {result} @callee{number}({list})\ndefine void @caller{number}(ptr %out, ptr %a, ptr %b) {{\n{body}\
             %r = call {result} @callee{number}({list})\n%p = getelementptr i8, ptr %out, i32 {}\n\
             store {result} %r, ptr %p\nret void\n}}\n",
            ARGUMENTS * SLOT
        )
    }

    fn c(&self, is_caller: bool) -> String {
        let (number, result) = (self.number, self.result);
        let each = |spell: &dyn Fn(usize, usize) -> String| -> String {
            self.arguments.iter().enumerate().map(|(index, &ty)| spell(index, ty)).collect()
        };
        let head =
            format!("T{result} callee{number}(char *out, char *b{})", each(&|index, ty| format!(", T{ty} x{index}")));
        if !is_caller {
            let stores = each(&|index, ty| format!("*(T{ty} *)(out + {}) = x{index};", index * SLOT));
            return format!(
                "{head} {{ {stores} return *(T{result} *)b; }}\nvoid caller{number}(char *, char *, char *);\n"
            );
        }
        let loads = each(&|index, ty| format!(", *(T{ty} *)(a + {})", index * SLOT));
        let store = format!("*(T{result} *)(out + {}) = callee{number}(out, b{loads});", ARGUMENTS * SLOT);
        format!("{head};\nvoid caller{number}(char *out, char *a, char *b) {{ {store} }}\n")
    }
}

fn check(lanelaw_calls: bool) {
    let signatures: Vec<Signature> = (0..SIGNATURES).map(Signature::random).collect();
    let source: String = signatures.iter().map(|signature| signature.ir(lanelaw_calls)).collect();
    let mut c: String = TYPES.iter().enumerate().map(|(index, ty)| format!("typedef {} T{index};\n", ty.1)).collect();
    c.extend(signatures.iter().map(|signature| signature.c(!lanelaw_calls)));
    let cases: String =
        (0..SIGNATURES).map(|number| format!("if (n == {number}) caller{number}(out, a, b);")).collect();
    _ = writeln!(c, "void kernel(char *out, char *a, char *b, int n) {{ {cases} }}");
    let inputs: Vec<Inputs> = (0..SIGNATURES as u32).map(|n| Inputs { n, ..Inputs::new(n.into()) }).collect();

    for target in X86.into_iter().chain(["rvv"]) {
        let program = link(target, &[("lowered.s", &lower(&source, target)), ("peer.c", &c)]);
        for (signature, [out, a, b]) in signatures.iter().zip(execute(&processor(target), &program, &inputs)) {
            let sent = signature.arguments.iter().enumerate().map(|(index, &ty)| (ty, &a[index * SLOT..]));
            for (index, (ty, sent)) in sent.chain([(signature.result, &b[..])]).enumerate() {
                let (name, _, bytes) = TYPES[ty];
                assert_eq!(
                    out[index * SLOT..][..bytes],
                    sent[..bytes],
                    "{name}, value {index} on {target}:\n{}",
                    signature.ir(lanelaw_calls)
                );
            }
        }
    }
}

#[test]
fn c_calls_lanelaw() {
    check(false);
}

#[test]
fn lanelaw_calls_c() {
    check(true);
}
