//! The ABI rules, on signatures whose locations come from the documents and from compilers' output.

use lanelaw_spec::abi::{self, Authority, Convention, Location, Piece, Place, Plan};
use lanelaw_spec::ir::Extension;
use lanelaw_spec::text;

const SSE2: Convention = Convention::SystemV { vector_bytes: 16 };
const AVX2: Convention = Convention::SystemV { vector_bytes: 32 };

/// The plan of `RESULT (ARGUMENT, ...)`. Arguments after a `...` are unnamed ones.
fn plan(signature: &str, convention: Convention, authority: Authority) -> Result<Plan, String> {
    let (result, arguments) = signature.split_once(" (").unwrap();
    let named = arguments.split_once("...").map(|(named, _)| named.matches(',').count());
    let declaration = format!("declare {result} @f({}", arguments.replace(", ...", ""));
    let module = text::read(&declaration, Some(if convention == Convention::Hexagon { 32 } else { 64 })).unwrap();
    let mut signature = module.functions[0].signature.clone();
    signature.named = named;
    abi::plan(&signature, convention, authority)
}

/// The locations as `abi-cases.tsv` spells them, with every register of a pair or a group.
fn spell(plan: &Plan, convention: Convention) -> String {
    let place = |place: &Place, bytes: u64| match place {
        Place::Stack(offset) => format!("stack+{offset}"),
        Place::Register(name) => {
            let (letter, number) = name.split_at(1);
            let each = match (convention, letter) {
                (Convention::Hexagon, "r") => 4,
                (Convention::Hexagon, "v") => 128,
                (Convention::RiscV, "v") => 8,
                _ => return name.clone(),
            };
            let numbers = (0..bytes.div_ceil(each)).map(|step| number.parse::<u64>().unwrap() + step);
            numbers.map(|number| format!("{letter}{number}")).collect::<Vec<_>>().join("+")
        }
    };
    let location = |location: &Location, indirect: &str| match location {
        Location::Nowhere => "void".to_owned(),
        Location::Indirect(address) => format!("{indirect}:{}", place(address, 1)),
        Location::Pieces(pieces) => {
            pieces.iter().map(|piece| place(&piece.place, piece.bytes)).collect::<Vec<_>>().join("+")
        }
    };
    let arguments: Vec<_> = plan.arguments.iter().map(|argument| location(argument, "ref")).collect();
    format!("{} {}", location(&plan.result, "sret"), arguments.join(";"))
}

fn check(convention: Convention, authority: Authority, cases: &[(&str, &str)]) {
    for (signature, expected) in cases {
        let found = plan(signature, convention, authority).map(|plan| spell(&plan, convention));
        assert_eq!(found.as_deref(), Ok(*expected), "{signature}");
    }
}

#[test]
fn agrees_where_the_documents_and_the_c_compilers_do() {
    let mut answered = [0; 3];
    for row in include_str!("abi-cases.tsv").lines().skip(1) {
        let [target, name, signature, result, arguments] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("a row has five columns: {row}");
        };
        let (convention, count) = match (target, name) {
            ("x86-sse2", "sysv") => (SSE2, &mut answered[0]),
            ("x86-avx2", "sysv") => (AVX2, &mut answered[0]),
            ("x86-avx512", "sysv") => (Convention::SystemV { vector_bytes: 64 }, &mut answered[0]),
            ("hexagon-v66", _) => (Convention::Hexagon, &mut answered[1]),
            ("rvv", _) => (Convention::RiscV, &mut answered[2]),
            _ => continue,
        };
        match plan(signature, convention, Authority::Platform) {
            Ok(plan) => {
                assert_eq!(spell(&plan, convention), format!("{result} {arguments}"), "{row}");
                *count += 1;
            }
            Err(refusal) => assert_ne!(name, "sysv", "{row}: {refusal}"),
        }
    }
    assert_eq!(answered, [33, 9, 26]);
}

#[test]
fn system_v_follows_clang_where_the_document_is_silent() {
    check(
        SSE2,
        Authority::Platform,
        &[
            ("<2 x half> (<4 x i8>, <1 x float>, <3 x i8>)", "rax rdi;rsi;rdx"),
            ("<1 x double> (<1 x double>, <1 x i64>, <1 x i128>)", "xmm0 stack+0;xmm0;xmm1"),
            ("<3 x float> (<3 x i16>, <12 x i8>, <5 x float>, <3 x double>)", "xmm0 xmm0;xmm1;stack+0;stack+32"),
            ("<8 x i1> (<3 x i1>, <32 x i1>, <64 x i1>)", "rax rdi;rsi;xmm0"),
            ("{} ({}, <{i8, i32}>, [3 x float], {i8, i128})", "void void;stack+0;xmm0+xmm1;stack+16"),
        ],
    );
    check(
        AVX2,
        Authority::Platform,
        &[
            ("<5 x float> (<3 x double>, <2 x i128>)", "ymm0 ymm0;stack+0"),
            ("void (<8 x float>, ..., <8 x float>, half)", "void ymm0;stack+0;xmm1"),
        ],
    );
}

