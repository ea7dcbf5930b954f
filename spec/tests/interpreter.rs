//! The interpreter: on the corners of the semantics, on cases with known output, and against LLVM's own code.

use std::collections::HashSet;

use lanelaw_spec::interpret::{Byte, Freedom, Interpreter, Lane, Options, Reason, Stop, first_mismatch};
use lanelaw_spec::ir::Kind;
use lanelaw_spec::semantics::Op;
use lanelaw_spec::text::read;
use lanelaw_spec::types::{Element, Format};
use lanelaw_testing::random::{self, BUFFER_BYTES, Inputs};
use lanelaw_testing::tools;

const SUPPORT: &str = "
@table = constant { i8, [2 x i16] } { i8 1, [2 x i16] [i16 2, i16 3] }
@link = global ptr getelementptr (i8, ptr @table, i64 4)
declare void @elsewhere()
define ptr @dangling() { %slot = alloca i8 ret ptr %slot }
define void @clear(ptr byval(i8) %copy) { store i8 0, ptr %copy ret void }
define void @endless() { call void @endless() ret void }";

struct Run {
    result: Result<Vec<Lane>, Stop>,
    settled: bool,
    buffer: Vec<Byte>,
}

/// Runs a body, written with `|` for line ends, at vscale 2. `%p` points to the bytes 1 to 8.
fn run(body: &str) -> Run {
    let returned = body.rsplit_once("ret ").map_or("void", |(_, value)| value.strip_suffix(" %r").unwrap_or(value));
    let text = format!("define {returned} @f(ptr %p) {{ {} }} {SUPPORT}", body.replace('|', "\n"));
    let module = read(&text, None).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let mut interpreter = Interpreter::new(&module, Options { vscale: 2, steps: 100_000 });
    let buffer = interpreter.buffer((1..=8).map(Byte::exactly)).unwrap();
    let result = interpreter.call(&module.functions[0], vec![vec![buffer]]);
    Run { result, settled: interpreter.unsettled().is_none(), buffer: interpreter.contents(buffer).to_vec() }
}

