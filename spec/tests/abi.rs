//! The ABI rules, on signatures whose locations come from the documents and from compilers' output.

use lanelaw_spec::abi::Authority::{Clang, Gcc, Llvm, Platform, Strict};
use lanelaw_spec::abi::variant::Variant;
use lanelaw_spec::abi::{Abi, Authority, Convention, Features, Location, Passing, Place, Plan, Refusal};
use lanelaw_spec::ir::{Extension, Signature};
use lanelaw_spec::text;

/// From words such as `x86-avx2 win64 musl`.
fn abi(setting: &str) -> Abi {
    let has = |word| setting.split(' ').any(|other| other == word);
    let vector_bytes = 16 << (u32::from(has("x86-avx2") || has("zvl256b")) + 2 * u32::from(has("x86-avx512")));
    let features =
        Features { vector_bytes, has_masks: has("x86-avx512"), has_half_vectors: false, is_musl: has("musl") };
    let abi = Abi::new(Convention::ALL.into_iter().find(|it| has(it.name())).unwrap_or(Convention::SystemV), features);
    if has("narrowed") { Abi { llc_bytes: [32; 2], ..abi } } else { abi }
}

fn plan(signature: &str, setting: &str, authority: Authority) -> Result<Plan, Refusal> {
    let signature = text::read_signature(signature, if setting.contains("hexagon") { 32 } else { 64 }).unwrap();
    abi(setting).under(authority).plan(&signature)
}

/// The result's location, and then the arguments'.
fn spell(plan: &Plan) -> String {
    format!("{} {}", plan.spell(0), Vec::from_iter((1..=plan.arguments.len()).map(|value| plan.spell(value))).join(";"))
}

fn rows<const N: usize>(table: &str) -> impl Iterator<Item = [&str; N]> {
    table.lines().skip(1).map(|row| Vec::from_iter(row.split('\t')).try_into().unwrap_or_else(|_| panic!("{row}")))
}

#[test]
fn agrees_where_the_documents_and_the_c_compilers_do() {
    for [target, convention, signature, result, arguments] in rows(include_str!("abi-cases.tsv")) {
        for authority in [Platform, Clang] {
            let found = plan(signature, &format!("{target} {convention}"), authority).map(|plan| spell(&plan));
            assert_eq!(
                found,
                Ok(format!("{result} {arguments}")),
                "{signature} on {target} {convention}, {authority:?}"
            );
        }
    }
}

/// A cell has the locations of the result and of the last argument, or `silent`, `refused`, or `-` for no claim.
#[test]
fn each_measured_disagreement_is_reproduced() {
    for [name, setting, signature, document, gcc, clang, llc] in rows(include_str!("abi-disagreements.tsv")) {
        for (authority, expected) in [(Strict, document), (Gcc, gcc), (Clang, clang), (Llvm, llc)] {
            let found = match plan(signature, setting, authority) {
                Ok(plan) if plan.arguments.is_empty() => plan.spell(0),
                Ok(plan) => format!("{} {}", plan.spell(0), plan.spell(plan.arguments.len())),
                Err(refusal) => (if refusal.is_undefined { "silent" } else { "refused" }).into(),
            };
            assert!(
                expected == "-" || found == expected,
                "{name}, {authority:?}: `{signature}` gives {found}, not {expected}"
            );
        }
    }
}

#[test]
fn llc_skips_a_register_for_an_unnamed_vector_and_extends_no_byte_on_windows() {
    let mut signature = text::read_signature("void (i32, <4 x i32>, i32)", 64).unwrap();
    signature.named = Some(1);
    assert_eq!(spell(&abi("lp64d").under(Llvm).plan(&signature).unwrap()), "void a0;v8;a2");
    let Location::Pieces(pieces) = plan("void (i8 signext)", "win64", Llvm).unwrap().arguments.remove(0).location
    else {
        panic!("a byte is passed by value")
    };
    assert_eq!(pieces[0].extension, None);
}

#[test]
fn only_the_document_preserves_vector_registers_unasked_d28_d29() {
    let keeps_v24 = |signature, setting| {
        [Strict, Clang, Llvm].map(|whose| plan(signature, setting, whose).unwrap().preserved.contains(&"v24"))
    };
    assert_eq!(keeps_v24("<vscale x 2 x i32> (<vscale x 2 x i32>)", "lp64d"), [true, false, false]);
    assert_eq!(keeps_v24("riscv_vector_cc void (<vscale x 2 x i32>)", "lp64d"), [true; 3]);
    assert_eq!(keeps_v24("void (<4 x i32>)", "riscv-vls"), [true, false, false]);
    assert_eq!(keeps_v24("void (i32)", "lp64d"), [false; 3]);
}

