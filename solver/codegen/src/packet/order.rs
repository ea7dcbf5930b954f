//! Finds which steps of a stretch of code must follow which, and how long a chain comes after each.

use super::member::Member;
use super::reader::Reader;
use crate::code::Span;
use crate::touch::Touch;
use crate::units::{UNITS, Units, members as units_in};

/// A step, by its place in the stretch.
pub(super) type StepId = u8;

/// Nothing moves further than this, which keeps the work linear.
pub(super) const WINDOW: usize = 1 << StepId::BITS;

/// That of one stretch after another.
pub(super) struct Order {
    pointer_bits: u32,
    stack_pointer: Units,
    pub steps: [Step; WINDOW],
    /// A later step, and how many packets at least must part the two. A pair may have several.
    pub edges: Vec<(StepId, u8)>,
    /// A step that reads a unit, and the link of the next that does. The first ends every list.
    links: Vec<(StepId, u16)>,
    /// The later steps that touch memory: the plain loads, and the others.
    touches: [Vec<(StepId, Touch)>; 2],
}

#[derive(Clone, Copy, Default)]
pub(super) struct Step {
    /// In [`Order::edges`].
    pub followers: Span,
    pub height: u16,
    /// How many edges it has yet to wait for, and the first packet that it may then be in.
    pub waiting: u16,
    pub earliest: u32,
}

/// Of the later steps that use a unit, only those up to the next write of it matter: the rest follow that one.
#[derive(Clone, Copy, Default)]
struct NextUsers {
    writer: Option<StepId>,
    /// In [`Order::links`].
    readers: u16,
}

impl Order {
    pub fn new(reader: &Reader) -> Order {
        Order {
            pointer_bits: reader.target.pointer_bits,
            stack_pointer: reader.units.set(&[reader.target.frame.stack.pointer]),
            steps: [Step::default(); WINDOW],
            edges: Vec::with_capacity(4 * WINDOW),
            links: Vec::with_capacity(2 * WINDOW),
            touches: [(); 2].map(|()| Vec::with_capacity(WINDOW / 8)),
        }
    }

    /// There are no more members than [`WINDOW`].
    #[inline(never)]
    pub fn connect(&mut self, members: &[Member]) {
        let Order { pointer_bits, stack_pointer, steps, edges, links, touches } = self;
        edges.clear();
        links.clear();
        links.push((0, 0));
        touches.iter_mut().for_each(Vec::clear);
        let (mut next_users, mut next_move) = ([NextUsers::default(); UNITS], None);
        for place in (0..members.len()).rev() {
            let member = &members[place];
            let (first, start, mut height) = (place as StepId, edges.len(), 0);
            let mut follow = |second: StepId, delay: u8| {
                let step = &mut steps[usize::from(second)];
                (height, step.waiting) = (u16::max(height, step.height + u16::from(delay)), step.waiting + 1);
                edges.push((second, delay));
            };
            // Memory below the stack pointer may change at any time, so no access crosses a move of that.
            if member.writes & *stack_pointer != 0 {
                let end = next_move.replace(first).map_or(members.len(), usize::from);
                let accesses = (place + 1..end).filter(|&later| members[later].manner.accesses);
                accesses.for_each(|later| follow(later as StepId, 1));
            } else if let Some(later) = next_move.filter(|_| member.manner.accesses) {
                follow(later, 0);
            }
            if let Some(touch) = member.touch.filter(|_| member.manner.accesses) {
                let is_plain = !touch.stores && !touch.memory.volatile;
                for kind in &touches[usize::from(is_plain)..] {
                    for (later, _) in kind.iter().filter(|it| is_in_the_way(touch, &it.1, *pointer_bits)) {
                        follow(*later, 1);
                    }
                }
                touches[usize::from(!is_plain)].push((first, *touch));
            }
            for unit in units_in(member.writes) {
                let later = std::mem::replace(&mut next_users[unit], NextUsers { writer: Some(first), readers: 0 });
                let mut link = later.readers;
                while link != 0 {
                    let reader;
                    (reader, link) = links[usize::from(link)];
                    follow(reader, members[usize::from(reader)].way_to_read(member).is_none().into());
                }
                later.writer.into_iter().for_each(|writer| follow(writer, 1));
            }
            for unit in units_in(member.reads & !member.writes) {
                let later = &mut next_users[unit];
                links.push((first, std::mem::replace(&mut later.readers, links.len() as u16)));
                later.writer.into_iter().for_each(|writer| follow(writer, 0));
            }
            steps[usize::from(first)] =
                Step { followers: Span::new(start..edges.len()), height, waiting: 0, earliest: 0 };
        }
    }
}

/// Whether an access must wait for an earlier one, whatever registers they use.
#[inline(always)]
fn is_in_the_way(a: &Touch, b: &Touch, pointer_bits: u32) -> bool {
    (a.stores || b.stores) && a.may_overlap(b, pointer_bits) || a.memory.volatile && b.memory.volatile
}
