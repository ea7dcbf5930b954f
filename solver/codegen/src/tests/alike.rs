//! What finishing takes to be interchangeable is so, by the instructions' own definitions.

use lanelaw_model::instruction::{Input, InstructionId, Machine};
use lanelaw_model::target::Target;
use lanelaw_spec::term::{Bits, Term};

use crate::immediates::{Short, shortened, untied};
use crate::operands::tied_input;

/// Notes all that an instruction does besides giving its output.
struct Notes {
    vscale: u32,
    events: Vec<(&'static str, Term, Option<Vec<u8>>)>,
}

impl Machine for Notes {
    fn load(&mut self, address: Term, bytes: u32) -> Bits {
        self.events.push(("load", address, None));
        Bits::from_bytes(&vec![address.value().unwrap() as u8; bytes as usize])
    }

    fn store(&mut self, address: Term, bits: &Bits) {
        self.events.push(("store", address, bits.to_bytes()));
    }

    fn unspecified(&mut self, width: u32) -> Term {
        Term::constant(width, 0)
    }

    fn trap_if(&mut self, condition: Term) {
        self.events.push(("trap", condition, None));
    }

    fn branch_if(&mut self, condition: Term) {
        self.events.push(("branch", condition, None));
    }

    fn vscale(&self) -> u32 {
        self.vscale
    }
}

fn run(target: &Target, id: InstructionId, inputs: &[Bits]) -> (Vec<u8>, impl PartialEq + std::fmt::Debug + use<>) {
    let mut notes = Notes { vscale: target.vscales[0], events: Vec::new() };
    ((target[id].meaning)(&mut notes, inputs).to_bytes().unwrap(), notes.events)
}

fn number(target: &Target, input: Input, value: u64) -> Bits {
    Term::constant(target.input_bits(input).min, value.into()).into()
}

fn random(target: &Target, input: Input, rng: &mut fastrand::Rng) -> Bits {
    let bits = target.input_bits(input);
    let bytes = bits.min / 8 * if bits.scalable { target.vscales[0] } else { 1 };
    match input {
        Input::Address => number(target, input, 8),
        _ => Bits::from_bytes(&Vec::from_iter((0..bytes).map(|_| rng.u8(..)))),
    }
}

#[test]
fn an_untied_form_does_the_same() {
    let (mut rng, mut pairs) = (fastrand::Rng::with_seed(0), 0);
    for target in lanelaw_model::target_names().map(|name| lanelaw_model::target(name).unwrap()) {
        let tied =
            (0..target.instructions.len()).map(InstructionId::new).filter(|&id| tied_input(&target[id]).is_some());
        for (id, (other, _)) in tied.filter_map(|id| Some((id, untied(target, id)?))) {
            pairs += 1;
            for count in 0..1 << target.input_bits(target[id].inputs[1]).min {
                let first = random(target, target[id].inputs[0], &mut rng);
                let outcome = |id| run(target, id, &[first.clone(), number(target, target[id].inputs[1], count)]);
                assert_eq!(outcome(id), outcome(other), "{:?} by {count}", target[id]);
            }
        }
    }
    assert!(pairs > 0);
}

#[test]
fn a_shortened_form_does_the_same() {
    let (target, mut rng, mut runs) = (lanelaw_model::target("rvv").unwrap(), fastrand::Rng::with_seed(0), 0);
    let configuration = target.frame.configuration.as_ref().unwrap();
    let setters = configuration.same_length.iter().flatten().filter(|&&setter| target[setter].inputs.is_empty());
    let states = Vec::from_iter(setters.map(|&setter| Bits::from_bytes(&run(target, setter, &[]).0)));
    for long in (0..target.instructions.len()).map(InstructionId::new) {
        let Some(Short { instruction: short, place, bits, .. }) = shortened(target, long) else { continue };
        for (state, count) in states.iter().flat_map(|state| [0, 1, 5, (1 << bits) - 1].map(|count| (state, count))) {
            let any = |&input: &Input| match input.class() == Some(configuration.class) {
                true => state.clone(),
                false => random(target, input, &mut rng),
            };
            let mut inputs = Vec::from_iter(target[long].inputs.iter().map(any));
            let [a, b] = [long, short].map(|id| {
                inputs[place] = number(target, target[id].inputs[place], count);
                run(target, id, &inputs)
            });
            assert_eq!(a, b, "{:?} by {count}", target[long]);
            runs += usize::from(a.0.iter().any(|&byte| byte != 0));
        }
    }
    assert!(runs > 1000, "{runs}");
}

#[test]
fn a_store_of_an_immediate_does_the_same() {
    let (target, mut taken) = (lanelaw_model::target("x86-sse2").unwrap(), 0);
    let words =
        [0, 0x7f, 0x80, 0x8000, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff, 1 << 32, !0x7fff_ffff, !0x8000_0000, !0u64];
    for long in (0..target.instructions.len()).map(InstructionId::new) {
        for (short, word) in shortened(target, long).into_iter().flat_map(|short| words.map(|word| (short, word))) {
            let Some(immediate) = short.immediate(&word.to_le_bytes()) else { continue };
            let [a, b] = [(long, word), (short.instruction, immediate)].map(|(id, value)| {
                run(target, id, &[number(target, Input::Address, 8), number(target, target[id].inputs[1], value)])
            });
            assert_eq!(a, b, "{:?} of {word:#x}", target[long]);
            taken += 1;
        }
    }
    // Of 64 bits, four words are no extension of their low half.
    assert_eq!(taken, 4 * words.len() - 4);
}

#[test]
fn a_reader_of_the_length_does_the_same_after_each_setter_of_a_family() {
    let (target, mut rng) = (lanelaw_model::target("rvv").unwrap(), fastrand::Rng::with_seed(0));
    let configuration = target.frame.configuration.as_ref().unwrap();
    for &reader in &configuration.reads_length {
        let (_, data) = target[reader].inputs.split_last().unwrap();
        let mut outcomes = Vec::new();
        for (family, length) in configuration.same_length.iter().flat_map(|it| [1, 3, 31].map(|length| (it, length))) {
            let data = Vec::from_iter(data.iter().map(|&input| random(target, input, &mut rng)));
            let after = |&setter: &InstructionId| {
                let inputs = Vec::from_iter(target[setter].inputs.iter().map(|&input| number(target, input, length)));
                let state = Bits::from_bytes(&run(target, setter, &inputs).0);
                (&target[setter].inputs, run(target, reader, &[&data[..], &[state]].concat()))
            };
            let all = Vec::from_iter(family.iter().map(after));
            for (inputs, outcome) in &all {
                assert_eq!(outcome, &all.iter().find(|it| it.0 == *inputs).unwrap().1, "{:?}", target[reader]);
            }
            outcomes.extend(all.into_iter().map(|it| it.1));
        }
        assert!(outcomes.iter().any(|it| *it != outcomes[0]), "{:?} never ran", target[reader]);
    }
}