#[test]
fn clang_counts_general_registers_for_vectors_that_take_none() {
    let last = |whose| {
        plan("void (<4 x i32>, <4 x i32>, <4 x i32>, <4 x i32>, {half, i8})", "riscv-vls", whose).unwrap().spell(5)
    };
    assert_eq!([Platform, Clang].map(last), ["fa0+a0", "a0"]);
}

#[test]
fn system_v_follows_clang_where_the_document_is_silent() {
    for (setting, signature, expected) in [
        ("", "<2 x half> (<4 x i8>, <1 x float>, <3 x i8>)", "rax rdi;rsi;rdx"),
        ("", "<1 x double> (<1 x double>, <1 x i64>, <1 x i128>)", "xmm0 stack+0;xmm0;xmm1"),
        ("", "<3 x float> (<3 x i16>, <12 x i8>, <5 x float>, <3 x double>)", "xmm0 xmm0;xmm1;stack+0;stack+32"),
        ("", "<8 x i1> (<3 x i1>, <32 x i1>, <64 x i1>)", "rax rdi;rsi;xmm0"),
        ("", "{} ({}, <{i8, i32}>, [3 x float], {i8, i128})", "void void;stack+0;xmm0+xmm1;stack+16"),
        ("x86-avx2", "<5 x float> (<3 x double>, <2 x i128>)", "ymm0 ymm0;stack+0"),
        ("x86-avx2", "void (<8 x float>, ..., <8 x float>, half)", "void ymm0;stack+0;xmm1"),
    ] {
        assert_eq!(spell(&plan(signature, setting, Platform).unwrap()), expected, "{signature}");
    }
}

#[test]
fn system_v_follows_llc_on_raw_types() {
    for (setting, signature, expected) in [
        ("", "<32 x float> ({float, float}, <3 x i32>)", "sret:rdi xmm0+xmm1;xmm2"),
        ("", "{i64, i128} (i64, i64, i64, i64, i64, {i32, i32})", "rax+rdx+rcx rdi;rsi;rdx;rcx;r8;r9+stack+0"),
        ("", "{i8, i8, i8, i8} (i64, i64, i64, i64, i128, i64)", "sret:rdi rsi;rdx;rcx;r8;stack+0;r9"),
        (
            "",
            "void (ptr byval(i8) align 1, ptr byval([3 x i32]), ptr byval(<4 x i32>))",
            "void stack+0;stack+8;stack+32",
        ),
        ("x86-avx2", "<8 x i32> (<8 x i32>, <4 x i32>, ...)", "ymm0 stack+0;xmm0"),
        ("x86-avx512 narrowed", "void (<64 x i1>, <3 x i1>)", "void ymm0+ymm1;rdi+rsi+rdx"),
    ] {
        assert_eq!(spell(&plan(signature, setting, Llvm).unwrap()), expected, "{signature}");
    }
}

/// gcc's callees extend again, and clang's rely on their callers, so every caller extends (D1).
#[test]
fn integers_are_extended() {
    let extensions = |signature, setting| {
        let of = |passing: &Passing| match &passing.location {
            Location::Pieces(pieces) => pieces[0].extension,
            other => panic!("an integer is at {other:?}"),
        };
        Vec::from_iter(plan(signature, setting, Platform).unwrap().values().map(of))
    };
    let (zero, sign) = (|bits| Some((Extension::Zero, bits)), |bits| Some((Extension::Sign, bits)));
    assert_eq!(extensions("i1 (i1, i8, i8 signext, i40 zeroext)", ""), [zero(8), zero(32), None, sign(32), zero(64)]);
    assert_eq!(extensions("signext i16 (i32 signext)", ""), [None, None]);
    assert_eq!(extensions("signext i8 (i1)", "hexagon"), [sign(32), zero(32)]);
    assert_eq!(extensions("i32 (i8 zeroext, i64)", "lp64d"), [sign(64), zero(64), None]);
    assert_eq!(extensions("half (float, ..., half)", "lp64d"), [Some((Extension::Ones, 32)), None, None]);
}

#[test]
fn a_plan_says_what_else_the_call_needs() {
    let rax = || Place::Register("rax".into());
    let wide = plan("<16 x float> (ptr, ..., double, <16 x float>, i8)", "", Platform).unwrap();
    assert_eq!((wide.returned_address, wide.variadic_count), (Some(rax()), Some((rax(), 1))));
    assert_eq!((wide.stack_bytes, wide.stack_alignment, wide.red_zone), (64, 64, 128));

    let windows = plan("void (ptr sret(i256*), ..., double)", "win64", Platform).unwrap();
    assert_eq!(spell(&windows), "void rcx;xmm1+rdx");
    assert_eq!((windows.returned_address, windows.stack_bytes, windows.red_zone), (Some(rax()), 32, 0));
    assert_eq!(
        spell(&plan("void (ptr, ..., double, i32, i128, half)", "lp64d", Platform).unwrap()),
        "void a0;a1;a2;a4+a5;a6"
    );
}

