//! Where `vsetvli` stands on RISC-V, and frames whose size depends on the vector length, under QEMU.

use lanelaw_testing::random::Inputs;
use lanelaw_testing::tools::Processor;

use crate::harness::{assert_same, execute, link, lower};

/// Does all that the standard convention allows: it changes every vector register, and leaves `vtype` invalid.
const SCRAMBLE: &str = ".globl scramble\nscramble:\nvsetvli t0, zero, e8, m8, ta, ma\n\
    .irp n,0,8,16,24\nvmv.v.i v\\n, 5\n.endr\nli t0, -1\nvsetvl zero, zero, t0\nret\n";

/// Runs `@kernel` at several lengths and with several `%n`, compares with the semantics, and gives the assembly.
///
/// In `source`, `$B`, `$H` and `$W` are two registers of bytes, halfwords and words, and `$G` is eight of words.
fn agrees(source: &str) -> String {
    let types = [("$B", "16 x i8"), ("$H", "8 x i16"), ("$W", "4 x i32"), ("$G", "16 x i32")];
    let source =
        types.iter().fold(source.to_owned(), |text, (name, ty)| text.replace(name, &format!("<vscale x {ty}>")));
    let code = lower(&format!("{source}\ndeclare void @scramble()"), "rvv");
    let module =
        lanelaw_spec::text::read(&format!("{source}\ndefine void @scramble() {{\nret void\n}}"), Some(64)).unwrap();
    let program = link("rvv", &[("lowered.s", &code), ("scramble.s", SCRAMBLE)]);
    let inputs = [0, 1, 2, 5].map(|n| Inputs { n, ..Inputs::new(n.into()) });
    for vlen in [128, 256, 1024] {
        for (found, inputs) in execute(&Processor::rvv(vlen), &program, &inputs).iter().zip(&inputs) {
            let what = format!("{code}\nat VLEN {vlen} with n = {}", inputs.n);
            assert_same(found, &inputs.expected_at(&module, vlen / 64), &what);
        }
    }
    code
}

/// With `body` as the blocks of `@kernel`, where `%x` and `%y` are loaded at first.
fn kernel(body: &str) -> String {
    format!(
        "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{
         entry:
           %x = load volatile $W, ptr %a
           %y = load volatile $W, ptr %b
           {body}
           ret void
         }}"
    )
}

/// A loop that runs `%n + 1` times, in which `body` makes `%next` from `%sum`.
fn repeated(body: &str) -> String {
    kernel(&format!(
        "  br label %loop
         loop:
           %i = phi i32 [0, %entry], [%j, %latch]
           %sum = phi $W [%x, %entry], [%next, %latch]
           {body}
           br label %latch
         latch:
           %j = add i32 %i, 1
           %done = icmp eq i32 %i, %n
           br i1 %done, label %exit, label %loop
         exit:
           store $W %next, ptr %out"
    ))
}

/// How many setters there are, and how many of them lie between a label and a later jump to it.
fn setters(code: &str) -> (usize, usize) {
    let lines: Vec<&str> = code.lines().collect();
    let is_in_loop = |&at: &usize| {
        let mut labels = lines[..at].iter().filter_map(|line| Some(line.split_once(':')?.0));
        labels.any(|label| label.starts_with(".L") && lines[at..].iter().any(|line| line.ends_with(label)))
    };
    let all = (0..lines.len()).filter(|&at| lines[at].starts_with("\tvset"));
    (all.clone().count(), all.filter(is_in_loop).count())
}

#[test]
fn a_state_that_holds_on_every_path_is_not_set_again() {
    let diamond = |arm: &str| {
        kernel(&format!(
            "  %sum = add $W %x, %y
               store volatile $W %sum, ptr %b
               %zero = icmp eq i32 %n, 0
               br i1 %zero, label %arm, label %join
             arm:
               {arm}
               br label %join
             join:
               %again = load volatile $W, ptr %b
               %result = sub $W %again, %y
               store $W %result, ptr %out"
        ))
    };
    let in_lanes =
        |ty| format!("%p = load volatile {ty}, ptr %a\n%q = add {ty} %p, %p\nstore volatile {ty} %q, ptr %b");
    for (arm, count) in [(in_lanes("$W"), 1), (in_lanes("$H"), 3), ("call void @scramble()".into(), 2)] {
        let code = agrees(&diamond(&arm));
        assert_eq!(setters(&code).0, count, "{code}");
    }
}

