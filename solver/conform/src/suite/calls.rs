//! Calls, with the compiler on each side in turn and lanelaw on the other.
//!
//! The caller loads the arguments from `%a` and stores the result to `%out`. The callee stores its arguments after that,
//! and returns what `%b` has. It finds those two buffers in the driver's globals, which no convention bears on.

use fastrand::Rng;
use lanelaw_spec::abi::{Abi, Clause, Convention, Plan};
use lanelaw_spec::ir::Signature;
use lanelaw_spec::types::{Count, Element, Format, Type};

use super::text::{column, short};
use super::{INTEGERS, floats, vector};
use crate::Platform;
use crate::test::{ENTRY, Language, Origin, PARAMETERS, Test};

/// Each value has so many bytes of the buffers.
const SLOT: usize = 256;
const RANDOM_SIGNATURES: usize = 24;
/// What a vectorizer leaves on a function that prefers short vectors. No convention depends on it.
const NARROW: &str = r#" "min-legal-vector-width"="0" "prefer-vector-width"="256""#;

#[derive(Clone, Debug)]
pub struct Call {
    convention: Convention,
    /// The result, and then the arguments.
    values: Vec<Type>,
    compiler_calls: bool,
    is_narrow: bool,
}

/// The C type that matches one of the IR, if gcc and clang both have it.
fn in_c(ty: &Type) -> Option<String> {
    Some(match *ty {
        Type::Void => "void".into(),
        Type::Scalar(Element::Int(bits @ (8 | 16 | 32 | 64))) => {
            ["signed char", "short", "int", "long long"][bits.ilog2() as usize - 3].into()
        }
        Type::Scalar(Element::Float(format @ (Format::Float | Format::Double))) => format.name().into(),
        Type::Vector(Count { min, scalable: true }, Element::Int(bits @ 8..)) if min * bits >= 64 => {
            format!("__rvv_int{bits}m{}_t", min * bits / 64)
        }
        Type::Vector(Count { min, scalable: false }, element) if min.is_power_of_two() => {
            format!("{} __attribute__((vector_size({})))", in_c(&Type::Scalar(element))?, ty.store_size())
        }
        Type::Struct { ref fields, .. } => {
            let field = |(index, field)| Some(format!("__typeof__({}) m{index}; ", in_c(field)?));
            format!("struct {{ {}}}", fields.iter().enumerate().map(field).collect::<Option<String>>()?)
        }
        _ => return None,
    })
}

impl Call {
    pub const IDLE: &str = "call/idle";

    /// A test that any compiler of either language passes.
    pub fn idle(platform: &Platform) -> Test {
        let call = Call {
            convention: platform.abi.convention,
            values: vec![Type::Void],
            compiler_calls: true,
            is_narrow: false,
        };
        call.test(Call::IDLE, "mixed", "nothing")
    }

    /// In IR, and in C.
    fn keywords(&self) -> (&'static str, &'static str) {
        match self.convention {
            Convention::Win64 => ("win64cc ", "__attribute__((ms_abi)) "),
            Convention::RiscVVector => ("riscv_vector_cc ", "__attribute__((riscv_vector_cc)) "),
            _ => ("", ""),
        }
    }

    fn arguments(&self) -> impl Iterator<Item = (usize, &Type)> {
        self.values.iter().enumerate().skip(1)
    }

    fn has_result(&self) -> bool {
        self.values[0] != Type::Void
    }

    /// Loads each argument from `%a`, or stores each to `%out`.
    fn moves(&self, loads: bool) -> String {
        let line = |(index, ty): (usize, &Type)| {
            let (buffer, access) =
                if loads { ("a", format!("%x{index} = load {ty}")) } else { ("out", format!("store {ty} %x{index}")) };
            format!(
                "  %{buffer}{index} = getelementptr i8, ptr %{buffer}, i32 {}\n  {access}, ptr %{buffer}{index}\n",
                index * SLOT
            )
        };
        self.arguments().map(line).collect()
    }