#[test]
fn system_v_follows_llc_on_raw_types() {
    let doubles = "double, ".repeat(8);
    let registers = "xmm0;xmm1;xmm2;xmm3;xmm4;xmm5;xmm6;xmm7";
    check(
        SSE2,
        Authority::Llvm,
        &[
            ("<8 x float> (<8 x float>, <4 x i8>, <1 x i64>)", "xmm0+xmm1 xmm0+xmm1;xmm2;rdi"),
            ("<32 x float> ({float, float}, <3 x i32>)", "sret:rdi xmm0+xmm1;xmm2"),
            ("{i64, i128} (i64, i64, i64, i64, i64, {i32, i32})", "rax+rdx+rcx rdi;rsi;rdx;rcx;r8;r9+stack+0"),
            ("{i8, i8, i8, i8} (i64, i64, i64, i64, i128, i64)", "sret:rdi rsi;rdx;rcx;r8;stack+0;r9"),
            (&format!("void ({doubles}<2 x float>, <2 x float>)"), &format!("void {registers};stack+0;stack+16")),
            (
                "void (ptr byval(i8) align 1, ptr byval([3 x i32]), ptr byval(<4 x i32>))",
                "void stack+0;stack+8;stack+32",
            ),
        ],
    );
    check(AVX2, Authority::Llvm, &[("<8 x i32> (<8 x i32>, <4 x i32>, ...)", "ymm0 stack+0;xmm0")]);
}

#[test]
fn risc_v_passes_unnamed_arguments_as_integers() {
    let cases = [("void (ptr, ..., double, i32, i128, half)", "void a0;a1;a2;a4+a5;a6")];
    check(Convention::RiscV, Authority::Platform, &cases);
}

#[test]
fn integers_are_extended() {
    let extensions = |signature, convention| {
        let plan = plan(signature, convention, Authority::Platform).unwrap();
        let of = |location: &Location| match location {
            Location::Pieces(pieces) => pieces[0].extension,
            other => panic!("an integer is at {other:?}"),
        };
        [&plan.result].into_iter().chain(&plan.arguments).map(of).collect::<Vec<_>>()
    };
    let (zero, sign) = (|bits| Some((Extension::Zero, bits)), |bits| Some((Extension::Sign, bits)));
    assert_eq!(extensions("i1 (i1, i8, i8 signext, i40 zeroext)", SSE2), [zero(8), zero(32), None, sign(32), zero(64)]);
    assert_eq!(extensions("signext i16 (i32 signext)", SSE2), [None, None]);
    assert_eq!(extensions("signext i8 (i1)", Convention::Hexagon), [sign(32), zero(32)]);
    assert_eq!(extensions("i32 (i8 zeroext, i64)", Convention::RiscV), [sign(64), zero(64), None]);
    assert_eq!(extensions("half (float, ..., half)", Convention::RiscV), [Some((Extension::Ones, 32)), None, None]);
}

#[test]
fn a_plan_says_what_else_the_call_needs() {
    let rax = || Place::Register("rax".into());
    let wide = plan("<16 x float> (ptr, ..., double, <16 x float>, i8)", SSE2, Authority::Platform).unwrap();
    assert_eq!((wide.returned_address, wide.variadic_count), (Some(rax()), Some((rax(), 1))));
    assert_eq!((wide.stack_bytes, wide.stack_alignment), (64, 64));

    let marked = plan("void (ptr sret(i256*), {float, float, i8})", SSE2, Authority::Platform).unwrap();
    assert_eq!((marked.returned_address, marked.variadic_count), (Some(rax()), None));
    let piece =
        |name: &str, offset, bytes| Piece { place: Place::Register(name.into()), offset, bytes, extension: None };
    assert_eq!(marked.arguments[1], Location::Pieces(vec![piece("xmm0", 0, 8), piece("rsi", 8, 4)]));

    let keeps_v24 =
        |signature, authority| plan(signature, Convention::RiscV, authority).unwrap().preserved.contains(&"v24");
    assert!(keeps_v24("void (<vscale x 2 x i32>)", Authority::Platform));
    assert!(!keeps_v24("void (<vscale x 2 x i32>)", Authority::Llvm) && !keeps_v24("void (i32)", Authority::Platform));
}

#[test]
fn a_refusal_names_what_is_refused() {
    for (signature, convention, authority, cause) in [
        ("void (i32, <4 x i1>)", SSE2, Authority::Llvm, "argument 2, `<4 x i1>`"),
        ("void (<3 x i16>)", SSE2, Authority::Llvm, "argument 1"),
        ("{float, float, float} ()", SSE2, Authority::Llvm, "x87"),
        ("<vscale x 2 x i32> ()", SSE2, Authority::Platform, "the result"),
        ("ghccc void ()", SSE2, Authority::Platform, "`ghccc`"),
        ("fastcc void ()", Convention::RiscV, Authority::Llvm, "`fastcc`"),
        ("void (i32 inreg)", SSE2, Authority::Platform, "`inreg`"),
        ("void (<32 x float>)", Convention::Hexagon, Authority::Llvm, "argument 1"),
    ] {
        let refusal = plan(signature, convention, authority).expect_err(signature);
        assert!(refusal.contains(cause), "{signature}: {refusal}");
    }
}
