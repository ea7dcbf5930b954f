//! The tests: systematic ones by topic, random ones from a seed, calls, and those of a user's files.

mod across;
mod calls;
mod lanewise;
mod masks;
mod text;
mod user;

use lanelaw_spec::diagnostic::Diagnostic;
use lanelaw_spec::types::{Count, Element, Format, Type};

pub use calls::Call;

use crate::test::{ENTRY, Language, Origin, Test};
use crate::{Platform, random};

const INTEGERS: [Element; 4] = [Element::Int(8), Element::Int(16), Element::Int(32), Element::Int(64)];
/// Lane counts that fill no register, or just fail to fit one.
const AWKWARD: [u32; 11] = [3, 6, 1, 17, 5, 12, 2, 9, 24, 7, 33];
const SCALABLE: [u32; 5] = [2, 1, 4, 8, 3];
/// How many random functions share a row.
const RANDOM_ROW: u64 = 10;

pub struct Suite {
    pub(crate) tests: Vec<Test>,
}

fn floats() -> impl Iterator<Item = Element> {
    Format::ALL.into_iter().map(Element::Float)
}

fn vector(lanes: u32, element: Element) -> Type {
    Type::Vector(Count::fixed(lanes), element)
}

/// Deals out lane counts, so that neighbouring tests get different ones.
struct Shapes<'p> {
    platform: &'p Platform,
    turn: usize,
}

impl Shapes<'_> {
    /// The lanes of one whole register, up to 64.
    fn native(&self, element: Element) -> Type {
        vector((8 * self.platform.vector_bytes / element.bits().next_power_of_two().max(8)).min(64), element)
    }

    fn awkward(&mut self, element: Element) -> Type {
        self.turn += 1;
        vector(AWKWARD[self.turn % AWKWARD.len()], element)
    }

    /// A whole register, an awkward count, and a scalable one if there are such.
    fn each(&mut self, element: Element) -> Vec<Type> {
        let scalable =
            self.platform.vscale.map(|_| Type::Vector(Count::scalable(SCALABLE[self.turn % SCALABLE.len()]), element));
        let mut all = vec![self.native(element), self.awkward(element)];
        all.dedup();
        all.into_iter().chain(scalable).collect()
    }
}

impl Suite {
    /// With so many random functions. A compiler of C gets only the calls.
    pub fn new(platform: &Platform, language: Language, seed: u64, random: u64) -> Suite {
        let mut tests = calls::all(platform, language, seed);
        if language == Language::Ir {
            let shapes = &mut Shapes { platform, turn: 0 };
            tests.extend([lanewise::all, masks::all, across::all].into_iter().flat_map(|topic| topic(shapes)));
            tests.extend((0..random).map(|number| random_test(platform, seed, number)));
        }
        Suite { tests }
    }

    /// Adds a test for each function that a module exports, and says which of them cannot be one.
    pub fn add(&mut self, platform: &Platform, name: &str, text: &str) -> Result<Vec<Diagnostic>, Diagnostic> {
        let (tests, left_out) = user::tests(platform, name, text)?;
        self.tests.extend(tests);
        Ok(left_out)
    }

    /// Keeps the tests whose names have one of these in them, if any is given.
    pub fn only(&mut self, parts: &[String]) {
        self.tests.retain(|test| parts.is_empty() || parts.iter().any(|part| test.name().contains(part)));
    }

    /// Keeps every `count`th row, from that of this number.
    pub fn shard(&mut self, number: usize, count: usize) {
        self.tests =
            self.tests.chunk_by(|a, b| a.row == b.row).skip(number).step_by(count).flatten().cloned().collect();
    }

    pub fn is_empty(&self) -> bool {
        self.tests.is_empty()
    }
}

fn random_test(platform: &Platform, seed: u64, number: u64) -> Test {
    let mut options = match number / RANDOM_ROW % 4 {
        3 if platform.vscale.is_some_and(|vscale| vscale <= random::GREATEST_VSCALE) => random::Options::scalable(),
        turn => random::Options { intrinsics: turn == 2, ..random::Options::default() },
    };
    options.size = 8;
    let text = random::function_with(seed << 32 | number, &options);
    let (row, case) = (format!("random/{}", number / RANDOM_ROW), format!("seed-{seed}-{number}"));
    Test { row, column: "mixed".into(), case, text, entry: ENTRY.into(), origin: Origin::Random }
}
