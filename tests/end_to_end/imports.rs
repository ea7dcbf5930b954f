//! What is rewritten while a function is read has no proof, so each such rewrite is run against the semantics.

use lanelaw_testing::random::Inputs;

use crate::harness::{MODES, assert_same, execute, link, lower_in, processor};

fn kernel(body: &str) -> String {
    format!("define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{\n{body}\nret void\n}}")
}

fn check(body: &str) {
    let source = kernel(body);
    let (module, inputs) = (lanelaw_spec::text::read(&source, Some(64)).unwrap(), [0, 1].map(Inputs::new));
    for (target, mode) in lanelaw_model::target_names().flat_map(|it| MODES.map(|mode| (it, mode))) {
        let code = lower_in(mode, &source, target);
        let found = execute(&processor(target), &link(target, &[("lowered.s", &code)]), &inputs);
        for (found, inputs) in found.iter().zip(&inputs) {
            assert_same(found, &inputs.expected_at(&module, 2), &code);
        }
    }
}

/// Stores evenly spaced lanes of `%{name}`, which has 16, in the `slot`th 32 bytes of the output.
fn part(name: &str, element: &str, [first, step, count]: [u32; 3], slot: usize) -> String {
    let mask = Vec::from_iter((0..count).map(|i| format!("i32 {}", first + i * step))).join(", ");
    format!(
        "%part{slot} = shufflevector <16 x {element}> %{name}, <16 x {element}> poison, <{count} x i32> <{mask}>
         %to{slot} = getelementptr [32 x i8], ptr %out, i32 {slot}
         store <{count} x {element}> %part{slot}, ptr %to{slot}, align 1\n"
    )
}

const PARTS: [[u32; 3]; 6] = [[0, 1, 8], [5, 1, 4], [0, 2, 8], [1, 2, 8], [1, 4, 4], [2, 4, 4]];

fn parts(name: &str, element: &str) -> String {
    PARTS.iter().enumerate().map(|(slot, &spaced)| part(name, element, spaced, slot)).collect()
}

#[test]
fn a_part_of_a_load_has_the_lanes_that_were_loaded() {
    for (element, between) in [("i8", ""), ("i12", ""), ("i16", "store <16 x i16> zeroinitializer, ptr %a, align 1")] {
        check(&format!("%v = load <16 x {element}>, ptr %a, align 1\n{between}\n{}", parts("v", element)));
    }
}

#[test]
fn lanes_may_be_picked_before_they_are_widened() {
    let widened = "%x = load <16 x i8>, ptr %a, align 1
        %y = load <16 x i8>, ptr %b, align 1
        %signed = sext <16 x i8> %x to <16 x i32>
        %unsigned = zext <16 x i8> %y to <16 x i32>
        %product = mul <16 x i32> %signed, %unsigned
        %v = sub <16 x i32> %product, %unsigned";
    check(&format!("{widened}\n{}", parts("v", "i32")));
}

#[test]
fn a_mask_may_be_loaded_and_stored_as_it_is() {
    check(
        "%bits = load i16, ptr %a, align 1
        %mask = bitcast i16 %bits to <16 x i1>
        %x = load <16 x i8>, ptr %b, align 1
        %signs = icmp slt <16 x i8> %x, zeroinitializer
        %both = xor <16 x i1> %mask, %signs
        %word = bitcast <16 x i1> %both to i16
        store i16 %word, ptr %out, align 1",
    );
}

#[test]
fn nibbles_and_pairs_of_bits_are_read_as_bytes_and_as_masks() {
    check(
        "%bytes = load <6 x i8>, ptr %a, align 1
        %nibbles = bitcast <6 x i8> %bytes to <12 x i4>
        %raised = add <12 x i4> %nibbles, splat (i4 3)
        %pairs = bitcast <12 x i4> %raised to <24 x i2>
        %wide = sext <24 x i2> %pairs to <24 x i8>
        store <24 x i8> %wide, ptr %out, align 1
        %bits = load i66, ptr %b, align 1
        %mask = bitcast i66 %bits to <66 x i1>
        %lanes = sext <66 x i1> %mask to <66 x i8>
        store <66 x i8> %lanes, ptr %a, align 1",
    );
}