#[test]
fn corners_of_the_fixed_length_variant_and_of_vectorcall_are_the_compilers() {
    for (signature, setting, authority, places) in [
        ("void ({<4 x i32>})", "riscv-vls", Clang, "void v8"),
        ("void ({{<4 x i32>}})", "riscv-vls", Clang, "void a0+a1"),
        ("void ({[2 x <4 x i32>], <4 x i32>})", "riscv-vls", Clang, "void ref:a0"),
        ("void (i32, ..., <4 x i32>)", "riscv-vls", Clang, "void a0;v8"),
        ("<5 x double> ()", "vectorcall", Llvm, "xmm0+xmm1+xmm2+xmm3+st0 "),
    ] {
        assert_eq!(spell(&plan(signature, setting, authority).unwrap()), places, "{signature}");
    }
}

/// As llc 22 places them.
#[test]
fn odd_vectors_crowded_registers_and_kernels_follow_llc() {
    let full = "<16 x i64>, <16 x i64>";
    for (signature, setting, places) in [
        ("<3 x i8> (i32, <3 x i8>, <3 x i16>)", "hexagon", "r0 r0;r1;r2+r3"),
        ("void (i32, <3 x i32>, i32)", "hexagon", "void r0;r2+r3+r4;r5"),
        ("<24 x i32> (<24 x i32>, <200 x i8>)", "hexagon", "v0 v0;v2+v3"),
        (
            &format!("void ({full}, <4 x i32>, i32)"),
            "lp64d",
            "void v8+v9+v10+v11+v12+v13+v14+v15;v16+v17+v18+v19+v20+v21+v22+v23;ref:a0;a1",
        ),
        ("spir_kernel void (ptr, <4 x float>)", "lp64d", "void a0;v8"),
    ] {
        assert_eq!(spell(&plan(signature, setting, Llvm).unwrap()), places, "{signature}");
    }
    let crowded = plan(&format!("void ({full}, [8 x i64], <2 x i8>, <2 x i16>, i32)"), "lp64d", Llvm).unwrap();
    assert!(spell(&crowded).ends_with(";stack+0;stack+2;stack+8"), "{}", spell(&crowded));
}

#[test]
fn a_refusal_names_what_is_refused() {
    for (signature, setting, authority, cause) in [
        ("void (i32, <4 x i5>)", "", Llvm, "argument 2, `<4 x i5>`"),
        ("void (<9 x i1>)", "", Strict, "defines no such argument"),
        ("<vscale x 2 x i32> ()", "", Platform, "the result"),
        ("ghccc void ()", "", Platform, "`ghccc`"),
        ("spir_kernel void ()", "win64", Llvm, "`spir_kernel`"),
        ("win64cc void ()", "lp64d", Llvm, "`win64cc`"),
        ("void (i32, ...)", "vectorcall", Platform, "variadic"),
        ("void ()", "lp64d", Gcc, "not known"),
        ("void (i32, ..., <8 x i1>)", "hexagon", Llvm, "short mask"),
        ("void ({<4 x i64>, i128}, ...)", "x86-avx2", Llvm, "beside a wide vector"),
        ("void ({float, [0 x i8]})", "", Gcc, "member of no size"),
    ] {
        let refusal = plan(signature, setting, authority).expect_err(signature);
        assert!(refusal.cause.contains(cause), "{signature}: {refusal}");
    }
}

/// gcc and clang name the AVX variant of `int f(int)` differently, and each name has its own signature (D33).
#[test]
fn the_name_of_a_variant_gives_its_signature() {
    let read = |text| text::read_signature(text, 64).unwrap();
    for (name, scalar, vector) in [
        ("_ZGVcN4v_f", "i32 (i32)", "<4 x i32> (<4 x i32>)"),
        ("_ZGVcN8v_f", "i32 (i32)", "[2 x <4 x i32>] (<4 x i32>, <4 x i32>)"),
        ("_ZGVdM4vuln2a32_f", "double (double, i32, ptr)", "<4 x double> (<4 x double>, i32, ptr, <4 x double>)"),
        ("_ZGVeM16ls1uv_f", "void (i64, i64, float)", "void (i64, i64, <16 x float>, i32)"),
        (
            "_ZGVr2Mxv_foo",
            "double (float)",
            "riscv_vector_cc <vscale x 2 x double> (<vscale x 2 x i1>, <vscale x 2 x float>)",
        ),
    ] {
        let variant = Variant::decode(name).unwrap();
        assert_eq!(variant.signature(&read(scalar)), Ok(read(vector)), "{name}");
        assert_eq!(variant.scalar_of(&read(vector)), Some(read(scalar)), "{name}");
    }
    for (name, scalar, vector) in [
        ("_ZGVbN4L4v_f", "i32 (ptr, i32)", "<4 x i32> (<2 x ptr>, <2 x ptr>, <4 x i32>)"),
        ("_ZGVbN16v_f", "i1 (i1)", "<16 x i8> (<16 x i8>)"),
        ("_ZGVbN4uv_f", "void (ptr byval([4 x i64]), i32)", "void (ptr byval([4 x i64]), <4 x i32>)"),
    ] {
        assert_eq!(Variant::decode(name).unwrap().signature(&read(scalar)), Ok(read(vector)), "{name}");
    }
    for name in
        ["_ZGV", "_ZGVzN4v_f", "_ZGVbN0v_f", "_ZGVbNxv_f", "_ZGVbN4q_f", "_ZGVbN4v_", "_ZGVr3Nxv_f", "_ZGVbN4vé"]
    {
        assert!(Variant::decode(name).is_err(), "{name}");
    }
}

