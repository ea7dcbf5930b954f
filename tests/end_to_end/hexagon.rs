//! Hexagon's masks, short vectors, routines and packets, under QEMU.

use lanelaw_spec::types::{Element, Format};
use lanelaw_testing::random::{self, Inputs};
use lanelaw_testing::tools::Processor;
use rayon::prelude::*;

use crate::harness::{
    MODES, assert_same, execute, instruction_lines, link, lower, lower_in, read, runs_right_in, succeeds,
};

const TARGET: &str = "hexagon-v66";
const ORIGINS: &str = "examples/problems/one-mask-type-three-origins.ll";

fn run(files: &[(&str, &str)], inputs: &[Inputs]) -> Vec<[Vec<u8>; 3]> {
    execute(&Processor::hexagon(), &link(TARGET, files), inputs)
}

/// Runs `@kernel`, and compares with the semantics.
fn agrees(source: &str, inputs: &[Inputs]) {
    let module = lanelaw_spec::text::read(source, Some(32)).unwrap();
    for (found, inputs) in run(&[("lowered.s", &lower(source, TARGET))], inputs).iter().zip(inputs) {
        assert_same(found, &inputs.expected(&module), source);
    }
}

#[test]
fn one_mask_type_takes_the_form_of_each_origin() {
    let caller = "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
        %x = load <32 x i32>, ptr %a
        %y = load <32 x i32>, ptr %b
        %words = call <32 x i32> @from_words(<32 x i32> %x, <32 x i32> %y)
        %halves = call <32 x i32> @from_halfwords(ptr %a, ptr %b, <32 x i32> %x, <32 x i32> %y)
        %floats = call <32 x i32> @from_floats(<32 x i32> %x, <32 x i32> %y)
        %second = getelementptr <32 x i32>, ptr %out, i32 1
        %third = getelementptr <32 x i32>, ptr %out, i32 2
        store <32 x i32> %words, ptr %out
        store <32 x i32> %halves, ptr %second
        store <32 x i32> %floats, ptr %third
        ret void
    }";
    agrees(&(read(ORIGINS) + caller), &Vec::from_iter((0..40).map(Inputs::new)));

    for (function, most) in [("from_words", 3), ("from_halfwords", 11), ("from_floats", 20)] {
        let code = succeeds(&["lower", ORIGINS, "--function", function], "");
        assert!(instruction_lines(&code).count() <= most, "{code}");
    }
}

#[test]
fn vectors_travel_where_c_has_them() {
    let caller = "typedef int V __attribute__((vector_size(128)));
                  V from_words(V, V);
                  void kernel(V *out, V *a, V *b) { *out = from_words(*a, *b); }";
    let code = succeeds(&["lower", ORIGINS, "--function", "from_words"], "");
    let words =
        |bytes: &[u8]| Vec::from_iter(bytes[..128].chunks(4).map(|word| i32::from_le_bytes(word.try_into().unwrap())));
    for [out, a, b] in run(&[("lowered.s", &code), ("caller.c", caller)], &[0, 1, 2].map(Inputs::new)) {
        let expected: Vec<i32> = words(&a).into_iter().zip(words(&b)).map(|(a, b)| if a > b { 0 } else { b }).collect();
        assert_eq!(words(&out), expected);
    }
}

