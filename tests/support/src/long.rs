//! Functions of any length, to see how time and memory grow.

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    OneBlock,
    /// One `if` after another.
    Branches,
    /// One loop after another.
    Loops,
    /// Branches, through which phis carry more values than there are registers.
    Spills,
    /// Comparisons, negations and selects, each of which has many equals.
    Masks,
    /// Early exits, each on its own one of the values that are all loaded first.
    Exits,
    /// One loop, whose phis each take the next one's value.
    Ring,
    /// Each loop inside the last. All counters start at zero, and most are spilled.
    Nest,
    /// A row of blocks that is entered at both ends, in which each may go to either neighbour.
    Ladder,
    /// Each sum goes into a lane of the vector that is summed next. Every one expands to a dozen values.
    Reductions,
    /// Counts of leading zeros, and rotations by a constant. Most targets have better ways than their expansions.
    Counts,
}

const CARRIED: usize = 40;

impl Shape {
    pub const ALL: [Shape; 11] = {
        use Shape::*;
        [OneBlock, Branches, Loops, Spills, Masks, Exits, Ring, Nest, Ladder, Reductions, Counts]
    };
}

/// A `kernel(out, a, b, n)` of about so many instructions.
pub fn function(shape: Shape, instructions: usize) -> String {
    let body = match shape {
        Shape::OneBlock => {
            chain("%u# = add <8 x i32> %x@, splat (i32 1)\n", "%x# = or <8 x i32> %r#, %u#\n", instructions)
        }
        Shape::Branches => chain(FORK, JOIN, instructions),
        Shape::Loops => loops(instructions),
        Shape::Spills => spills(instructions),
        Shape::Masks => masks(instructions / 4),
        Shape::Exits => exits(instructions / 4),
        Shape::Ring => ring(instructions),
        Shape::Nest => nest(instructions / 6),
        Shape::Ladder => ladder(instructions / 5),
        Shape::Reductions => reductions(instructions / 2),
        Shape::Counts => counts(instructions / 3),
    };
    format!("define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {{\nb0:\n{body}ret void\n}}\n")
}

/// A text for each number. In it `#` is the number, `@` the one before, `^` the next, and `$` an offset into a buffer.
fn repeat(text: &str, numbers: impl Iterator<Item = usize>) -> String {
    let stage = |number: usize| {
        let marks = [('#', number), ('@', number - 1), ('^', number + 1), ('$', 32 * (number % 100))];
        marks.iter().fold(text.to_owned(), |text, (mark, value)| text.replace(*mark, &value.to_string()))
    };
    numbers.map(stage).collect()
}

const START: &str = "%x0 = load <8 x i32>, ptr %b\n";
const FORK: &str = "%c# = icmp ult i32 %n, #\nbr i1 %c#, label %t#, label %b#\nt#:\n\
    %u# = add <8 x i32> %x@, splat (i32 1)\n";
const JOIN: &str = "br label %b#\nb#:\n%x# = phi <8 x i32> [ %x@, %b@ ], [ %r#, %t# ]\n";

/// Stages that each take the result of the one before, and how many they are.
fn stages(before: &str, after: &str, instructions: usize) -> (String, usize) {
    let work = "%p# = getelementptr i8, ptr %a, i32 $\n%v# = load <8 x i16>, ptr %p#, align 2\n\
        %w# = zext <8 x i16> %v# to <8 x i32>\n%m# = icmp sgt <8 x i32> %w#, %u#\n%s# = sub <8 x i32> %w#, %u#\n\
        %r# = select <8 x i1> %m#, <8 x i32> %s#, <8 x i32> %u#\n%q# = getelementptr i8, ptr %out, i32 $\n\
        store <8 x i32> %r#, ptr %q#, align 4\n";
    let stage = [before, work, after].concat();
    let count = instructions / stage.lines().filter(|line| !line.ends_with(':')).count();
    (repeat(&stage, 1..=count), count)
}

fn chain(before: &str, after: &str, instructions: usize) -> String {
    START.to_owned() + &stages(before, after, instructions).0
}

fn loops(instructions: usize) -> String {
    let before = "br label %b#\nb#:\n%i# = phi i32 [ 0, %e@ ], [ %j#, %b# ]\n\
        %u# = phi <8 x i32> [ %x@, %e@ ], [ %x#, %b# ]\n";
    let after = "%x# = or <8 x i32> %r#, %u#\n%j# = add i32 %i#, 1\n%c# = icmp ult i32 %j#, %n\n\
        br i1 %c#, label %b#, label %e#\ne#:\n";
    format!("{START}br label %e0\ne0:\n{}", stages(before, after, instructions).0)
}

