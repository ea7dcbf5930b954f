//! The tables' rows fitted to the types at hand: the ways to make a node, with layouts as positions and plain costs.

use std::sync::{Arc, OnceLock};

use lanelaw_model::register::ClassId;
use lanelaw_model::target::Target;
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Count;
use serde::de::DeserializeOwned;
use smallvec::SmallVec;

use super::costs::Amount;
use super::offered::{self, Offered};
use super::space::Space;
use super::tables::{Cases, Equation, Idiom, Listed, MOST_OPERANDS, Screen, Variant};
use crate::Memo;
use crate::select::{Catalog, Head, Kind, Method, Proviso, Purpose, Recognizer, Stored, Ty, Widths};
use crate::shuffle::Effort;
use crate::units::members;

/// The type of each operand, and whether it is constant.
pub type Operands = SmallVec<[(Ty, bool); 4]>;

#[derive(Clone)]
pub struct Menu {
    /// The cheapest first.
    pub ways: Arc<[Way]>,
    pub origins: Origins,
    /// Whether some costs are only bounds, to which [`Menus::surplus`] must be added.
    pub is_bounded: bool,
    pub spread: Option<Spread>,
}

/// For a load or what the ABI gives, whose ways all take their operands alike.
#[derive(Clone)]
pub struct Spread {
    pub cheapest: Amount,
    /// What it costs beyond that to have it, and then to make it, in each layout.
    pub both: Arc<[Amount]>,
}

#[derive(Clone, Copy)]
pub struct Way {
    pub cost: Amount,
    /// That of its result, or 0 for an effect, and then those of the operands. [`Menu::operand`] knows any further ones.
    pub layouts: [u8; 1 + MOST_OPERANDS],
    /// Among the origins. Of two ways that come to the same, the lesser wins.
    pub number: u32,
}

#[derive(Clone)]
pub enum Origins {
    /// A way's number has its case above [`ROW_BITS`] for its row.
    Listed(&'static Idiom, Count),
    Offered(Arc<Offered>),
}

const ROW_BITS: u32 = 24;

/// What the tables have for one head and type that may match on some operands.
pub struct Shortlist {
    pub space: Arc<Space>,
    pub idioms: Box<[Entry]>,
    pub equations: Box<[&'static Equation]>,
}

pub struct Entry {
    /// `None` if the pattern is the operation alone, on any operands.
    pub recognizer: Option<&'static Recognizer>,
    idiom: &'static Idiom,
    /// The menu that was first asked for, and for which constants. Most entries are never asked for another.
    first: OnceLock<(Fit, Menu, SmallVec<[u64; 2]>)>,
}

/// A bit for each operand that is constant, and the cases that admit the pattern's own constants.
type Fit = (u32, Cases);

/// What the menu of a node that no pattern spells depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Order {
    pub kind: Kind,
    pub ty: Ty,
    /// A phi is taken to have one.
    pub operands: Operands,
    pub widths: Widths,
    pub purpose: Purpose,
}

pub struct Menus {
    pub catalog: Catalog,
    tables: &'static Variant,
    spaces: Memo<Ty, Arc<Space>>,
    /// By the traits of the operands.
    shortlists: Memo<(Head, Ty, [u64; 3]), Shortlist>,
    /// By an idiom's address.
    fitted: Memo<(usize, Ty, Fit), Menu>,
    plain: Memo<Order, Menu>,
}

impl Way {
    #[inline]
    pub fn result(&self) -> usize {
        self.layouts[0].into()
    }
}

impl Menu {
    pub fn new(mut ways: Vec<Way>, origins: Origins) -> Menu {
        ways.sort_unstable_by_key(|way| (way.cost.to_bits(), way.number));
        Menu { ways: ways.into(), origins, is_bounded: false, spread: None }
    }

    /// The layout that a way takes an operand in.
    #[inline]
    pub fn operand(&self, way: &Way, index: usize) -> usize {
        match &self.origins {
            Origins::Offered(offered) if index >= MOST_OPERANDS => offered.further(way)[index - MOST_OPERANDS].into(),
            _ => way.layouts[1 + index].into(),
        }
    }

    /// A way's method. If that is a pattern's, also which operands it takes, and how it reads the constants.
    pub fn recipe(&self, way: &Way) -> (&Method, Option<(&[u8], &Proviso)>) {
        match &self.origins {
            Origins::Listed(idiom, lanes) => {
                let case = &idiom.cases[(way.number >> ROW_BITS) as usize];
                let recipe = &*case.rows.like(*lanes)[(way.number % (1 << ROW_BITS)) as usize].recipe;
                (&recipe.method, Some((&recipe.operands, &case.proviso)))
            }
            Origins::Offered(offered) => (offered.method(way), None),
        }
    }
}

impl Menus {
    pub fn new(target: &'static Target, too_wide: Vec<ClassId>) -> Menus {
        let (tables, (spaces, shortlists, fitted, plain)) = (Variant::built_in(target, &too_wide), Default::default());
        let catalog = Catalog::new(target, too_wide, tables.moves.clone(), Effort::Quick);
        Menus { catalog, tables, spaces, shortlists, fitted, plain }
    }