#[test]
fn a_loop_sets_only_the_states_that_change_in_it() {
    let in_halves = "%w = add $W %sum, %y\n%h = bitcast $W %w to $H\n%g = add $H %h, %h\n%v = bitcast $H %g to $W";
    let inner = "br label %inner
        inner:
          %k = phi i32 [0, %loop], [%l, %inner]
          %part = phi $W [%sum, %loop], [%next, %inner]
          %next = add $W %part, %y
          %l = add i32 %k, 1
          %last = icmp eq i32 %k, %i
          br i1 %last, label %after, label %inner
        after:";
    for (body, counts) in [
        ("%next = add $W %sum, %y".into(), (1, 0)),
        (inner.into(), (1, 0)),
        (format!("{in_halves}\n%next = sub $W %v, %y"), (3, 2)),
        ("call void @scramble()\n%next = add $W %sum, %y".into(), (1, 1)),
    ] {
        let code = agrees(&repeated(&body));
        assert_eq!(setters(&code), counts, "{code}");
    }
}

#[test]
fn instructions_that_want_one_state_stand_together() {
    let step = |i: usize| {
        let ty = ["$W", "$H"][i % 2];
        format!(
            "%x{i} = bitcast $W %x to {ty}\n%r{i} = add {ty} %x{i}, splat (i{} {})\nstore volatile {ty} %r{i}, ptr %p{i}\n",
            32 >> (i % 2),
            i + 1
        )
    };
    let address = |i: usize| format!("%p{i} = getelementptr i8, ptr %out, i64 {}\n", 256 * i);
    let code = agrees(&kernel(&(0..6).map(|i| address(i) + &step(i)).collect::<String>()));
    assert_eq!(setters(&code).0, 2, "{code}");
}

/// `$N` and `$M` are the last two operands of a `vp` operation on `%n` lanes of `$W`, and on half as many.
fn limited(body: &str) -> String {
    let ends = |length| format!("<vscale x 4 x i1> splat (i1 true), i32 {length}");
    agrees(&format!(
        "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{
           %m = lshr i32 %n, 1
           {}
           ret void
         }}",
        body.replace("$N", &ends("%n")).replace("$M", &ends("%m"))
    ))
}

#[test]
fn work_between_accesses_of_one_length_takes_that_length() {
    let code = limited(
        "%x = call $W @llvm.vp.load(ptr align 4 %a, $N)
         %y = call $W @llvm.vp.load(ptr align 4 %b, $N)
         %less = icmp slt $W %x, %y
         %product = mul $W %x, %y
         %r = select <vscale x 4 x i1> %less, $W %product, $W %y
         call void @llvm.vp.store($W %r, ptr align 4 %out, $N)",
    );
    assert_eq!(setters(&code).0, 1, "{code}");
}

#[test]
fn a_value_keeps_every_lane_that_some_reader_takes() {
    let first = "%x = load $W, ptr %a
        %r = mul $W %x, %x
        %far = getelementptr i8, ptr %out, i32 256
        call void @llvm.vp.store($W %r, ptr align 4 %out, $M)";
    for second in [
        "call void @llvm.vp.store($W %r, ptr align 4 %far, $N)",
        "store $W %r, ptr %far",
        "br label %next\nnext:\ncall void @llvm.vp.store($W %r, ptr align 4 %far, $N)",
        "%back = call $W @llvm.vector.reverse($W %r)\ncall void @llvm.vp.store($W %back, ptr align 4 %far, $M)",
        "%kept = call $W @llvm.vp.merge(<vscale x 4 x i1> splat (i1 true), $W %x, $W %r, i32 %m)
         store $W %kept, ptr %far",
        // The same length, of lanes that are twice as wide.
        "%h = load <vscale x 4 x i16>, ptr %b
         %square = mul <vscale x 4 x i16> %h, %h
         %pairs = bitcast <vscale x 4 x i16> %square to <vscale x 2 x i32>
         %wide = call $W @llvm.vector.insert($W poison, <vscale x 2 x i32> %pairs, i64 0)
         call void @llvm.vp.store($W %wide, ptr align 4 %far, $M)",
        // A length that is known only later.
        "%s = add $W %x, %r
         %lane = load volatile i32, ptr %b
         %late = and i32 %lane, 7
         call void @llvm.vp.store($W %s, ptr align 4 %far, <vscale x 4 x i1> splat (i1 true), i32 %late)",
    ] {
        limited(&format!("{first}\n{second}"));
    }
}

