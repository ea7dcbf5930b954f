//! No access strays: values and enabled lanes lie against a page that is not mapped.

use lanelaw_testing::random::Inputs;
use lanelaw_testing::tools::Processor;
use rayon::prelude::*;

use crate::harness::{MODES, assert_same, execute, link, lower_in, processor};

/// The caller copies `size` bytes to the very start of a lone page and then to its very end, and runs `subject` on each.
const CALLER: &str = "
    enum { PAGE = 1 << 16 };
    static char pages[3][PAGE] __attribute__((aligned(PAGE)));
    long unmap(void *start, long bytes);
    void subject(char *out, char *a, char *b, int n);
    void kernel(char *out, char *a, char *b, int n) {
      if (unmap(pages[0], PAGE) || unmap(pages[2], PAGE)) __builtin_trap();
      int size = n >> 8;
      for (int end = 0; end < 2; end++) {
        volatile char *edge = end ? pages[2] - size : pages[1];
        for (int i = 0; i < size; i++) edge[i] = a[i];
        subject(out, (char *)edge, b, n);
        if (end) for (int i = 0; i < size; i++) a[i] = edge[i];
      }
    }";

/// Bodies, each with how many bytes of `%a` it may touch. `%m` enables just the lanes there.
fn bodies() -> Vec<(u32, String)> {
    let mut bodies = Vec::new();
    for (lanes, bits) in
        [(3, 8), (7, 8), (45, 8), (129, 8), (5, 16), (33, 16), (3, 32), (9, 32), (3, 64), (3, 24), (24, 1), (1, 96u32)]
    {
        let (ty, size) = (format!("<{lanes} x i{bits}>"), lanes * bits / 8);
        let plain = format!(
            "%x = load {ty}, ptr %a, align 1\n%y = sub {ty} splat (i{bits} 1), %x\nstore {ty} %y, ptr %a, align 1"
        );
        bodies.push((size, plain));
    }
    for (lanes, bits, enabled) in [(16, 8, 5), (8, 32, 3), (6, 16, 1), (4, 64, 2u32)] {
        let (ty, mask, size) = (format!("<{lanes} x i{bits}>"), format!("<{lanes} x i1> %m"), enabled * bits / 8);
        let start = format!(
            "%size = lshr i32 %n, 8\n%count = udiv i32 %size, {}\n%m = call <{lanes} x i1> @llvm.get.active.lane.mask(i32 0, i32 %count)
            %steps = call <{lanes} x i32> @llvm.stepvector()\n%each = getelementptr i{bits}, ptr %a, <{lanes} x i32> %steps",
            bits / 8
        );
        let each = format!("<{lanes} x ptr> align {} %each", bits / 8);
        for (load, store, place) in [
            ("load", "store", "ptr align 1 %a"),
            ("expandload", "compressstore", "ptr %a"),
            ("gather", "scatter", &each),
        ] {
            bodies.push((size, format!(
                "{start}\n%x = call {ty} @llvm.masked.{load}({place}, {mask}, {ty} splat (i{bits} 7))\nstore {ty} %x, ptr %out
                %y = add {ty} %x, %x\ncall void @llvm.masked.{store}({ty} %y, {place}, {mask})"
            )));
        }
    }
    bodies
}

/// `@NAME` runs the body that the low byte of `%n` picks.
fn module(name: &str, bodies: &[(u32, String)]) -> String {
    const PARAMETERS: &str = "ptr %out, ptr %a, ptr %b, i32 %n";
    let (mut functions, mut cases, mut calls) = (String::new(), String::new(), String::new());
    for (number, (_, body)) in bodies.iter().enumerate() {
        functions += &format!("define void @f{number}({PARAMETERS}) {{\n{body}\nret void\n}}\n");
        cases += &format!("i8 {number}, label %c{number} ");
        calls += &format!("c{number}:\ncall void @f{number}({PARAMETERS})\nret void\n");
    }
    format!(
        "{functions}define void @{name}({PARAMETERS}) {{\n%which = trunc i32 %n to i8\nswitch i8 %which, label %c0 [{cases}]\n{calls}}}"
    )
}

#[test]
fn odd_vectors_and_disabled_lanes_touch_no_other_page() {
    let bodies = bodies();
    let inputs = Vec::from_iter(
        (0..).zip(&bodies).map(|(number, (size, _))| Inputs { n: size << 8 | number, ..Inputs::new(number.into()) }),
    );
    let semantics = lanelaw_spec::text::read(&module("kernel", &bodies), None).unwrap();
    // Bochs runs no process, and so has no pages to unmap. QEMU reads the lanes that `vpmaskmov` leaves out.
    let can_tell = |&target: &&str| !target.starts_with("x86-avx") || processor(target) == Processor::Host;
    let targets = Vec::from_iter(lanelaw_model::target_names().filter(can_tell));
    targets.par_iter().for_each(|target| {
        for mode in MODES {
            let program = link(
                target,
                &[("subject.s", &lower_in(mode, &module("subject", &bodies), target)), ("caller.c", CALLER)],
            );
            for ((found, inputs), (_, body)) in
                execute(&processor(target), &program, &inputs).iter().zip(&inputs).zip(&bodies)
            {
                assert_same(found, &inputs.expected(&semantics), &format!("{target}, {mode}:\n{body}"));
            }
        }
    });
}
