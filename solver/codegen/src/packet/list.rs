//! Orders steps into packets by list scheduling. The step with the longest chain after it goes first.

use std::ops::Range;

use lanelaw_model::packet::Packets;
use lanelaw_model::target::Target;

use super::member::{Member, Packet};
use crate::units::{Numbering, UNITS, Units, members as units_in};

/// Nothing moves further than this, which keeps the work linear.
const WINDOW: usize = 256;

/// Plans one stretch of code after another.
pub(super) struct Planner<'a> {
    packets: &'a Packets,
    pointer_bits: u32,
    stack_pointer: Units,
    steps: Vec<Step>,
    /// A later step, and how many packets at least must part the two.
    edges: Vec<(u16, u16)>,
    /// A step that reads a unit, and the link of the next that does.
    links: Vec<(u16, Option<u16>)>,
    /// The later steps that touch memory or move the stack: the plain loads, and the others.
    accesses: [Vec<u16>; 2],
    /// By rank.
    ready: Vec<u32>,
    order: Vec<(usize, bool)>,
}

#[derive(Clone, Default)]
struct Step {
    /// In [`Planner::edges`].
    followers: Range<usize>,
    height: u16,
    /// How many earlier steps it has yet to wait for, and the first packet that it may then be in.
    waiting: u16,
    earliest: u16,
    /// The latest step that it was found to follow.
    follows: Option<u16>,
}

/// Of the later steps that use a unit, only those up to the next write of it matter: the rest follow that one.
#[derive(Clone, Copy, Default)]
struct NextUsers {
    writer: Option<u16>,
    /// In [`Planner::links`].
    readers: Option<u16>,
}

