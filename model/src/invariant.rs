//! What holds each time that a loop's header is reached. The compiler writes it as comments, and the verifier checks it.
//!
//! ```text
//! # invariant of loop
//! #   holds ymm1 as ymm, 8 x i1 in 32 sign, part 0 of member 0 of found
//! #   holds frame+32 as gpr, 1 x i32 in 64 any, part 0 of member 0 of i
//! #   has run r7 = addasl(r1,r5,#7)
//! ```

use std::fmt::Write;

use lanelaw_spec::types::Count;

use crate::frame::decimal;
use crate::layout::{Fill, Layout, Order};
use crate::program::Op;
use crate::register::Register;
use crate::target::Target;

/// Names are escaped, as by [`str::escape_default`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invariant {
    /// The source's name for the header.
    pub block: String,
    pub facts: Vec<(Home, Part)>,
    /// Steps whose results are in place, so that running them would change nothing. The printer writes these, and the
    /// reader keeps them as text, in [`crate::assembly::Assembly::ahead`].
    pub ahead: Vec<Op>,
    /// The places in its block of the steps that start the next round. If there are any, the invariant holds once the
    /// others have run. The printer marks them, and the reader lists them in [`crate::assembly::Assembly::begun`].
    pub begun: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Register(Register),
    /// Spilled, so many bytes and so many scalable units above the stack pointer.
    Frame {
        bytes: i64,
        units: i64,
    },
}

/// One register's worth of a phi.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub value: String,
    /// Which of the value's scalars and vectors.
    pub member: usize,
    /// The member's bits are read as elements of this width.
    pub bits: u32,
    pub layout: Layout,
    pub number: usize,
}

pub const OPENING: &str = "invariant of ";
pub const FACT: &str = "holds ";
pub const AHEAD: &str = "has run ";
pub const BEGUN: &str = "/* next */";

impl Invariant {
    pub fn write(&self, text: &mut String, target: &Target) {
        let comment = target.frame.syntax.comment;
        text.extend([comment, " ", OPENING, &self.block, "\n"]);
        for (home, Part { value, member, bits, layout, number }) in &self.facts {
            let (class, Layout { lanes, lane_bits, fill, .. }) = (&target[layout.class], layout);
            text.extend([comment, "   ", FACT]);
            match *home {
                Home::Register(register) => text.write_str(&class.names[usize::from(register.unit)]),
                Home::Frame { bytes, units: 0 } => write!(text, "frame{bytes:+}"),
                Home::Frame { bytes, units } => write!(text, "frame{bytes:+} and {units} units"),
            }
            .expect("strings grow");
            let mut then = |words: &[&str], number: usize| {
                words.iter().for_each(|word| text.push_str(word));
                decimal(text, number);
            };
            then(&[" as ", class.name, if lanes.scalable { ", vscale x " } else { ", " }], lanes.min as usize);
            then(&[" x i"], *bits as usize);
            then(&[" in "], *lane_bits as usize);
            then(&[" ", fill.name(), if layout.order == Order::Apart { " apart, part " } else { ", part " }], *number);
            then(&[" of member "], *member);
            text.extend([" of ", value, "\n"]);
        }
    }
}

/// Reads what follows [`FACT`].
pub fn read_fact(text: &str, target: &Target) -> Option<(Home, Part)> {
    let [place, held, whose] = <[&str; 3]>::try_from(Vec::from_iter(text.splitn(3, ", "))).ok()?;
    let (home, class) = place.split_once(" as ")?;
    let class = target.class_named(class)?;
    let home = match home.strip_prefix("frame") {
        Some(offset) => {
            let (bytes, units) =
                offset.strip_suffix(" units").map_or(Some((offset, "0")), |it| it.split_once(" and "))?;
            Home::Frame { bytes: bytes.parse::<i32>().ok()?.into(), units: units.parse::<i32>().ok()?.into() }
        }
        None => {
            let unit = target[class].names.iter().position(|name| name == home)? as u8;
            let register = Register { bank: target[class].bank, unit };
            unit.is_multiple_of(target[class].span).then_some(Home::Register(register))?
        }
    };

    let (scalable, held) = held.strip_prefix("vscale x ").map_or((false, held), |rest| (true, rest));
    let (order, held) = held.strip_suffix(" apart").map_or((Order::InOrder, held), |rest| (Order::Apart, rest));
    let [lanes, "x", bits, "in", lane_bits, fill] = Vec::from_iter(held.split(' '))[..] else { return None };
    let (lanes, bits) = (Count { min: lanes.parse().ok()?, scalable }, bits.strip_prefix('i')?.parse().ok()?);
    let fill = Fill::ALL.into_iter().find(|it| it.name() == fill)?;
    let layout = Layout { class, lanes, lane_bits: lane_bits.parse().ok()?, fill, order };
    let is_known = |other: &Layout| Layout { class: target.general(class), ..layout } == *other;
    (bits > 0 && target.layouts(bits).iter().any(is_known) && !target.is_address(layout)).then_some(())?;

    let ["part", number, "of", "member", member, "of", value] = Vec::from_iter(whose.splitn(7, ' '))[..] else {
        return None;
    };
    Some((home, Part { value: value.into(), member: member.parse().ok()?, bits, layout, number: number.parse().ok()? }))
}
