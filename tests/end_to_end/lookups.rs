//! A vector whose lanes are taken from another by variable indices is looked up whole.

use rayon::prelude::*;

use crate::harness::{MODES, lower_in, runs_right_as, succeeds};
use crate::legalize::through_llc;

/// The bits of a lane, the lanes of the table and of the result, and the bits of an index.
type Shape = (u32, u32, u32, u32);

/// Indices are brought into range by a mask for each lane, by a `trunc`, or for the whole vector beforehand.
fn kernel((bits, table, lanes, index_bits): Shape, way: u32) -> String {
    let [from, indices, to] =
        [(table, bits), (lanes, index_bits), (lanes, bits)].map(|it| format!("<{} x i{}>", it.0, it.1));
    let (index, used) = (format!("i{index_bits}"), table.ilog2());
    let mut body = format!(
        "%table = load {from}, ptr %a, align 1\n%any = load {indices}, ptr %b, align 1
         %fit = urem {indices} %any, splat ({index} {table})\n"
    );
    for lane in 0..lanes {
        let (source, place) = (if way == 2 { "%fit" } else { "%any" }, lanes - 1 - lane);
        let within = match way {
            0 => format!(
                "%w# = and {index} %e#, {}\n%i# = zext {index} %w# to i128",
                (1 << used) - 1 - lane % 2 * u32::from(used > 1)
            ),
            1 => format!("%w# = trunc {index} %e# to i{used}\n%i# = zext i{used} %w# to i128"),
            _ => format!("%i# = zext {index} %e# to i128"),
        };
        let before = lane.checked_sub(1).map_or("poison".into(), |before| format!("%r{before}"));
        let lines = format!(
            "%e# = extractelement {indices} {source}, i32 #\n{within}\n%x# = extractelement {from} %table, i128 %i#
             %r# = insertelement {to} {before}, i{bits} %x#, i32 {place}\n"
        );
        body += &lines.replace('#', &lane.to_string());
    }
    let last = lanes - 1;
    format!(
        "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{\n{body}store {to} %r{last}, ptr %out, align 1\nret void\n}}"
    )
}

#[test]
fn a_table_that_fits_a_register_stays_out_of_the_frame() {
    let shapes: [Shape; 12] = [
        (8, 16, 16, 8),
        (8, 5, 40, 32),
        (16, 8, 8, 8),
        (32, 3, 7, 8),
        (32, 4, 4, 32),
        (64, 2, 2, 64),
        (8, 32, 32, 8),
        (16, 16, 16, 16),
        (32, 8, 8, 64),
        (64, 4, 4, 32),
        (16, 32, 32, 16),
        (64, 8, 8, 8),
    ];
    let targets = [("x86-sse2", 0), ("x86-sse4", 128), ("x86-avx2", 256), ("x86-avx512", 512), ("rvv", 1024)];
    shapes.par_iter().enumerate().for_each(|(index, &shape)| {
        for ((target, widest), turn) in targets.into_iter().zip(index as u32..) {
            let (source, mode) = (kernel(shape, turn % 3), MODES[turn as usize % 2]);
            let code = lower_in(mode, &source, target);
            let uses_frame = code.contains("%rsp") || code.contains("(sp)");
            assert_eq!(uses_frame, shape.0 * shape.1 > widest, "{target}, {mode}, {shape:?}:\n{code}");
            runs_right_as(&code, &source, target);
            if index % 4 == 0 {
                runs_right_as(&through_llc(mode, &source, target), &source, target);
            }
        }
    });
    // Lanes that are needed one by one are not looked up again.
    let stores = String::from_iter((0..4).map(|lane| format!("store volatile i32 %x{lane}, ptr %a\n")));
    let shared = kernel((32, 4, 4, 32), 0).replace("ret void", &(stores + "ret void"));
    assert!(!lower_in("fast", &shared, "rvv").contains("vrgather"));
    for target in ["x86-avx2", "rvv"] {
        succeeds(&["verify", "-", "--target", target, "--mode", "fast"], &kernel((32, 8, 8, 32), 0));
    }
}
