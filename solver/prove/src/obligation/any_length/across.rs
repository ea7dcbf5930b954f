//! The obligations of the goals that work across lanes. Lanes only move, so they are compared as they are, poison or not.

use lanelaw_model::layout::Fill;
use lanelaw_model::rule::{Across, Held, MachineRule, Pattern};
use lanelaw_model::target::Target;
use lanelaw_model::vectorwise::{INDEX_BITS, index};
use lanelaw_spec::semantics::{Access, Addressing, Move, TypedOp, granted};
use lanelaw_spec::term::Term;
use lanelaw_spec::types::Count;

use super::registers::{Register, Registers};
use super::{any_register, claim_defined, decimal, up_to};
use crate::obligation::machine::Run;
use crate::sheet::{HeldLane, hex};

struct Case<'r, 'a> {
    registers: &'r mut Registers<'a>,
    rule: &'r MachineRule,
    given: Vec<Register>,
    results: Vec<Register>,
    /// The count of the data's lanes.
    all: Term,
}

pub(super) fn pose(registers: &mut Registers, target: &Target, goal: Across, rule: &MachineRule, constants: &[Term]) {
    let data = rule.result.as_ref().or(rule.operands.first()).map_or(8, |held| held.element.bits());
    match goal {
        Across::Access(_) => (registers.memory, registers.elements) = (registers.unknown(data), Some(data)),
        Across::Fold(_) => registers.folds = Some(Vec::new()),
        _ => {}
    }
    let given: Vec<Register> = rule.operands.iter().map(|held| any_register(registers, target, held)).collect();
    let mut made = Vec::new();
    for step in &rule.sequence.steps {
        made.push(registers.run(step, &given, &made, constants));
    }
    let results =
        rule.sequence.results.iter().map(|source| registers.source(source, &given, &made, constants)).collect();
    registers.sheet.claim(&[], !registers.trap, "it traps");

    let mut case = Case { all: registers.count(rule.lanes), registers, rule, given, results };
    match goal {
        Across::Count(times) => {
            let expected = case.registers.count(Count::scalable(times)).zext(data);
            case.claim_result(0, index(0), expected);
        }
        Across::Length(times) => {
            let (most, wanted) = (case.registers.count(Count::scalable(times)).zext(data), case.number(0));
            let ([least, greatest], got) =
                (granted(wanted, most), case.registers.lane(Term::TRUE, case.results[0], data, index(0)));
            case.registers.sheet.claim(&[], least.ule(got) & got.ule(greatest), "the length is wrong");
        }
        Across::Step => {
            let at = case.any_lane();
            case.claim_result(0, at, at.resize(data));
        }
        Across::Move(way) => case.moved(way),
        Across::Fold(op) => case.folded(op),
        Across::Access(access) => case.accessed(access, data / 8),
    }
    claim_defined(case.registers);
}

impl Case<'_, '_> {
    fn result(&self) -> &Held {
        self.rule.result.as_ref().expect("the rule reader checks that there is one")
    }

    /// The number of any lane of one register of the result.
    fn any_lane(&mut self) -> Term {
        let count = self.registers.count(self.result().layout.lanes);
        up_to(self.registers.sheet, count - 1)
    }

    fn lane(&mut self, operand: usize, at: Term) -> Term {
        self.registers.lane(Term::TRUE, self.given[operand], self.rule.operands[operand].layout.lane_bits, at)
    }

    fn number(&mut self, operand: usize) -> Term {
        let number = self.lane(operand, index(0));
        self.registers.sheet.show(&self.rule.operands[operand].name, || hex(number));
        number
    }

    /// The last operand, which counts no more lanes than there are.
    fn length(&mut self) -> Term {
        let length = self.number(self.given.len() - 1);
        self.registers.sheet.assume(length.ule(self.all.zext(length.width())));
        length.trunc(INDEX_BITS)
    }

    fn claim_result(&mut self, part: usize, at: Term, expected: Term) {
        let layout = self.result().layout;
        let got = self.registers.lane(Term::TRUE, self.results[part], layout.lane_bits, at);
        let (element, is_filled) = layout.fill.decode(got, expected.width());
        self.registers.sheet.show("expected", || hex(expected));
        self.registers.sheet.show("got", || hex(got));
        self.registers.sheet.claim(
            &[],
            element.equals(expected) & is_filled,
            format_args!("lane {} is wrong", decimal(at)),
        );
    }

    fn moved(&mut self, way: Move) {
        let (at, vectors) = (self.any_lane(), way.arity().0);
        let numbers: Vec<Term> = (vectors..self.given.len()).map(|operand| self.number(operand)).collect();
        let fit = Term::all(numbers.iter().map(|number| number.high(number.width() - INDEX_BITS).is(0)));
        let origin = way.origin(at, &Vec::from_iter(numbers.iter().map(|number| number.trunc(INDEX_BITS))), self.all);
        self.registers.sheet.assume(fit & !origin.poison);
        let expected = origin.is_second.select(self.lane(vectors - 1, origin.lane), self.lane(0, origin.lane));
        self.claim_result(0, at, expected);
    }

