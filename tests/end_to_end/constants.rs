//! Operations that are shorter with a constant, on the values at which they could go wrong.

use rayon::prelude::*;

use crate::harness::{MODES, instruction_lines, lower_in, runs_right_in};
use crate::verify::verify;

const WORDS: [i64; 8] = [0, -1, 1, i32::MIN as i64, i32::MAX as i64, 1 << 20, i32::MAX as i64 - 7, i32::MIN as i64 + 6];
const FLOATS: [&str; 8] =
    ["0.0", "-0.0", "0x7FF8000000000000", "2.0", "-2.0", "0x7FF0000000000000", "0xFFF0000000000000", "1.0"];

fn list(element: &str, lanes: [impl ToString; 8]) -> String {
    format!("<{}>", lanes.map(|lane| format!("{element} {}", lane.to_string())).join(", "))
}

/// Runs each piece of code with each constant. It makes `%r#` from `%x` and `C`, all of type `T`.
fn kernel(element: &str, input: &str, pieces: &[String], constants: &[String]) -> String {
    let mut body = format!("store volatile T {input}, ptr %a\n%x = load volatile T, ptr %a\n");
    let cases = pieces.iter().flat_map(|piece| constants.iter().map(|constant| piece.replace('C', constant)));
    for (index, code) in cases.enumerate() {
        let lines = format!("{code}\n%p# = getelementptr T, ptr %out, i32 #\nstore T %r#, ptr %p#\n");
        body += &lines.replace('#', &index.to_string());
    }
    let body = body.replace('T', &format!("<8 x {element}>"));
    format!("define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{\n{body}ret void\n}}")
}

fn runs_right_everywhere(source: &str) {
    let cases = lanelaw_model::target_names().flat_map(|target| MODES.map(|mode| (mode, target)));
    Vec::from_iter(cases).par_iter().for_each(|(mode, target)| runs_right_in(mode, source, target));
}

#[test]
fn extremes_keep_their_zeros_and_their_nans() {
    let scrubbed = "%u# = fcmp uno T %e#, %e#\n%r# = select <8 x i1> %u#, T splat (float 99.0), T %e#";
    let both_ways =
        |name| ["T %x, T C", "T C, T %x"].map(|both| format!("%e# = call T @llvm.{name}({both})\n{scrubbed}"));
    let pieces = ["minimum", "maximum", "minimumnum", "maximumnum"].map(both_ways).concat();
    let mut constants = Vec::from_iter(FLOATS[..4].iter().map(|number| format!("splat (float {number})")));
    constants.extend([["-0.0", "0.0"], ["0.0", "1.0"]].map(|two| list("float", std::array::from_fn(|i| two[i % 2]))));
    runs_right_everywhere(&kernel("float", &list("float", FLOATS), &pieces, &constants));
}

#[test]
fn floats_round_to_integers_and_saturate() {
    let rounded = |op| format!("%w# = call <8 x float> @llvm.{op}(<8 x float> %f#)\n%r# = fptosi <8 x float> %w# to T");
    let saturated = |op| format!("%n# = call <8 x i8> @llvm.{op}.sat(<8 x float> %f#)\n%r# = sext <8 x i8> %n# to T");
    let pieces = [&["floor", "ceil", "round"].map(rounded)[..], &["fptosi", "fptoui"].map(saturated)].concat();
    let scaled = |piece| format!("%g# = sitofp T %x to <8 x float>\n%f# = fmul <8 x float> %g#, C\n{piece}");
    let factors = ["1.0", "0.5", "-0.25"].map(|factor| format!("splat (float {factor})"));
    let input = list("i32", [0, -1, 1, 255, -257, 511, (1 << 24) - 1, -(1 << 30)]);
    runs_right_everywhere(&kernel("i32", &input, &Vec::from_iter(pieces.iter().map(scaled)), &factors));
}

