//! Ties the registers and the stack slots of the ABI to the parameters of coerced signatures.

use lanelaw_model::llvm::{Access, Value, int};
use lanelaw_model::register::Register;
use lanelaw_spec::abi::Place;
use lanelaw_spec::ir::{Extension, Parameter};
use lanelaw_spec::text::{spell_name, spell_parameter, spell_result};
use lanelaw_spec::types::{Element, Type};

use super::body::{Setting, Translator};
use super::signature::{Coerced, Side, coerce};
use crate::ssa::{self, Address, Base, Callee, Statement};

impl Translator<'_> {
    fn register(&self, name: &str) -> Option<Register> {
        self.setting.target.register_named(name).map(|found| found.0)
    }

    /// Memory for each slot, and for the arguments on the stack, whose place in its own frame is up to llc.
    fn reserve(&mut self, coerced: &Coerced) {
        let calls = self
            .function
            .blocks
            .iter()
            .flat_map(|block| &block.statements)
            .filter_map(|it| if let Statement::Call(call) = it { Some(call) } else { None });
        let ends =
            coerced.signature.parameters.iter().zip(&coerced.arguments).map(|(parameter, (place, _))| match place {
                Some(Place::Stack(offset)) => offset + parameter.byval.as_ref().unwrap_or(&parameter.ty).alloc_size(),
                _ => 0,
            });
        let align =
            self.setting.target.classes.iter().map(|class| u64::from(class.bits.min / 8)).fold(16, u64::max).min(128);
        let copies = coerced.signature.parameters.iter().filter(|it| it.byval.is_some()).filter_map(|it| it.align);
        let align = copies.chain(calls.clone().map(|call| call.stack_alignment)).fold(align, u64::max);
        let areas = [(Base::Incoming, ends.max()), (Base::Outgoing, calls.map(|call| call.stack_bytes).max())];
        let areas = areas.map(|(base, size)| {
            (base, ssa::Slot { bytes: size.unwrap_or(0).next_multiple_of(align), align, scalable: false })
        });
        for (base, slot) in
            (0..).map(|slot| Base::Slot(ssa::SlotId::new(slot))).zip(self.function.slots.iter().copied()).chain(areas)
        {
            let (ty, count) =
                if slot.scalable { ("<vscale x 8 x i8>", slot.bytes.div_ceil(8)) } else { ("i8", slot.bytes) };
            let memory =
                self.writer.fresh(&self.writer.pointer(), format!("alloca {ty}, i64 {count}, align {}", slot.align));
            let memory = self.pointed(memory);
            self.frame.insert(base, memory);
        }
        self.hideout = self.writer.fresh(&self.writer.pointer(), "alloca ptr".into());
    }

    /// llc knows the size of a new allocation, and takes a load that is widened past it to alias no store.
    fn hidden(&mut self, pointer: &Value) -> Value {
        self.writer.access = Access { align: self.setting.target.pointer_bits / 8, volatile: true };
        self.writer.store(pointer.ty(), pointer, &self.hideout);
        self.writer.load(pointer.ty(), &self.hideout)
    }

    fn on_stack(&mut self, base: Base, offset: u64) -> Value {
        self.writer.access = Access { align: 1 << offset.trailing_zeros().min(4), volatile: false };
        let address = self.address(Address { base, index: None, offset: offset as i64 });
        self.writer.view(&address, &self.writer.pointer())
    }

    pub fn enter(&mut self, coerced: &Coerced, names: &[String]) -> Result<(), String> {
        self.reserve(coerced);
        let mut given = Vec::new();
        for ((parameter, (place, _)), name) in coerced.signature.parameters.iter().zip(&coerced.arguments).zip(names) {
            let value = Value::new(parameter.ty.clone(), format!("%{}", spell_name(name)));
            match (place, &parameter.byval) {
                (None, _) => {}
                (Some(Place::Register(name)), _) => given.push((self.register(name), self.extended(parameter, value))),
                (Some(Place::Stack(offset)), Some(ty)) => {
                    let to = self.on_stack(Base::Incoming, *offset);
                    self.writer.effect(
                        &Type::Void,
                        format!("call void @llvm.memcpy.inline({to}, {value}, i32 {}, i1 false)", ty.alloc_size()),
                    );
                }
                (Some(Place::Stack(offset)), None) => {
                    let to = self.on_stack(Base::Incoming, *offset);
                    self.writer.store(&parameter.ty, &value, &to);
                }
            }
        }
        self.receive(&self.function.parameters, &given)
    }

    /// A register's worth of what arrives, where an attribute says what the spare bits are.
    fn extended(&mut self, parameter: &Parameter, value: Value) -> Value {
        let word = self.setting.target.pointer_bits;
        let op = match (parameter.extension, value.ty()) {
            (Some(Extension::Sign), Type::Scalar(Element::Int(bits))) if *bits < word => "sext",
            (Some(Extension::Zero), Type::Scalar(Element::Int(bits))) if *bits < word => "zext",
            _ => return value,
        };
        self.writer.fresh(&int(word), format!("{op} {value} to i{word}"))
    }

    fn receive(
        &mut self,
        values: &[(ssa::Value, Register)],
        given: &[(Option<Register>, Value)],
    ) -> Result<(), String> {
        for &(value, register) in values {
            let found = given
                .iter()
                .find(|it| it.0 == Some(register))
                .ok_or("a value arrives in a register that llc does not use")?;
            self.values[value.index()] = Some(self.pointed(found.1.clone()));
        }
        Ok(())
    }

    /// What is handed over in a place.
    fn sent(&mut self, parameter: &Parameter, place: Option<&Place>, values: &[(ssa::Value, Register)]) -> Value {
        let ty = &parameter.ty;
        match place {
            Some(Place::Stack(offset)) => {
                let address = self.on_stack(Base::Outgoing, *offset);
                if parameter.byval.is_some() { address } else { self.writer.load(ty, &address) }
            }
            Some(Place::Register(name)) => values
                .iter()
                .find(|it| Some(it.1) == self.register(name))
                .map_or_else(|| Value::any(ty), |it| self.viewed(it.0, ty)),
            None => Value::any(ty),
        }
    }

    pub fn leave(
        &mut self,
        Coerced { signature, results: places, .. }: &Coerced,
        results: &[(ssa::Value, Register)],
    ) -> String {
        if self.setting.target.llvm.frees_frame_early
            && let Some(slot) = self.frame.get(&Base::Slot(ssa::SlotId::new(0))).cloned()
        {
            self.writer.access = Access { align: 1, volatile: true };
            self.writer.load(&int(8), &slot);
        }
        let whole = match &signature.result.ty {
            Type::Void => return "ret void".into(),
            ty @ Type::Struct { fields, .. } => {
                fields.iter().zip(places).enumerate().fold(Value::any(ty), |whole, (number, (field, place))| {
                    let field = self.sent(&field.clone().into(), Some(place), results);
                    self.writer.fresh(ty, format!("insertvalue {whole}, {field}, {number}"))
                })
            }
            _ => self.sent(&signature.result, places.first(), results),
        };
        format!("ret {whole}")
    }

    pub fn call(&mut self, call: &ssa::Call) -> Result<(), String> {
        let Setting { target, abis: [abi, llc], subprogram, .. } = *self.setting;
        let abi = if let Callee::Direct(symbol) = &call.callee { abi.named(&symbol.name) } else { abi };
        let Coerced { signature, arguments, results } = coerce(target, [abi, llc], &call.signature, Side::Caller)?;
        let types = Vec::from_iter(
            signature.parameters[..signature.named.unwrap_or(arguments.len())].iter().map(|it| it.ty.to_string()),
        );
        let types = [types, Vec::from_iter(signature.named.map(|_| "...".into()))].concat().join(", ");
        let callee = match &call.callee {
            Callee::Indirect(pointer) => self.viewed(*pointer, &self.writer.pointer()).text().into(),
            Callee::Direct(symbol) => {
                let name = self.symbol(&symbol.name);
                let line = format!("declare {} {name}({types})", spell_result(&signature));
                self.additions
                    .extend((!self.setting.written.contains_key(&*symbol.name)).then(|| (name.clone(), line)));
                name
            }
        };
        let argument = |(parameter, (place, _)): (&Parameter, &(Option<Place>, _))| {
            format!("{} {}", spell_parameter(parameter), self.sent(parameter, place.as_ref(), &call.arguments).text())
        };
        let arguments = Vec::from_iter(signature.parameters.iter().zip(&arguments).map(argument)).join(", ");
        let types = signature.named.map_or(String::new(), |_| format!(" ({types})"));
        let place = subprogram.map_or(String::new(), |scope| format!(", !dbg !DILocation(line: 0, scope: {scope})"));
        // The source's call may have been `nobuiltin`, to reach its own function of a library's name.
        let whole = self.writer.effect(
            &signature.result.ty,
            format!("call {}{types} {callee}({arguments}) nobuiltin{place}", spell_result(&signature)),
        );
        let whole = if *whole.ty() == self.writer.pointer() { self.hidden(&whole) } else { whole };
        let field = |(number, place): (usize, &Place)| {
            let value = match whole.ty() {
                Type::Struct { fields, .. } => {
                    self.writer.fresh(&fields[number], format!("extractvalue {whole}, {number}"))
                }
                _ => self.extended(&signature.result, whole.clone()),
            };
            (self.register(&place.to_string()), value)
        };
        let given = Vec::from_iter(results.iter().enumerate().map(field));
        self.receive(&call.results, &given)
    }
}
