//! Tries a formula on a fixed series of inputs. Most wrong rules fall to this at once, on inputs that are easy to read
//! and the same with every z3. It never proves anything.

use lanelaw_spec::term::{Formula, Node, Term, low_bits};
use rustc_hash::FxHashMap;

/// How many inputs are tried before each round of z3.
const INPUTS: [usize; 3] = [64, 2_000, 50_000];
const ALIKE_INPUTS: usize = 16;
/// A long formula gets fewer, so that no round evaluates more steps than this.
const MOST_STEPS: usize = 10_000_000;

/// Whether the formula is false on these values.
pub(super) fn falsifies(formula: &Formula, values: &[u128]) -> bool {
    let arguments: Vec<Term> =
        formula.parameters().zip(values).map(|(width, &value)| Term::constant(width, value)).collect();
    arguments.len() == formula.parameters().count() && formula.apply(&arguments) == Term::FALSE
}

/// The first round, and then inputs on which all lanes are alike. Only those make a test of every lane come out the
/// rare way.
pub(super) fn is_falsified(formula: &Formula) -> bool {
    let (mut value, mut alike) = (values(formula, 0), FxHashMap::default());
    let mut try_alike = || {
        alike.clear();
        let input = formula.parameters().map(|width| *alike.entry(width).or_insert_with(|| value(width)));
        falsifies(formula, &Vec::from_iter(input))
    };
    falsifying(formula, 0).is_some() || (0..ALIKE_INPUTS).any(|_| try_alike())
}

/// A series of values of any width, many of them near an edge or a constant of the formula.
fn values(formula: &Formula, round: usize) -> impl FnMut(u32) -> u128 {
    let constant = |(_, node): &(u32, Node<usize>)| if let Node::Constant(value) = node { Some(*value) } else { None };
    let constants: Vec<u128> = formula.steps().iter().filter_map(constant).chain([0]).collect();
    let mut random = fastrand::Rng::with_seed(round as u64);
    move |width: u32| {
        let near = |center: u128, random: &mut fastrand::Rng| center.wrapping_add(random.u128(..3)).wrapping_sub(1);
        let value = match random.u8(..6) {
            0 => near(0, &mut random),
            1 => near(1 << (width - 1), &mut random),
            2 => near(1 << random.u32(..width), &mut random),
            3 => near(constants[random.usize(..constants.len())], &mut random),
            _ => random.u128(..),
        };
        value & low_bits(width)
    }
}

fn falsifying(formula: &Formula, round: usize) -> Option<Vec<u128>> {
    let mut value = values(formula, round);
    let mut inputs = (0..INPUTS[round].min(INPUTS[0].max(MOST_STEPS / formula.steps().len())))
        .map(|_| formula.parameters().map(&mut value).collect::<Vec<u128>>());
    inputs.find(|values| falsifies(formula, values))
}

pub(super) fn counterexample(formula: &Formula, round: usize) -> Option<Vec<u128>> {
    let mut values = falsifying(formula, round)?;
    // Zero whatever plays no part in the fault.
    for index in 0..values.len() {
        let value = std::mem::take(&mut values[index]);
        if !falsifies(formula, &values) {
            values[index] = value;
        }
    }
    Some(values)
}
