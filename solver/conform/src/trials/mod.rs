//! The inputs that a test is run on, and what the semantics allows for each.

mod account;

use fastrand::Rng;
use lanelaw_spec::interpret::{Byte, Interpreter, Lane, Options, Reason, Scale};
use lanelaw_spec::ir::{Body, Intrinsic, Kind, Module, Operand, Transfer};
use lanelaw_spec::semantics::Addressing;
use lanelaw_spec::text::read;
use lanelaw_spec::types::{Element, Type};

use crate::random::{BUFFER_BYTES, Inputs, interesting};

pub const BUFFERS: [&str; 3] = ["out", "a", "b"];

/// After the last byte that a test names, where a store that is too wide would show.
const GUARD_BYTES: usize = 32;
/// Short vectors get more trials, so that each test sees about so many lanes.
const LANES: usize = 256;
const TRIALS: std::ops::RangeInclusive<usize> = 8..=32;
/// How many offsets are followed from a parameter. In a block that is never reached they may go round.
const OFFSETS: u32 = 16;
const STEPS: u64 = 500_000;
/// After so many runs that do not end within those, no more are tried.
const MOST_ENDLESS: usize = 2;

/// A load or a store at a place that the text shows.
struct Access {
    buffer: usize,
    offset: usize,
    ty: Type,
    stores: bool,
}

pub struct Trial {
    pub n: u32,
    pub before: [Vec<u8>; 3],
    pub after: [Vec<Byte>; 3],
}

/// Those on which a test's behaviour is defined. Each has the same number of bytes of each buffer.
pub struct Trials {
    pub all: Vec<Trial>,
    accesses: Vec<Access>,
    scale: Scale,
}

/// The buffer and the offset of a pointer that is a parameter plus so many bytes.
fn place(body: &Body, pointer: &Operand, depth: u32) -> Option<(usize, usize)> {
    let &Operand::Value(value) = pointer else { return None };
    let definition = body.instructions().find(|it| it.result == Some(value));
    match definition.map(|it| &it.kind) {
        None => Some((value.index(), 0)).filter(|place| place.0 < BUFFERS.len()),
        Some(Kind::GetElementPtr { ty: Type::Scalar(Element::Int(8)), base, indices, .. }) => {
            let ((buffer, offset), more) = (place(body, base, depth.checked_sub(1)?)?, indices.first()?.number()?);
            (more < BUFFER_BYTES as u128).then(|| (buffer, offset + more as usize))
        }
        _ => None,
    }
}

/// `None` for each that may fall anywhere.
fn accesses(module: &Module, entry: &str) -> Vec<Option<Access>> {
    let mut found = Vec::new();
    for function in &module.functions {
        let Some(Ok(body)) = &function.body else { continue };
        let at = |pointer, ty: &Type, stores| {
            let (buffer, offset) = place(body, pointer, OFFSETS).filter(|_| function.name == entry)?;
            Some(Access { buffer, offset, ty: ty.clone(), stores })
        };
        for instruction in body.instructions() {
            let result = || &body.values[instruction.result.expect("a load has a result").index()].ty;
            found.push(match &instruction.kind {
                Kind::Load { address, .. } => at(address, result(), false),
                Kind::Store { address, value, .. } => at(address, body.type_of(value), true),
                &Kind::Intrinsic {
                    intrinsic: Intrinsic::Transfer(Transfer { stores, addressing: Addressing::Unit, .. }),
                    ref operands,
                    ..
                } => at(
                    &operands[usize::from(stores)],
                    if stores { body.type_of(&operands[0]) } else { result() },
                    stores,
                ),
                Kind::Intrinsic { intrinsic: Intrinsic::Transfer(_) | Intrinsic::Bulk(_), .. } => None,
                _ => continue,
            });
        }
    }
    found
}

/// Beyond the edge values, floats come with few digits or very small, which is what shows a second rounding.
fn lane(rng: &mut Rng, element: Element) -> u128 {
    let Some(format) = element.format().filter(|_| rng.bool()) else { return interesting(rng, element) };
    let (fraction, one) = (format.fraction_bits(), format.one());
    let magnitude = match rng.u8(..3) {
        0 => one + (rng.u128(..16) << (fraction - 2)),
        1 => one + rng.u128(..4 << fraction),
        _ => rng.u128(..one / 2),
    };
    u128::from(rng.bool()) << (format.bits() - 1) | magnitude
}