    /// By induction: one reduction has the same start and the same lanes, and each of its steps is one that `op` allows.
    fn folded(&mut self, op: TypedOp) {
        let (length, bits) = (self.length(), op.to.bits());
        self.registers.sheet.assume(!length.is(0));
        let folds = self.registers.folds.take().unwrap_or_default();
        let ([fold], true) = (&folds[..], folds.iter().all(|fold| fold.start.width() == bits)) else {
            return self.registers.sheet.claim_unless(&[], Term::FALSE, Term::TRUE, "it is not one reduction");
        };
        let (start, is_sound) = self.rule.operands[0].layout.fill.decode(self.lane(0, index(0)), bits);
        self.registers.sheet.assume(is_sound);
        let at = up_to(self.registers.sheet, length - 1);
        let (lane, combined) = (self.lane(1, at), self.registers.lane(Term::TRUE, fold.vector, bits, at));
        let is_same = fold.length.equals(length) & fold.start.equals(start) & combined.equals(lane);
        self.registers.sheet.claim_unless(&[], is_same, Term::TRUE, "it reduces something else");

        let layout = self.result().layout;
        let (got, is_filled) =
            layout.fill.decode(self.registers.lane(Term::TRUE, self.results[0], layout.lane_bits, index(0)), bits);
        self.registers.sheet.claim_unless(
            &[],
            got.equals(fold.result) & is_filled,
            Term::TRUE,
            "it gives something else",
        );
        claim_defined(self.registers);

        let pair: [HeldLane; 2] =
            ["so far", "next lane"].map(|name| self.registers.sheet.operand(name, bits, (bits, Fill::Any)));
        let (step, run) =
            (Pattern::Apply(op, (0..2).map(Pattern::Operand).collect()), Run { constants: &[], trap: Term::FALSE });
        run.claim_lane(self.registers.sheet, &step, &pair, 0, (fold.step)(pair[0].raw, pair[1].raw), (bits, Fill::Any));
    }

    /// Whether an access takes a lane, and where each of its fields lies.
    fn places(&mut self, access: Access, bytes: u32, length: Term, at: Term) -> (Term, Vec<Term>) {
        let address = if access.stores { access.fields as usize } else { 0 };
        let base = self.lane(address, index(0));
        let by = match access.addressing {
            Addressing::Unit => base,
            Addressing::Strided => self.lane(address + 1, index(0)),
            Addressing::Indexed => self.lane(address + 1, at),
        };
        let enabled = if access.masked { self.lane(self.given.len() - 2, at) } else { Term::TRUE };
        (at.ult(length) & enabled, (0..access.fields).map(|field| access.address(base, by, at, field, bytes)).collect())
    }

    fn accessed(&mut self, access: Access, bytes: u32) {
        let length = self.length();
        for load in std::mem::take(&mut self.registers.loads) {
            let (is_taken, addresses) = self.places(access, bytes, length, load.lane);
            let is_asked = is_taken & Term::any(addresses.iter().map(|address| address.equals(load.address)));
            self.registers.sheet.claim(&[], load.happens.implies(is_asked), "it reads a lane that is not asked for");
            let is_element = Term::from(load.bytes == bytes && load.align <= bytes);
            self.registers.sheet.claim_unless(&[], is_element, Term::TRUE, "it reads other elements");
        }
        if access.stores {
            return self.stored(access, bytes, length);
        }
        claim_defined(self.registers);
        let at = self.any_lane();
        let (is_taken, addresses) = self.places(access, bytes, length, at);
        self.registers.sheet.assume(is_taken);
        for (field, address) in addresses.into_iter().enumerate() {
            let expected = self.registers.own_lane(Term::TRUE, self.registers.memory, address);
            self.claim_result(field, at, expected);
        }
    }

    /// One store takes the same lanes, and for each of them writes the same fields to the same places.
    fn stored(&mut self, access: Access, bytes: u32, length: Term) {
        let stores = std::mem::take(&mut self.registers.stores);
        let [(store, align)] = &stores[..] else {
            return self.registers.sheet.claim_unless(&[], Term::FALSE, Term::TRUE, "it is not one store");
        };
        let at = self.registers.sheet.named("lane", INDEX_BITS);
        let (is_taken, addresses) = self.places(access, bytes, length, at);
        let happens = self.registers.is_active(Term::TRUE, &store.active, &store.inputs, at);
        let writes = (store.writes)(&mut self.registers.view(store.inputs.clone(), happens), at);
        if writes.len() != addresses.len() || *align > bytes || writes[0].1.width() != 8 * bytes {
            return self.registers.sheet.claim_unless(&[], Term::FALSE, Term::TRUE, "it writes other elements");
        }
        self.registers.sheet.claim(&[], happens.implies(is_taken), "it writes a lane that is not asked for");
        self.registers.sheet.claim(&[], is_taken.implies(happens), "it leaves a lane unwritten");
        for (field, (&(address, value), expected)) in writes.iter().zip(addresses).enumerate() {
            let is_right = address.equals(expected) & value.equals(self.lane(field, at));
            self.registers.sheet.claim(&[], happens.implies(is_right), format_args!("it writes field {field} wrongly"));
        }
    }
}