#[test]
fn words_are_right_at_their_limits() {
    let overflow = |name| {
        format!(
            "%s# = call {{T, <8 x i1>}} @llvm.{name}.with.overflow(T %x, T C)
             %o# = extractvalue {{T, <8 x i1>}} %s#, 1\n%r# = sext <8 x i1> %o# to T"
        )
    };
    let high = |extend| {
        format!(
            "%w# = {extend} T %x to <8 x i64>\n%c# = {extend} T C to <8 x i64>\n%m# = mul <8 x i64> %w#, %c#
             %h# = lshr <8 x i64> %m#, splat (i64 32)\n%r# = trunc <8 x i64> %h# to T"
        )
    };
    let saturated = ["sadd", "ssub", "uadd"].map(|name| format!("%r# = call T @llvm.{name}.sat(T %x, T C)"));
    let divided = "%r# = sdiv T %x, C".into();
    let pieces = [&saturated[..], &["sadd", "ssub"].map(overflow), &["sext", "zext"].map(high), &[divided]].concat();
    let mut constants = Vec::from([7, 10, -7, i32::MIN].map(|number| format!("splat (i32 {number})")));
    constants.push(list("i32", [3, -5, 7, i32::MAX, i32::MIN, 40_000, 2, -2]));
    runs_right_everywhere(&kernel("i32", &list("i32", WORDS), &pieces, &constants));
}

/// The dividends are the multiples at both ends of the range, their neighbours, and the multiples that wrap round.
#[test]
fn multiples_are_told_from_other_numbers() {
    let tested = |(op, predicate)| {
        format!("%m# = {op} T %x, C\n%c# = icmp {predicate} T %m#, zeroinitializer\n%r# = sext <8 x i1> %c# to T")
    };
    let exact = |(op, rest)| format!("%m# = {rest} T %x, C\n%e# = sub T %x, %m#\n%r# = {op} exact T %e#, C");
    let tests = [("urem", "eq"), ("srem", "eq"), ("srem", "ne")].map(tested);
    let pieces = [&tests[..], &[("udiv", "urem"), ("sdiv", "srem")].map(exact)].concat();
    for (element, bits) in [("i32", 32), ("i16", 16)] {
        let (half, all) = (1i64 << (bits - 1), 1i64 << bits);
        let (signed, unsigned) = (half / 12 * 12, all / 12 * 12 - all);
        let input = [0, signed, -signed, signed + 12 - all, all - signed - 12, unsigned, unsigned + 12, -half];
        let mut constants = Vec::from([12, 3, 4, -12].map(|number| format!("splat ({element} {number})")));
        constants.push(list(element, [5, 6, 1, 8, 7, 12, 2, 2048]));
        runs_right_everywhere(&kernel(element, &list(element, input), &pieces, &constants));
    }
}

/// Each list only just fits, or only just fails to fit, some narrower type.
#[test]
fn a_factor_is_narrowed_only_if_every_lane_fits() {
    let product = |(extend, narrow)| {
        format!("%n# = trunc T %x to <8 x {narrow}>\n%w# = {extend} <8 x {narrow}> %n# to T\n%r# = mul T %w#, C")
    };
    let pieces = [("zext", "i8"), ("sext", "i8"), ("zext", "i16"), ("sext", "i16")].map(product);
    let ends = [[0, 255], [-128, 127], [-1, 128], [1, 65535], [-32768, 32767], [-1, 32768]];
    let constants = ends.map(|two| list("i32", std::array::from_fn(|lane| two[lane % 2])));
    let input = list("i32", [-1, -1, 0x8080, 0x8080, 0x7f7f, 0x7f7f, 255, 1]);
    runs_right_everywhere(&kernel("i32", &input, &pieces, &constants));
}

