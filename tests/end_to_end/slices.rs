//! RVV goes through the same search, allocator and printer as x86.

use lanelaw_testing::random::Inputs;
use lanelaw_testing::tools::Processor;

use crate::harness::{execute, link, lower};

fn words(bytes: &[u8], count: usize) -> Vec<i32> {
    bytes.chunks(4).take(count).map(|word| i32::from_le_bytes(word.try_into().unwrap())).collect()
}

#[test]
fn rvv_adds_scalable_vectors_at_every_length() {
    let source = "
        define <vscale x 4 x i32> @sum(<vscale x 4 x i32> %a, <vscale x 4 x i32> %b) {
          %sum = add <vscale x 4 x i32> %a, %b
          ret <vscale x 4 x i32> %sum
        }
        define void @kernel(ptr %out, ptr %a, ptr %b) {
          %x = load <vscale x 4 x i32>, ptr %a, align 4
          %y = load <vscale x 4 x i32>, ptr %b, align 4
          %sum = call <vscale x 4 x i32> @sum(<vscale x 4 x i32> %x, <vscale x 4 x i32> %y)
          store <vscale x 4 x i32> %sum, ptr %out, align 4
          ret void
        }";
    let (program, inputs) = (link("rvv", &[("lowered.s", &lower(source, "rvv"))]), [Inputs::new(0)]);
    for vlen in [128, 256, 512, 1024] {
        let (lanes, [out, a, b]) = (vlen as usize / 16, &execute(&Processor::rvv(vlen), &program, &inputs)[0]);
        let expected: Vec<i32> =
            words(a, lanes).into_iter().zip(words(b, lanes)).map(|(a, b)| a.wrapping_add(b)).collect();
        assert_eq!(words(out, lanes), expected, "at VLEN {vlen}");
        assert_eq!(out[4 * lanes..], inputs[0].buffers[0][4 * lanes..], "at VLEN {vlen}");
    }
}
