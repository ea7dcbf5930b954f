//! Dominators and loops, against their definitions.

use lanelaw_spec::ir::Cfg;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Whether a path leads from `from` to `to` without touching `avoided`.
fn reaches(successors: &[Vec<usize>], from: usize, to: usize, avoided: Option<usize>) -> bool {
    let (mut seen, mut pending) = (Vec::from_iter(avoided), vec![from]);
    while let Some(block) = pending.pop() {
        if !seen.contains(&block) {
            seen.push(block);
            pending.extend(&successors[block]);
        }
    }
    avoided != Some(to) && seen.contains(&to)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn dominators_and_loop_depths_meet_their_definitions(successors in vec(vec(0..12_usize, 0..4), 12)) {
        let cfg = Cfg::new(successors.clone());
        let dominates = |a, b| reaches(&successors, 0, b, None) && !reaches(&successors, 0, b, Some(a));
        for block in 0..12 {
            for other in 0..12 {
                prop_assert_eq!(cfg.dominates(other, block), dominates(other, block));
            }
            let above = cfg.reverse_postorder().iter().rfind(|&&other| other != block && dominates(other, block));
            prop_assert_eq!(cfg.immediate_dominator(block), above.copied());

            let in_loop = |&header: &usize| {
                let mut latches = (0..12).filter(|&latch| successors[latch].contains(&header) && dominates(header, latch));
                dominates(header, block) && latches.any(|latch| block == header || reaches(&successors, block, latch, Some(header)))
            };
            prop_assert_eq!(cfg.loop_depth(block) as usize, (0..12).filter(in_loop).count());
        }
    }
}
