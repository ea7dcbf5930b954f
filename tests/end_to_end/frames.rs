//! Frames are no larger than they need be, and a large one does not step over the stack's guard.

use lanelaw_testing::random::Inputs;
use rayon::prelude::*;

use crate::harness::{MODES, execute, lanelaw, link, lower_in, processor, runs_right_in, succeeds};
use crate::verify::verify;

/// Runs each of `subjects` on a painted stack. For each it gives how deep it wrote, and its longest step down.
const PAINTER: &str = r#"
    enum { SIZE = 1 << 18 };
    typedef unsigned long word;
    static volatile word stack[SIZE / 8] __attribute__((aligned(1 << 16)));
    extern void (*const subjects[])(void);
    void kernel(unsigned *out, char *a, char *b, int n) {
      for (int subject = 0; subject < n; subject++) {
        for (int at = 0; at < SIZE / 8; at++) stack[at] = 0x5555;
        __asm__ volatile("xchg %0, %%rsp; call *%1; xchg %0, %%rsp" : : "b"(stack + SIZE / 8 - 8), "a"(subjects[subject]) : "memory");
        unsigned last = SIZE / 8 - 8, step = 0;
        for (unsigned at = last; at--;)
          if (stack[at] != 0x5555) step = last - at > step ? last - at : step, last = at;
        out[2 * subject] = SIZE - 8 * last, out[2 * subject + 1] = 8 * step;
      }
    }"#;

#[test]
fn a_large_frame_is_written_to_in_every_page() {
    let sizes = [4056, 4072, 4088, 4096, 4104, 8168, 8192, 60_000];
    let frames = Vec::from_iter(sizes.into_iter().flat_map(|bytes| [(bytes, 8), (bytes, 64), (bytes, 16384)]));
    let (mut source, mut names) = ("define void @leaf() {\nret void\n}\n".to_owned(), Vec::new());
    for (bytes, align) in &frames {
        for (kind, convention, end) in
            [("a", "", ""), ("b", "", "call void @leaf()"), ("c", "win64cc", "call void @leaf()")]
        {
            let name = format!("@{kind}{bytes}.{align}");
            source += &format!(
                "define {convention} void {name}() {{\n%p = alloca i8, i32 {bytes}, align {align}\nstore volatile i8 1, ptr %p\n{end}\nret void\n}}\n"
            );
            names.push(format!("ptr {name}"));
        }
    }
    source += &format!("@subjects = constant [{} x ptr] [{}]", names.len(), names.join(", "));
    for mode in MODES {
        let program = link("x86-sse2", &[("subjects.s", &lower_in(mode, &source, "x86-sse2")), ("painter.c", PAINTER)]);
        let inputs = [Inputs { n: names.len() as _, ..Inputs::new(0) }];
        let [out, ..] = &execute(&processor("x86-sse2"), &program, &inputs)[0];
        let number = |at: usize| u32::from_le_bytes(out[4 * at..][..4].try_into().unwrap());
        for (index, name) in names.iter().enumerate() {
            let (depth, step) = (number(2 * index), number(2 * index + 1));
            assert!(depth >= frames[index / 3].0 && step <= 4096, "{name}, {mode}: {depth} deep, by steps of {step}");
        }
    }
    succeeds(&["verify", "-", "--target", "x86-sse2", "--mode", "fast"], &source);
}

#[test]
fn a_function_without_a_red_zone_keeps_nothing_below_the_stack_pointer() {
    let source = "define i8 @f() noredzone {\n%p = alloca i8\nstore volatile i8 1, ptr %p\n%x = load volatile i8, ptr %p\nret i8 %x\n}";
    let [own, usual] = [source, &source.replace("noredzone", "")].map(|source| lower_in("fast", source, "x86-sse2"));
    assert!(own.contains("$8, %rsp") || own.contains("(%rsp), %rsp"), "{own}");
    assert_eq!([&own, &usual].map(|code| verify(source, code, &["--target", "x86-sse2"]).code == 0), [true, false]);
}

#[test]
fn a_vector_is_put_in_the_frame_once_and_only_for_a_lane_that_is_used() {
    let source = "define i32 @f(<4 x i32> %x, <4 x i32> %y, i32 %i) {
        %unused = extractelement <4 x i32> %y, i32 %i
        %j = extractelement <4 x i32> %x, i32 %i
        %r = extractelement <4 x i32> %x, i32 %j
        ret i32 %r
    }";
    for code in MODES.map(|mode| lower_in(mode, source, "x86-sse2")) {
        assert_eq!((code.matches("%xmm0").count(), code.matches("%xmm1").count()), (1, 0), "{code}");
        assert_eq!(verify(source, &code, &["--target", "x86-sse2"]).code, 0, "{code}");
    }
}

