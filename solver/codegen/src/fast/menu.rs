//! The tables' rows fitted to the types at hand: the ways to make a node, with layouts as positions and plain costs.

use std::sync::{Arc, OnceLock};

use lanelaw_model::instruction::Cost;
use lanelaw_model::layout::Layout;
use lanelaw_model::register::ClassId;
use lanelaw_model::target::Target;
use smallvec::SmallVec;

use super::space::{Amount, Making, Space};
use super::tables::{Idiom, Screen, Sieve, Variant};
use crate::Memo;
use crate::select::{
    self, Catalog, Equation, Head, Held, Job, Kind, Method, Planner, Purpose, Row, Stored, Ty, Widths,
};
use crate::shuffle::Effort;
use crate::ssa::{Base, Memory, Object, Symbol};

/// The type of each operand, and whether it is constant.
pub type Operands = SmallVec<[(Ty, bool); 4]>;

#[derive(Default)]
pub struct Menu {
    pub costs: Vec<Amount>,
    /// For each way, the layout of its result, or 0 for an effect, and then those of the operands.
    pub layouts: Vec<u8>,
    pub ways: Vec<Way>,
    /// For a load, whose ways all take the address alike: what it costs to have the result in each layout, beyond the cheapest.
    pub spread: Option<Vec<Amount>>,
    /// Whether its idiom has no way at this type, whichever operands are constant.
    is_barren: bool,
}

pub enum Way {
    Listed(&'static Row),
    Offered(Method),
}

pub struct Menus {
    pub catalog: Catalog,
    tables: &'static Variant,
    spaces: Memo<Ty, Box<Space>>,
    sieves: Memo<Head, Arc<[Sieve; 2]>>,
    fitted: Memo<(Head, Ty), Box<Fitted>>,
    plain: Memo<(Kind, Ty, Operands, Widths, Purpose), Box<Menu>>,
}

/// What the tables have for one head, and the menus of its idioms at one type.
pub struct Fitted {
    idioms: &'static [Idiom],
    equations: &'static [(Screen, Stored<Equation>)],
    /// Of those two.
    sieves: Arc<[Sieve; 2]>,
    ty: Ty,
    menus: Vec<Chain>,
}

/// An idiom's menus so far, each for the operands that are constant in it.
#[derive(Default)]
struct Chain(OnceLock<Box<(u32, Menu, Chain)>>);

impl Fitted {
    /// With their numbers: the idioms that may match on operands of these traits, and may have a way at this type.
    pub fn idioms(&self, traits: [u64; 3]) -> impl Iterator<Item = (usize, &'static Idiom)> {
        let is_barren = |&index: &usize| self.menus[index].0.get().is_some_and(|first| first.1.is_barren);
        let passing = self.sieves[0].passing(traits).into_iter().map(usize::from);
        passing.filter(move |index| !is_barren(index)).map(|index| (index, &self.idioms[index]))
    }

    pub fn equations(&self, traits: [u64; 3]) -> impl Iterator<Item = &'static Equation> {
        let passing = self.sieves[1].passing(traits).into_iter().map(|index| &*self.equations[usize::from(index)].1);
        passing.filter(|equation| equation.wanted[usize::from(!self.ty.is_scalar())])
    }

    pub fn menu(&self, idiom: usize, constants: u32, make: impl Fn() -> Menu) -> &Menu {
        let mut chain = &self.menus[idiom];
        loop {
            let (own, menu, rest) = &**chain.0.get_or_init(|| Box::new((constants, make(), Chain::default())));
            if *own == constants {
                return menu;
            }
            chain = rest;
        }
    }
}

impl Menu {
    fn push(&mut self, cost: Amount, layouts: &[u8], way: Way) {
        self.costs.push(cost);
        self.layouts.extend(layouts);
        self.ways.push(way);
    }

    fn spread(&self, space: &Space, operands: usize) -> Option<Vec<Amount>> {
        let (ways, taken) = (self.layouts.chunks(1 + operands), self.layouts.get(1..=operands)?);
        ways.clone().all(|layouts| layouts[1..] == *taken).then(|| {
            let making = |(layouts, &cost): (&[u8], _)| Making { layout: layouts[0], cost, first: Default::default() };
            let mut had = vec![0.0; space.padded()];
            space.spread(&mut Vec::from_iter(ways.zip(&self.costs).map(making)), &mut had, 1.0);
            had
        })
    }
}

impl Menus {
    pub fn new(target: &'static Target, too_wide: Vec<ClassId>) -> Menus {
        let (tables, (spaces, sieves, fitted, plain)) = (Variant::built_in(target, &too_wide), Default::default());
        Menus {
            catalog: Catalog::new(target, too_wide, tables.moves.clone(), Effort::Quick),
            tables,
            spaces,
            sieves,
            fitted,
            plain,
        }
    }

    pub fn space(&self, ty: Ty) -> &Space {
        self.spaces.insert(ty, |_| Box::new(Space::new(self.catalog.target, self.tables, ty)))
    }