#[test]
fn results_say_which_bits_are_certain() {
    let (nan, frozen) = ("%n = fdiv half 0.0, 0.0 |", "%f = freeze i8 poison |");
    for (body, expected) in [
        ("%r = add nsw <2 x i8> <i8 127, i8 1>, splat (i8 1) | ret <2 x i8> %r", "poison 2"),
        ("%r = and i8 undef, 0 | ret i8 %r", "0"),
        (
            r#"%q = getelementptr target("riscv.vector.tuple", <vscale x 8 x i8>, 3), ptr null, i64 1
               %r = ptrtoint ptr %q to i64 | ret i64 %r"#,
            "40",
        ),
        ("%q = getelementptr <2 x i24>, ptr %p, i64 0, i64 1 | %r = load i8, ptr %q | ret i8 %r", "4"),
        ("%r = and i8 poison, 0 | ret i8 %r", "poison"),
        ("%r = call <2 x i8> @llvm.lrint(<2 x float> <float 2.5, float -3.5>) | ret <2 x i8> %r", "2 fc"),
        ("%r = call half @llvm.vp.reduce.fmax(half 0xHFE01, <2 x half> zeroinitializer, <2 x i1> splat (i1 1), i32 0) | ret half %r", "nan"),
        ("%r = call half @llvm.vp.reduce.fadd(half -0.0, <2 x half> zeroinitializer, <2 x i1> splat (i1 1), i32 0) | ret half %r", "8000"),
        ("%r = call i1 @llvm.is.constant.i32(i32 7) | ret i1 %r", "1"),
        ("%n = load i8, ptr %p | %r = call i1 @llvm.is.constant.i8(i8 %n) | ret i1 %r", "0"),
        ("%r = call <2 x i8> @llvm.llround(<2 x double> <double 2.5, double -0.5>) | ret <2 x i8> %r", "3 ff"),
        ("%n = call i32 @llvm.lround.i32.f32(float 1.0e10) | %r = and i32 %n, 0 | ret i32 %r", "0"),
        (
            "br label %first | second: | %m = call ptr @llvm.ptrmask.p0.i64(ptr %q, i64 %mask) | %r = load i8, ptr %m | br label %end
             first: | %q = getelementptr i8, ptr %p, i64 7 | %mask = sub i64 0, 4 | br label %second | end: | ret i8 %r",
            "5",
        ),
        ("%r = and i8 ptrtoint (ptr getelementptr (i8, ptr @table, i64 3) to i8), 1 | ret i8 %r", "1"),
        (
            "%r = and <2 x i8> splat (i8 ptrtoint (ptr getelementptr (i8, ptr @table, i64 1) to i8)), <i8 0, i8 1> | ret <2 x i8> %r",
            "0 1",
        ),
        (
            "%q = load ptr, ptr @link | %n = ptrtoint ptr %q to i64
             %r = add i64 %n, sub (i64 0, i64 ptrtoint (ptr @table to i64)) | ret i64 %r"
            ,"4",
        ),
        ("%r = zext i8 undef to i16 | ret i16 %r", "0?ff"),
        ("%r = select i1 true, i8 1, i8 poison | ret i8 %r", "1"),
        (&format!("{frozen} %r = or i8 %f, 15 | ret i8 %r"), "f?f0"),
        (&format!("{nan} %r = fneg half %n | ret half %r"), "nan"),
        (&format!("{nan} %r = fcmp uno half %n, %n | ret i1 %r"), "1"),
        (&format!("{nan} %r = bitcast half %n to i16 | ret i16 %r"), "7e00?83ff"),
        (&format!("{nan} %r = call half @llvm.copysign(half 1.0, half %n) | ret half %r"), "3c00?8000"),
        (&format!("{nan} store half %n, ptr %p | %r = load half, ptr %p | ret half %r"), "nan"),
        (
            &format!("{nan} store half %n, ptr %p | store i8 0, ptr %p | %r = load half, ptr %p | ret half %r"),
            "7e00?8300",
        ),
        ("%r = fneg half 0xH7C01 | ret half %r", "fc01"),
        ("%r = call half @llvm.minnum(half 0.0, half -0.0) | ret half %r", "8000?8000"),
        ("%r = call half @llvm.minnum(half 1.0, half 2.0) | ret half %r", "3c00"),
        (
            "%r = call reassoc half @llvm.vector.reduce.fadd(half 0.0, <2 x half> splat (half 1.0)) | ret half %r",
            "4000?ffff",
        ),
        ("%r = bitcast <4 x i4> <i4 1, i4 2, i4 poison, i4 4> to <2 x i8> | ret <2 x i8> %r", "21 poison"),
        ("store <3 x i1> <i1 1, i1 0, i1 1>, ptr %p | %r = load i8, ptr %p | ret i8 %r", "5?f8"),
        ("%s = alloca i8 | %r = load i8, ptr %s | ret i8 %r", "undef"),
        ("%r = extractelement <2 x i8> zeroinitializer, i32 2 | ret i8 %r", "poison"),
        ("%r = getelementptr inbounds i8, ptr %p, i32 9 | ret ptr %r", "poison"),
        (
            "%q = getelementptr <vscale x 2 x i8>, ptr %p, i32 1 | %r = load <vscale x 1 x i8>, ptr %q | ret <vscale x 1 x i8> %r",
            "5 6",
        ),
        ("%q = load ptr, ptr @link | %r = load i16, ptr %q | ret i16 %r", "3"),
        ("%v = load {i8, [2 x i16]}, ptr %p | %r = extractvalue {i8, [2 x i16]} %v, 1, 1 | ret i16 %r", "605"),
        ("call void @clear(ptr %p) | %r = load i8, ptr %p | ret i8 %r", "1"),
        (
            "e: br label %l | l: %a = phi i1 [0, %e], [%r, %l] | %r = phi i1 [1, %e], [%a, %l] | \
             br i1 %a, label %x, label %l | x: ret i1 %r",
            "0",
        ),
    ] {
        let spell = |lane: &Lane| match lane.freedom {
            Freedom::Open(0) => format!("{:x}", lane.bits),
            Freedom::Open(open) => format!("{:x}?{open:x}", lane.bits),
            Freedom::AnyNan => "nan".into(),
            Freedom::Undef => "undef".into(),
            Freedom::Poison => "poison".into(),
        };
        let Run { result, settled, .. } = run(body);
        assert_eq!(Vec::from_iter(result.unwrap().iter().map(spell)).join(" "), expected, "{body}");
        assert!(settled, "{body}");
    }
}

