//! Prints the directives from which the assembler makes unwind tables.

use lanelaw_model::program::Function;
use lanelaw_model::register::{ClassId, ClassKind, Register};

use super::Printer;
use crate::unwind::{Change, Distance, Follower};

impl<'a> Printer<'a> {
    pub(super) fn start_tables<'f>(&mut self, function: &'f Function) -> Follower<'f>
    where
        'a: 'f,
    {
        let follower = Follower::new(self.target, &function.preserved);
        self.line(".cfi_startproc");
        // Where calls push nothing, the assembler may start from a frame pointer.
        self.target.frame.stack.link.and(follower.top()).into_iter().for_each(|top| self.change(top));
        follower
    }

    #[inline(never)]
    pub(super) fn change(&mut self, change: Change) {
        let (directive, register, number) = match change {
            Change::Top(register, Distance { bytes, units: 0 }) => ("\t.cfi_def_cfa ", register, Some(bytes)),
            Change::Top(_, Distance { bytes, units }) => {
                let escape = lanelaw_model::scalable_frame_top(self.target, bytes as u32, units as u32);
                return self.numbers("\t.cfi_escape ", &escape.expect("a scalable frame has an expression"));
            }
            Change::Saved(register, offset) => ("\t.cfi_offset ", register, Some(offset)),
            Change::Restored(register) => ("\t.cfi_restore ", register, None),
        };
        self.text.push(directive);
        self.register(self.numbered_class(register), register);
        if let Some(number) = number {
            self.text.push(", ");
            self.text.decimal(number);
        }
        self.text.push("\n");
    }

    /// One by whose names the assembler knows DWARF's numbers: that of a word, or else the narrowest.
    fn numbered_class(&self, register: Register) -> ClassId {
        let (target, word) = (self.target, self.target.frame.word);
        if target[word].bank == register.bank {
            return word;
        }
        let has_it = |&class: &ClassId| (target[class].bank, target[class].kind) == (register.bank, ClassKind::Data);
        let classes = (0..target.classes.len()).map(ClassId::new).filter(has_it);
        classes.min_by_key(|&class| target[class].bits.min).expect("a saved register has a class")
    }
}
