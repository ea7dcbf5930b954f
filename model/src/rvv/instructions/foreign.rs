//! What only other compilers use: a few more instructions, and each vector instruction under a mask or a policy that
//! leaves lanes undisturbed.

use std::rc::Rc;

use lanelaw_spec::term::Term;

use super::configuration::{self, Configuration};
use super::{vector_integer, vector_moves};
use crate::define::Table;
use crate::instruction::{Constraint, Input, Instruction};
use crate::rvv::registers::{CLEAR_OF_MASK, GROUPS, V0, VCONFIG, X};
use crate::target::Target;
use crate::vectorwise::{Action, Active, Lanes, Stretch};

/// How the names start of those that have no masked form, or one whose mask does more than disable lanes of the result.
const UNMASKED: [&str; 11] =
    ["vcpop", "vmv.", "vfmv.", "vred", "vfred", "vslideup", "vl", "vmerge", "vfmerge", "vfirst", "vcompress"];

pub(in crate::rvv) fn all(target: &Target) -> Vec<Instruction> {
    let mut table = Table::default();
    let upper = table.define("lui", "lui {out}, {0}").takes([Input::Immediate { bits: 20, signed: false }]);
    upper.gives(X).means(|_, x| x[0].term().concat(Term::constant(12, 0)).sext(64).into());
    configuration::define_foreign(&mut table, target.vscales[0]);
    vector_moves::define_foreign(&mut table);
    vector_integer::define_foreign(&mut table);
    for plain in Vec::from_iter(target.instructions.iter().chain(&table.0).cloned()) {
        let has_mask = !UNMASKED.iter().any(|start| plain.name.starts_with(start)) && !plain.name.ends_with(".mm");
        [false, true]
            .into_iter()
            .take(1 + usize::from(has_mask))
            .for_each(|masked| _ = onto(&mut table, target, &plain, masked));
    }
    table.0
}

/// An instruction with the old contents of its result as one more input, and then a mask if it is `masked`.
///
/// Without a mask it traps in the states in which it would say no more than the plain one.
fn onto(table: &mut Table, target: &Target, plain: &Instruction, masked: bool) -> Option<()> {
    let (definition, output) = (plain.vectorwise.clone()?, plain.output?);
    let state = plain.inputs.iter().position(|&input| input == Input::register(VCONFIG))?;
    let size = GROUPS.iter().position(|group| group.0 == target.general(output.class))?;
    // These copy between groups of two sizes, or several fields, or have their old contents already.
    let is_partial = plain.name.starts_with("vmv.v.v.")
        || plain.name.starts_with("vlseg")
        || plain.name == "vlm.v.m1"
        || plain.name.ends_with(".keep")
        || plain.name.ends_with(".where");
    let gives_mask = plain.name.ends_with(".mm") || ["vms", "vmf"].iter().any(|start| plain.name.starts_with(start));
    (!is_partial && (masked || !gives_mask)).then_some(())?;

    let (class, mut inputs) =
        (if masked && !gives_mask { CLEAR_OF_MASK[size] } else { output.class }, plain.inputs.clone());
    for input in inputs.iter_mut().filter(|_| masked) {
        let size = GROUPS.iter().position(|group| *input == Input::register(group.0));
        *input = size.map_or(*input, |size| Input::register(CLEAR_OF_MASK[size]));
    }
    let old = if let Constraint::Tied(input) = output.constraint { input } else { inputs.len() };
    inputs.resize(inputs.len().max(old + 1), Input::register(class));
    inputs[old] = Input::register(class);
    let mask = inputs.len();
    inputs.extend(masked.then_some(Input::Register { class: GROUPS[0].0, fixed: Some(V0), memory: None }));
    let syntax = if masked { format!("{}, {{{mask}}}.t", plain.syntax) } else { plain.syntax.clone() };
    let (slides, has_mask) = (plain.name.starts_with("vslideup"), masked || plain.name.contains(".masked"));

    let draft =
        table.define(format!("{}.onto", plain.name), syntax).takes(inputs).gives_at(class, Constraint::Tied(old));
    let draft = draft.effect(plain.effect.clone()).scatters(plain.scatters).apart(plain.apart);
    draft.vectorwise(target[class].bits, move |lanes| {
        let Some(state) = Configuration::read(lanes.word(state)) else { return Action::Trap };
        let (keeps_body, keeps_tail) = (slides || has_mask && state.keeps_masked, state.keeps_tail && !gives_mask);
        let Action::Vector(Stretch { bits, active: Active { length, enabled }, lane }) = definition(lanes) else {
            return Action::Trap;
        };
        if !masked && !keeps_body && !keeps_tail {
            return Action::Trap;
        }
        let enabled = move |lanes: &mut dyn Lanes, i| {
            enabled(lanes, i) & if masked { lanes.lane(mask, 1, i) } else { Term::TRUE }
        };
        let keeps = move |_: &mut dyn Lanes, i: Term| i.ult(length).select(keeps_body.into(), keeps_tail.into());
        Action::Onto(Stretch { bits, active: Active { length, enabled: Rc::new(enabled) }, lane }, old, Rc::new(keeps))
    });
    Some(())
}
