//! Masked, scattered and packed accesses of fixed vectors, where a target has instructions for them.

use fastrand::Rng;
use lanelaw_testing::random::Inputs;
use lanelaw_testing::tools::Processor;
use rayon::prelude::*;

use crate::harness::{
    MODES, assert_same, execute, instruction_lines, link, lower_in, processor, runs_right_as, succeeds,
};
use crate::legalize::through_llc;
use crate::verify::verify;

/// Makes `%NAME`, in one of the ways that put a mask in different layouts.
fn mask(rng: &mut Rng, name: &str, lanes: u32) -> String {
    let (ty, at) = (format!("<{lanes} x i1>"), rng.u32(..3000));
    let from = |ty: &str| {
        format!("%{name}.at = getelementptr i8, ptr %b, i32 {at}\n%{name}.x = load {ty}, ptr %{name}.at, align 1")
    };
    let wide = format!("<{lanes} x i{}>", 8 << rng.u32(..4));
    match rng.u32(..6) {
        0 => format!("{}\n%{name} = trunc {wide} %{name}.x to {ty}", from(&wide)),
        1 => format!(
            "{}\n%{name}.i = trunc i128 %{name}.x to i{lanes}\n%{name} = bitcast i{lanes} %{name}.i to {ty}",
            from("i128")
        ),
        2 => {
            let bits = Vec::from_iter((0..lanes).map(|_| format!("i1 {}", rng.bool())));
            format!("%{name} = bitcast {ty} <{}> to {ty}", bits.join(", "))
        }
        3 => format!("{}\n%{name} = icmp ne {wide} %{name}.x, zeroinitializer", from(&wide)),
        _ => format!("{}\n%{name} = icmp slt {wide} %{name}.x, zeroinitializer", from(&wide)),
    }
}

/// Moves lanes between places that may overlap, at any alignment.
fn moved(rng: &mut Rng, i: u32) -> String {
    let lanes = if rng.bool() { 1 << rng.u32(1..7) } else { rng.u32(2..71) };
    let element = rng.choice(["i8", "i16", "i32", "i64", "float", "double"]).unwrap();
    let (ty, m, k) =
        (format!("<{lanes} x {element}>"), format!("<{lanes} x i1> %m{i}"), format!("<{lanes} x i1> %k{i}"));
    let mut lines = vec![mask(rng, &format!("m{i}"), lanes), mask(rng, &format!("k{i}"), lanes)];
    for place in ["from", "to", "other"] {
        let buffer = rng.choice(["%out", "%a"]).unwrap();
        lines.push(format!("%{place}{i} = getelementptr i8, ptr {buffer}, i32 {}", rng.u32(..1000)));
    }
    let (from, to, n) = (format!("ptr align 1 %from{i}"), format!("ptr align 1 %to{i}"), format!("i32 %n{i}"));
    let load = |passed: &str| format!("%x{i} = call {ty} @llvm.masked.load({from}, {m}, {ty} {passed})");
    let store = |mask: &str| format!("call void @llvm.masked.store({ty} %x{i}, {to}, {mask})");
    lines.extend(match rng.u32(..5) {
        0 => vec![load("poison"), store(&m)],
        1 => vec![load("zeroinitializer"), store(&k)],
        2 => vec![load("zeroinitializer"), format!("store {ty} %x{i}, ptr %to{i}, align 1")],
        3 => vec![format!("%y{i} = load {ty}, ptr %other{i}, align 1"), load(&format!("%y{i}")), store(&k)],
        _ => vec![
            format!("%n{i} = urem i32 %n, {}", lanes + 1),
            format!("%x{i} = call {ty} @llvm.vp.load({from}, {m}, {n})"),
            format!("call void @llvm.vp.store({ty} %x{i}, {to}, {m}, {n})"),
        ],
    });
    lines.join("\n")
}

/// Makes the pointers `%NAME`, which often meet, from indices of either sign and in one of the ways that front ends do.
fn pointers(rng: &mut Rng, name: &str, lanes: u32, element: &str) -> String {
    let (bits, [at, start]) = (8 << rng.u32(..4), [rng.u32(..3000), rng.u32(1100..1200)]);
    let (own, wide, buffer) =
        (format!("<{lanes} x i{bits}>"), format!("<{lanes} x i64>"), rng.choice(["%out", "%a"]).unwrap());
    let (extend, small) = rng.choice([("sext", "ashr"), ("zext", "lshr")]).unwrap();
    let (stepped, field) = rng.choice([(element, ""), (element, ""), ("i8", ""), ("[3 x i32]", ", i32 1")]).unwrap();
    format!(
        "%{name}.at = getelementptr i8, ptr %b, i32 {at}
         %{name}.x = load {own}, ptr %{name}.at, align 1
         %{name}.i = {small} {own} %{name}.x, splat (i{bits} {})
         %{name}.w = {} {own} %{name}.i to {wide}
         %{name}.base = getelementptr i8, ptr {buffer}, i32 {start}
         %{name} = getelementptr {stepped}, ptr %{name}.base, {wide} %{name}.w{field}",
        bits - 5,
        if bits == 64 { "bitcast" } else { extend },
    )
}

