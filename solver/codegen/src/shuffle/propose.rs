//! Which splits are worth trying for a goal that no one instruction meets.

use rustc_hash::FxHashSet;

use super::bank::Bank;
use super::goal::{Goal, Pick, distinct};
use super::route::Route;
use super::split::{self, Split};

/// A family of more moves than this is not inverted: its members differ too little.
const INVERTED_FAMILY: usize = 64;
/// A family of at most this many moves is structural: whichever of them fits the goal simplifies it.
const STRUCTURAL_FAMILY: usize = 4;
/// How many moves of one family are tried as the first instruction.
const OPENINGS_PER_FAMILY: usize = 32;
/// How many of the openings for one set of bytes are followed up by more than one instruction.
const FOLLOWED_OPENINGS: usize = 3;
/// With more sources than this, only splits that halve them are tried.
const FEW_SOURCES: usize = 4;
/// With more displacements than this, shifting each into place is not worth an estimate.
const FEW_DISPLACEMENTS: usize = 3;

pub(super) struct Proposal {
    pub split: Split,
    /// Whether the split is worth an estimate even if one of its goals takes several instructions.
    pub promising: bool,
}

/// A few splits whose goals all have fewer sources, coarser grains, smaller blocks, fewer displacements or no zeros,
/// or are one extension from a coarser grain.
/// Following them ends, and ends in single instructions on any target that can shift, mask and join.
pub(super) fn safe(bank: &Bank, goal: &Goal) -> Vec<Split> {
    let sources = goal.sources();
    let splits = match sources.len() {
        1 if goal.grain() < bank.finest_grain() => too_fine(bank, goal),
        1 => vec![one_source(bank, goal)],
        _ => several_sources(bank, goal, &sources),
    };
    splits.into_iter().flatten().collect()
}

fn several_sources(bank: &Bank, goal: &Goal, sources: &[u16]) -> Vec<Option<Split>> {
    let half = sources.len().div_ceil(2);
    let early = |pick: Pick| sources[..half].contains(&pick.source);
    let halves = |split: &Split| split.goals().all(|part| part.sources().len() <= half);
    let (packing, halving) = (pack(bank, goal).filter(halves), || structural(bank, goal).find(halves));
    if sources.len() > FEW_SOURCES {
        return vec![packing.or_else(halving).or_else(|| bank.or(goal, early))];
    }
    let pair: Vec<Pick> = goal.picks().filter(|pick| sources[..2].contains(&pick.source)).collect();
    vec![packing, halving(), openings(bank, goal, &pair).next(), blend(bank, goal, early), bank.or(goal, early)]
}

fn one_source(bank: &Bank, goal: &Goal) -> Option<Split> {
    // A target that can put any byte anywhere in a block clears bytes at the same time.
    if goal.has_zeros() && (bank.finest_grain() > 1 || goal.displacements().len() == 1 && goal.block() < goal.reach()) {
        return split::clear_last(goal);
    }
    let (block, size) = (goal.block() / 2, goal.grain());
    let turns = split::by_turns(goal, 2 * block).filter(|split| split.goals().all(|part| bank.direct(part).is_some()));
    let routes = || grains(block, 2 * size).map(|grain| Route { block, grain, keep_offsets: true, temporaries: 1 });
    turns
        .or_else(|| over_many_blocks(bank, goal))
        .or_else(|| routes().find_map(|route| route.across_then_within(goal)))
        .or_else(|| bank.or(goal, |pick| (pick.at ^ pick.index) & block == 0))
        .or_else(|| by_displacement(bank, goal))
}

/// For bytes that travel further than to the next block: one permute brings each to its own block. If a block needs
/// more grains than it can hold, its halves are made apart.
fn over_many_blocks(bank: &Bank, goal: &Goal) -> Option<Split> {
    let block = Some(bank.bytes(0)).filter(|block| goal.block() > 2 * block)?;
    let route = |grain| Route { block, grain, keep_offsets: true, temporaries: 1 }.across_then_within(goal);
    grains(block, bank.crossing_grain())
        .filter_map(route)
        .find(|split| split.goals().all(|part| bank.direct(part).is_some()))
        .or_else(|| bank.or(goal, |pick| pick.at & (block / 2) == 0))
}