    pub fn space(&self, ty: Ty) -> &Arc<Space> {
        self.spaces.get(&ty, || Space::new(self.catalog.target, self.tables, ty).into())
    }

    pub fn shortlist(&self, head: Head, ty: Ty, traits: [u64; 3]) -> &Shortlist {
        self.shortlists.get(&(head, ty, traits), || {
            let (idioms, equations) =
                self.tables.operation(head).map_or_else(Default::default, |it| (&it.idioms[..], &it.equations[..]));
            let entry = |idiom: &'static Idiom| Entry {
                recognizer: Some(&idiom.recognizer).filter(|it| !it.is_plain()),
                idiom,
                first: OnceLock::new(),
            };
            Shortlist {
                space: self.space(ty).clone(),
                idioms: passing(idioms, traits).map(entry).collect(),
                equations: passing(equations, traits).filter(|it| it.wanted[usize::from(!ty.is_scalar())]).collect(),
            }
        })
    }

    /// `known` has a bit for each operand that is constant, and `constants` are those that the pattern itself takes. An
    /// effect has no layout of its own.
    #[inline]
    pub fn idiom<'m>(
        &'m self,
        entry: &'m Entry,
        (ty, is_effect): (Ty, bool),
        (known, constants): (u32, &[Term]),
        operands: impl Fn() -> Operands,
    ) -> &'m Menu {
        let (idiom, lanes) = (entry.idiom, || constants.iter().map(|it| it.value().unwrap_or(0) as u64));
        let find = |fit: Fit| {
            let key = (std::ptr::from_ref(idiom).addr(), ty, fit);
            self.fitted.get(&key, || self.fit((idiom, fit.1), ty, is_effect, &operands()))
        };
        let (first, menu, usual) = entry.first.get_or_init(|| {
            let fit = (known, idiom.cases_for(constants));
            (fit, find(fit).clone(), lanes().collect())
        });
        let cases = if lanes().eq(usual.iter().copied()) { first.1 } else { idiom.cases_for(constants) };
        if *first == (known, cases) { menu } else { find((known, cases)) }
    }

    fn fit(&self, (idiom, cases): (&'static Idiom, Cases), ty: Ty, is_effect: bool, operands: &[(Ty, bool)]) -> Menu {
        let (target, own) = (self.catalog.target, self.space(ty));
        let spaces: SmallVec<[&Space; 4]> = operands.iter().map(|operand| &**self.space(operand.0)).collect();
        let way = |(row, number): (&Listed, u32)| {
            let (mut layouts, mut more) = ([0; 1 + MOST_OPERANDS], 0);
            if !is_effect {
                layouts[0] = own.position(row.layouts[0]).filter(|&at| own.forms.is_admitted(at.into()))?;
            }
            for (index, (space, &(_, is_constant))) in spaces.iter().zip(operands).enumerate() {
                let at = space.position(row.layouts[1 + index])?;
                layouts[1 + index] = at;
                if is_constant {
                    (!target.is_address(space.forms.layouts[usize::from(at)])).then_some(())?;
                    more += i32::from(row.price.constants[index]) * ty.lanes.min.div_ceil(row.reach.lanes.min) as i32;
                }
            }
            Some(Way { cost: row.cost(ty.lanes.min)?.saturating_add_signed(more) as Amount, layouts, number })
        };
        let mut ways = Vec::new();
        for case in members(cases.into()) {
            let rows = idiom.cases[case].rows.like(ty.lanes);
            ways.reserve(rows.len());
            let numbered = rows.iter().zip((case as u32) << ROW_BITS..);
            ways.extend(numbered.filter(|it| it.0.reach.covers(ty.lanes)).filter_map(way));
        }
        // The rows of one case were sifted when they were derived.
        if cases.count_ones() > 1 {
            ways.sort_unstable_by_key(|way| (u64::from_le_bytes(way.layouts), way.cost.to_bits(), way.number));
            ways.dedup_by_key(|way| way.layouts);
        }
        Menu::new(ways, Origins::Listed(idiom, ty.lanes))
    }

    /// For a node that no pattern spells.
    pub fn plain(&self, order: Order) -> &Menu {
        self.plain.get(&order, || offered::menu(self, &order))
    }

    /// How much more a way costs than its menu says. For a shuffle that may be a guess, unless it is to be exact.
    #[inline]
    pub fn surplus(&self, menu: &Menu, way: &Way, is_exact: bool) -> Amount {
        match &menu.origins {
            Origins::Offered(offered) if menu.is_bounded => offered.surplus(self, way, is_exact),
            _ => 0.0,
        }
    }
}

fn passing<T: DeserializeOwned>(all: &[(Screen, Stored<T>)], traits: [u64; 3]) -> impl Iterator<Item = &T> {
    all.iter().filter(move |entry| entry.0.passes(traits)).map(|entry| &*entry.1)
}