impl Trials {
    pub fn new(module: &Module, entry: &str, scale: Scale, seed: u64) -> Trials {
        let (accesses, rng) = (accesses(module, entry), &mut Rng::with_seed(seed));
        let is_known = accesses.iter().all(Option::is_some);
        let mut trials = Trials { all: Vec::new(), accesses: accesses.into_iter().flatten().collect(), scale };
        let sizes = [0, 1, 2].map(|buffer| {
            let ends = trials
                .accesses
                .iter()
                .filter(|it| it.buffer == buffer)
                .map(|it| it.offset + scale.store_size(&it.ty) as usize);
            if is_known { (ends.max().unwrap_or(0) + GUARD_BYTES).min(BUFFER_BYTES) } else { BUFFER_BYTES }
        });
        let lanes = trials.accesses.iter().map(|it| scale.lanes(&it.ty)).max().filter(|_| is_known).unwrap_or(LANES);
        let wanted = (LANES / lanes.max(1)).clamp(*TRIALS.start(), *TRIALS.end());
        let noise = Inputs::new(seed);
        let tries = (0..2 * wanted).map(|number| {
            let (mut before, turn) = (noise.buffers.clone(), 16 * rng.usize(..BUFFER_BYTES / 16));
            before.iter_mut().zip(sizes).for_each(|(bytes, size)| {
                bytes.rotate_left(turn);
                bytes.truncate(size);
            });
            trials.fill(&mut before, rng, number % 4 == 3);
            expected(
                module,
                entry,
                scale,
                if number % 2 == 0 { rng.u32(1..=8) } else { interesting(rng, Element::Int(32)) as u32 },
                before,
            )
        });
        let mut endless = 0;
        let tries = tries.take_while(|trial| {
            endless += usize::from(matches!(trial, Err(Reason::Limit)));
            endless < MOST_ENDLESS
        });
        trials.all = tries.flatten().take(wanted).collect();
        trials
    }

    /// Keeps those that a process repeats. Its objects lie elsewhere, and its variables are not reset between calls.
    pub fn keep_repeatable(&mut self, module: &Module, entry: &str) {
        let mut moved = read(&format!("@conform_padding = constant [{BUFFER_BYTES} x i8] zeroinitializer"), None)
            .expect("it is valid");
        moved.globals.extend_from_slice(&module.globals);
        moved.functions.extend_from_slice(&module.functions);
        self.all.retain(|trial| {
            expected(&moved, entry, self.scale, trial.n, trial.before.clone()).is_ok_and(|it| it.after == trial.after)
        });
        if module.globals.iter().any(|global| !global.read_only && global.initializer.is_some()) {
            self.all.truncate(1);
        }
    }

    /// Gives each load lanes of its own type. `is_even` has nearly all of them alike, so that a mask may be all or nothing.
    fn fill(&self, buffers: &mut [Vec<u8>; 3], rng: &mut Rng, is_even: bool) {
        let mut earlier: Vec<(Element, u128)> = Vec::new();
        for Access { buffer, offset, ty, .. } in self.accesses.iter().filter(|it| !it.stores) {
            let elements = Vec::from_iter(self.scale.positions(ty).into_iter().map(|it| it.1));
            let (usual, odd) = (rng.u64(..), rng.usize(..=2 * elements.len()));
            let draw = |(index, &element): (usize, &Element)| match earlier.get(index) {
                _ if is_even && index != odd => (element, lane(&mut Rng::with_seed(usual), element)),
                Some(&same) if same.0 == element && rng.u8(..8) == 0 => same,
                _ => (element, lane(rng, element)),
            };
            earlier = elements.iter().enumerate().map(draw).collect();
            let bytes = self.scale.pack(ty, &Vec::from_iter(earlier.iter().map(|lane| Lane::exactly(lane.1))));
            buffers[*buffer].iter_mut().skip(*offset).zip(bytes).for_each(|(slot, byte)| *slot = byte.bits);
        }
    }

    /// Each trial as the driver reads it, for the entry of this number.
    pub fn records(&self, entry: usize) -> Vec<u8> {
        let record = |trial: &Trial| {
            let header = [entry as u32, trial.n].into_iter().chain(trial.before.iter().map(|bytes| bytes.len() as u32));
            Vec::from_iter(header.flat_map(u32::to_le_bytes).chain(trial.before.concat()))
        };
        self.all.iter().flat_map(record).collect()
    }

    /// Of the driver's answer.
    pub fn bytes(&self) -> usize {
        self.all.iter().flat_map(|trial| &trial.before).map(Vec::len).sum()
    }
}

/// A run that an open choice steers counts as undefined.
fn expected(module: &Module, entry: &str, scale: Scale, n: u32, before: [Vec<u8>; 3]) -> Result<Trial, Reason> {
    let mut interpreter = Interpreter::new(module, Options { vscale: scale.0, steps: STEPS });
    let pointers = before
        .each_ref()
        .map(|bytes| interpreter.buffer(bytes.iter().copied().map(Byte::exactly)).expect("the buffers are small"));
    let arguments = pointers.into_iter().chain([Lane::exactly(n.into())]).map(|lane| vec![lane]).collect();
    interpreter.call(module.function(entry).ok_or(Reason::Unsupported)?, arguments).map_err(|stop| stop.reason)?;
    interpreter.unsettled().map_or(Ok(()), |_| Err(Reason::Undefined))?;
    Ok(Trial { n, after: pointers.map(|pointer| interpreter.contents(pointer).to_vec()), before })
}