    fn ir(&self, is_caller: bool, attributes: &str) -> String {
        let extension = |ty: &Type| if matches!(ty, Type::Scalar(Element::Int(8 | 16))) { " signext" } else { "" };
        let list =
            Vec::from_iter(self.arguments().map(|(index, ty)| format!("{ty}{} %x{index}", extension(ty)))).join(", ");
        let (result, moves) = (&self.values[0], self.moves(is_caller));
        let callee = format!("{}{result} @callee({list})", self.keywords().0);
        let ending = match (is_caller, self.has_result()) {
            (true, true) => format!("%r = call {callee}\n  store {result} %r, ptr %out\n  ret void"),
            (true, false) => format!("call {callee}\n  ret void"),
            (false, true) => format!("%b = load ptr, ptr @buffer_b\n  %r = load {result}, ptr %b\n  ret {result} %r"),
            (false, false) => "ret void".into(),
        };
        match is_caller {
            true => {
                format!("declare {callee}\ndefine void @{ENTRY}({PARAMETERS}){attributes} {{\n{moves}  {ending}\n}}\n")
            }
            false => {
                format!("define {callee}{attributes} {{\n  %out = load ptr, ptr @buffer_out\n{moves}  {ending}\n}}\n")
            }
        }
    }

    fn c(&self) -> String {
        let named = |(index, ty)| format!("typedef {} Type{index};\n", in_c(ty).expect("only types of C are drawn"));
        let types: String = self.values.iter().enumerate().map(named).collect();
        let each = |spell: &dyn Fn(usize) -> String| Vec::from_iter(self.arguments().map(|it| spell(it.0)));
        let list = if self.values.len() > 1 {
            each(&|index| format!("Type{index} x{index}")).join(", ")
        } else {
            "void".into()
        };
        let callee = format!("{}Type0 callee({list})", self.keywords().1);
        if self.compiler_calls {
            let loads = each(&|index| format!("*(Type{index} *)(a + {})", index * SLOT)).join(", ");
            let kept = if self.has_result() { "*(Type0 *)out = " } else { "" };
            return format!("{types}{callee};\nvoid {ENTRY}(char *out, char *a) {{ {kept}callee({loads}); }}\n");
        }
        let stores = each(&|index| format!("  *(Type{index} *)(buffer_out + {}) = x{index};\n", index * SLOT)).concat();
        format!(
            "{types}{callee} {{\n{stores}{}}}\n",
            if self.has_result() { "  return *(Type0 *)buffer_b;\n" } else { "" }
        )
    }

    /// What each file of calls starts with.
    pub fn prelude(language: Language) -> &'static str {
        match language {
            Language::Ir => "@buffer_out = external hidden global ptr\n@buffer_b = external hidden global ptr\n",
            Language::C => "extern char *buffer_out, *buffer_b;\n",
        }
    }

    /// The compiler's side.
    pub fn theirs(&self, language: Language) -> String {
        if language == Language::C {
            self.c()
        } else {
            self.ir(self.compiler_calls, if self.is_narrow { NARROW } else { "" })
        }
    }

    pub fn ours(&self) -> String {
        self.ir(!self.compiler_calls, "")
    }

    fn plan(&self, platform: &Platform) -> Option<Plan> {
        let signature = Signature::new(self.values[0].clone(), self.values[1..].iter().cloned());
        Abi { convention: self.convention, ..platform.abi }.plan(&signature).ok()
    }

    /// Of a call that is as short as can be: the convention's name, and the clause that places the value that is left.
    /// It is documented only if those of all the values are.
    pub fn clause(&self, platform: &Platform) -> (String, Clause) {
        let plan = self.plan(platform).expect("only calls that have a plan are made");
        let mut clause =
            if self.has_result() { &plan.result } else { plan.arguments.last().unwrap_or(&plan.result) }.clause;
        clause.is_documented = plan.values().all(|passing| passing.clause.is_documented);
        let what = if self.has_result() { "result" } else { "argument" };
        (
            format!("{} {what}{}", self.convention.name(), if self.is_narrow { " under width attributes" } else { "" }),
            clause,
        )
    }

    /// Where the convention puts each value.
    pub fn places(&self, platform: &Platform) -> String {
        let plan = self.plan(platform).expect("only calls that have a plan are made");
        let side = if self.compiler_calls { "caller" } else { "callee" };
        let places = self
            .values
            .iter()
            .enumerate()
            .filter(|it| *it.1 != Type::Void)
            .map(|(index, ty)| format!("{ty} in {}", plan.spell(index)));
        format!("the compiler has the {side}, and lanelaw's side has {}", Vec::from_iter(places).join("; "))
    }

    /// Whether it passes all that another call does, under the same convention.
    pub fn includes(&self, other: &Call) -> bool {
        let has_result = !other.has_result() || other.values[0] == self.values[0];
        let has_arguments = other.values[1..].iter().all(|ty| self.values[1..].contains(ty));
        self.convention == other.convention && !other.is_narrow && has_result && has_arguments
    }

    /// The calls that have one thing less.
    pub fn simpler(&self) -> Vec<Call> {
        let without = |index: usize| {
            let mut values = self.values.clone();
            _ = if index == 0 { std::mem::replace(&mut values[0], Type::Void) } else { values.remove(index) };
            Call { values, ..self.clone() }
        };
        let plain = self.is_narrow.then(|| Call { is_narrow: false, ..self.clone() });
        (usize::from(!self.has_result())..self.values.len()).map(without).chain(plain).collect()
    }

    /// The interpreter is given what the two sides come to together.
    pub fn test(self, row: &str, column: &str, case: &str) -> Test {
        let result = &self.values[0];
        let returned = if self.has_result() {
            format!("%r = load {result}, ptr %b\nstore {result} %r, ptr %out")
        } else {
            String::new()
        };
        let test = Test::new(row, column, case, &[self.moves(true), self.moves(false), returned].concat());
        Test { origin: Origin::Call(self), ..test }
    }
}

