//! The fast path as a library gives what the command does.

use lanelaw_codegen::{Compiler, Symbols, print};
use lanelaw_spec::text;

use crate::harness::{lanelaw, read, sources};

const LINKED: &str = "
    @table = internal constant <4 x i8> <i8 1, i8 2, i8 3, i8 4>
    @pointer = protected global ptr @maybe
    declare extern_weak void @maybe()
    define internal <4 x i8> @inner(<4 x i8> %x) {
      %t = load <4 x i8>, ptr @table
      %y = mul <4 x i8> %x, %t
      ret <4 x i8> %y
    }
    define hidden <4 x i8> @outer(<4 x i8> %x) {
      call void @maybe()
      %y = call <4 x i8> @inner(<4 x i8> %x)
      ret <4 x i8> %y
    }";

fn assert_alike(source: &str, name: &str) {
    let target = lanelaw_model::target(name).unwrap();
    let module = text::read(source, Some(target.pointer_bits)).unwrap();
    let answer = lanelaw(&["lower", "-", "--target", name, "--mode", "fast"], source);
    match Compiler::new(target).program(&module) {
        Ok(program) => assert_eq!(answer.stdout.split_once('\n').unwrap().1, print(&program, target)),
        Err(refusal) => assert!(answer.stderr.contains(&refusal.message), "{refusal}\n{}", answer.stderr),
    }
}

#[test]
fn a_program_is_what_lower_writes_or_is_refused_as_there() {
    for header in [
        "",
        "target triple = \"x86_64-pc-windows-msvc\"",
        "!llvm.ident = !{!0}\n!0 = !{!\"a front end\"}",
        "@local = thread_local global i32 0",
        "define void @wrong() { call <4 x i8> @inner(double 1.0) ret void }",
    ] {
        assert_alike(&format!("{header}\n{LINKED}"), "x86-avx2");
    }
    sources("tests/cases").into_iter().for_each(|path| assert_alike(&read(path), "rvv"));
}

#[test]
fn one_functions_assembly_has_its_marks() {
    let (target, module) = (lanelaw_model::target("x86-sse2").unwrap(), text::read(LINKED, Some(64)).unwrap());
    let outer = module.function("outer").unwrap();
    let code = Compiler::new(target).assembly(&Symbols::new(&module), outer, target.abi).unwrap();
    assert!(code.contains(".hidden outer") && code.contains(".weak maybe") && !code.contains("pointer"), "{code}");
}