impl<'a> Planner<'a> {
    pub fn new(target: &'a Target, packets: &'a Packets) -> Planner<'a> {
        Planner {
            packets,
            pointer_bits: target.pointer_bits,
            stack_pointer: Numbering::new(target).set(&[target.frame.stack.pointer]),
            steps: Vec::with_capacity(WINDOW / 2),
            edges: Vec::with_capacity(2 * WINDOW),
            links: Vec::with_capacity(2 * WINDOW),
            accesses: Default::default(),
            ready: Vec::with_capacity(WINDOW / 2),
            order: Vec::with_capacity(WINDOW / 2),
        }
    }

    /// The members in their new order, each with whether it joins the one before. None crosses one that leaves.
    pub fn plan(&mut self, members: &[Member]) -> &[(usize, bool)] {
        self.order.clear();
        while let Some(next) = members.get(self.order.len()) {
            let start = self.order.len();
            match members[start..].iter().take(WINDOW).take_while(|member| !member.leaves).count() {
                0 => self.order.push((start, self.joins_last(members, next))),
                1 => self.order.push((start, false)),
                length => {
                    self.connect(&members[start..][..length]);
                    self.fill(&members[start..][..length], start);
                }
            }
        }
        &self.order
    }

    /// How many packets the members take, with a branch after them.
    pub fn count(&mut self, members: &[Member], branch: Option<&Member>) -> usize {
        let count = self.plan(members).iter().filter(|step| !step.1).count();
        count + usize::from(branch.is_some_and(|branch| !self.joins_last(members, branch)))
    }

    /// Whether a member fits the last packet that was planned.
    fn joins_last(&self, members: &[Member], member: &Member) -> bool {
        let last = self.order.iter().rposition(|step| !step.1).map_or(&[][..], |first| &self.order[first..]);
        member.fits_after(self.packets, last.iter().map(|step| &members[step.0]))
    }

    /// How many packets at least must part a step from a later one, if they have an order.
    #[inline]
    fn delay(&self, a: &Member, b: &Member) -> Option<u16> {
        if a.writes & b.writes != 0 || b.accesses && self.is_in_the_way(a, b) {
            Some(1)
        } else if a.writes & b.reads != 0 {
            Some(u16::from(b.way_to_read(a).is_none()))
        } else {
            (a.reads & b.writes != 0 || a.accesses && self.moves_stack(b)).then_some(0)
        }
    }

    /// Whether an access must wait for an earlier step, whatever registers they use.
    #[inline(always)]
    fn is_in_the_way(&self, step: &Member, access: &Member) -> bool {
        // Memory below the stack pointer may change at any time.
        self.moves_stack(step)
            || step.touch.zip(access.touch).is_some_and(|(x, y)| {
                x.memory.volatile && y.memory.volatile || (x.stores || y.stores) && x.may_overlap(y, self.pointer_bits)
            })
    }

    #[inline]
    fn moves_stack(&self, member: &Member) -> bool {
        member.writes & self.stack_pointer != 0
    }

    /// Finds the steps that must follow each.
    #[inline(never)]
    fn connect(&mut self, members: &[Member]) {
        self.steps.clear();
        self.steps.resize(members.len(), Step::default());
        self.edges.clear();
        self.links.clear();
        self.accesses.iter_mut().for_each(Vec::clear);
        let mut next_users = [NextUsers::default(); UNITS];
        for (member, first) in members.iter().zip(0..members.len() as u16).rev() {
            let start = self.edges.len();
            if member.accesses || self.moves_stack(member) {
                self.connect_access(members, first);
            }
            for unit in units_in(member.writes) {
                let later = std::mem::replace(&mut next_users[unit], NextUsers { writer: Some(first), readers: None });
                let mut link = later.readers;
                while let Some((reader, next)) = link.map(|link| self.links[usize::from(link)]) {
                    self.follow(members, first, reader);
                    link = next;
                }
                later.writer.into_iter().for_each(|writer| self.follow(members, first, writer));
            }
            for unit in units_in(member.reads & !member.writes) {
                let later = &mut next_users[unit];
                self.links.push((first, later.readers.replace(self.links.len() as u16)));
                later.writer.into_iter().for_each(|writer| self.follow(members, first, writer));
            }
            self.steps[usize::from(first)].followers = start..self.edges.len();
        }
    }

    /// Orders that only registers give are left to [`NextUsers`].
    fn connect_access(&mut self, members: &[Member], first: u16) {
        let member = &members[usize::from(first)];
        let is_plain = !self.moves_stack(member) && member.touch.is_none_or(|it| !it.stores && !it.memory.volatile);
        for kind in usize::from(is_plain)..self.accesses.len() {
            let accesses = std::mem::take(&mut self.accesses[kind]);
            for &second in &accesses {
                let later = &members[usize::from(second)];
                if self.moves_stack(later) || self.is_in_the_way(member, later) {
                    self.follow(members, first, second);
                }
            }
            self.accesses[kind] = accesses;
        }
        self.accesses[usize::from(!is_plain)].push(first);
    }

    #[inline(always)]
    fn follow(&mut self, members: &[Member], first: u16, second: u16) {
        if self.steps[usize::from(second)].follows.replace(first) != Some(first) {
            self.add_edge(members, first, second);
        }
    }

    #[inline(never)]
    fn add_edge(&mut self, members: &[Member], first: u16, second: u16) {
        let (a, b) = (usize::from(first), usize::from(second));
        if let Some(delay) = self.delay(&members[a], &members[b]) {
            self.steps[a].height = self.steps[a].height.max(self.steps[b].height + delay);
            self.steps[b].waiting += 1;
            self.edges.push((second, delay));
        }
    }

    /// Fills one packet after another with the members from `start` on.
    fn fill(&mut self, members: &[Member], start: usize) {
        let Planner { packets, steps, edges, ready, order, .. } = self;
        let (steps, edges) = (&mut steps[..members.len()], &edges[..]);
        let rank = |height: u16, index: u16| u32::from(!height) << u16::BITS | u32::from(index);
        ready
            .extend(steps.iter().zip(0..).filter(|it| it.0.waiting == 0).map(|(step, index)| rank(step.height, index)));
        ready.sort_unstable();
        let mut done = 0;
        while !ready.is_empty() {
            let mut packet = Packet::default();
            // A step that does not fit a packet does not fit a fuller one.
            let mut tried = 0;
            while let Some(index) = ready.get(tried).map(|&rank| usize::from(rank as u16)) {
                if steps[index].earliest > done || !packet.admit(packets, &members[index]) {
                    (steps[index].earliest, tried) = (steps[index].earliest.max(done + 1), tried + 1);
                    continue;
                }
                ready.remove(tried);
                order.push((start + index, packet.count > 1));
                for &(follower, delay) in &edges[steps[index].followers.clone()] {
                    let step = &mut steps[usize::from(follower)];
                    (step.earliest, step.waiting) = (step.earliest.max(done + delay), step.waiting - 1);
                    if step.waiting == 0 {
                        let (own, mut place) = (rank(step.height, follower), ready.len());
                        ready.push(own);
                        while place > 0 && ready[place - 1] > own {
                            ready.swap(place - 1, place);
                            place -= 1;
                        }
                        tried = tried.min(place);
                    }
                }
                if packet.is_full(packets) {
                    break;
                }
            }
            done += 1;
        }
    }
}