#[test]
fn a_run_stops_at_the_line_that_it_cannot_pass() {
    let branch = |condition| format!("| br i1 {condition}, label %x, label %x | x: ret void");
    for (body, reason, cause) in [
        ("| udiv <2 x i8> zeroinitializer, <i8 1, i8 0> | ret void", Reason::Undefined, "by zero"),
        ("| sdiv i8 -128, -1 | ret void", Reason::Undefined, "overflows"),
        (&branch("poison"), Reason::Undefined, "is poison"),
        (&branch("undef"), Reason::Undefined, "is undef"),
        ("| load <9 x i8>, ptr %p, align 1 | ret void", Reason::Undefined, "of an object of 8 bytes"),
        ("%q = getelementptr i8, ptr %p, i32 -4096 | load i8, ptr %q | ret void", Reason::Undefined, "offset -4096"),
        ("%q = getelementptr i8, ptr %p, i32 2 | load i32, ptr %q | ret void", Reason::Undefined, "not aligned to 4"),
        ("| store i8 0, ptr null | ret void", Reason::Undefined, "no live object"),
        ("%q = call ptr @dangling() | load i8, ptr %q | ret void", Reason::Undefined, "no live object"),
        ("| store i8 0, ptr @table | ret void", Reason::Undefined, "to a constant"),
        ("| call i8 @dangling() | ret void", Reason::Undefined, "does not match"),
        ("| unreachable", Reason::Undefined, "is reached"),
        ("| call void @elsewhere() | ret void", Reason::Unsupported, "`@elsewhere`"),
        ("br label %l | l: br label %l", Reason::Limit, "steps"),
        ("| alloca [100000000 x i8] | ret void", Reason::Limit, "memory"),
    ] {
        let stop = run(body).result.expect_err(body);
        assert!(stop.reason == reason && stop.position.line == 2 && stop.cause.contains(cause), "{stop:?}\n{body}");
    }
    assert!(run("call void @endless() | ret void").result.unwrap_err().cause.contains("calls nest"));
}

#[test]
fn an_open_choice_that_steers_the_run_is_reported() {
    assert!(!run("%c = freeze i1 poison | br i1 %c, label %x, label %x | x: ret void").settled);
    assert!(!run("%d = freeze i8 poison | %r = shl i8 1, %d | ret i8 %r").settled);
}

#[test]
fn memory_allows_any_nan_and_nothing_else() {
    let buffer =
        run("%n = fdiv <2 x half> <half 0.0, half poison>, zeroinitializer | store <2 x half> %n, ptr %p | ret void")
            .buffer;
    assert_eq!(first_mismatch(&buffer, &[0x01, 0xfc, 0xaa, 0xbb, 5, 6, 7, 8]), None);
    assert_eq!(first_mismatch(&buffer, &[0x00, 0x7c, 0xaa, 0xbb, 5, 6, 7, 8]), Some(0));
    assert_eq!(first_mismatch(&buffer, &[0x00, 0x7e, 0xaa, 0xbb, 5, 6, 0, 8]), Some(6));
    assert_eq!(first_mismatch(&buffer, &[0x00, 0x7e]), Some(2));
}

#[test]
fn the_fault_cases_give_their_recorded_output() {
    let mut ran = 0;
    let cases = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/cases");
    for entry in cases.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "ll") {
            continue;
        }
        let text = std::fs::read_to_string(&path).unwrap();
        let module = read(&text, None).unwrap();
        let Some(test) = module.function("test").filter(|test| matches!(test.body, Some(Ok(_)))) else { continue };
        let bytes = |label| hex::decode(text.lines().find_map(|line| line.strip_prefix(label)).unwrap()).unwrap();
        let mut interpreter = Interpreter::new(&module, Options { vscale: 4, ..Options::default() });
        let input = interpreter.buffer(bytes("; IN: ").into_iter().map(Byte::exactly)).unwrap();
        let output = interpreter.buffer(bytes("; OUT: ").iter().map(|_| Byte::exactly(0xee))).unwrap();
        interpreter.call(test, vec![vec![input], vec![output]]).unwrap();
        assert_eq!(
            interpreter.contents(output),
            Vec::from_iter(bytes("; OUT: ").into_iter().map(Byte::exactly)),
            "{path:?}"
        );
        ran += 1;
    }
    assert!(ran >= 14, "only {ran} cases ran");
}