#[test]
fn floats_are_rounded_to_integers_and_pointers_masked() {
    check(
        "%inside = getelementptr i8, ptr %a, i32 7
        %aligned = call ptr @llvm.ptrmask(ptr %inside, i64 -4)
        %bytes = load <6 x i8>, ptr %aligned, align 4
        %whole = sitofp <6 x i8> %bytes to <6 x float>
        %halves = fmul <6 x float> %whole, splat (float 0.5)
        %even = call <6 x i32> @llvm.lrint(<6 x float> %halves)
        %away = call <6 x i64> @llvm.llround(<6 x float> %halves)
        store <6 x i32> %even, ptr %out, align 1
        store <6 x i64> %away, ptr %b, align 1",
    );
}

#[test]
fn vectors_that_are_interleaved_to_be_stored_may_be_stored_as_segments() {
    let list =
        |lanes: &mut dyn Iterator<Item = u32>| Vec::from_iter(lanes.map(|lane| format!("i32 {lane}"))).join(", ");
    for fields in [2, 3, 4] {
        let (all, turns) = (list(&mut (0..16)), list(&mut (0..8 * fields).map(|i| i % fields * 8 + i / fields)));
        check(&format!(
            "%w = load <8 x i16>, ptr %a, align 2
            %x = load <8 x i16>, ptr %b, align 2
            %y = add <8 x i16> %w, %x
            %z = xor <8 x i16> %w, %x
            %low = shufflevector <8 x i16> %w, <8 x i16> %x, <16 x i32> <{all}>
            %high = shufflevector <8 x i16> %y, <8 x i16> %z, <16 x i32> <{all}>
            %mixed = shufflevector <16 x i16> %low, <16 x i16> %high, <{lanes} x i32> <{turns}>
            store <{lanes} x i16> %mixed, ptr %out, align 2",
            lanes = 8 * fields
        ));
    }
}

#[test]
fn a_branch_on_two_conditions_goes_the_same_way_in_halves() {
    let junctions = ["and i1 %p, %q", "or i1 %p, %q", "select i1 %p, i1 %q, i1 false", "select i1 %p, i1 true, i1 %q"];
    for junction in junctions {
        check(&format!(
            "br label %loop
            loop:
              %i = phi i32 [ 0, %0 ], [ %next, %join ]
              %at = getelementptr <4 x i8>, ptr %a, i32 %i
              %x = load <4 x i8>, ptr %at, align 1
              %signs = icmp slt <4 x i8> %x, zeroinitializer
              %bits = bitcast <4 x i1> %signs to i4
              %p = icmp ult i4 %bits, 8
              %odd = and i32 %i, 1
              %q = icmp ne i32 %odd, 0
              %both = {junction}
              br i1 %both, label %then, label %join
            then:
              %y = add <4 x i8> %x, splat (i8 3)
              br label %join
            join:
              %z = phi <4 x i8> [ %x, %loop ], [ %y, %then ]
              %to = getelementptr <4 x i8>, ptr %out, i32 %i
              store <4 x i8> %z, ptr %to, align 1
              %next = add i32 %i, 1
              %again = icmp ult i32 %next, 32
              br i1 %again, label %loop, label %exit
            exit:"
        ));
    }
}

/// On RVV such a field is longer than any group of registers is sure to be.
#[test]
fn a_long_field_of_a_loaded_vector() {
    check(
        "%v = load <34 x i64>, ptr %a, align 8
         %fields = call {<17 x i64>, <17 x i64>} @llvm.vector.deinterleave2(<34 x i64> %v)
         %even = extractvalue {<17 x i64>, <17 x i64>} %fields, 0
         store <17 x i64> %even, ptr %out, align 8",
    );
}

/// The low half of `%z` is mostly poison, and would be `%real` if those lanes were filled in.
#[test]
fn a_part_with_poison_lanes_does_not_stand_in_for_one_without() {
    check(
        "%x = load <4 x i16>, ptr %a
         %y = load <4 x i16>, ptr %b
         %v = shufflevector <4 x i16> %x, <4 x i16> %y, <8 x i32> <i32 0, i32 poison, i32 poison, i32 poison, i32 1, i32 5, i32 2, i32 6>
         %z = zext <8 x i16> %v to <8 x i32>
         store volatile <8 x i32> %z, ptr %b
         store <8 x i32> zeroinitializer, ptr %b
         %low = shufflevector <8 x i32> %z, <8 x i32> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
         %real = zext <4 x i16> %x to <4 x i32>
         store <4 x i32> %real, ptr %out",
    );
}

