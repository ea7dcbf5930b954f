//! The functions of libm and compiler-rt that a compiler may call for one operation. lanelaw lowers them from IR.

use lanelaw_spec::abi::Authority;

use crate::Platform;

fn definitions() -> Vec<String> {
    let mut all = Vec::new();
    let mut define = |name: &str, [from, to]: [&str; 2], arity: usize, instruction: String| {
        let parameters =
            Vec::from_iter(["%x", "%y", "%z"].iter().take(arity).map(|name| format!("{from} {name}"))).join(", ");
        let instruction = instruction.replace("...", &parameters);
        all.push(format!("define weak {to} @{name}({parameters}) {{\n%r = {instruction}\nret {to} %r\n}}\n"));
    };
    let conversions = [
        ("__extendhfsf2", "fpext", ["half", "float"]),
        ("__extendhfdf2", "fpext", ["half", "double"]),
        ("__truncsfhf2", "fptrunc", ["float", "half"]),
        ("__truncdfhf2", "fptrunc", ["double", "half"]),
        ("__truncsfbf2", "fptrunc", ["float", "bfloat"]),
        ("__truncdfbf2", "fptrunc", ["double", "bfloat"]),
    ];
    conversions
        .into_iter()
        .for_each(|(name, cast, types)| define(name, types, 1, format!("{cast} ... to {}", types[1])));
    let unary =
        ["sqrt", "floor", "ceil", "trunc", "round", "roundeven", "rint", "nearbyint"].map(|name| (name, name, 1));
    let others = [
        ("fmin", "minnum", 2),
        ("fmax", "maxnum", 2),
        ("fminimum", "minimum", 2),
        ("fmaximum", "maximum", 2),
        ("fma", "fma", 3),
    ];
    for (name, intrinsic, arity) in unary.into_iter().chain(others) {
        for (ty, suffix) in [("float", "f"), ("double", "")] {
            define(&format!("{name}{suffix}"), [ty; 2], arity, format!("call {ty} @llvm.{intrinsic}(...)"));
        }
    }
    for (prefix, suffix, ty) in [("__hexagon_", "si3", "i32"), ("__hexagon_", "di3", "i64"), ("__", "ti3", "i128")] {
        for (name, op) in [("div", "sdiv"), ("udiv", "udiv"), ("mod", "srem"), ("umod", "urem")] {
            define(&format!("{prefix}{name}{suffix}"), [ty; 2], 2, format!("{op} {ty} %x, %y"));
        }
    }
    define("__hexagon_divsf3", ["float"; 2], 2, "fdiv float %x, %y".into());
    define("__hexagon_sqrtf", ["float"; 2], 1, "call float @llvm.sqrt(...)".into());
    all
}

/// Each that lanelaw can lower with no helper of its own. A test that needs any other is skipped.
pub fn assembly(platform: &Platform) -> Result<String, String> {
    let lower = |text: &str| {
        let module = platform.read(text).map_err(|fault| fault.to_string())?;
        (platform.lower)(&module, platform.abi.under(Authority::Llvm))
    };
    let stands_alone = |text: &String| lower(text).is_ok_and(|code| !code.contains("call"));
    lower(&definitions().into_iter().filter(stands_alone).collect::<String>())
}