fn spills(instructions: usize) -> String {
    let carried = |line: &str| String::from_iter((0..CARRIED).map(|number| line.replace('?', &number.to_string())));
    let join = JOIN.to_owned() + &carried("%k?.# = phi i32 [ %k?.@, %b@ ], [ %k?.@, %t# ]\n");
    let (stages, last) = stages(FORK, &join, instructions);
    let end = carried(&format!("%z? = getelementptr i32, ptr %out, i32 ?\nstore i32 %k?.{last}, ptr %z?\n"));
    [START, &carried("%k?.0 = mul i32 %n, ?1\n"), &stages, &end].concat()
}

fn masks(count: usize) -> String {
    let stage = "%c# = icmp ugt <8 x i16> %x@, splat (i16 $)\n%d# = xor <8 x i1> %c#, splat (i1 true)\n\
        %s# = sub <8 x i16> %x@, %y\n%x# = select <8 x i1> %d#, <8 x i16> %y, <8 x i16> %s#\n";
    let stages = repeat(stage, 1..=count);
    format!("%x0 = load <8 x i16>, ptr %a\n%y = load <8 x i16>, ptr %b\n{stages}store <8 x i16> %x{count}, ptr %out\n")
}

fn reductions(count: usize) -> String {
    let stage = |number: usize| {
        let (last, lane) = (number - 1, number % 8);
        format!(
            "%r{number} = call i32 @llvm.vector.reduce.add.v8i32(<8 x i32> %x{last})\n\
            %x{number} = insertelement <8 x i32> %x{last}, i32 %r{number}, i32 {lane}\n"
        )
    };
    let stages = String::from_iter((1..=count).map(stage));
    format!("{START}{stages}store <8 x i32> %x{count}, ptr %out\n")
}

fn counts(count: usize) -> String {
    let stage = "%c# = call <8 x i32> llvm.ctlz.v8i32(<8 x i32> %x@, i1 false)\n\
        %t# = call <8 x i32> llvm.fshl.v8i32(<8 x i32> %x@, <8 x i32> %x@, <8 x i32> splat (i32 8))\n\
        %x# = add <8 x i32> %t#, %c#\n";
    let stages = repeat(stage, 1..=count).replace("llvm.", "@llvm.");
    format!("{START}{stages}store <8 x i32> %x{count}, ptr %out\n")
}

fn exits(count: usize) -> String {
    let loads = repeat("%p# = getelementptr i8, ptr %a, i32 $\n%v# = load volatile i32, ptr %p#\n", 1..=count);
    let tests = repeat("%c# = icmp eq i32 %v#, %n\nbr i1 %c#, label %end, label %b#\nb#:\n", 1..=count);
    format!("{loads}{tests}store i32 %v1, ptr %out\nbr label %end\nend:\n")
}

fn ring(count: usize) -> String {
    let phis = repeat("%v# = phi i32 [ #, %b0 ], [ %v^, %loop ]\n", 1..count);
    format!(
        "br label %loop\nloop:\n{phis}%v{count} = phi i32 [ 0, %b0 ], [ %v1, %loop ]\n\
        %i = phi i32 [ 0, %b0 ], [ %j, %loop ]\n%j = add i32 %i, 1\n%c = icmp ult i32 %j, %n\n\
        br i1 %c, label %loop, label %end\nend:\nstore i32 %v{count}, ptr %out\n"
    )
}

fn nest(count: usize) -> String {
    let inwards = repeat("br label %b#\nb#:\n%i# = phi i32 [ 0, %b@ ], [ %j#, %l# ]\n", 1..=count);
    let leave = "l#:\n%j# = add i32 %i#, 1\n%c# = icmp ult i32 %j#, %once\nstore i32 %j#, ptr %out\n\
        br i1 %c#, label %b#, label %l@\n";
    format!("%once = and i32 %n, 1\n{inwards}br label %l{count}\n{}l0:\n", repeat(leave, (1..=count).rev()))
}

fn ladder(count: usize) -> String {
    let rung = "s#:\n%v# = load i32, ptr %out\n%w# = add i32 %v#, #\nstore i32 %w#, ptr %out\n\
        %c# = icmp eq i32 %n, -#\nbr i1 %c#, label %s@, label %s^\n";
    let (rungs, end) = (repeat(rung, 1..=count), count + 1);
    format!("%c0 = icmp eq i32 %n, 0\nbr i1 %c0, label %s{count}, label %s0\ns0:\nbr label %s1\n{rungs}s{end}:\n")
}
