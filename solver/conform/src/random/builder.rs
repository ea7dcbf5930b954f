//! The text so far and the values in scope, and how a value of a wanted type is come by.

use std::fmt;

use fastrand::Rng;
use lanelaw_spec::ir::Constant;
use lanelaw_spec::text::spell_constant;
use lanelaw_spec::types::{Count, Element, Type};

use super::{Options, interesting};

/// A value or a constant. It is displayed with its type.
#[derive(Clone, Debug)]
pub struct Value {
    pub name: String,
    pub ty: Type,
    /// Whether a lane may be a NaN whose bits are not fixed.
    pub loose: bool,
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}

impl Value {
    pub fn element(&self) -> Element {
        self.ty.element().expect("only scalars and vectors are made")
    }

    pub fn lanes(&self) -> u32 {
        self.ty.lanes().map_or(1, |lanes| lanes.min)
    }

    pub fn constant(ty: &Type, constant: &Constant) -> Value {
        Value { name: spell_constant(ty, constant), ty: ty.clone(), loose: false }
    }

    /// The constant with `bits` in every lane.
    pub fn uniform(ty: &Type, bits: u128) -> Value {
        let lane = Constant::Bits(bits);
        Value::constant(ty, &if matches!(ty, Type::Vector(..)) { Constant::Splat(Box::new(lane)) } else { lane })
    }
}

pub const INDEX: Type = Type::Scalar(Element::Int(32));

pub fn vector(lanes: u32, element: Element) -> Type {
    Type::Vector(Count::fixed(lanes), element)
}

pub struct Builder<'a> {
    pub rng: Rng,
    pub options: &'a Options,
    pub lines: Vec<String>,
    /// The name of the block being written.
    pub block: String,
    /// The values that dominate this point, each with whether something uses it.
    pub scope: Vec<(Value, bool)>,
    /// How many steps may still be chosen.
    pub steps_left: usize,
    /// How many bytes of `%out` hold results.
    pub results: u64,
    /// Most values have one lane count, so that they can meet.
    usual_lanes: u32,
    names: usize,
}