/// The page after the vector's last byte is unmapped, so an access to the following block would fault.
#[test]
fn a_short_vector_at_the_end_of_a_page_stays_there() {
    let source = "define void @bump(ptr %p) {
        %x = load <45 x i8>, ptr %p, align 1
        %y = add <45 x i8> %x, splat (i8 1)
        store <45 x i8> %y, ptr %p, align 1
        ret void
    }";
    let caller = "void bump(char *);
        static char pages[1 << 17] __attribute__((aligned(1 << 16)));
        void kernel(char *out, char *a, char *b, int n) {
          register long number __asm__(\"r6\") = 215, start __asm__(\"r0\") = (long)pages + (1 << 16), size __asm__(\"r1\") = 1 << 16;
          __asm__ volatile(\"trap0(#1)\" : \"+r\"(start) : \"r\"(number), \"r\"(size) : \"memory\");
          volatile char *last = pages + (1 << 16) - 256;
          for (int i = 0; i < 256; i++) last[i] = a[i];
          bump((char *)last + n);
          for (int i = 0; i < 256; i++) out[i] = last[i] + start;
        }";
    let (code, inputs) =
        (lower(source, TARGET), Vec::from_iter((0..=256 - 45).map(|n| Inputs { n, ..Inputs::new(0) })));
    assert!(code.contains("vmem"), "{code}");
    for (start, [out, a, _]) in run(&[("lowered.s", &code), ("caller.c", caller)], &inputs).iter().enumerate() {
        let expected = (0..256).map(|at| a[at].wrapping_add((start..start + 45).contains(&at).into()));
        assert_eq!(out[..256], Vec::from_iter(expected), "from byte {start}");
    }
}

/// Their contracts are not proved, so they get more inputs than an instruction does: 600,000 each.
#[test]
fn float_routines_round_as_the_host_does() {
    let source = "define float @quotient(float %a, float %b) {\n%r = fdiv float %a, %b\nret float %r\n}
                  define float @root(float %a) {\n%r = call float @llvm.sqrt(float %a)\nret float %r\n}";
    let caller = "float quotient(float, float), root(float);
        void kernel(float *out, float *a, float *b) {
          for (int i = 0; i < 1024; i++) out[i] = quotient(a[i], b[i]), b[i] = root(a[i]);
        }";
    let noise = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        Inputs { buffers: [(); 3].map(|()| (0..4096).map(|_| random.u8(..)).collect()), n: 0 }
    };
    let inputs: Vec<Inputs> =
        (0..600).map(|seed| if seed % 4 == 0 { Inputs::new(seed) } else { noise(seed) }).collect();
    let floats =
        |bytes: &[u8]| Vec::from_iter(bytes.chunks(4).map(|word| f32::from_le_bytes(word.try_into().unwrap())));
    let same = |a: f32, b: f32| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
    for (after, before) in
        run(&[("lowered.s", &lower(source, TARGET)), ("caller.c", caller)], &inputs).iter().zip(&inputs)
    {
        let [quotients, a, roots, b] = [&after[0], &after[1], &after[2], &before.buffers[2]].map(|bytes| floats(bytes));
        for i in 0..a.len() {
            assert!(same(quotients[i], a[i] / b[i]), "{:e} / {:e} gives {:e}", a[i], b[i], quotients[i]);
            assert!(same(roots[i], a[i].sqrt()), "the root of {:e} gives {:e}", a[i], roots[i]);
        }
    }
}

#[test]
fn doubles_call_the_library_and_keep_what_is_live() {
    let source = "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
        %kept = load volatile <32 x i32>, ptr %a
        %x = load double, ptr %a
        %y = fmul double %x, 2.0
        store volatile double %y, ptr %a
        %sum = add <32 x i32> %kept, %kept
        store volatile <32 x i32> %sum, ptr %out
        ret void
    }";
    let library = ".globl __hexagon_muldf3\n__hexagon_muldf3: r1:0 = dfadd(r1:0,r1:0)\n\
        .irp n,0,1,2,3,4,5,6,7\nv\\n = vxor(v0,v0)\n.endr\nr2 = #0\nr3 = #0\nr4 = #0\njumpr r31\n";
    let mut inputs = Inputs::new(0);
    inputs.buffers[1][..8].copy_from_slice(&1.5f64.to_le_bytes());
    let found = run(&[("lowered.s", &lower(source, TARGET)), ("library.s", library)], &[inputs.clone()]);
    assert_same(&found[0], &inputs.expected(&lanelaw_spec::text::read(source, Some(32)).unwrap()), source);
}

/// The assembler refuses a packet that has too much in it, and QEMU runs one as a whole.
#[test]
fn the_packets_of_random_functions_are_legal_and_right() {
    let mut mix = random::Options::default();
    mix.elements.retain(|&element| element != Element::Float(Format::Double));
    mix.lanes.extend([48, 64, 64]);
    (0..30)
        .into_par_iter()
        .for_each(|seed| agrees(&random::function_with(seed, &mix), &[seed, !seed].map(Inputs::new)));
}

