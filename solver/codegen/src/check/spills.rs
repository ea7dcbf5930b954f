//! The facts of all cells of spills. A block changes few of them, so the states of a function's blocks share the rest.

use std::rc::Rc;

use super::state::{List, Lists};

/// How many bits of a cell's number each level of pages takes.
const BITS: u32 = 4;
const WIDTH: usize = 1 << BITS;

/// A tree of pages, with all cells at one depth.
#[derive(Clone)]
pub(super) struct Spills {
    root: Link,
    /// How many levels lie above that of the cells.
    height: u32,
}

/// `None` where no cell has a fact.
type Link = Option<Rc<Page>>;

#[derive(Clone)]
enum Page {
    Cells([List; WIDTH]),
    Pages([Link; WIDTH]),
}

fn place(cell: usize, level: u32) -> usize {
    (cell >> (BITS * level)) % WIDTH
}

impl Spills {
    pub fn new(cells: usize) -> Spills {
        Spills { root: None, height: cells.saturating_sub(1).checked_ilog2().unwrap_or(0) / BITS }
    }

    #[inline]
    pub fn get(&self, cell: usize) -> &List {
        let (mut link, mut level) = (&self.root, self.height);
        loop {
            match link.as_deref() {
                None => return &List::EMPTY,
                Some(Page::Cells(cells)) => return &cells[place(cell, 0)],
                Some(Page::Pages(pages)) => (link, level) = (&pages[place(cell, level)], level - 1),
            }
        }
    }

    pub fn set(&mut self, cell: usize, list: List) {
        let (mut link, mut level) = (&mut self.root, self.height);
        loop {
            let empty = || if level == 0 { Page::Cells(Default::default()) } else { Page::Pages(Default::default()) };
            match Rc::make_mut(link.get_or_insert_with(|| empty().into())) {
                Page::Cells(cells) => return cells[place(cell, 0)] = list,
                Page::Pages(pages) => (link, level) = (&mut pages[place(cell, level)], level - 1),
            }
        }
    }

    /// Keeps what the others say too, and tells whether that is less than before.
    pub fn meet(&mut self, others: &Spills, lists: &mut Lists) -> bool {
        lessened(&self.root, &others.root, lists).map(|root| self.root = root).is_some()
    }
}

/// What both say, if that is not all that the first does.
fn lessened(own: &Link, other: &Link, lists: &mut Lists) -> Option<Link> {
    let (own, other) = (own.as_ref()?, other.as_ref());
    if other.is_some_and(|other| Rc::ptr_eq(own, other)) {
        return None;
    }
    let page = match (&**own, other.map(|other| &**other)) {
        (Page::Cells(own), Some(Page::Cells(others))) => {
            let cells = std::array::from_fn(|at| lists.common(own[at], others[at]));
            (cells != *own).then(|| (cells != [List::EMPTY; WIDTH]).then_some(Page::Cells(cells)))?
        }
        (Page::Pages(own), Some(Page::Pages(others))) => {
            let mut pages: Option<[Link; WIDTH]> = None;
            for at in 0..WIDTH {
                if let Some(less) = lessened(&own[at], &others[at], lists) {
                    pages.get_or_insert_with(|| own.clone())[at] = less;
                }
            }
            Some(pages?).filter(|pages| pages.iter().any(Option::is_some)).map(Page::Pages)
        }
        _ => None,
    };
    Some(page.map(Rc::new))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::state::Fact;
    use crate::ssa::Value;

    #[test]
    fn cells_are_apart_and_a_meet_keeps_those_that_agree() {
        let list = |number: usize| List::of(Fact { value: Value::new(number), unit: 0, bits: 32 });
        for count in [1, 16, 17, 256, 257, 5000] {
            let (mut own, lists) = (Spills::new(count), &mut Lists::default());
            (0..count).for_each(|cell| own.set(cell, list(cell)));
            let mut others = own.clone();
            assert!(!own.meet(&others, lists));
            let differs = |cell: &usize| cell.is_multiple_of(7) || (256..600).contains(cell);
            (0..count).filter(differs).for_each(|cell| others.set(cell, list(cell + 1)));
            assert!(own.meet(&others, lists) && !own.meet(&others, lists));
            assert!((0..count).all(|cell| *own.get(cell) == if differs(&cell) { List::EMPTY } else { list(cell) }));
            own.meet(&Spills::new(count), lists);
            assert!((0..count).all(|cell| *own.get(cell) == List::EMPTY));
        }
    }
}