/// Aggregates are only for C, since in IR it is the front end that takes them apart.
fn types(platform: &Platform, language: Language, convention: Convention) -> Vec<Type> {
    let (scalars, mut all) = (Vec::from_iter(INTEGERS.into_iter().chain(floats())), Vec::new());
    all.extend(scalars.iter().copied().map(Type::Scalar));
    for (turn, bytes) in (2..=(2 * platform.vector_bytes).max(64).ilog2()).map(|log| 1 << log).enumerate() {
        let elements = scalars.iter().skip(turn % 2).step_by(2).filter(|element| element.bits() <= 8 * bytes);
        all.extend(elements.map(|&element| vector(8 * bytes / element.bits(), element)));
    }
    all.extend(
        [(3, INTEGERS[2]), (6, INTEGERS[1]), (8, Element::BOOL), (32, Element::BOOL)]
            .map(|(lanes, element)| vector(lanes, element)),
    );
    if convention == Convention::RiscVVector {
        all.extend(
            [(8, 8), (2, 32), (8, 16), (4, 64)]
                .map(|(lanes, bits)| Type::Vector(Count::scalable(lanes), Element::Int(bits))),
        );
    }
    if language == Language::C {
        all.retain(|ty| in_c(ty).is_some());
        let fields = Vec::from_iter(all.iter().filter(|ty| !ty.is_scalable()).step_by(3).cloned());
        let records = fields.windows(2).flat_map(|pair| [pair[..1].to_vec(), pair.to_vec(), vec![pair[0].clone(); 2]]);
        all.extend(records.map(|fields| Type::Struct { fields, packed: false }));
    }
    all.retain(|ty| ty.alloc_size() * platform.scale().of(ty) <= SLOT as u64);
    all
}

pub(super) fn all(platform: &Platform, language: Language, seed: u64) -> Vec<Test> {
    let (mut tests, rng, usual) = (Vec::new(), &mut Rng::with_seed(seed), platform.abi.convention);
    let other = match usual {
        Convention::SystemV => Some(Convention::Win64),
        Convention::Lp64d => Some(Convention::RiscVVector),
        _ => None,
    };
    for convention in [usual].into_iter().chain(other) {
        let types = types(platform, language, convention);
        let singles =
            types.iter().flat_map(|ty| [("argument", vec![Type::Void, ty.clone()]), ("result", vec![ty.clone()])]);
        let mut signatures =
            Vec::from_iter(singles.map(|(what, values)| (what, short(&values[values.len() - 1]), values, false)));
        let is_wide =
            |ty: &&Type| language == Language::Ir && usual == Convention::SystemV && matches!(ty.store_size(), 32 | 64);
        signatures.extend(types.iter().filter(is_wide).map(|ty| ("narrow", short(ty), vec![ty.clone(); 2], true)));
        for number in 0..RANDOM_SIGNATURES {
            // Few types in each, so that registers run out.
            let few = rng.choose_multiple(&types, 3);
            let values = (0..rng.usize(3..=12)).map(|_| few[rng.usize(..few.len())].clone()).collect();
            signatures.push(("several", format!("seed-{seed}-{number}"), values, false));
        }
        signatures.sort_by_key(|signature| signature.0);
        for (side, compiler_calls) in [("caller", true), ("callee", false)] {
            for (what, case, values, is_narrow) in signatures.iter().cloned() {
                let column =
                    values[values.len() - 1].element().filter(|_| what != "several").map_or("mixed".into(), column);
                let call = Call { convention, values, compiler_calls, is_narrow };
                let row = format!("call/{}-{what}-{side}", convention.name());
                tests.extend(
                    call.plan(platform)
                        .is_some_and(|plan| !plan.spell(0).contains("st0"))
                        .then(|| call.test(&row, &column, &case)),
                );
            }
        }
    }
    tests
}