/// For elements that the target cannot permute: they ride in larger ones, or are shifted into place.
fn too_fine(bank: &Bank, goal: &Goal) -> Vec<Option<Split>> {
    let size = goal.grain();
    let riding = structural(bank, goal)
        .find(|split| matches!(split, Split::Last(_, operands) if operands.len() == 1 && operands[0].grain() > size))
        .or_else(|| bank.or(goal, |pick| pick.at & size == 0));
    let riding = riding.or_else(|| bank.or(goal, |pick| pick.index & size == 0));
    let few = goal.displacements().len() <= FEW_DISPLACEMENTS || riding.is_none();
    let widened = || extend_halves(bank, goal).or_else(|| pack(bank, goal));
    vec![if few { by_displacement(bank, goal) } else { widened() }, riding]
}

/// Extends the low and the high half of each source into a register each.
fn extend_halves(bank: &Bank, goal: &Goal) -> Option<Split> {
    let per_half = bank.bytes(goal.reach()) / 2 / goal.grain();
    split::extend_first(goal, goal.grain(), |element| (element / per_half, element % per_half))
}

/// Ends with a pack, if the goal's elements, or the zeros between them, may be too small to permute.
fn pack(bank: &Bank, goal: &Goal) -> Option<Split> {
    let lane = Some(bank.finest_grain()).filter(|&lane| goal.grain() < lane || goal.has_zeros())?;
    let firsts = bank.catalog(goal.bytes().len()).moves.families.iter().filter_map(|family| family.first());
    firsts.filter(|one| one.narrows == Some(lane)).find_map(|one| split::invert(goal, one))
}

fn by_displacement(bank: &Bank, goal: &Goal) -> Option<Split> {
    let displacements = goal.displacements();
    let early = &displacements[..displacements.len() / 2];
    bank.or(goal, |pick| early.contains(&pick.displacement())).or_else(|| split::clear_last(goal))
}

/// The splits that come from the goal's own shape, and those that end with a given move. Of two that cost the same,
/// the earlier wins; it is the likelier to share steps with the other registers of a transpose or an interleave.
pub(super) fn from_shape(bank: &Bank, goal: &Goal) -> Vec<Proposal> {
    let (size, sources) = (goal.grain(), goal.sources());
    let mut splits = Vec::new();
    let mut blocks = vec![goal.block() / 2];
    if size < bank.finest_grain() {
        blocks.push(2 * size);
        splits.push(extend_halves(bank, goal));
        splits.push(split::extend_first(goal, size, |element| (element % 2, element / 2)));
    }
    let crosses = goal.block() > bank.bytes(0);
    blocks.extend(crosses.then(|| bank.bytes(0)));
    for block in distinct(blocks) {
        let finest = if crosses && block == bank.bytes(0) { bank.crossing_grain().min(block / 4) } else { block / 4 };
        for grain in grains(block, size.max(finest)) {
            for keep_offsets in [false, true].into_iter().take(1 + usize::from(grain < block || sources.len() == 1)) {
                let route = Route { block, grain, keep_offsets, temporaries: if grain == block { 4 } else { 2 } };
                splits.extend([route.within_then_across(goal), route.across_then_within(goal)]);
                if grain > size && grain < block {
                    splits.push(Route { temporaries: 1, ..route }.sort_within(goal));
                }
            }
        }
    }
    splits.extend([split::clear_last(goal), split::overlay(goal)]);
    splits.extend(merges(bank, goal, &sources));
    let shaped = splits.into_iter().flatten().map(|split| Proposal { split, promising: true });
    inversions(bank, goal).chain(shaped).collect()
}

/// Makes two sets of the bytes apart and merges them.
fn merges(bank: &Bank, goal: &Goal, sources: &[u16]) -> Vec<Option<Split>> {
    let mut splits = Vec::new();
    let mut merge = |chosen: &dyn Fn(Pick) -> bool| splits.extend([blend(bank, goal, chosen), bank.or(goal, chosen)]);
    if sources.len() > 1 {
        merge(&|pick| sources[..sources.len() / 2].contains(&pick.source));
    }
    if (3..=FEW_SOURCES).contains(&sources.len()) {
        sources[1..].iter().for_each(|&source| merge(&|pick| pick.source == source));
    }
    let (block, size) = (goal.block() / 2, goal.grain());
    merge(&|pick| (pick.at ^ pick.index) & block == 0);
    if size < bank.finest_grain() {
        merge(&|pick| (pick.at ^ pick.index) & size == 0);
    }
    let group = |pick: Pick| (pick.source, pick.displacement());
    if let Some(commonest) =
        goal.picks().map(group).max_by_key(|&key| goal.picks().filter(|&p| group(p) == key).count())
    {
        merge(&|pick| group(pick) == commonest);
    }
    splits
}

