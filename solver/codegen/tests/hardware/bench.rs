//! Runs every form of every instruction of a target on a processor, and lists where the model is wrong.

use fastrand::Rng;
use lanelaw_model::instruction::Effect;
use lanelaw_model::target::Target;
use lanelaw_testing::tools::{Processor, Program};

use crate::flaws;
use crate::predict::{Prediction, Trial};
use crate::record::{self, Layout, Outcome, SECTION};
use crate::stub::{self, Form, Stub};
use crate::symbolic::through_formula;
use crate::trials::Generator;

/// Every trial that a form can have. A bench that runs fewer spreads them evenly over these.
pub const TRIALS: usize = crate::values::EDGE_TRIALS + 128;

const SEED: u64 = 1;

/// One trial in this many is also run on variables, which is slow.
const FORMULA_EVERY: usize = 47;

/// How many bytes of records one run of the program is given.
const BATCH_BYTES: usize = 16 << 20;

/// The program that loads and saves the registers of one architecture.
pub struct Driver {
    pub source: &'static str,
    /// The banks that it keeps as one byte a bit.
    pub spread_banks: &'static [&'static str],
    /// The classes whose values have ones above them in their registers. Instructions need them, and must leave them.
    pub boxed_classes: &'static [&'static str],
}

pub struct Bench<'a> {
    pub target: &'a Target,
    pub driver: &'a Driver,
    pub processor: Processor,
    pub vscale: u32,
    /// For each form of each instruction.
    pub trials: usize,
}

impl Bench<'_> {
    /// One account for each form that is wrong.
    pub fn faults(&self) -> Vec<String> {
        let (target, mut rng) = (self.target, Rng::with_seed(SEED));
        let layout = Layout::new(target, self.vscale, self.driver);
        let (mut stubs, mut forms) = (Vec::new(), Vec::new());
        for form in Form::all(target) {
            let first = stubs.len();
            stubs.extend(form.stubs(target, &mut rng));
            forms.push(first..stubs.len());
        }
        let program = self.program(&layout, &stubs);

        let (mut generator, mut faults) = (Generator::new(&layout, &stubs, rng), Vec::new());
        for batch in forms.chunks((BATCH_BYTES / self.trials / layout.bytes()).max(1)) {
            let (mut trials, mut input) = (Vec::new(), Vec::new());
            for (form, number) in batch.iter().flat_map(|form| (0..self.trials).map(move |number| (form, number))) {
                let (index, trial, prediction) = generator.trial(&stubs[form.clone()], number * TRIALS / self.trials);
                let start = input.len();
                input.extend(&trial.record);
                record::set_stub(&mut input[start..], form.start + index);
                trials.push((trial, prediction));
            }
            let output = self.processor.run(&program, &input).unwrap();
            assert_eq!(output.len(), input.len(), "the driver answers every record");
            for (trials, records) in trials.chunks(self.trials).zip(output.chunks(self.trials * layout.bytes())) {
                let mut checked = trials.iter().zip(records.chunks(layout.bytes())).enumerate();
                faults.extend(checked.find_map(|(number, ((trial, prediction), got))| {
                    let fault = disagreement(trial, prediction, got)
                        .filter(|_| !flaws::excuse(&self.processor, trial))
                        .or_else(|| false_declaration(trial, prediction))
                        .or_else(|| (number % FORMULA_EVERY == 0).then(|| other_formula(trial, prediction))?)?;
                    Some(self.account(trial, &fault))
                }));
            }
        }
        faults
    }

    fn program(&self, layout: &Layout, stubs: &[Stub]) -> Program {
        let mut text = format!("{}{}{}", layout.symbols(), self.driver.source, stub::assembly(self.target, stubs));
        text.push_str(".data\n.p2align 2\nstubs:\n");
        text.extend((0..stubs.len()).map(|index| format!(".long stub{index}\n")));
        // The linker would put the code right after the record, where nothing must be.
        let record = format!("--section-start=.record={:#x}", SECTION.start);
        let code = format!("--section-start=.text={:#x}", 2 * SECTION.start);
        Program::build(self.target.name, &[("driver.s", &text)], &[&record, &code]).unwrap()
    }

    fn account(&self, trial: &Trial, fault: &str) -> String {
        let text = stub::assembly(self.target, std::slice::from_ref(trial.stub));
        let code = text.lines().map(str::trim).skip_while(|&line| line != "stub0:").skip(1);
        let line = Vec::from_iter(code.take_while(|line| !line.starts_with("call"))).join("; ");
        let inputs = trial.inputs().into_iter().map(|input| hex(&input.to_bytes().expect("constants")));
        let inputs: String = inputs.enumerate().map(|(index, input)| format!("\n  input {index}  {input}")).collect();
        format!("{} (`{line}`) {fault}{inputs}", trial.instruction().name)
    }
}

/// Highest byte first.
fn hex(bytes: &[u8]) -> String {
    let words = bytes.chunks(4).rev().map(|word| word.iter().rev().map(|byte| format!("{byte:02x}")).collect());
    words.collect::<Vec<String>>().join("_")
}

fn disagreement(trial: &Trial, prediction: &Prediction, got: &[u8]) -> Option<String> {
    let (expected, outcome) = (prediction.outcome(), Outcome::of(got));
    if outcome != expected {
        return Some(format!("{outcome}, but in the model it {expected}"));
    }
    let (name, bytes) = trial.layout.part(prediction.first_difference(got).filter(|_| outcome != Outcome::TRAPPED)?);
    let [zeros, ones] = prediction.0.each_ref().map(|record| hex(&record[bytes.clone()]));
    Some(format!("left {name} wrong\n  got      {}\n  expected {zeros}\n  or       {ones}", hex(&got[bytes])))
}

fn false_declaration(trial: &Trial, prediction: &Prediction) -> Option<String> {
    let (target, instruction) = (trial.layout.target, trial.instruction());
    if let Some((first, second)) = instruction.commutes {
        let mut swapped = trial.inputs();
        swapped.swap(first, second);
        if trial.predict(instruction, &swapped) != *prediction {
            return Some("does not commute".into());
        }
    }
    match &instruction.effect {
        Effect::Branches { inverse } => {
            let found = target.instructions_named(inverse).find(|&id| target[id].inputs == instruction.inputs);
            let outcome = found.map(|id| trial.predict(&target[id], &trial.inputs()).outcome());
            outcome
                .is_none_or(|outcome| outcome == prediction.outcome())
                .then(|| format!("has no inverse in {inverse}"))
        }
        _ => (prediction.outcome() == Outcome::TAKEN).then(|| "branches without saying so".into()),
    }
}

/// The formula may rule out more states by a trap than the constants do, since that only makes proofs fail.
fn other_formula(trial: &Trial, prediction: &Prediction) -> Option<String> {
    let formula = trial.predict(&through_formula(trial.instruction()), &trial.inputs());
    let ruled_out = formula.outcome() == Outcome::TRAPPED && trial.instruction().effect != Effect::Traps;
    (!ruled_out && formula != *prediction).then(|| "means something else on variables".into())
}