fn scattered(rng: &mut Rng, i: u32) -> String {
    let lanes = if rng.bool() { 1 << rng.u32(1..6) } else { rng.u32(2..24) };
    let element = rng.choice(["i16", "i32", "i64", "float", "double"]).unwrap();
    let ty = format!("<{lanes} x {element}>");
    let mut lines = vec![mask(rng, &format!("m{i}"), lanes), mask(rng, &format!("k{i}"), lanes)];
    lines.extend(["from", "to"].map(|name| pointers(rng, &format!("{name}{i}"), lanes, element)));
    let [m, k] = ["m", "k"].map(|name| if rng.u32(..3) == 0 { "splat (i1 1)".into() } else { format!("%{name}{i}") });
    let passed = rng.choice(["zeroinitializer".into(), format!("%y{i}")]).unwrap();
    let (places, mask) = (format!("<{lanes} x ptr> align 1"), format!("<{lanes} x i1>"));
    let loads = [
        format!("masked.gather({places} %from{i}"),
        format!("masked.expandload(ptr %from{i}.base"),
        format!("experimental.vector.compress({ty} %y{i}"),
    ];
    let stores = [format!("scatter({ty} %x{i}, {places} %to{i}"), format!("compressstore({ty} %x{i}, ptr %to{i}.base")];
    let (load, store) = (&loads[rng.usize(..4) % 3], &stores[rng.usize(..3) % 2]);
    lines.push(format!(
        "%y{i} = load {ty}, ptr %b, align 1
         %x{i} = call {ty} @llvm.{load}, {mask} {m}, {ty} {passed})
         call void @llvm.masked.{store}, {mask} {k})"
    ));
    lines.join("\n")
}

#[test]
fn every_length_and_mask_moves_just_its_lanes() {
    move_just_their_lanes(moved, &["x86-avx2", "x86-avx512"]);
}

#[test]
fn scattered_and_packed_accesses_move_just_their_lanes() {
    move_just_their_lanes(scattered, &["x86-avx2", "x86-avx512", "rvv"]);
}

fn move_just_their_lanes(access: fn(&mut Rng, u32) -> String, targets: &[&str]) {
    (0..6u64).into_par_iter().for_each(|seed| {
        let mut rng = Rng::with_seed(seed);
        let body = Vec::from_iter((0..5).map(|i| access(&mut rng, i))).join("\n");
        let width = [512, 256, 128][seed as usize % 3];
        let source = format!(
            "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) \"prefer-vector-width\"=\"{width}\" {{\n{body}\nret void\n}}"
        );
        let (module, inputs) = (lanelaw_spec::text::read(&source, None).unwrap(), [1, 2, 3].map(Inputs::new));
        for &target in targets {
            let [optimal, fast] = MODES.map(|mode| lower_in(mode, &source, target));
            // llc may keep a gather's indices in the registers that Bochs refuses.
            let is_refused = |code: &String| {
                processor(target) == Processor::Bochs && (code.contains("gather") || code.contains("scatter"))
            };
            let by_llc = Some(through_llc("fast", &source, target)).filter(|code| !is_refused(code));
            for code in [optimal, fast].into_iter().chain(by_llc) {
                let found = execute(&processor(target), &link(target, &[("kernel.s", &code)]), &inputs);
                for (found, inputs) in found.iter().zip(&inputs) {
                    assert_same(found, &inputs.expected(&module), &format!("{target}:\n{source}\n{code}"));
                }
            }
        }
    });
}

#[test]
fn misaligned_lanes_up_to_a_length_move_as_bytes() {
    let source = "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {
        %from = getelementptr i8, ptr %a, i32 1
        %x = call <12 x i32> @llvm.vp.load(ptr align 1 %from, <12 x i1> splat (i1 1), i32 %n)
        call void @llvm.vp.store(<12 x i32> %x, ptr align 2 %out, <12 x i1> splat (i1 1), i32 %n)
        ret void\n}";
    for code in MODES.map(|mode| lower_in(mode, source, "rvv")) {
        assert!(instruction_lines(&code).count() <= 10, "{code}");
        runs_right_as(&code, source, "rvv");
    }
}