fn random_type(rng: &mut fastrand::Rng, is_nested: bool) -> String {
    let element =
        rng.choice(["i1", "i8", "i16", "i32", "i64", "i128", "half", "bfloat", "float", "double", "ptr"]).unwrap();
    let lanes = rng.choice([1, 2, 3, 4, 4, 8, 8, 9, 16, 32, 64, 128]).unwrap();
    match rng.u8(..10) {
        0..4 => element.into(),
        4 if !is_nested => format!("<vscale x {lanes} x {element}>"),
        5 if !is_nested => format!("[{} x {}]", rng.u8(..5), random_type(rng, true)),
        6 | 7 if !is_nested => {
            format!("{{{}}}", Vec::from_iter((0..rng.u8(1..4)).map(|_| random_type(rng, true))).join(", "))
        }
        _ => format!("<{lanes} x {element}>"),
    }
}

/// Each ABI with each of many random signatures, as far as it takes their types.
fn each_case(mut check: impl FnMut(Abi, &Signature, Plan)) {
    let (mut rng, mut placed) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..600 {
        let types = Vec::from_iter((0..rng.u8(1..20)).map(|_| random_type(&mut rng, false)));
        let whole = text::read_signature(&format!("{} ({})", types[0], types[1..].join(", ")), 64).unwrap();
        let level = rng.choice(["x86-sse2", "x86-avx2", "x86-avx512"]).unwrap();
        for (convention, authority) in
            Convention::ALL.into_iter().flat_map(|it| [Platform, Strict, Gcc, Clang, Llvm].map(|whose| (it, whose)))
        {
            let (abi, mut signature) = (Abi { convention, authority, ..abi(level) }, whole.clone());
            signature.parameters.retain(|parameter| {
                abi.plan(&Signature::new(lanelaw_spec::types::Type::Void, [parameter.ty.clone()])).is_ok()
            });
            if let Ok(plan) = abi.plan(&signature) {
                check(abi, &signature, plan);
                placed += 1;
            }
        }
    }
    assert!(placed > 8000, "only {placed} signatures were placed");
}

#[test]
fn no_two_arguments_overlap() {
    each_case(|abi, signature, plan| {
        let (mut registers, mut bytes, word) =
            (Vec::new(), Vec::new(), if abi.convention == Convention::Hexagon { 4 } else { 8 });
        for (value, passing) in plan.values().enumerate() {
            let places = match &passing.location {
                Location::Indirect(place) => vec![(place.clone(), word, place.to_string())],
                Location::Pieces(pieces) if value > 0 => pieces
                    .iter()
                    .map(|it| (it.place.clone(), if it.is_referenced { word } else { it.bytes }, it.to_string()))
                    .collect(),
                _ => Vec::new(),
            };
            for (place, size, spelled) in places {
                match place {
                    Place::Stack(offset) => bytes.push(offset..offset + size),
                    _ => registers.extend(
                        spelled.trim_start_matches("ref:").split('+').map(|name| name.replace(['y', 'z'], "x")),
                    ),
                }
            }
        }
        registers.sort();
        bytes.sort_by_key(|range| range.start);
        let is_apart = registers.windows(2).all(|pair| pair[0] != pair[1])
            && bytes.windows(2).all(|pair| pair[0].end <= pair[1].start);
        assert!(
            is_apart && bytes.iter().all(|range| range.end <= plan.stack_bytes),
            "{abi:?}\n{signature:?}\n{}",
            spell(&plan)
        );
    });
}

#[test]
fn what_is_documented_is_the_platforms_and_only_llc_heeds_width_attributes() {
    each_case(|abi, signature, plan| {
        if abi.authority == Strict {
            assert_eq!(abi.under(Platform).plan(signature).as_ref(), Ok(&plan));
        }
        if abi.authority != Llvm {
            assert_eq!(Abi { llc_bytes: [16, 32], ..abi }.plan(signature), Ok(plan));
        }
    });
}
