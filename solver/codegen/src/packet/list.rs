//! Orders steps into packets by list scheduling. The step with the longest chain after it goes first.

use super::member::{Member, Packet};
use super::order::{Order, StepId, WINDOW};
use super::reader::Reader;

/// Plans one stretch of code after another.
pub(super) struct Planner<'a> {
    reader: &'a Reader<'a>,
    order: Order,
    /// By rank, the best last.
    ready: Vec<u32>,
    plan: Vec<(usize, bool)>,
}

impl<'a> Planner<'a> {
    pub fn new(reader: &'a Reader) -> Planner<'a> {
        let (ready, plan) = (Vec::with_capacity(WINDOW / 2), Vec::with_capacity(WINDOW / 2));
        Planner { reader, order: Order::new(reader), ready, plan }
    }

    /// The members in their new order, each with whether it joins the one before. None crosses one that leaves.
    pub fn plan(&mut self, members: &[Member]) -> &[(usize, bool)] {
        self.plan.clear();
        while let Some(next) = members.get(self.plan.len()) {
            let start = self.plan.len();
            match members[start..].iter().take(WINDOW).take_while(|member| !member.manner.leaves).count() {
                0 => self.plan.push((start, self.joins_last(members, next))),
                1 => self.plan.push((start, false)),
                length => {
                    self.order.connect(&members[start..][..length]);
                    self.fill(&members[start..][..length], start);
                }
            }
        }
        &self.plan
    }

    /// How many packets the members take, with a branch after them.
    pub fn count(&mut self, members: &[Member], branch: Option<&Member>) -> usize {
        let count = self.plan(members).iter().filter(|step| !step.1).count();
        count + usize::from(branch.is_some_and(|branch| !self.joins_last(members, branch)))
    }

    /// For each member of the latest plan, its packet, counted from one.
    pub fn numbers(&self) -> Vec<usize> {
        let (mut numbers, mut count) = (vec![0; self.plan.len()], 0);
        for &(index, joins) in &self.plan {
            count += usize::from(!joins);
            numbers[index] = count;
        }
        numbers
    }

    /// Whether a member fits the last packet that was planned.
    fn joins_last(&self, members: &[Member], member: &Member) -> bool {
        let last = self.plan.iter().rposition(|step| !step.1).map_or(&[][..], |first| &self.plan[first..]);
        member.fits_after(self.reader, last.iter().map(|step| &members[step.0]))
    }

    /// Fills one packet after another with the members from `start` on.
    #[inline(never)]
    fn fill(&mut self, members: &[Member], start: usize) {
        let Planner { reader, order: Order { steps, edges, .. }, ready, plan } = self;
        let rank = |height: u16, step: StepId| u32::from(height) << StepId::BITS | u32::from(!step);
        let free = steps[..members.len()].iter().enumerate().filter(|it| it.1.waiting == 0);
        free.for_each(|(index, step)| ready.push(rank(step.height, index as StepId)));
        ready.sort_unstable();
        let (edges, mut done) = (&edges[..], 0);
        while !ready.is_empty() {
            let mut packet = Packet::default();
            // A step that does not fit a packet does not fit a fuller one.
            let mut untried = ready.len();
            while let Some(place) = untried.checked_sub(1) {
                let index = usize::from(!(ready[place] as StepId));
                untried = place;
                if steps[index].earliest > done || !packet.admit(reader, &members[index]) {
                    steps[index].earliest = done + 1;
                    continue;
                }
                // Few are above it, and a call of `memmove` would take longer.
                (place + 1..ready.len()).for_each(|above| ready.swap(above - 1, above));
                ready.pop();
                plan.push((start + index, packet.count > 1));
                for &(follower, delay) in &edges[steps[index].followers.range()] {
                    let step = &mut steps[usize::from(follower)];
                    (step.earliest, step.waiting) = (step.earliest.max(done + u32::from(delay)), step.waiting - 1);
                    if step.waiting == 0 {
                        let place = insert(ready, rank(step.height, follower));
                        untried = untried.max(place) + 1;
                    }
                }
                if packet.is_full(reader) {
                    break;
                }
            }
            done += 1;
        }
    }
}

/// Keeps a list sorted, and gives the new number's place.
#[inline(always)]
fn insert(sorted: &mut Vec<u32>, number: u32) -> usize {
    let mut place = sorted.len();
    sorted.push(number);
    let sorted = &mut sorted[..=place];
    while place > 0 && sorted[place - 1] > number {
        sorted[place] = sorted[place - 1];
        place -= 1;
    }
    sorted[place] = number;
    place
}