#[test]
fn nor_does_a_reduction_with_poison_lanes() {
    let open = ", i32 poison".repeat(7);
    check(&format!(
        "%x = load <8 x i16>, ptr %a
         %v = shufflevector <8 x i16> %x, <8 x i16> splat (i16 5), <16 x i32> <i32 0{open}, i32 8{open}>
         store volatile <16 x i16> %v, ptr %b
         store <16 x i16> zeroinitializer, ptr %b
         %unused = call i16 @llvm.vector.reduce.xor(<16 x i16> %v)
         %flipped = xor <8 x i16> %x, splat (i16 5)
         %real = call i16 @llvm.vector.reduce.xor(<8 x i16> %flipped)
         store i16 %real, ptr %out"
    ));
}

#[test]
fn a_part_may_turn_out_constant() {
    check(
        "%x = load <4 x i16>, ptr %a
         %v = shufflevector <4 x i16> %x, <4 x i16> zeroinitializer, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
         %z = zext <8 x i16> %v to <8 x i32>
         %high = shufflevector <8 x i32> %z, <8 x i32> poison, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
         store <4 x i32> %high, ptr %out",
    );
}

#[test]
fn a_poison_mask_keeps_a_compress_in_its_frame() {
    check(
        "%x = load <4 x i32>, ptr %a
         %large = lshr <4 x i32> %x, splat (i32 4)
         %floats = sitofp <4 x i32> %large to <4 x float>
         %mask = fptoui <4 x float> %floats to <4 x i1>
         %packed = call <4 x i32> @llvm.experimental.vector.compress(<4 x i32> %x, <4 x i1> %mask, <4 x i32> zeroinitializer)
         store <4 x i32> %packed, ptr %out
         store <4 x i32> zeroinitializer, ptr %out",
    );
}

#[test]
fn a_poison_mask_makes_no_divisor_zero() {
    check(
        "%x = load <4 x i32>, ptr %a
         %some = or <4 x i32> %x, splat (i32 5)
         %fives = and <4 x i32> %some, <i32 5, i32 5, i32 65535, i32 5>
         %floats = sitofp <4 x i32> %fives to <4 x float>
         %mask = fptosi <4 x float> %floats to <4 x i1>
         %halves = call <4 x i32> @llvm.vp.udiv(<4 x i32> %x, <4 x i32> splat (i32 2), <4 x i1> %mask, i32 4)
         store volatile <4 x i32> %halves, ptr %out
         store <4 x i32> zeroinitializer, ptr %out",
    );
}

/// Lane `i` of `%v3` is read from, and then lane `i` of its double is written to, the element that `places[i]` names.
/// `between` comes before the last read and before the last write, with a number of its own for each `#`.
fn lane_by_lane(places: [u32; 4], between: &str) -> String {
    let each = |line: &dyn Fn(usize, u32) -> String, number: &str| {
        let mut lines = Vec::from_iter(places.into_iter().enumerate().map(|(lane, place)| line(lane, place)));
        lines.insert(3, between.replace('#', number));
        lines.join("\n")
    };
    let read = |lane: usize, place| {
        let before = lane.checked_sub(1).map_or("poison".into(), |before| format!("%v{before}"));
        format!(
            "%p{lane} = getelementptr i32, ptr %a, i32 {place}
             %x{lane} = load i32, ptr %p{lane}
             %v{lane} = insertelement <4 x i32> {before}, i32 %x{lane}, i32 {lane}"
        )
    };
    let write =
        |lane, _| format!("%y{lane} = extractelement <4 x i32> %w, i32 {lane}\nstore i32 %y{lane}, ptr %p{lane}");
    format!("{}\n%w = add <4 x i32> %v3, %v3\n{}", each(&read, "0"), each(&write, "1"))
}