#[test]
fn a_gather_by_lanes_scales_each_index_in_its_load() {
    let source = "define <4 x i32> @f(ptr %p, <4 x i32> %i) {
        %g = getelementptr i32, ptr %p, <4 x i32> %i
        %x = call <4 x i32> @llvm.masked.gather(<4 x ptr> align 4 %g, <4 x i1> splat (i1 1), <4 x i32> poison)
        ret <4 x i32> %x\n}";
    for code in MODES.map(|mode| lower_in(mode, source, "x86-avx2")) {
        assert_eq!(
            instruction_lines(&code).filter(|line| line.contains(",4)") && !line.contains("lea")).count(),
            4,
            "{code}"
        );
        assert_eq!(verify(source, &code, &["--target", "x86-avx2"]).code, 0, "{code}");
    }
}

#[test]
fn packed_lanes_take_no_step_each_and_are_proved() {
    let source = "define void @f(ptr %p, ptr %q) {
        %x = load <8 x i32>, ptr %p
        %m = icmp sgt <8 x i32> %x, zeroinitializer
        call void @llvm.masked.compressstore(<8 x i32> %x, ptr %q, <8 x i1> %m)
        ret void\n}";
    let [expanded, compressed] =
        ["masked.expandload(ptr %q", "experimental.vector.compress(<8 x i32> %x"].map(|call| {
            let call =
                format!("%y = call <8 x i32> @llvm.{call}, <8 x i1> %m, <8 x i32> %x)\nstore <8 x i32> %y, ptr %p");
            source.replace("call void @llvm.masked.compressstore(<8 x i32> %x, ptr %q, <8 x i1> %m)", &call)
        });
    let cases = [("x86-avx2", [18, 24, 20]), ("x86-avx512", [10, 12, 11]), ("rvv", [9, 24, 11])];
    cases.par_iter().for_each(|(target, most)| {
        for (source, most) in [source, &expanded, &compressed].into_iter().zip(most) {
            let codes = MODES.map(|mode| lower_in(mode, source, target));
            assert!(codes.iter().all(|code| instruction_lines(code).count() <= *most), "{codes:#?}");
            let answer = |source: &str| verify(source, &codes[0], &["--target", target]).code;
            assert_eq!([answer(source), answer(&source.replace("sgt", "sge"))], [0, 1], "{}", codes[0]);
        }
    });
}

#[test]
fn a_register_goes_in_one_access_and_is_proved() {
    for (target, lanes, loads, stores) in
        [("x86-avx512", 3, 1, 1), ("x86-avx512", 16, 1, 1), ("x86-avx512", 20, 2, 2), ("x86-avx2", 8, 1, 1)]
    {
        let (ty, mask) = (format!("<{lanes} x i32>"), format!("<{lanes} x i1> %m"));
        let source = format!(
            "define void @f(ptr %p, ptr %q, ptr %r) {{
               %y = load {ty}, ptr %r
               %m = icmp slt {ty} %y, zeroinitializer
               %x = call {ty} @llvm.masked.load(ptr align 4 %p, {mask}, {ty} zeroinitializer)
               call void @llvm.masked.store({ty} %x, ptr align 4 %q, {mask})
               ret void
             }}"
        );
        for mode in MODES {
            let code = lower_in(mode, &source, target);
            let is_masked = |line: &&str| line.contains("{%k") || line.contains("maskmov");
            let through = |base: &str| code.lines().filter(is_masked).filter(|line| line.contains(base)).count();
            assert_eq!([through("(%rdi)"), through("(%rsi)")], [loads, stores], "{code}");
            succeeds(&["verify", "-", "--target", target, "--mode", mode], &source);
        }
    }
}

#[test]
fn a_table_is_read_by_one_gather_and_is_proved() {
    for (index, wanted) in [("sext", "vpgatherdd (%rdi,%xmm0,4)"), ("zext", "vpgatherqd (%rdi,%ymm")] {
        let source = format!(
            "define <4 x float> @f(ptr %table, <4 x i32> %i, <4 x i32> %y) {{
               %m = icmp slt <4 x i32> %y, zeroinitializer
               %wide = {index} <4 x i32> %i to <4 x i64>
               %p = getelementptr float, ptr %table, <4 x i64> %wide
               %x = call <4 x float> @llvm.masked.gather(<4 x ptr> align 4 %p, <4 x i1> %m, <4 x float> poison)
               ret <4 x float> %x
             }}"
        );
        for mode in MODES {
            let code = lower_in(mode, &source, "x86-avx512");
            assert!(code.contains(wanted), "{code}");
            succeeds(&["verify", "-", "--target", "x86-avx512", "--mode", mode], &source);
        }
    }
}
