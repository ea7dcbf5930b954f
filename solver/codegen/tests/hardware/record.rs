//! The whole state of a processor as bytes, which a driver loads before an instruction and saves after it.
//!
//! A record holds the number of a stub, the outcome, each bank of registers, and a window of memory. The driver keeps
//! it where nothing is mapped after it, so that an access past the window faults.

use std::ops::Range;

use lanelaw_model::register::{ClassId, Register};
use lanelaw_model::target::Target;
use lanelaw_spec::term::{Bits, Term};

use crate::bench::Driver;

/// The section that ends with the record.
pub const SECTION: Range<u64> = 0x2000_0000..0x2001_0000;

/// Every part of a record is aligned for any vector.
const ALIGN: usize = 128;

const STUB: Range<usize> = 0..4;
const OUTCOME: Range<usize> = 4..8;

/// Where the registers and the memory begin.
pub const STATE: usize = ALIGN;

/// How an instruction ended. A fault is its signal's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome(u32);

impl Outcome {
    pub const RAN_ON: Outcome = Outcome(0);
    pub const TAKEN: Outcome = Outcome(1);
    pub const ILLEGAL: Outcome = Outcome(4);
    pub const TRAPPED: Outcome = Outcome(8);

    pub fn of(record: &[u8]) -> Outcome {
        Outcome(u32::from_le_bytes(record[OUTCOME].try_into().unwrap()))
    }

    pub fn write(self, record: &mut [u8]) {
        record[OUTCOME].copy_from_slice(&self.0.to_le_bytes());
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match *self {
            Outcome::RAN_ON => f.write_str("ran on"),
            Outcome::TAKEN => f.write_str("branched"),
            Outcome::ILLEGAL => f.write_str("was illegal"),
            Outcome::TRAPPED => f.write_str("trapped"),
            Outcome(signal) => write!(f, "faulted with signal {signal}"),
        }
    }
}

pub fn set_stub(record: &mut [u8], stub: usize) {
    record[STUB].copy_from_slice(&(stub as u32).to_le_bytes());
}

struct BankPlace {
    start: usize,
    /// The bytes of one unit.
    stride: usize,
    /// Whether each bit has a byte to itself, for registers that no instruction stores.
    spread: bool,
}

/// Where everything is in a record.
pub struct Layout<'a> {
    pub target: &'a Target,
    pub vscale: u32,
    banks: Vec<BankPlace>,
    boxed_classes: &'static [&'static str],
    /// The last part of the record.
    pub window: Range<usize>,
}

impl<'a> Layout<'a> {
    pub fn new(target: &'a Target, vscale: u32, driver: &Driver) -> Layout<'a> {
        let (mut banks, mut start) = (Vec::new(), STATE);
        for bank in &target.banks {
            let (bits, spread) = (bank.unit_bits.at(vscale) as usize, driver.spread_banks.contains(&bank.name));
            let stride = if spread { bits } else { bits / 8 };
            banks.push(BankPlace { start, stride, spread });
            start += (stride * usize::from(bank.units)).next_multiple_of(ALIGN);
        }
        let widest = target.classes.iter().map(|class| class.bits.at(vscale) as usize / 8).max().unwrap_or(0);
        let window = start..start + (2 * widest).next_multiple_of(ALIGN);
        Layout { target, vscale, banks, boxed_classes: driver.boxed_classes, window }
    }

    pub fn bytes(&self) -> usize {
        self.window.end
    }

    /// The address of a byte of the record, in the driver.
    pub fn address(&self, offset: usize) -> u64 {
        SECTION.end - (self.bytes() - offset) as u64
    }

    /// Assembly that gives a driver its symbols and its section.
    pub fn symbols(&self) -> String {
        let mut symbols = vec![
            ("RECORD".to_string(), self.address(0)),
            ("RECORD_BYTES".into(), self.bytes() as u64),
            ("STUB".into(), self.address(STUB.start)),
            ("OUTCOME".into(), self.address(OUTCOME.start)),
            ("TAKEN".into(), Outcome::TAKEN.0.into()),
        ];
        for (index, bank) in self.banks.iter().enumerate() {
            symbols.push((format!("BANK{index}"), self.address(bank.start)));
            symbols.push((format!("BANK{index}_STRIDE"), bank.stride as u64));
        }
        let lines: String = symbols.iter().map(|(name, value)| format!(".set {name}, {value}\n")).collect();
        format!("{lines}.section .record, \"aw\", @nobits\n.skip {}\n", SECTION.end - SECTION.start)
    }

    /// Makes any bytes a well-formed record.
    pub fn settle(&self, record: &mut [u8]) {
        Outcome::RAN_ON.write(record);
        for (place, bank) in self.banks.iter().zip(&self.target.banks).filter(|(place, _)| place.spread) {
            record[place.start..][..place.stride * usize::from(bank.units)].iter_mut().for_each(|byte| *byte &= 1);
        }
    }

    pub fn width(&self, class: ClassId) -> u32 {
        self.target[class].bits.at(self.vscale)
    }

    /// The bits of one unit of a register's bank.
    pub fn unit_width(&self, register: Register) -> u32 {
        self.target.banks[register.bank.index()].unit_bits.at(self.vscale)
    }

    /// A value of a class, with the ones that the class keeps above it, if any.
    pub fn boxed(&self, class: ClassId, register: Register, bits: Bits) -> Bits {
        if !self.boxed_classes.contains(&self.target[class].name) {
            return bits;
        }
        let spare = self.unit_width(register) - bits.width();
        bits.then(!Term::constant(spare, 0))
    }

    fn start(&self, register: Register) -> (usize, bool) {
        let bank = &self.banks[register.bank.index()];
        (bank.start + bank.stride * usize::from(register.unit), bank.spread)
    }

    pub fn read(&self, record: &[u8], register: Register, width: u32) -> Bits {
        match self.start(register) {
            (start, true) => record[start..][..width as usize].iter().map(|&bit| Term::from(bit != 0)).collect(),
            (start, false) => from_bytes(&record[start..][..width as usize / 8]),
        }
    }

    pub fn write(&self, record: &mut [u8], register: Register, bits: &Bits) {
        let (start, spread) = self.start(register);
        for (byte, lane) in record[start..].iter_mut().zip(bits.lanes(if spread { 1 } else { 8 })) {
            *byte = lane.value().expect("constant inputs give a constant") as u8;
        }
    }

    /// The name of the register, or of the window, that holds a byte, and all of its bytes.
    pub fn part(&self, offset: usize) -> (String, Range<usize>) {
        if self.window.contains(&offset) {
            return ("memory".into(), self.window.clone());
        }
        let index = self.banks.iter().rposition(|bank| bank.start <= offset).expect("the header is compared apart");
        let BankPlace { start, stride, .. } = self.banks[index];
        let unit = (offset - start) / stride;
        let start = start + unit * stride;
        (format!("{} register {unit}", self.target.banks[index].name), start..start + stride)
    }
}

/// As [`Bits::from_bytes`], in fewer pieces.
pub fn from_bytes(bytes: &[u8]) -> Bits {
    let word = |bytes: &[u8]| bytes.iter().rfold(0, |high, &byte| high << 8 | u128::from(byte));
    bytes.chunks(8).map(|piece| Term::constant(8 * piece.len() as u32, word(piece))).collect()
}
