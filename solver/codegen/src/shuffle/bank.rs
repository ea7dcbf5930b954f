//! The classes of one register bank, as gathers see them: each goal is met in the narrowest class that holds it.

use std::sync::OnceLock;

use lanelaw_model::register::{ClassId, ClassKind};
use lanelaw_model::target::Target;

use super::catalog::Catalog;
use super::goal::{Goal, Pick};
use super::plan::Plan;
use super::split::{self, Split};
use super::{Byte, class_bytes};
use crate::select::Shelf;

pub(super) type Catalogs = Shelf<ClassId, Catalog>;

pub(super) struct Bank {
    catalogs: &'static Catalogs,
    /// With their sizes in bytes, the narrowest first.
    classes: Vec<(usize, ClassId, OnceLock<&'static Catalog>)>,
    /// No instruction of a narrower class than this is used.
    least_bytes: usize,
    finest_grain: OnceLock<usize>,
    crossing_grain: OnceLock<usize>,
}

impl Bank {
    /// The classes that a register of `class` can be read at.
    pub fn new(target: &Target, catalogs: &'static Catalogs, class: ClassId, least_bytes: usize) -> Self {
        let kin = |&other: &ClassId| {
            let (a, b) = (&target[class], &target[other]);
            other == class || (a.bank, a.span, ClassKind::Data) == (b.bank, b.span, b.kind)
        };
        let classes = (0..target.classes.len()).map(ClassId::new).filter(kin);
        let mut classes: Vec<_> = classes.map(|class| (class_bytes(target, class), class, OnceLock::new())).collect();
        classes.sort_by_key(|&(bytes, ..)| bytes);
        Bank { catalogs, classes, least_bytes, finest_grain: OnceLock::new(), crossing_grain: OnceLock::new() }
    }

    /// Between wide registers every step is wide, even one of which only the low part is used: the gathers of a value's
    /// other registers can then share it.
    pub fn least_bytes(target: &Target, source_class: ClassId, goal: &Goal) -> usize {
        class_bytes(target, source_class).min(goal.bytes().len().next_power_of_two())
    }

    fn holding(&self, bytes: usize) -> &(usize, ClassId, OnceLock<&'static Catalog>) {
        self.classes.iter().find(|class| class.0 >= bytes).expect("a goal fits the classes of its gather")
    }

    /// The size of the narrowest class that has this many bytes.
    pub fn bytes(&self, bytes: usize) -> usize {
        self.holding(bytes).0
    }

    /// The moves for registers of at least this many bytes.
    pub fn catalog(&self, bytes: usize) -> &'static Catalog {
        let (_, class, catalog) = self.holding(bytes.max(self.least_bytes));
        catalog.get_or_init(|| self.catalogs.get(class).expect("every class is listed"))
    }

    /// A source, zero or one instruction that meets the goal.
    pub fn direct(&self, goal: &Goal) -> Option<Plan> {
        if goal.picks().next().is_none() {
            return Some(Plan::zero(self.holding(goal.reach()).1));
        }
        goal.as_source().map(Plan::source).or_else(|| self.catalog(goal.reach()).one_instruction(goal))
    }

    /// See [`split::or`].
    pub fn or(&self, goal: &Goal, chosen: impl Fn(Pick) -> bool) -> Option<Split> {
        split::or(goal, self.catalog(goal.bytes().len()).moves.or.as_ref()?, chosen)
    }

    /// The size of the smallest elements that one instruction can swap between blocks as large as the narrowest class.
    /// There must be a wider class.
    pub fn crossing_grain(&self) -> usize {
        *self.crossing_grain.get_or_init(|| {
            let block = self.bytes(0);
            let byte = |size: usize, at: usize| Byte::of(0, if at % block < size { at ^ block } else { at });
            let swap = |size: usize| Goal::new((0..2 * block).map(|at| byte(size, at)).collect());
            let mut sizes = (0..block.ilog2()).map(|power| 1 << power);
            sizes.find(|&size| self.direct(&swap(size)).is_some()).unwrap_or(block)
        })
    }

    /// The size of the smallest elements of which one instruction can swap two.
    pub fn finest_grain(&self) -> usize {
        *self.finest_grain.get_or_init(|| {
            let swap = |size: usize| Goal::new((0..2 * size).map(|at| Byte::of(0, at ^ size)).collect());
            let mut sizes = (0..self.bytes(0).ilog2()).map(|power| 1 << power);
            sizes.find(|&size| self.direct(&swap(size)).is_some()).unwrap_or(self.bytes(0))
        })
    }
}