#[test]
fn the_short_code_is_chosen_and_proved() {
    let (relu, seventh) = ("%r = call T @llvm.maximum(T %x, T zeroinitializer)", "%r = sdiv T %x, splat (i32 7)");
    let scaled = format!(
        "%w = sext T %x to <8 x i32>\n%m = mul <8 x i32> %w, {}
         %h = lshr <8 x i32> %m, splat (i32 16)\n%r = trunc <8 x i32> %h to T",
        list("i32", [9, -8, 700, 6, 5, -4000, 3, 2])
    );
    let tap = format!(
        "%n = trunc T %x to <8 x i8>\n%w = zext <8 x i8> %n to T\n%r = mul T %w, {}",
        list("i32", [9, -8, 70, 6, 5, -40, 3, 2])
    );
    let single_bit = "%n = call T @llvm.ctpop(T %x)\n%c = icmp eq T %n, 1\n%r = zext i1 %c to T";
    let floor = "%w = call T @llvm.floor(T %x)\n%i = fptosi T %w to <4 x i32>\n%r = bitcast <4 x i32> %i to T";
    let multiple = "%m = srem T %x, splat (i32 3)\n%c = icmp eq T %m, zeroinitializer\n%r = sext <16 x i1> %c to T";
    let even = "%m = srem T %x, 2\n%c = icmp eq T %m, 0\n%r = zext i1 %c to T";
    let checked = "%s = call {T, i1} @llvm.sadd.with.overflow(T %x, T %y)\n%o = extractvalue {T, i1} %s, 1
                   %v = extractvalue {T, i1} %s, 0\n%r = select i1 %o, T %y, T %v";
    // With the most instructions that each may take, its return among them.
    let cases = [
        ("x86-avx2", "<8 x float>", relu, 4),
        ("x86-sse2", "<4 x float>", "%r = call T @llvm.maximumnum(T %x, T splat (float 6.0))", 2),
        ("rvv", "float", "%r = call T @llvm.minimumnum(T %x, T %y)", 2),
        ("x86-avx2", "<8 x i32>", "%r = call T @llvm.sadd.sat(T %x, T splat (i32 9))", 3),
        ("x86-sse2", "<8 x i16>", &scaled, 2),
        ("x86-sse2", "<8 x i32>", &tap, 12),
        ("x86-sse2", "<4 x i32>", seventh, 19),
        ("x86-sse2", "<4 x i32>", "%r = sdiv T %x, <i32 3, i32 5, i32 6, i32 7>", 26),
        ("hexagon-v66", "<32 x i32>", seventh, 14),
        ("x86-avx2", "<16 x i8>", "%r = call T @llvm.ctlz(T %x, i1 false)", 9),
        ("rvv", "i64", single_bit, 4),
        ("hexagon-v66", "<32 x float>", "%r = call T @llvm.minimum(T %x, T splat (float 0x7FF0000000000000))", 9),
        ("x86-sse2", "<16 x half>", "%r = call T @llvm.maximum(T %x, T splat (half 0xH7C00))", 27),
        ("x86-avx512", "<16 x i32>", multiple, 5),
        ("rvv", "i64", &even.replace(", 2", ", 3"), 9),
        ("x86-avx2", "<8 x i32>", "%r = sdiv exact T %x, splat (i32 12)", 3),
        ("rvv", "i64", even, 3),
        ("x86-sse2", "i64", checked, 5),
        ("x86-sse2", "i64", "%r = call T @llvm.fshl(T %x, T %y, T 5)", 3),
        ("x86-sse2", "<4 x float>", floor, 8),
        ("rvv", "<32 x i8>", "%r = udiv T splat (i8 7), %x", 8),
    ];
    cases.par_iter().for_each(|(target, ty, code, most)| {
        let source = format!("define T @f(T %x, T %y) {{\n{code}\nret T %r\n}}").replace('T', ty);
        for mode in MODES {
            let assembly = lower_in(mode, &source, target);
            assert!(instruction_lines(&assembly).count() <= *most, "{mode}:\n{assembly}");
            assert_eq!(verify(&source, &assembly, &["--target", target]).code, 0, "{mode}:\n{assembly}");
        }
    });
}

/// A vector store has no offset, so each further one would take a sum too.
#[test]
fn a_block_is_filled_by_one_store() {
    let source = "define void @f(ptr %p) {\nstore <64 x i8> zeroinitializer, ptr %p\nret void\n}";
    for assembly in MODES.map(|mode| lower_in(mode, source, "rvv")) {
        assert_eq!(assembly.matches("vse8.v").count(), 1, "{assembly}");
    }
}
