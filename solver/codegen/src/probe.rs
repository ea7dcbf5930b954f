//! Runs an instruction's definition while compiling, to learn what it does.

use lanelaw_model::instruction::{Effect, Input, InstructionId, Machine};
use lanelaw_model::target::Target;
use lanelaw_spec::term::{Bits, Term, scope};

/// A machine whose memory holds known bits at address 0. It is used within a [`scope`].
#[derive(Clone)]
pub(crate) struct Probe {
    vscale: u32,
    memory: Bits,
    /// If there is one, all that is unspecified is made of it.
    unknown: Option<Term>,
    /// Whether what ran stored, loaded from elsewhere, or may have trapped or jumped.
    pub disturbed: bool,
}

impl Probe {
    pub fn new(vscale: u32, memory: Bits) -> Probe {
        Probe { vscale, memory, unknown: None, disturbed: false }
    }

    /// It leaves the same wherever bits are unspecified, so that two runs can be compared.
    pub fn repeating(self) -> Probe {
        Probe { unknown: Some(Term::variable(u128::BITS)), ..self }
    }
}

impl Machine for Probe {
    fn load(&mut self, address: Term, bytes: u32) -> Bits {
        match address.value().and_then(|address| u16::try_from(address).ok()).map(u32::from) {
            Some(start) if (start + bytes) * 8 <= self.memory.width() => self.memory.slice(start * 8, bytes * 8),
            _ => {
                self.disturbed = true;
                Bits::filled(bytes * 8, Term::variable)
            }
        }
    }

    fn store(&mut self, _: Term, _: &Bits) {
        self.disturbed = true;
    }

    fn unspecified(&mut self, width: u32) -> Term {
        self.unknown.map_or_else(|| Term::variable(width), |unknown| unknown.trunc(width))
    }

    fn trap_if(&mut self, condition: Term) {
        self.disturbed |= condition != Term::FALSE;
    }

    fn branch_if(&mut self, condition: Term) {
        self.disturbed |= condition != Term::FALSE;
    }

    fn vscale(&self) -> u32 {
        self.vscale
    }
}

/// How many of the lowest bytes of an instruction's output are just the bytes at its address, which is its only input.
pub(crate) fn plain_bytes(target: &Target, load: InstructionId) -> u32 {
    let instruction = &target[load];
    let (Effect::Loads(access), [Input::Address], [1]) =
        (&instruction.effect, &instruction.inputs[..], &target.vscales[..])
    else {
        return 0;
    };
    scope(|| {
        let bytes: Vec<Term> = (0..access.bytes).map(|_| Term::variable(8)).collect();
        let mut probe = Probe::new(1, bytes.iter().copied().collect());
        let output = (instruction.meaning)(&mut probe, &[Bits::zeros(target.pointer_bits)]);
        output.lanes(8).iter().zip(&bytes).take_while(|(got, byte)| got == byte && !probe.disturbed).count() as u32
    })
}

/// If an instruction only repeats the lowest bytes of its one input all over its output, how many they are.
pub(crate) fn spread_bytes(target: &Target, id: InstructionId) -> Option<u32> {
    let ([input @ Input::Register { memory: Some(access), .. }], Effect::None) =
        (&target[id].inputs[..], &target[id].effect)
    else {
        return None;
    };
    scope(|| {
        let bytes: Vec<Term> = (0..target.input_bits(*input).min / 8).map(|_| Term::variable(8)).collect();
        let output = (target[id].meaning)(&mut Probe::new(1, Bits::default()), &[bytes.iter().copied().collect()]);
        let (output, lane) = (output.lanes(8), bytes.get(..access.bytes as usize)?);
        (output.len() > lane.len() && output.chunks(lane.len()).all(|made| made == lane)).then_some(access.bytes)
    })
}

/// The lowest byte that an instruction without inputs gives at the shortest vector length, if that is known.
pub(crate) fn first_byte(target: &Target, id: InstructionId) -> Option<u8> {
    scope(|| {
        (target[id].meaning)(&mut Probe::new(target.vscales[0], Bits::default()), &[]).to_bytes()?.first().copied()
    })
}

/// Whether an instruction gives just the address that is its only input.
pub(crate) fn gives_address(target: &Target, id: InstructionId) -> bool {
    let is_of_one_address = target[id].inputs == [Input::Address] && target[id].effect == Effect::None;
    is_of_one_address && {
        let address = Term::variable(target.pointer_bits);
        (target[id].meaning)(&mut Probe::new(1, Bits::default()), &[address.into()]).pieces() == [address]
    }
}