#[test]
fn lanes_that_lie_side_by_side_are_read_and_written_together() {
    let whole = lane_by_lane([1, 2, 3, 4], "");
    let code = lower_in("fast", &kernel(&whole), "x86-avx2");
    assert_eq!(code.matches("(%rsi)").count(), 2, "{code}");
    check(&whole);
    // Hexagon moves bytes one by one where it knows of no alignment, which the other lanes show here.
    let unaligned = whole.replace("ptr %p0\n", "ptr %p0, align 1\n");
    assert_ne!(unaligned, whole);
    assert_eq!(lower_in("fast", &kernel(&unaligned), "hexagon-v66"), lower_in("fast", &kernel(&whole), "hexagon-v66"));
    check(&lane_by_lane([1, 2, 4, 3], ""));
    check(&lane_by_lane([1, 2, 3, 5], ""));
    check(&lane_by_lane([1, 2, 3, 4], "store i32 #, ptr %p0"));
}

#[test]
fn a_read_between_the_pieces_of_a_vector_finds_the_earlier_ones() {
    check(&(lane_by_lane([0, 1, 2, 3], "%seen# = load i32, ptr %p1") + "\nstore i32 %seen1, ptr %out"));
}

#[test]
fn halves_that_lie_side_by_side_are_read_and_written_together() {
    let body = "%p = getelementptr i8, ptr %a, i32 8
        %low = load <4 x i16>, ptr %a, align 2
        %high = load <4 x i16>, ptr %p, align 2
        %v = shufflevector <4 x i16> %low, <4 x i16> %high, <6 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5>
        %w = mul <6 x i16> %v, %v
        %last = shufflevector <6 x i16> %w, <6 x i16> poison, <2 x i32> <i32 4, i32 5>
        %first = shufflevector <6 x i16> %w, <6 x i16> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
        store <2 x i16> %last, ptr %p, align 2
        store <4 x i16> %first, ptr %a, align 2";
    let code = lower_in("fast", &kernel(body), "rvv");
    assert_eq!((code.matches("vle16").count(), code.matches("vse16").count()), (1, 1), "{code}");
    check(body);
}

#[test]
fn lanes_that_are_moved_one_by_one_take_one_shuffle() {
    let step = |(lane, (name, from)): (usize, (&str, u32))| {
        let [vector, array] =
            ["v", "t"].map(|it| lane.checked_sub(1).map_or("poison".into(), |at| format!("%{it}{at}")));
        format!(
            "%e{lane} = extractelement <4 x i32> %{name}, i32 {from}
             %v{lane} = insertelement <4 x i32> {vector}, i32 %e{lane}, i32 {lane}
             %t{lane} = insertvalue [4 x i32] {array}, i32 %e{lane}, {lane}\n"
        )
    };
    let steps = String::from_iter([("x", 0), ("y", 0), ("x", 1), ("y", 1)].into_iter().enumerate().map(step));
    let loads = "%x = load <4 x i32>, ptr %a, align 4\n%y = load <4 x i32>, ptr %b, align 4";
    for end in ["%r = mul <4 x i32> %v3, %v3\nstore <4 x i32> %r, ptr %out", "store [4 x i32] %t3, ptr %out"] {
        let body = format!("{loads}\n{steps}{end}");
        for mode in MODES {
            let code = lower_in(mode, &kernel(&body), "x86-avx2");
            assert!(!code.contains("extr") && !code.contains("ins"), "{code}");
        }
        check(&body);
    }
}

#[test]
fn steps_that_do_nothing_leave_no_code() {
    let reversed = "<4 x i16> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>";
    let body = format!(
        "%x = load <4 x i16>, ptr %a
         %once = mul <4 x i16> splat (i16 1), %x
         %all = and <4 x i16> %once, splat (i16 -1)
         %wide = sext <4 x i16> %all to <4 x i64>
         %back = trunc <4 x i64> %wide to <4 x i16>
         %there = shufflevector <4 x i16> %back, {reversed}
         %again = shufflevector <4 x i16> %there, {reversed}
         %r = select i1 true, <4 x i16> %again, <4 x i16> zeroinitializer
         store <4 x i16> %r, ptr %out"
    );
    let plain = kernel("%x = load <4 x i16>, ptr %a\nstore <4 x i16> %x, ptr %out");
    assert_eq!(lower_in("fast", &kernel(&body), "x86-sse2"), lower_in("fast", &plain, "x86-sse2"));
    check(&body);
}
