//! A function that is left passes values as llc does. So then must those on the other side of its calls.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use lanelaw_codegen::legal::Legal;
use lanelaw_spec::diagnostic::Diagnostic;
use lanelaw_spec::ir::{Function, Module};
use lanelaw_spec::types::Type;

use super::Plan;
use super::crossing::{Crossing, crossings};

/// Where callers and a callee meet.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Meeting {
    Name(String),
    /// A call through a pointer or an alias may reach any function of its types.
    Types(Vec<Type>),
}

/// Those of one signature. `names` are of all the functions.
fn meetings_of(crossing: &Crossing, names: &BTreeSet<&str>) -> impl Iterator<Item = Meeting> + use<> {
    let name = crossing.name.clone().filter(|name| names.contains(&**name)).map(Meeting::Name);
    let types = (crossing.is_own || name.is_none()).then(|| Meeting::Types(crossing.types()));
    name.into_iter().chain(types)
}

/// The functions that pass vectors in a call, and those of the module that such a call may reach.
pub fn exchanging_vectors(module: &Module) -> HashSet<&str> {
    let names = BTreeSet::from_iter(module.functions.iter().map(|function| &*function.name));
    let all =
        module.functions.iter().flat_map(|function| crossings(function).into_iter().map(move |it| (function, it)));
    let all = Vec::from_iter(all.filter(|(_, crossing)| crossing.has_vectors()));
    let called = all.iter().filter(|(_, crossing)| !crossing.is_own).flat_map(|(_, it)| meetings_of(it, &names));
    let called = HashSet::<Meeting>::from_iter(called);
    let meeting = all.iter().filter(|(_, crossing)| meetings_of(crossing, &names).any(|it| called.contains(&it)));
    meeting.map(|(function, _)| &*function.name).collect()
}

/// Takes out of `rewritten` those that would no longer agree with one that is left, and says why.
pub fn keep_agreement<'m>(
    module: &'m Module,
    plans: &BTreeMap<&'m str, Plan<'m>>,
    rewritten: &mut HashMap<&'m str, Legal>,
) -> Vec<(&'m Function, Diagnostic)> {
    let names = BTreeSet::from_iter(module.functions.iter().map(|function| &*function.name));
    // Each meeting's callees and callers, and each function's meetings with the side that it is on.
    let (mut sides, mut meetings) = (HashMap::<Meeting, [Vec<&Function>; 2]>::new(), HashMap::<&str, Vec<_>>::new());
    let defined = || module.functions.iter().filter(|function| function.body.is_some());
    for function in defined() {
        for crossing in crossings(function) {
            if plans.get(&*function.name).is_some_and(|plan| crossing.misplaced(plan.abis).is_none()) {
                continue;
            }
            for meeting in meetings_of(&crossing, &names) {
                let side = usize::from(!crossing.is_own);
                sides.entry(meeting.clone()).or_default()[side].push(function);
                meetings.entry(&function.name).or_default().push((meeting, side));
            }
        }
    }
    let mut work = Vec::from_iter(defined().map(|it| &*it.name).filter(|name| !rewritten.contains_key(name)));
    let mut left = Vec::new();
    while let Some(name) = work.pop() {
        for (meeting, side) in meetings.remove(name).into_iter().flatten() {
            let others = sides.get_mut(&meeting).map(|sides| std::mem::take(&mut sides[1 - side]));
            for other in others.into_iter().flatten().filter(|other| rewritten.remove(&*other.name).is_some()) {
                let cause = format!("it must agree with @{name}, which is left too");
                left.push((other, Diagnostic::unsupported(other.position, cause)));
                work.push(&other.name);
            }
        }
    }
    left
}