#[test]
fn a_gather_takes_its_base_apart_from_its_offsets() {
    let code = limited(
        "%x = call $W @llvm.vp.load(ptr align 4 %a, $N)
         %few = and $W %x, splat (i32 31)
         %pointers = getelementptr i32, ptr %b, $W %few
         %r = call $W @llvm.vp.gather(<vscale x 4 x ptr> align 4 %pointers, $N)
         call void @llvm.vp.store($W %r, ptr align 4 %out, $N)",
    );
    assert!(code.contains("(a2)") && !code.contains("vadd"), "{code}");

    // The lanes reach past what the base alone would, so the accesses keep their order.
    limited(
        "%slot = alloca [64 x i32], align 8
         call void @llvm.memcpy(ptr %slot, ptr %b, i64 256, i1 false)
         %x = call $W @llvm.vp.load(ptr align 4 %a, $N)
         %few = and $W %x, splat (i32 1)
         %far = or $W %few, splat (i32 62)
         %pointers = getelementptr i32, ptr %slot, $W %far
         %last = getelementptr i32, ptr %slot, i32 63
         %before = call $W @llvm.vp.gather(<vscale x 4 x ptr> align 4 %pointers, $N)
         store i32 7, ptr %last
         %after = call $W @llvm.vp.gather(<vscale x 4 x ptr> align 4 %pointers, $N)
         %r = sub $W %before, %after
         call void @llvm.vp.scatter($W %r, <vscale x 4 x ptr> align 4 %pointers, $M)
         %kept = load i32, ptr %last
         store i32 %kept, ptr %b
         call void @llvm.vp.store($W %r, ptr align 4 %out, $N)",
    );
}

#[test]
fn masks_and_memory_take_any_state_of_their_length() {
    let code = agrees(&kernel(
        "%p = load <8 x i16>, ptr %a
         %q = load <8 x i16>, ptr %b
         %bytes = load <8 x i8>, ptr %out
         %less = icmp ult <8 x i16> %p, %q
         %odd = icmp sgt <8 x i16> %p, splat (i16 3)
         %one = xor <8 x i1> %less, %odd
         %r = select <8 x i1> %one, <8 x i16> %p, <8 x i16> %q
         store <8 x i16> %r, ptr %out
         store <8 x i8> %bytes, ptr %a",
    ));
    assert!(code.contains("vmx") && code.contains("vle8.v") && setters(&code).0 == 1, "{code}");
}

#[test]
fn fields_of_a_computed_vector_are_narrowed_out_of_it() {
    let field = |first: usize| {
        let lanes = Vec::from_iter((first..32).step_by(4).map(|lane| format!("i32 {lane}")));
        format!("%f{first} = shufflevector <32 x i16> %sum, <32 x i16> poison, <8 x i32> <{}>\n", lanes.join(", "))
    };
    let code = agrees(&kernel(&format!(
        "%p = load <32 x i16>, ptr %a\n%q = load <32 x i16>, ptr %b\n%sum = add <32 x i16> %p, %q\n{}{}
         %r = sub <8 x i16> %f1, %f2\nstore <8 x i16> %r, ptr %out",
        field(1),
        field(2)
    )));
    assert!(code.contains("vnsrl") && !code.contains("vrgather"), "{code}");
}

#[test]
fn a_copy_has_a_setter_only_where_none_has_run() {
    let caller = kernel("call void @scramble()\n%r = call $W @callee($W %x, $W %y)\nstore $W %r, ptr %out");
    for body in [
        "ret $W %q",
        "%r = call $W @other($W %q, $W %p)\nret $W %r",
        "%s = add $W %p, %q\n%r = call $W @other($W %s, $W %p)\nret $W %r",
    ] {
        let code = agrees(&format!(
            "define $W @callee($W %p, $W %q) {{\n{body}\n}}
             define $W @other($W %p, $W %q) {{\n%r = sub $W %p, %q\nret $W %r\n}}\n{caller}"
        ));
        let callee = code.split_once("callee:").unwrap().1.split_once(".size").unwrap().0;
        let (setter, copy) = (callee.find("\tvset").expect(&code), callee.find("\tvmv2r.v").expect(&code));
        assert!(setters(callee).0 == 1 && setter < copy && !callee.contains("vtype"), "{code}");
    }
}