#[test]
fn the_probes_of_a_huge_frame_are_bounded() {
    let source = "define void @f() {\n%p = alloca i8, i32 1000000000\nstore volatile i8 1, ptr %p\nret void\n}";
    assert_eq!(lower_in("fast", source, "x86-sse2").matches("movq %rsp, (%rsp)").count(), (8 << 20) / 4096);
}

/// A chain of calls whose result every target passes in memory, and most their arguments too.
fn chain(calls: usize) -> String {
    const TY: &str = "<9 x i64>";
    let mut source = format!(
        "define {TY} @step({TY} %x, {TY} %y) {{\n%z = shl {TY} %x, splat (i64 1)\n%r = sub {TY} %z, %y\nret {TY} %r\n}}
        define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{\n%v0 = load {TY}, ptr %a\n%v1 = load {TY}, ptr %b\n"
    );
    for call in 0..calls {
        source += &format!("%v{} = call {TY} @step({TY} %v{}, {TY} %v{call})\n", call + 2, call + 1);
    }
    source + &format!("store {TY} %v{}, ptr %out\nret void\n}}", calls + 1)
}

#[test]
fn calls_share_the_memory_of_their_copies() {
    Vec::from_iter(lanelaw_model::target_names()).par_iter().for_each(|name| {
        let target = lanelaw_model::target(name).unwrap();
        let slots = |calls| {
            let module = lanelaw_spec::text::read(&chain(calls), Some(target.pointer_bits)).unwrap();
            let (compiler, kernel) = (lanelaw_codegen::Compiler::new(target), &module.functions[1]);
            let abi = compiler.abi(&module, kernel);
            compiler.select(&lanelaw_codegen::Symbols::new(&module), kernel, abi).unwrap().slots.len()
        };
        assert!(slots(1) > 0 && slots(20) == slots(1), "{name}: {} slots, and {} for one call", slots(20), slots(1));
        for mode in MODES {
            runs_right_in(mode, &chain(5), name);
            succeeds(&["verify", "-", "--target", name, "--mode", mode], &chain(3));
        }
    });
}

#[test]
fn an_alloca_in_a_loop_has_one_slot_unless_its_address_outlasts_a_round() {
    let source = |used: &str| {
        format!(
            "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{
             entry:
               br label %loop
             loop:
               %i = phi i32 [ 0, %entry ], [ %next, %loop ]
               %old = phi ptr [ %b, %entry ], [ %kept, %loop ]
               %saved = call ptr @llvm.stacksave()
               %own = alloca [4 x i32]
               %from = getelementptr i32, ptr %a, i32 %i
               call void @llvm.memcpy(ptr %own, ptr %from, i32 16, i1 false)
               %last = getelementptr i32, ptr %own, i32 3
               %x = load i32, ptr %last
               %y = load i32, ptr %old
               %sum = add i32 %x, %y
               %to = getelementptr i32, ptr %out, i32 %i
               store i32 %sum, ptr %to
               {used}
               %next = add i32 %i, 1
               %more = icmp ult i32 %next, %n
               br i1 %more, label %loop, label %done
             done:
               call void @llvm.stackrestore(ptr %saved)
               ret void
             }}
             declare void @keep(ptr)"
        )
    };
    let plain = "%kept = getelementptr i32, ptr %old, i32 1";
    MODES.iter().for_each(|mode| runs_right_in(mode, &source(plain), "x86-sse2"));
    let verdict = lanelaw(&["verify", "-", "--target", "x86-sse2"], &source(plain));
    assert!(verdict.code == 3 && verdict.stdout.contains("an `alloca` in a loop"), "{}", verdict.stdout);
    let escapes = ["store ptr %last, ptr %b", "call void @keep(ptr %own)"].map(|it| format!("{it}\n{plain}"));
    for used in escapes.iter().map(String::as_str).chain(["%kept = select i1 true, ptr %last, ptr %b"]) {
        let answer = lanelaw(&["lower", "-", "--target", "x86-sse2"], &source(used));
        assert!(answer.code == 3 && answer.stderr.contains("may outlast a round"), "{used}: {}", answer.stderr);
    }
}