/// Each division is one step and some twenty words, and a conditional jump in a full packet reaches 64 KiB.
#[test]
fn a_branch_reaches_past_many_routines() {
    let divisions = String::from_iter((1..=900).map(|n| format!("%v{n} = fdiv float %v{}, %y\n", n - 1)));
    let source = format!(
        "define float @f(float %v0, float %y, ptr %p, i32 %c, i32 %d, i32 %e) {{
         entry:
           %is_zero = icmp eq i32 %c, 0
           br label %fork
         fork:
           %sum = add i32 %c, %d
           %bits = xor i32 %c, %d
           %less = sub i32 %c, %e
           br i1 %is_zero, label %long, label %short
         long:
           {divisions}
           br label %short
         short:
           %r = phi float [ %v0, %fork ], [ %v900, %long ]
           %first = phi i32 [ %sum, %fork ], [ 1, %long ]
           %second = phi i32 [ %bits, %fork ], [ 1, %long ]
           %third = phi i32 [ %less, %fork ], [ 1, %long ]
           store volatile i32 %first, ptr %p
           store volatile i32 %second, ptr %p
           store volatile i32 %third, ptr %p
           ret float %r
         }}
         define void @kernel() {{ ret void }}"
    );
    link("hexagon-v66", &[("lowered.s", &lower_in("fast", &source, "hexagon-v66"))]);
}

/// Here all the length is in the jumps, and in the addresses that they come with.
#[test]
fn a_branch_reaches_past_many_branches() {
    let each = |line: fn(usize) -> String| String::from_iter((0..3500).map(line));
    let source = format!(
        "{}define void @kernel(ptr %out, ptr %a, i32 %n) {{
         entry:
           %is_zero = icmp eq i32 %n, 0
           br label %loop
         loop:
           %i = phi i32 [ 0, %entry ], [ %next, %latch ]
           br label %b0
         {}b3500:
           %bits = xor i32 %i, %n
           %less = sub i32 %i, %n
           %is_found = icmp eq i32 %i, 77
           br i1 %is_found, label %end, label %latch
         latch:
           %sum = add i32 %bits, %less
           store i32 %sum, ptr %out
           %next = add i32 %i, 1
           %more = icmp ult i32 %i, 3
           br i1 %more, label %loop, label %end
         end:
           %p = phi ptr [ %a, %latch ], [ @g0, %b3500 ]{}
           store i8 1, ptr %p
           ret void
         }}",
        each(|n| format!("@g{n} = global i8 0\n")),
        each(|n| format!("b{n}: br i1 %is_zero, label %end, label %b{}\n", n + 1)),
        each(|n| format!(", [ @g{n}, %b{n} ]")),
    );
    link(TARGET, &[("lowered.s", &lower_in("fast", &source, TARGET))]);
}

/// Both ways back have copies, into the same registers.
#[test]
fn one_branch_may_end_two_loops() {
    let source = "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
        entry:
          %r = call i32 @twice(i32 5, i32 2, i32 2)
          store i32 %r, ptr %out
          ret void
        }
        define internal i32 @twice(i32 %x, i32 %n, i32 %m) {
        entry:
          br label %outer
        outer:
          %v = phi i32 [ %x, %entry ], [ %product, %inner ]
          %i = phi i32 [ 0, %entry ], [ %next, %inner ]
          %s = xor i32 %v, 6
          %t = xor i32 %s, 8
          %next = add i32 %i, 1
          %goes_on = icmp slt i32 %i, %n
          br i1 %goes_on, label %inner, label %end
        inner:
          %u = phi i32 [ %v, %outer ], [ %less, %inner ]
          %w = phi i32 [ %t, %outer ], [ %product, %inner ]
          %j = phi i32 [ 0, %outer ], [ %k, %inner ]
          %less = sub i32 %w, 8
          %product = mul i32 %less, %u
          %k = add i32 %j, 1
          %again = icmp slt i32 %k, %m
          br i1 %again, label %inner, label %outer
        end:
          %r = add i32 %v, %t
          ret i32 %r
        }";
    MODES.into_iter().for_each(|mode| runs_right_in(mode, source, "hexagon-v66"));
}
