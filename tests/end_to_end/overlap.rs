//! Loops on Hexagon whose rounds overlap: they run right, and `verify` trusts nothing that the assembly says of them.

use lanelaw_testing::random::Inputs;

use crate::harness::{MODES, assert_same, execute, link, lower_in, processor};
use crate::verify::verify;

const TARGET: &str = "hexagon-v66";
const MARK: &str = "/* next */ ";

/// Each round takes the block of `source` at its counter through a chain of steps, into the next block of `%out`.
fn chain(source: &str) -> String {
    format!(
        "define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {{
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr <32 x i32>, ptr {source}, i32 %i
  %x = load <32 x i32>, ptr %from, align 128
  %y = xor <32 x i32> %x, splat (i32 85)
  %z = add <32 x i32> %y, splat (i32 3)
  %u = and <32 x i32> %z, splat (i32 1023)
  %v = sub <32 x i32> %u, splat (i32 9)
  %w = or <32 x i32> %v, splat (i32 64)
  %next = add i32 %i, 1
  %to = getelementptr <32 x i32>, ptr %out, i32 %next
  store <32 x i32> %w, ptr %to, align 128
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}}"
    )
}

/// A failed proof is followed by runs on constants, which a short loop keeps quick.
fn short_chain() -> String {
    chain("%a").replace("%next, %n", "%next, 2")
}

fn code(source: &str, assembly: &str) -> (i32, String) {
    let answer = verify(source, assembly, &["-t", TARGET]);
    (answer.code, answer.stdout)
}

/// Read from `%out`, each round needs what the one before stored.
#[test]
fn any_number_of_rounds_runs_right_and_is_proved() {
    for (from, mode) in ["%a", "%out"].into_iter().flat_map(|from| MODES.map(|mode| (from, mode))) {
        let (source, inputs) = (chain(from), [0, 1, 2, 3, 7].map(|n| Inputs { n, ..Inputs::new(n.into()) }));
        let (module, assembly) = (lanelaw_spec::text::read(&source, None).unwrap(), lower_in(mode, &source, TARGET));
        assert!(from == "%out" || assembly.contains(MARK), "{assembly}");
        let found = execute(&processor(TARGET), &link(TARGET, &[("kernel.s", &assembly)]), &inputs);
        found.iter().zip(&inputs).for_each(|(found, inputs)| assert_same(found, &inputs.expected(&module), &assembly));
        assert_eq!(code(&source, &assembly).0, 0, "{assembly}");
    }
}

#[test]
fn a_load_passes_no_store_that_it_may_depend_on() {
    let assembly = lower_in("fast", &short_chain(), TARGET);
    let (code, said) = code(&short_chain().replace("noalias", ""), &assembly);
    assert!(code == 3 && said.contains("may come before this round's store"), "{said}");
}

#[test]
fn the_marks_are_checked() {
    let source = short_chain();
    let right = lower_in("fast", &source, TARGET);
    let mut mutants =
        Vec::from_iter(right.match_indices(MARK).map(|(at, _)| [&right[..at], &right[at + MARK.len()..]].concat()));
    let store = right.lines().find(|line| line.trim_start_matches(['\t', '{', ' ']).starts_with("vmem")).unwrap();
    mutants.push(right.replacen(store, &store.replace("vmem", &format!("{MARK}vmem")), 1));
    assert!(mutants.len() > 4, "{right}");
    for mutant in mutants {
        assert_eq!(code(&source, &mutant).0, 3, "{mutant}");
    }
}

/// Taken one round after the other, these steps are right. As they stand, the counter moves before the store reads it.
#[test]
fn the_next_round_spoils_no_register_of_this_one() {
    let source = "define void @f(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  store volatile i32 %next, ptr %p
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}";
    let invariant = "// invariant of loop\n//   holds r2 as r, 1 x i32 in 32 any, part 0 of member 0 of i";
    let assembly = |steps: &str| {
        format!(
            "f: r2 = #0\n{invariant}\nr2 = add(r2,#1)\np0 = cmp.gt(r1,r2)\nif (!p0) jump:t .L2\n.L1:\n{invariant}\n\
             {steps}\n{MARK}p0 = cmp.gt(r1,r2)\nif (p0) jump:t .L1\n.L2: memw(r0+#0) = r2\njumpr r31"
        )
    };
    let (step, store) = (format!("{MARK}r2 = add(r2,#1)"), "memw(r0+#0) = r2");
    assert_eq!(code(source, &assembly(&format!("{{ {step}\n{store} }}"))).0, 0);
    let (code, said) = code(source, &assembly(&format!("{step}\n{store}")));
    assert!(code != 0 && !said.contains("proved"), "{said}");
}
