//! The files of `tests/cases`. Each says in comments which targets it is for, what goes in and what must come out.
//! A `.c` file beside one is its caller.

use lanelaw_testing::random::{BUFFER_BYTES, Inputs};
use lanelaw_testing::tools::llc_assembly;
use rayon::prelude::*;

use crate::harness::{MODES, execute, link, lower_in, processor, read, sources, succeeds};

/// What the output holds before the call.
const UNTOUCHED: u8 = 0xee;

const ENTRY: &str = "void test(void *in, void *out); void kernel(void *out, void *in) { test(in, out); }";

fn header<'a>(source: &'a str, key: &str) -> &'a str {
    source.lines().find_map(|line| line.strip_prefix(&format!("; {key}: "))).unwrap_or_else(|| panic!("no {key}"))
}

#[test]
fn cases_give_their_bytes() {
    MODES.into_iter().for_each(|mode| check(|_| true, |source, target| lower_in(mode, source, target)));
}

#[test]
fn cases_give_their_bytes_through_llc() {
    let is_for_llc = |source: &str| !source.contains("; Not for llc: ");
    check(is_for_llc, |source, target| {
        llc_assembly(target, &succeeds(&["legalize", "-", "--target", target], source)).unwrap()
    });
}

fn check(applies: fn(&str) -> bool, compile: impl Fn(&str, &str) -> String + Sync) {
    sources("tests/cases").par_iter().filter(|path| applies(&read(path))).for_each(|path| {
        let source = read(path);
        let targets: Vec<&str> = header(&source, "Targets").split(' ').collect();
        let [mut input, expected] = ["IN", "OUT"].map(|key| hex::decode(header(&source, key)).unwrap());
        input.resize(BUFFER_BYTES, 0);
        let inputs = [Inputs { buffers: [vec![UNTOUCHED; BUFFER_BYTES], input, vec![0; BUFFER_BYTES]], n: 0 }];
        let caller = std::fs::read_to_string(path.with_extension("c")).unwrap_or_default();

        let is_meant = |target: &&str| targets.contains(target) || targets == ["all"];
        for target in lanelaw_model::target_names().filter(is_meant) {
            let code = compile(&source, target);
            let program = link(target, &[("case.s", &code), ("entry.c", ENTRY), ("caller.c", &caller)]);
            let [out, ..] = &execute(&processor(target), &program, &inputs)[0];
            assert_eq!(hex::encode(&out[..expected.len()]), hex::encode(&expected), "{} on {target}", path.display());
            assert!(
                out[expected.len()..].iter().all(|&byte| byte == UNTOUCHED),
                "{} strays on {target}",
                path.display()
            );
        }
    });
}