impl<'a> Builder<'a> {
    pub fn new(seed: u64, options: &'a Options) -> Builder<'a> {
        let mut rng = Rng::with_seed(seed);
        let usual_lanes = options.lanes[rng.usize(..options.lanes.len())];
        let scope = vec![(Value { name: "%n".into(), ty: INDEX, loose: false }, true)];
        let (lines, block, steps_left) = (Vec::new(), "entry".into(), options.size);
        Builder { rng, options, lines, block, scope, steps_left, results: 0, usual_lanes, names: 0 }
    }

    pub fn function(mut self) -> String {
        let noalias = if self.rng.bool() { " noalias" } else { "" };
        while self.steps_left > 0 {
            self.step(0);
        }
        self.close_scope(0);
        let header = format!("define void @kernel(ptr{noalias} %out, ptr{noalias} %a, ptr{noalias} %b, i32 %n)");
        format!("{header} {{\nentry:\n{}\n  ret void\n}}\n", self.lines.join("\n"))
    }

    /// One step, inside `depth` branches and loops.
    pub fn step(&mut self, depth: usize) {
        self.steps_left = self.steps_left.saturating_sub(1);
        let options = self.options;
        match self.rng.u8(..24) {
            0 if options.control_flow && depth < 2 => self.diamond(depth),
            1 if options.control_flow && depth < 2 => self.repeat(depth),
            2..=4 | 12..=14 if options.scalable => self.across(),
            12..=16 if options.intrinsics => self.intrinsic(),
            2..=4 if options.shuffles => self.shuffle(),
            5 if options.shuffles => self.extract(),
            6 if options.shuffles => self.insert(),
            7 if options.reductions => self.reduce(),
            8 | 9 if options.bitcasts => self.bitcast(),
            10 => self.overwrite(),
            11 => self.reload(),
            _ => self.lanewise(),
        }
    }

    pub fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    pub fn line(&mut self, text: String) {
        self.lines.push(format!("  {text}"));
    }

    /// Writes an instruction whose result nothing else will pick.
    pub fn emit(&mut self, ty: &Type, text: String) -> Value {
        let name = self.fresh("%v");
        self.line(format!("{name} = {text}"));
        Value { name, ty: ty.clone(), loose: false }
    }

    /// Offers a value to later steps. If none takes it, it is stored.
    pub fn offer(&mut self, value: Value, loose: bool) {
        self.scope.push((Value { loose: loose && value.element().format().is_some(), ..value }, false));
    }

    /// Forgets all but the first `kept` values, storing those that nothing uses.
    pub fn close_scope(&mut self, kept: usize) {
        for (value, _) in self.scope.split_off(kept).into_iter().filter(|(_, used)| !used) {
            self.observe(value);
        }
    }

    pub fn any_lanes(&mut self) -> u32 {
        if self.one_in(4) { self.pick(&self.options.lanes) } else { self.usual_lanes }
    }

    pub fn any_type(&mut self) -> Type {
        let element = self.pick(&self.options.elements);
        if self.one_in(8) { Type::Scalar(element) } else { self.any_vector(element) }
    }

    pub fn any_vector(&mut self, element: Element) -> Type {
        Type::Vector(Count { min: self.any_lanes(), scalable: self.options.scalable }, element)
    }

    /// Takes a value in scope whose type fits, more often a recent one.
    pub fn existing(&mut self, fits: impl Fn(&Type) -> bool) -> Option<Value> {
        let fitting: Vec<usize> = (0..self.scope.len()).filter(|&index| fits(&self.scope[index].0.ty)).collect();
        let index = (!fitting.is_empty()).then(|| self.pick(&fitting).max(self.pick(&fitting)))?;
        self.scope[index].1 = true;
        Some(self.scope[index].0.clone())
    }

    /// A value whose type fits, which is most often one in scope. `None` if no type that may be used fits.
    pub fn any_value(&mut self, fits: impl Fn(&Type) -> bool) -> Option<Value> {
        let allowed = &self.options.elements;
        let fits = |ty: &Type| fits(ty) && ty.element().is_some_and(|element| allowed.contains(&element));
        // `%n` alone would start every function on scalars.
        let reused = (self.scope.len() > 2 && !self.one_in(4)).then(|| self.existing(fits)).flatten();
        reused.or_else(|| (0..50).map(|_| self.any_type()).find(fits).map(|ty| self.new_value(&ty)))
    }

    pub fn value(&mut self, ty: &Type) -> Value {
        let reused = (!self.one_in(3)).then(|| self.existing(|candidate| candidate == ty)).flatten();
        reused.unwrap_or_else(|| self.new_value(ty))
    }

    pub fn value_or_constant(&mut self, ty: &Type) -> Value {
        if self.one_in(4) { self.constant(ty, interesting) } else { self.value(ty) }
    }

    fn new_value(&mut self, ty: &Type) -> Value {
        let is_mask = ty.element() == Some(Element::BOOL);
        let value = if is_mask && !self.one_in(6) { self.compare(ty) } else { self.load(ty) };
        self.scope.push((value.clone(), true));
        value
    }

    /// A constant whose lanes come from `lane`, and are often all the same.
    pub fn constant(&mut self, ty: &Type, mut lane: impl FnMut(&mut Rng, Element) -> u128) -> Value {
        let element = ty.element().expect("only scalars and vectors are made");
        match ty {
            Type::Vector(lanes, _) if !lanes.scalable && self.rng.bool() => {
                let lanes = (0..lanes.min).map(|_| Constant::Bits(lane(&mut self.rng, element)));
                Value::constant(ty, &Constant::List(lanes.collect()))
            }
            _ => Value::uniform(ty, lane(&mut self.rng, element)),
        }
    }

    /// `keyword a, b`, for an instruction whose operands have one type.
    pub fn binary(&mut self, keyword: &str, a: &Value, b: &Value) -> Value {
        let ty = if keyword.contains("cmp") { a.ty.with_element(Element::BOOL) } else { a.ty.clone() };
        self.emit(&ty, format!("{keyword} {a}, {}", b.name))
    }

    pub fn with_constant(&mut self, keyword: &str, a: &Value, bits: u128) -> Value {
        self.binary(keyword, a, &Value::uniform(&a.ty, bits))
    }

    pub fn cast(&mut self, keyword: &str, value: &Value, to: &Type) -> Value {
        self.emit(to, format!("{keyword} {value} to {to}"))
    }

    /// `value` where `condition` holds, and `bits` elsewhere.
    pub fn keep_if(&mut self, condition: &Value, value: &Value, bits: u128) -> Value {
        self.emit(&value.ty, format!("select {condition}, {value}, {}", Value::uniform(&value.ty, bits)))
    }

    /// The value with one fixed NaN in place of any that is not fixed.
    pub fn scrubbed(&mut self, value: Value) -> Value {
        let Some(format) = value.element().format().filter(|_| value.loose) else { return value };
        let ordered = self.binary("fcmp ord", &value, &value);
        self.keep_if(&ordered, &value, format.quiet_nan())
    }

    /// A computed `i32` below `bound`.
    pub fn index_below(&mut self, bound: u32) -> Value {
        let index = self.value(&INDEX);
        self.with_constant("and", &index, (1 << bound.ilog2()) - 1)
    }
}
