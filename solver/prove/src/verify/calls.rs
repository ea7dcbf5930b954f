//! The function's own entry and return, and the calls that it makes.

use lanelaw_model::library;
use lanelaw_model::register::{ClassKind, Register};
use lanelaw_spec::abi::{Authority, Location, Passing, Piece, Place, Plan};
use lanelaw_spec::ir::{Intrinsic, Kind as Instruction, Parameter, Signature};
use lanelaw_spec::semantics::{self, Flags, TypedOp};
use lanelaw_spec::term::{Bits, Term};
use lanelaw_spec::types::{Element, Format, Type};

use super::machine::Callee;
use super::memory::{FRAME_ZONE, Kind, Spot};
use super::names::Names;
use super::passing::result_alignment;
use super::source::{Call, Lane, Value, unpack};
use super::{Outcome, Walk};

impl Walk<'_> {
    /// Sets up any state that a caller may give.
    pub fn begin(&mut self) -> Outcome<()> {
        let (task, stack) = (self.world.task, self.target().frame.stack);
        let (plan, word) = (&task.plan, self.target().pointer_bits);
        self.registers = self
            .target()
            .banks
            .iter()
            .map(|bank| vec![Bits::zeros(bank.unit_bits.at(self.world.vscale)); bank.units.into()])
            .collect();
        self.all_units().into_iter().for_each(|register| self.scramble(register, 0));
        let incoming = self.add_base(self.pointer(FRAME_ZONE, plan.stack_alignment), Kind::Frame(0, 0));
        self.stack = incoming.plus(if stack.link.is_some() { 0 } else { -i64::from(word / 8) });
        self.set_bits(stack.pointer, &self.address_of(self.stack).into());
        self.return_address = match stack.link {
            Some(link) => self.word(link),
            None => self.private_bits(self.stack, (word / 8).into()).term(),
        };

        if let Location::Indirect(place) = &plan.result.location {
            let (ty, size) = (
                &task.function.signature.result.ty,
                self.scale().store_size(&plan.result.carried(&task.function.signature.result.ty)),
            );
            let result = self.region(size, size, result_alignment(ty));
            self.put(place, &self.address_of(result).into(), incoming)?;
            self.result_address = Some(self.address_of(result));
        }
        for (index, (parameter, passing)) in task.function.signature.parameters.iter().zip(&plan.arguments).enumerate()
        {
            let name = format!("%{}", task.body.values[index].name);
            let value = match (&parameter.byval, &parameter.ty, &passing.location) {
                (Some(ty), ..) => self.receive_copy(parameter, ty, passing)?,
                (_, Type::Scalar(Element::Pointer(_)), Location::Pieces(pieces)) => {
                    let address = self.outside_pointer(task.origins.of_parameter[index], 1);
                    self.put(&pieces[0].place, &address.into(), incoming)?;
                    let spot = self.locate(address, None)?;
                    self.promised.push((spot, spot.offset.saturating_add_unsigned(parameter.dereferenceable)));
                    self.pointers.push((name.clone(), address));
                    self.result_address = parameter.sret.as_ref().map(|_| address).or(self.result_address);
                    self.receive(parameter, passing, incoming)?
                }
                (_, Type::Scalar(Element::Int(8..=64)), Location::Pieces(pieces))
                    if self.world.trial.is_some_and(|it| it % 3 < 2) =>
                {
                    // It may well count the rounds of a loop.
                    let small =
                        Term::constant(8, (1 + (self.serial() + self.world.trial.unwrap_or(0) as u64) % 5).into());
                    self.put(&pieces[0].place, &Bits::from(small).resize(8 * pieces[0].bytes as u32), incoming)?;
                    self.receive(parameter, passing, incoming)?
                }
                _ => self.receive(parameter, passing, incoming)?,
            };
            self.show(name, &value);
            self.values[index] = Some(value);
        }
        self.saved = self
            .preserved(plan)
            .into_iter()
            .map(|(register, bits)| (register, self.bits_from(register, bits)))
            .collect();
        Ok(())
    }

    fn receive_copy(&mut self, parameter: &Parameter, ty: &Type, passing: &Passing) -> Outcome<Value> {
        let (size, align) = (ty.alloc_size(), parameter.align.unwrap_or(ty.alignment()));
        let home = match &passing.location {
            Location::Pieces(pieces)
                if pieces.len() == 1
                    && let Place::Stack(offset) = pieces[0].place =>
            {
                self.incoming().plus(offset as i64)
            }
            Location::Indirect(place) => {
                let copy = self.region(size, size, align);
                self.put(place, &self.address_of(copy).into(), self.incoming()).map(|()| copy)?
            }
            _ => return Err(self.unsupported("this `byval` parameter")),
        };
        let address = self.allocate(size, align)?;
        let bytes = (0..).zip(self.private_bits(home, size).lanes(8).into_iter().map(Lane::exactly)).collect();
        self.objects.last_entry().expect("it was just made").get_mut().bytes = bytes;
        Ok([Lane::exactly(address)].into())
    }

    /// The registers that a call leaves alone, each with how many of its bits. Those that are reserved are among them.
    fn preserved(&self, plan: &Plan) -> Vec<(Register, u32)> {
        let target = self.target();
        let named = plan.preserved.iter().filter_map(|name| target.register_named(name));
        let named = named.map(|(register, class)| (register, target[class].bits.at(self.world.vscale)));
        named.chain(self.reserved(plan).into_iter().map(|register| (register, target.pointer_bits))).collect()
    }

    /// The general registers that no code is given to use, and that the convention does not list.
    fn reserved(&self, plan: &Plan) -> Vec<Register> {
        let (target, frame) = (self.target(), &self.target().frame);
        let listed = Vec::from_iter(plan.preserved.iter().filter_map(|name| Some(target.register_named(name)?.0)));
        let is_free = |register: &Register| {
            let is_allocated = target.classes.iter().any(|it| {
                it.bank == register.bank && it.kind == ClassKind::Data && it.allocatable.contains(&register.unit)
            });
            is_allocated
                || listed.contains(register)
                || [frame.scratch, frame.zero, frame.stack.link, Some(frame.stack.pointer)].contains(&Some(*register))
        };
        let general = self.all_units().into_iter().filter(|register| register.bank == frame.stack.pointer.bank);
        general.filter(|register| !is_free(register)).collect()
    }

    pub fn finish(&mut self, result: &[Lane]) -> Outcome<()> {
        let (plan, ty, incoming) =
            (&self.world.task.plan, &self.world.task.function.signature.result.ty, self.incoming());
        match (&plan.result.location, self.result_address) {
            (Location::Indirect(_), Some(address)) => {
                let (spot, ty) = (self.locate(address, None)?, plan.result.carried(ty));
                let bits = self.private_bits(spot, self.scale().store_size(&ty));
                self.require_part((&ty, result), 0, &bits, "the result in memory")?;
            }
            _ => _ = self.deliver((ty, result), &plan.result, incoming, "the result")?,
        }
        if let Some((place, address)) = plan.returned_address.as_ref().zip(self.result_address) {
            let returned = self.fetch(place, address.width(), incoming)?.term();
            self.require_same(returned, address, || format!("{place} does not have the address of the result"))?;
        }
        self.require((self.stack == incoming).into(), || "it does not give back the stack pointer".into())?;
        for (register, saved) in &self.saved {
            let now = self.bits_from(*register, saved.width());
            let name = || {
                self.target()
                    .classes
                    .iter()
                    .find(|class| class.bank == register.bank)
                    .map_or("", |it| &it.names[usize::from(register.unit)])
            };
            for (now, saved) in now.lanes(32).into_iter().zip(saved.lanes(32)) {
                self.require_same(now, saved, || format!("it does not give back {}", name()))?;
            }
        }
        Ok(())
    }

    /// Holds two terms to being equal. In a replay, addresses are told apart by their bases.
    fn require_same(&self, a: Term, b: Term, fault: impl FnOnce() -> String) -> Outcome<()> {
        self.require(
            if self.is_replay() && a.value().is_some() != b.value().is_some() { Term::FALSE } else { a.equals(b) },
            fault,
        )
    }

    /// What any call needs and does: an aligned stack, and nothing kept below it.
    pub fn enter_callee(&mut self, align: u64) {
        self.owe(self.is_aligned(self.stack, align), "it calls with a stack that is not aligned");
        let mut homes = self.objects.values().filter_map(|object| object.home);
        let are_safe = homes.all(|home| self.survives_call(home));
        self.owe(are_safe.into(), "it calls with an object below the stack pointer");
        self.forget_below(self.stack);
        self.is_configured = false;
    }

    /// Leaves the machine as any callee may.
    fn clobber(&mut self, plan: &Plan) {
        let fits = plan.stack_bytes == 0 || self.may_touch(self.stack.plus(plan.stack_bytes as i64 - 1), true);
        self.owe(fits.into(), "it calls with no room for the arguments");
        self.enter_callee(plan.stack_alignment);
        self.stack.span(plan.stack_bytes).for_each(|spot| self.forget(spot));
        let (preserved, pointer) = (self.preserved(plan), self.target().frame.stack.pointer);
        // Reserved ones, such as the thread's pointer, are there for every callee to read.
        let mut reserved = self.reserved(&self.world.task.plan);
        reserved.retain(|&register| register != self.target().frame.stack.frame_pointer);
        for (register, saved) in Vec::from_iter(self.saved.iter().filter(|it| reserved.contains(&it.0)).cloned()) {
            self.owe(self.word(register).equals(saved.term()), "it calls with a reserved register changed");
        }
        for register in self.all_units().into_iter().filter(|&register| register != pointer) {
            self.scramble(register, preserved.iter().find(|kept| kept.0 == register).map_or(0, |kept| kept.1));
        }
    }

    pub fn call(&mut self, callee: &Callee, call: &Call) -> Outcome<()> {
        let (name, stack) = (call.name.as_deref(), self.stack);
        let plan = &self
            .world
            .task
            .plan_for(name, &call.signature)
            .map_err(|refusal| self.unsupported(&format!("this call: {refusal}")))?;
        let title = name.map_or("the callee".into(), |name| format!("@{name}"));
        let address = match callee {
            Callee::Named(called)
                if ["memcpy", "memmove", "memset"].iter().any(|it| called.contains(it))
                    && !name.is_some_and(|name| called.ends_with(name)) =>
            {
                return Err(self.doubt(&format!("a call of `{called}`, which the source does not make")));
            }
            Callee::Named(name) => self.symbol(name)?,
            Callee::At(address) => *address,
        };
        self.require(address.equals(call.address), || format!("it does not call {title}"))?;

        let (mut lent, result) = (Vec::new(), &call.signature.result);
        for (number, ((parameter, passing), value)) in
            (1..).zip(call.signature.parameters.iter().zip(&plan.arguments).zip(&call.arguments))
        {
            let what = format!("argument {number} of {title}");
            match (&parameter.byval, self.object_of(&parameter.ty, value), &passing.location) {
                (Some(ty), ..) => lent.extend(self.deliver_copy(number - 1, ty, passing, &what)?),
                (None, Some(spot), Location::Pieces(pieces)) => self.expose(spot, &pieces[0].place, &what)?,
                _ => lent.extend(self.deliver((&parameter.ty, value), passing, stack, &what)?),
            }
        }
        if let Some((place, count)) = &plan.variadic_count {
            let given = self.fetch(place, 8, stack)?.term();
            self.require(given.like((*count).into()).ule(given) & given.ule(given.like(8)), || {
                format!("{place} does not count the vector arguments")
            })?;
        }
        let (carried, mut in_memory) = (plan.result.carried(&result.ty), None);
        if let Location::Indirect(place) = &plan.result.location {
            let size = self.scale().store_size(&carried);
            let memory = self.pointee(place, (size, result_alignment(&result.ty)), "the result")?;
            lent.push(*in_memory.insert((memory, size)));
        }
        self.require_apart(&lent, plan.stack_bytes)?;
        self.compare_objects()?;

        self.clobber(plan);
        lent.into_iter().flat_map(|(first, bytes)| first.span(bytes)).for_each(|spot| self.forget(spot));
        self.share_objects();
        self.settle_owed()?;
        let value = match in_memory {
            Some((spot, size)) => {
                let bytes = Vec::from_iter(self.private_bits(spot, size).lanes(8).into_iter().map(Lane::exactly));
                self.narrowed(&result.ty, unpack(self.scale(), &carried, &bytes))
            }
            None => self.receive(result, &plan.result, stack)?,
        };
        self.show(format!("the result of {title}"), &value);
        self.define(value);
        Ok(())
    }

    /// The callee may change each of these, so none may overlap another, an exposed object or the stack's arguments.
    fn require_apart(&self, lent: &[(Spot, u64)], stack_bytes: u64) -> Outcome<()> {
        let homes = self.objects.values().filter_map(|object| Some((object.home?, object.size)));
        let mut all = Vec::from_iter(lent.iter().copied().chain(homes).chain([(self.stack, stack_bytes)]));
        all.retain(|range| range.1 > 0);
        let is_framed = |spot: Spot| matches!(self.bases[spot.base].kind, Kind::Frame(..));
        let follows = |a: (Spot, u64), b: (Spot, u64)| self.is_above(a.0, b.0.plus(b.1 as i64));
        let are_apart = |a: (Spot, u64), b: (Spot, u64)| {
            a.0.base != b.0.base && !(is_framed(a.0) && is_framed(b.0)) || follows(a, b) || follows(b, a)
        };
        let holds = all.iter().enumerate().all(|(index, &a)| all[..index].iter().all(|&b| are_apart(a, b)));
        self.require(holds.into(), || "it gives the callee memory that overlaps".into())
    }

    fn deliver_copy(&mut self, index: usize, ty: &Type, passing: &Passing, what: &str) -> Outcome<Option<(Spot, u64)>> {
        let Some(Instruction::Call { arguments, signature, .. }) = self.current().map(|it| &it.kind) else {
            return Ok(None);
        };
        let align = signature.parameters[index].align.unwrap_or(ty.alignment());
        let (pointer, size) = (self.operand(&arguments[index])?[0], ty.alloc_size());
        let bytes = self.source_load(Term::TRUE, (&arguments[index], pointer), size, 1)?;
        let (copy, lent) = match &passing.location {
            Location::Nowhere => return Ok(None),
            Location::Pieces(pieces) if let [Piece { place: Place::Stack(offset), .. }] = pieces[..] => {
                (self.stack.plus(offset as i64), false)
            }
            Location::Indirect(place) => (self.pointee(place, (size, align), what)?, true),
            Location::Pieces(_) => return Err(self.unsupported("a `byval` argument in registers")),
        };
        for (number, (byte, got)) in bytes.into_iter().zip(self.private_bits(copy, size).lanes(8)).enumerate() {
            self.require_lane(byte, got, || format!("byte {number} of {what}"))?;
        }
        Ok(lent.then_some((copy, size)))
    }

    /// Where in one of the source's objects a value points, if it does.
    fn object_of(&mut self, ty: &Type, value: &[Lane]) -> Option<Spot> {
        let (Type::Scalar(Element::Pointer(_)), [pointer]) = (ty, value) else { return None };
        self.find(pointer.bits).filter(|spot| self.objects.contains_key(&spot.base))
    }

    /// Learns where the machine has an object, from the address that it passes for it.
    fn expose(&mut self, spot: Spot, place: &Place, what: &str) -> Outcome<()> {
        let address = self.fetch(place, self.target().pointer_bits, self.stack)?.term();
        let (home, object) = (self.find(address).map(|found| found.plus(-spot.offset)), &self.objects[&spot.base]);
        let fits = home.is_some_and(|home| {
            let is_own = home.span(object.size).all(|spot| self.may_touch(spot, true));
            is_own && object.home.is_none_or(|known| known == home) && self.is_aligned(home, object.align) == Term::TRUE
        });
        if !fits {
            return Err(self.doubt(&format!("the memory that {what} points to")));
        }
        self.objects.entry(spot.base).and_modify(|object| object.home = home);
        Ok(())
    }

    /// Holds the machine to the contents of the objects that have been given away.
    pub fn compare_objects(&mut self) -> Outcome<()> {
        for (home, bytes) in Vec::from_iter(self.objects.values().filter_map(|it| Some((it.home?, it.bytes.clone())))) {
            for (offset, byte) in bytes {
                let got = self.private_byte(home.plus(offset));
                self.require_lane(byte, got, || format!("byte {offset} of an object whose address it has passed"))?;
            }
        }
        Ok(())
    }

    /// Gives those objects new contents, the same on both sides.
    pub fn share_objects(&mut self) {
        for (base, home, size) in
            Vec::from_iter(self.objects.iter().filter_map(|(&base, it)| Some((base, it.home?, it.size))))
        {
            home.span(size).for_each(|spot| self.forget(spot));
            let bytes = (0..).zip(self.private_bits(home, size).lanes(8).into_iter().map(Lane::exactly)).collect();
            self.objects.entry(base).and_modify(|object| object.bytes = bytes);
        }
    }

    /// Runs a call that the source does not make, if it is of a function of the C library or a helper with a contract.
    pub fn call_helper(&mut self, name: &str) -> Outcome<bool> {
        let task = self.world.task;
        let kinds = task.body.instructions().map(|instruction| &instruction.kind);
        let mut math = kinds.filter_map(|kind| match kind {
            Instruction::Intrinsic { intrinsic: Intrinsic::Math(stem), operands, .. } => {
                let suffix = name.strip_prefix(stem).filter(|suffix| ["", "f"].contains(suffix))?;
                Some((Element::Float(if suffix == "f" { Format::Float } else { Format::Double }), operands.len()))
            }
            _ => None,
        });
        let contract = library::contract(name);
        let (from, to, arity) = match (contract, math.next()) {
            _ if task.callees.contains(name) => return Ok(false),
            (Some(TypedOp { op, from, to }), _) => (from, to, op.arity()),
            (None, Some((element, arity))) => (element, element, arity),
            (None, None) => return Ok(false),
        };
        let (signature, stack) = (Signature::new(Type::Scalar(to), vec![Type::Scalar(from); arity]), self.stack);
        let plan = task.abi.under(Authority::Platform).plan(&signature).map_err(|_| self.doubt("this call"))?;
        let place = |passing: &Passing| {
            if let Location::Pieces(pieces) = &passing.location { Some(pieces[0].place.clone()) } else { None }
        };
        let places: Option<Vec<Place>> = plan.values().map(place).collect();
        let places = places.ok_or_else(|| self.doubt("this call"))?;
        let operands = places[1..]
            .iter()
            .map(|place| Ok(self.fetch(place, from.bits(), stack)?.term()))
            .collect::<Outcome<Vec<Term>>>()?;
        for (&operand, passing) in operands.iter().zip(&plan.arguments) {
            self.deliver(
                (&Type::Scalar(from), &[Lane::exactly(operand)]),
                passing,
                stack,
                "an argument of the helper",
            )?;
        }
        let result = match contract {
            Some(op) => {
                let lanes = Vec::from_iter(operands.iter().copied().map(semantics::Lane::exactly));
                let (lane, other) = (op.apply(Flags::NONE, &lanes, Term::FALSE), Term::variable(to.bits()));
                self.owe(!op.is_undefined(&lanes), "it calls a helper that may trap");
                lane.any_nan.select(other | to.format().map_or(0, Format::quiet_nan), lane.bits)
            }
            None => Term::variable(to.bits()),
        };
        self.trust(if contract.is_some() {
            format!("the contract of `{name}`")
        } else {
            format!("that `{name}` is C's")
        });
        self.clobber(&plan);
        let result = self.produce(&result.into(), Names::name);
        self.put(&places[0], &result, stack)?;
        self.receive(&signature.result, &plan.result, stack)?;
        self.library_calls.push((name.into(), operands, result.term()));
        Ok(true)
    }
}
