//! A target's rule instances, sorted by what they do.

use std::sync::OnceLock;

use lanelaw_codegen::Memo;
use lanelaw_codegen::select::{Catalog, Forms, Head, Machine, Name, Named, Row, Ty, WIDEST_LANE, bitwise, too_wide};
use lanelaw_codegen::shuffle::Effort;
use lanelaw_model::rule::{Equality, Goal, Instance, Pattern, Promotion, Rule, Statement};
use lanelaw_model::sequence::Number;
use lanelaw_model::target::Target;
use rustc_hash::FxHashMap;

use crate::rewrite::Rewrites;
use crate::routes::Conversions;
use crate::{forms, idioms, moves, preference};

/// One instance of a rule, with what is common to all kinds.
pub struct Guarded<T> {
    pub name: Name,
    pub constants: usize,
    pub guards: Vec<Number>,
    pub statement: T,
}

/// The rules whose pattern starts with one operation.
#[derive(Default)]
pub struct Entry {
    pub machine: Vec<Guarded<Machine>>,
    pub promotions: Vec<Guarded<Promotion>>,
    pub equalities: Vec<Guarded<Equality>>,
    /// Built when a function first has the operation.
    rewrites: OnceLock<Rewrites>,
}

pub struct Rules {
    pub catalog: Catalog,
    pub entries: FxHashMap<Head, Entry>,
    /// For each width of element, the single steps between its layouts.
    pub steps: Vec<Vec<Row>>,
    forms: Memo<Ty, Forms>,
    conversions: Memo<Ty, Conversions>,
}

impl Rules {
    /// Leaves out the instances that compute in registers of over `bits` bits.
    pub fn new(target: &'static Target, rules: impl IntoIterator<Item = Rule>, bits: u32) -> Rules {
        let (too_wide, mut entries) = (too_wide(target, bits), FxHashMap::<Head, Entry>::default());
        let mut by_width = vec![Vec::new(); WIDEST_LANE as usize + 1];
        for Rule { name, instances, .. } in rules {
            let name = Name::from(name);
            for Instance { constants, guards, statement, .. } in instances {
                let (name, constants) = (name.clone(), constants.len());
                let of = |op| Head::Apply(bitwise(op));
                match statement {
                    Statement::Machine(statement) if preference::allows(target, &too_wide, &statement) => {
                        let rule = Machine::from(Named { name: name.clone(), constants, statement });
                        let Some(subject) = rule.statement.result.as_ref().or(rule.statement.operands.first()) else {
                            continue;
                        };
                        let head = match rule.statement.goal {
                            Goal::Compute(Pattern::Apply(op, _)) => Some(of(op)),
                            Goal::Branch(_) => Some(Head::Branch),
                            _ => None,
                        };
                        if let Some(rules) = by_width
                            .get_mut(subject.element.bits() as usize)
                            .filter(|_| head.is_none() || guards.is_empty())
                        {
                            rules.push(rule.clone());
                        }
                        if let Some(head) = head {
                            entries.entry(head).or_default().machine.push(Guarded {
                                name,
                                constants,
                                guards,
                                statement: rule,
                            });
                        }
                    }
                    Statement::Machine(_) => {}
                    Statement::Promotion(statement) => {
                        entries.entry(of(statement.narrow)).or_default().promotions.push(Guarded {
                            name,
                            constants,
                            guards,
                            statement,
                        });
                    }
                    Statement::Equality(statement) => {
                        let Pattern::Apply(op, _) = statement.left else { continue };
                        entries.entry(of(op)).or_default().equalities.push(Guarded {
                            name,
                            constants,
                            guards,
                            statement,
                        });
                    }
                }
            }
        }
        let moves = Vec::from_iter((0..).zip(&by_width).map(|(bits, rules)| moves::index(target, bits, rules)));
        let steps = (0..)
            .zip(&by_width)
            .zip(&moves)
            .map(|((bits, rules), moves)| moves::steps(target, bits, rules, moves))
            .collect();
        let catalog = Catalog::new(target, too_wide, moves.into_iter().map(Into::into).collect(), Effort::Thorough);
        Rules { catalog, entries, steps, forms: Memo::default(), conversions: Memo::default() }
    }

    pub fn rewrites(&self, head: Head) -> Option<&Rewrites> {
        let entry = self.entries.get(&head)?;
        Some(entry.rewrites.get_or_init(|| Rewrites::new(head, idioms::operation(self, entry))))
    }

    pub fn forms(&self, ty: Ty) -> &Forms {
        let target = self.catalog.target;
        self.forms.get(&ty, || Forms::new(target, ty, &forms::reached(target, ty)))
    }

    pub fn conversions(&self, ty: Ty) -> &Conversions {
        self.conversions.get(&ty, || Conversions::new(self, ty))
    }
}
