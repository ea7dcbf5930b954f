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
}

const CARRIED: usize = 40;

impl Shape {
    pub const ALL: [Shape; 4] = [Shape::OneBlock, Shape::Branches, Shape::Loops, Shape::Spills];
}

/// A `kernel(out, a, b, n)` of about so many instructions, in stages that each take the result of the one before.
pub fn function(shape: Shape, instructions: usize) -> String {
    let mut text =
        "define void @kernel(ptr %out, ptr %a, ptr %b, i32 %n) {\nb0:\n  %x0 = load <8 x i32>, ptr %b\n".to_owned();
    let (before, after) = match shape {
        Shape::OneBlock => ("  %u# = add <8 x i32> %x@, splat (i32 1)\n", "  %x# = or <8 x i32> %r#, %u#\n"),
        Shape::Branches | Shape::Spills => (
            "  %c# = icmp ult i32 %n, #\n  br i1 %c#, label %t#, label %b#\nt#:\n  %u# = add <8 x i32> %x@, splat (i32 1)\n",
            "  br label %b#\nb#:\n  %x# = phi <8 x i32> [ %x@, %b@ ], [ %r#, %t# ]\n",
        ),
        Shape::Loops => (
            "  br label %b#\nb#:\n  %i# = phi i32 [ 0, %e@ ], [ %j#, %b# ]\n  %u# = phi <8 x i32> [ %x@, %e@ ], [ %x#, %b# ]\n",
            "  %x# = or <8 x i32> %r#, %u#\n  %j# = add i32 %i#, 1\n  %c# = icmp ult i32 %j#, %n\n  br i1 %c#, label %b#, label %e#\ne#:\n",
        ),
    };
    let work = "  %p# = getelementptr i8, ptr %a, i32 $\n  %v# = load <8 x i16>, ptr %p#, align 2\n  \
        %w# = zext <8 x i16> %v# to <8 x i32>\n  %m# = icmp sgt <8 x i32> %w#, %u#\n  %s# = sub <8 x i32> %w#, %u#\n  \
        %r# = select <8 x i1> %m#, <8 x i32> %s#, <8 x i32> %u#\n  %q# = getelementptr i8, ptr %out, i32 $\n  \
        store <8 x i32> %r#, ptr %q#, align 4\n";
    if matches!(shape, Shape::Loops) {
        text += "  br label %e0\ne0:\n";
    }
    let carried = |line: &str| {
        let count = if matches!(shape, Shape::Spills) { CARRIED } else { 0 };
        String::from_iter((0..count).map(|number| line.replace('?', &number.to_string())))
    };
    text += &carried("  %k?.0 = mul i32 %n, ?1\n");
    let stage = [before, work, after, &carried("  %k?.# = phi i32 [ %k?.@, %b@ ], [ %k?.@, %t# ]\n")].concat();
    let stages = instructions / stage.lines().filter(|line| line.starts_with(' ')).count();
    for number in 1..=stages {
        let offset = (32 * (number % 100)).to_string();
        text += &stage.replace('#', &number.to_string()).replace('@', &(number - 1).to_string()).replace('$', &offset);
    }
    text += &carried(&format!("  %z? = getelementptr i32, ptr %out, i32 ?\n  store i32 %k?.{stages}, ptr %z?\n"));
    text + "  ret void\n}\n"
}
