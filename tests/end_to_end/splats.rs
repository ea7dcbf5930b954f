//! A lane that is repeated may be loaded by itself, but only while memory still holds it.

use lanelaw_testing::random::Inputs;

use crate::harness::{MODES, assert_same, execute, link, lower_in, processor};

fn source(between: &str) -> String {
    format!(
        "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{
           %v = load <4 x i32>, ptr %a
           {between}
           %r = shufflevector <4 x i32> %v, <4 x i32> poison, <8 x i32> splat (i32 2)
           store <8 x i32> %r, ptr %out
           ret void
         }}"
    )
}

#[test]
fn a_repeated_lane_is_the_one_that_was_loaded() {
    let inputs = [Inputs::new(0)];
    for source in ["", "store <4 x i32> zeroinitializer, ptr %a"].map(source) {
        for (target, mode) in lanelaw_model::target_names().flat_map(|it| MODES.map(|mode| (it, mode))) {
            let code = lower_in(mode, &source, target);
            let found = execute(&processor(target), &link(target, &[("lowered.s", &code)]), &inputs);
            let module = lanelaw_spec::text::read(&source, Some(64)).unwrap();
            assert_same(&found[0], &inputs[0].expected_at(&module, 2), &code);
        }
    }
    assert!(lower_in("optimal", &source(""), "x86-avx2").contains("vpbroadcastd 8(%rsi), %ymm"));
}