#[test]
fn random_functions_are_fully_defined_and_use_every_operation() {
    let mut unseen: HashSet<Op> = Op::all().filter(|op| op.is_in_llvm()).collect();
    for seed in 0..1000 {
        let text = random::function(seed);
        let module = read(&text, None).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
        Inputs::new(seed).expected(&module);
        let blocks = module.functions[0].body.iter().flatten().flat_map(|body| &body.blocks);
        for instruction in blocks.flat_map(|block| &block.instructions) {
            if let Kind::Lanewise { op, .. } = instruction.kind {
                unseen.remove(&op);
            }
        }
    }
    assert_eq!(unseen, HashSet::new());
}

#[test]
fn random_functions_agree_with_llvms_code() {
    const SEEDS: u64 = 120;
    let mut options = random::Options::default();
    // LLVM computes these through `float`, which rounds `fma` twice and quiets NaNs that are only moved.
    options.elements.retain(|element| !matches!(element, Element::Float(Format::Half | Format::BFloat)));
    let mut unusual = random::Options::unusual();
    // LLVM 22 cannot compile some functions with lanes of 65 or 96 bits.
    unusual.elements.retain(|element| element.bits().is_power_of_two());
    let mixes = [options, unusual];
    let function = |seed: u64| random::function_with(seed, &mixes[seed as usize % 2]);
    // With no triple lli takes the host's extensions, and with AVX-512 LLVM 22 never finishes some of these functions.
    let triple = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let mut program = format!("target triple = \"{triple}\"\ndeclare i64 @write(i32, ptr, i64)\n");
    let mut main = String::new();
    for seed in 0..SEEDS {
        let Inputs { buffers, n } = Inputs::new(seed);
        program += &function(seed).replace("@kernel", &format!("@kernel{seed}"));
        main += &format!("call void @kernel{seed}(ptr @b0.{seed}, ptr @b1.{seed}, ptr @b2.{seed}, i32 {n})\n");
        for (index, bytes) in buffers.iter().enumerate() {
            let bytes: String = bytes.iter().map(|byte| format!("\\{byte:02X}")).collect();
            program += &format!("@b{index}.{seed} = global [{BUFFER_BYTES} x i8] c\"{bytes}\", align 128\n");
            main += &format!("call i64 @write(i32 1, ptr @b{index}.{seed}, i64 {BUFFER_BYTES})\n");
        }
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("{program}define i32 @main() {{\n{main}ret i32 0\n}}\n")).unwrap();
    let output =
        tools::limited(tools::llvm_tool("lli").unwrap()).arg("-mcpu=generic").arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(output.stdout.len(), SEEDS as usize * 3 * BUFFER_BYTES);

    for (seed, found) in (0..).zip(output.stdout.chunks(3 * BUFFER_BYTES)) {
        let text = function(seed);
        let expected = Inputs::new(seed).expected(&read(&text, None).unwrap()).concat();
        let mismatch = expected.iter().zip(found).position(|(expected, found)| expected != found);
        assert_eq!(mismatch, None, "seed {seed} differs at this byte of the three buffers\n{text}");
    }
}

/// At both ends of each class, by the bit that `llvm.is.fpclass` has for it.
#[test]
fn every_set_of_classes_holds_just_its_floats() {
    let positive = [(6, 0), (7, 1), (7, 0x3ff), (8, 0x400), (8, 0x7bff), (9, 0x7c00)];
    let nans = [(0, 0x7c01), (0, 0x7dff), (1, 0x7e00), (1, 0x7fff)];
    let negative = [positive.map(|(class, bits)| (11 - class, bits)).to_vec(), nans.to_vec()].concat();
    let floats = [&positive[..], &nans, &Vec::from_iter(negative.iter().map(|it| (it.0, it.1 | 0x8000)))].concat();
    let lanes = Vec::from_iter(floats.iter().map(|(_, bits)| format!("half 0xH{bits:04X}"))).join(", ");
    for classes in 0..1024 {
        let body =
            format!("%r = call <20 x i1> @llvm.is.fpclass(<20 x half> <{lanes}>, i32 {classes}) | ret <20 x i1> %r");
        let expected = Vec::from_iter(floats.iter().map(|(class, _)| Lane::exactly(classes >> class & 1)));
        assert_eq!(run(&body).result.unwrap(), expected, "classes {classes:#b}");
    }
}