    pub fn fitted(&self, head: Head, ty: Ty) -> &Fitted {
        self.fitted.insert((head, ty), |_| {
            let (idioms, equations) =
                self.tables.operation(head).map_or_else(Default::default, |it| (&it.idioms[..], &it.equations[..]));
            let sieves = self.sieves.insert_cloned(head, |_| {
                Arc::new([Sieve::new(idioms.iter().map(|it| it.screen)), Sieve::new(equations.iter().map(|it| it.0))])
            });
            let menus = idioms.iter().map(|_| Chain::default()).collect();
            Box::new(Fitted { idioms, equations, sieves, ty, menus })
        })
    }

    pub fn idiom(&self, idiom: &'static Idiom, ty: Ty, operands: &Operands) -> Menu {
        let (forms, mut menu) = (&self.space(ty).forms, Menu { is_barren: true, ..Menu::default() });
        let spaces: SmallVec<[&Space; 4]> = operands.iter().map(|operand| self.space(operand.0)).collect();
        let mut layouts: SmallVec<[u8; 8]> = SmallVec::from_elem(0, 1 + operands.len());
        for (row, price) in idiom.rows.iter().filter(|(row, _)| row.reach.covers(ty.lanes)) {
            let mut fit = || {
                layouts[0] = row.result.map_or(Some(0), |it| forms.admitted_index(it))? as u8;
                menu.is_barren = false;
                let (all, mut more) = (row.reach.lanes.min, 0.0);
                for (&(index, layout), &constant) in row.operands.iter().zip(&price.constants) {
                    let (index, is_constant) = (usize::from(index), operands[usize::from(index)].1);
                    (!is_constant || !self.catalog.target.is_address(layout)).then_some(())?;
                    layouts[1 + index] = spaces[index].forms.index(layout)? as u8;
                    more += if is_constant { Amount::from(constant) } else { 0.0 };
                }
                Some(price.at(all, ty.lanes.min)? as Amount + more * ty.lanes.min.div_ceil(all) as Amount)
            };
            if let Some(cost) = fit() {
                menu.push(cost.max(0.0), &layouts, Way::Listed(row));
            }
        }
        menu
    }

    /// For a node that no pattern spells. A phi is taken to have one operand. Only a shuffle's cost may be a guess.
    pub fn plain(&self, kind: &Kind, ty: Ty, operands: Operands, widths: Widths, purpose: Purpose) -> &Menu {
        let (widths, purpose) =
            if matches!(kind, Kind::Shuffle(_)) { (widths, purpose) } else { (Widths::default(), Purpose::Price) };
        self.plain.insert((typical(kind), ty, operands, widths, purpose), |(kind, _, operands, ..)| {
            let (types, mut menu) = (Vec::from_iter(operands.iter().map(|operand| operand.0)), Menu::default());
            let spaces = Vec::from_iter([&ty].into_iter().chain(&types).map(|&ty| self.space(ty)));
            let forms =
                |ty| &spaces.iter().copied().find(|it| it.forms.ty == ty).unwrap_or_else(|| self.space(ty)).forms;
            for (result, method, layouts) in select::offers(&self.catalog, (kind, ty), &types, widths, forms) {
                let held = |(&(ty, is_constant), &layout): (&(Ty, bool), &Layout)| {
                    Held::typical(ty, layout, is_constant.then_some(0))
                };
                let operands: SmallVec<[Held; 4]> = operands.iter().zip(&layouts).map(held).collect();
                let all = [result].into_iter().chain(layouts.into_iter().map(Some)).zip(&spaces);
                let position = |(layout, space): (Option<Layout>, &&Space)| {
                    layout.map_or(Some(0), |it| Some(space.forms.index(it)? as u8))
                };
                let Some(positions) = all.map(position).collect::<Option<SmallVec<[u8; 8]>>>() else { continue };
                let job = Job { method: &method, constants: &[], ty, result, operands: &operands };
                if let Some(cost) = Planner::new(&self.catalog, purpose).cost(job) {
                    let handed: Cost = operands.iter().map(|held| Planner::handing_on(&method, held)).sum();
                    menu.push((cost + handed) as Amount, &positions, Way::Offered(method));
                }
            }
            let spread = matches!(kind, Kind::Load { .. }).then(|| menu.spread(spaces[0], operands.len())).flatten();
            Box::new(Menu { spread, ..menu })
        })
    }
}

/// The kind without what makes no difference to its ways and their costs.
fn typical(kind: &Kind) -> Kind {
    let anywhere = |memory: &Memory| Memory { object: Object::Unknown, ..*memory };
    match kind {
        Kind::Symbol(_) => Kind::Symbol(Symbol { name: String::new(), local: false }),
        Kind::Frame(..) => Kind::Frame(Base::Incoming, 0),
        Kind::Given(_, layout) => Kind::Given(0, *layout),
        Kind::Pass(_, layout) => Kind::Pass(0, *layout),
        Kind::Phi(_) => Kind::Phi(0),
        Kind::Load { memory, .. } => Kind::Load { memory: anywhere(memory), state: 0 },
        Kind::Store { memory, .. } => Kind::Store { memory: anywhere(memory), state: 0 },
        Kind::Across(goal, access) => Kind::Across(*goal, access.as_ref().map(|it| (anywhere(&it.0), 0))),
        other => other.clone(),
    }
}
