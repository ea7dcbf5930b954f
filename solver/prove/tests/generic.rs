//! Every generic rewrite is proved.

use lanelaw_prove::{Verdict, generic_obligations, prove};

#[test]
fn every_generic_rewrite_is_proved() {
    for outcome in prove(&generic_obligations(), None, &|_| ()).outcomes {
        assert_eq!(outcome.verdict, Verdict::Proved, "{}", outcome.name);
    }
}