/// A blend, if one instruction does the selecting.
fn blend(bank: &Bank, goal: &Goal, chosen: impl Fn(Pick) -> bool) -> Option<Split> {
    split::blend(goal, chosen).filter(|split| split.goals().take(1).all(|rest| bank.direct(rest).is_some()))
}

fn structural<'a>(bank: &Bank, goal: &'a Goal) -> impl Iterator<Item = Split> + use<'a> {
    let families = bank.catalog(goal.bytes().len()).moves.families.iter();
    let moves = families.filter(|family| family.len() <= STRUCTURAL_FAMILY).flatten();
    moves
        .filter(|one| one.narrows.is_none() && one.code.sequence.steps.len() == 1)
        .filter_map(|one| split::invert(goal, one))
}

fn inversions<'a>(bank: &Bank, goal: &'a Goal) -> impl Iterator<Item = Proposal> + use<'a> {
    let families = bank.catalog(goal.bytes().len()).moves.families.iter();
    let (size, demands) = (goal.grain(), goal.demands());
    families.filter(|family| family.len() <= INVERTED_FAMILY).flat_map(move |family| {
        family.iter().filter_map(|one| split::invert(goal, one)).map(move |split| {
            let promising = match split.goals().collect::<Vec<_>>()[..] {
                [only] => only.grain() > size || only.demands() < demands,
                ref both => family.len() <= STRUCTURAL_FAMILY || both.iter().any(|part| part.as_source().is_some()),
            };
            Proposal { split, promising }
        })
    })
}

/// The splits that begin with one move, which brings some of the bytes together or nearer to their places.
pub(super) fn from_sources(bank: &Bank, goal: &Goal) -> Vec<Proposal> {
    let sources = goal.sources();
    let mut sets: Vec<Vec<Pick>> = Vec::new();
    if sources.len() == 1 {
        sets.push(goal.picks().collect());
    } else if sources.len() <= FEW_SOURCES {
        for (position, &a) in sources.iter().enumerate() {
            let with = |&b: &u16| goal.picks().filter(|pick| [a, b].contains(&pick.source)).collect();
            sets.extend(sources[position + 1..].iter().map(with));
        }
        // Instructions such as `shufps` take each half of a block from one operand.
        let half = bank.bytes(0) / 2;
        let halves = [0, half].map(|which| goal.picks().filter(|pick| pick.at & half == which).collect::<Vec<_>>());
        let mixed = |set: &Vec<Pick>| distinct(set.iter().map(|pick| pick.source)).len() == 2;
        sets.extend(halves.into_iter().filter(mixed));
    }
    let mut proposals = Vec::new();
    for set in sets {
        let mut seen = FxHashSet::default();
        let mut splits: Vec<Split> =
            openings(bank, goal, &set).filter(|split| seen.insert(split.goals().next().cloned())).collect();
        splits.sort_by_cached_key(|split| split.goals().next().map(disorder));
        let ranked = splits.into_iter().enumerate();
        proposals.extend(ranked.map(|(rank, split)| Proposal { split, promising: rank < FOLLOWED_OPENINGS }));
    }
    proposals
}

/// Grows with the work that is left.
fn disorder(goal: &Goal) -> (usize, usize) {
    (goal.block() / goal.grain(), goal.displacements().len())
}

/// The splits that begin with a move that keeps all the picked bytes, which have one source or two.
fn openings<'a>(bank: &Bank, goal: &'a Goal, picks: &'a [Pick]) -> impl Iterator<Item = Split> + use<'a> {
    let catalog = bank.catalog(goal.reach());
    let mut sources = distinct(picks.iter().map(|pick| pick.source));
    sources.sort_unstable();
    let (a, b) = (sources[0], sources[sources.len() - 1]);
    distinct([[a, b], [b, a]]).into_iter().flat_map(move |operands| {
        let mut tried = vec![0; catalog.moves.families.len()];
        let moves = catalog.keeping(picks, operands).filter(move |&(family, _)| {
            tried[family] += 1;
            tried[family] <= OPENINGS_PER_FAMILY
        });
        moves.filter_map(move |(_, first)| split::begin(goal, picks, first, operands))
    })
}

/// The powers of two from `largest` down to `smallest`.
fn grains(largest: usize, smallest: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(largest), |grain| Some(grain / 2)).take_while(move |&grain| grain >= smallest)
}