/// Loads a vector of each type from `%a`, does `between`, and then stores twice each to `%out`, the last first.
fn crowd(types: &[&str], between: &str) -> String {
    let load = |(i, ty): (usize, &&str)| {
        format!(
            "%from{i} = getelementptr i8, ptr %a, i64 {}\n%v{i} = load volatile {ty}, ptr %from{i}, align 4\n",
            68 * i
        )
    };
    let store = |(i, ty): (usize, &&str)| {
        format!(
            "%to{i} = getelementptr i8, ptr %out, i64 {}\n%w{i} = add {ty} %v{i}, %v{i}
             store volatile {ty} %w{i}, ptr %to{i}, align 4\n",
            128 * (types.len() - i)
        )
    };
    let numbered = || types.iter().enumerate();
    numbered().map(load).chain([format!("{between}\n")]).chain(numbered().rev().map(store)).collect()
}

const MIXED: [&str; 5] = ["$G", "$B", "<vscale x 1 x i64>", "<vscale x 16 x i16>", "$W"];

#[test]
fn groups_of_every_size_are_spilled() {
    for between in ["", "call void @scramble()"] {
        let code = agrees(&kernel(&crowd(&MIXED.repeat(4), between)));
        assert!(code.contains("vlenb"), "{code}");
    }
}

#[test]
fn the_vector_convention_keeps_its_registers() {
    let call = "%r = call $W @callee($W %x, ptr %b, ptr %a)\nstore volatile $W %r, ptr %a";
    for between in ["", "call void @scramble()"] {
        let code = agrees(&format!(
            "define $W @callee($W %x, ptr %out, ptr %a) {{\n{}\nret $W %x\n}}\n{}",
            crowd(&MIXED.repeat(3), between),
            kernel(&crowd(&MIXED[..4], call))
        ));
        let (callee, caller) = code.split_once("kernel:").unwrap();
        assert!(callee.contains("vs8r.v v24") && !caller.contains("vlenb"), "{code}");
    }
}

#[test]
fn scalable_slots_lie_beside_fixed_ones_and_stack_arguments() {
    let words = (0..7).map(|i| format!(", i64 %n{i}")).collect::<String>();
    let numbers = (0..7).map(|i| format!(", i64 {}", 1000 + i)).collect::<String>();
    for (align, bytes) in [(16, 8), (16, 5000), (256, 24)] {
        agrees(&format!(
            "define void @callee(ptr %out, ptr %a, ptr %b{words}) {{
               %one = alloca $W, align {align}
               %fixed = alloca [{bytes} x i8], align 8
               %three = alloca $G, i32 3, align 8
               %x = load $W, ptr %b
               %y = load $G, ptr %a
               store volatile i64 %n5, ptr %fixed
               store volatile $W %x, ptr %one
               store volatile $G %y, ptr %three
               {}
               %p = load volatile $W, ptr %one
               %q = load volatile $G, ptr %three
               %r = load volatile i64, ptr %fixed
               %s = sub i64 %r, %n6
               store $W %p, ptr %a
               store $G %q, ptr %b
               store i64 %s, ptr %out
               ret void
             }}\n{}",
            crowd(&MIXED, "call void @scramble()"),
            kernel(&format!("call void @callee(ptr %out, ptr %a, ptr %b{numbers})"))
        ));
    }
}

/// The third group finds no argument registers, and the slot's address leaves the function.
#[test]
fn scalable_memory_is_passed_by_address() {
    let callee = "define void @callee($G %p, $G %q, $G %r, ptr %to) {
        %s = sub $G %p, %q
        %t = xor $G %s, %r
        store $G %t, ptr %to
        ret void
    }";
    let body = "%slot = alloca $G
        %p = load $G, ptr %a
        %q = load $G, ptr %b
        %r = load $G, ptr %out
        call void @callee($G %p, $G %q, $G %r, ptr %slot)
        %t = load $G, ptr %slot
        store $G %t, ptr %out";
    agrees(&format!("{callee}\n{}", kernel(body)));
}

#[test]
fn a_vector_function_of_another_module_is_marked_for_the_linker() {
    let source = "declare void @vector(<vscale x 4 x i32>)
        declare void @scalar()
        define void @caller(ptr %a) {
          %x = load <vscale x 4 x i32>, ptr %a
          call void @vector(<vscale x 4 x i32> %x)
          call void @vector(<vscale x 4 x i32> %x)
          call void @scalar()
          ret void
        }";
    let code = lower(source, "rvv");
    assert_eq!(Vec::from_iter(code.lines().filter(|line| line.contains(".variant_cc"))), ["\t.variant_cc vector"]);
    let others = ".globl vector, scalar, kernel\nvector:\nscalar:\nkernel: ret\n";
    link("rvv", &[("lowered.s", &code), ("others.s", others)]);
}
