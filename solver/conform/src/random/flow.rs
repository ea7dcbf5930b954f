//! Branches and loops, with phis of vectors and masks.

use lanelaw_spec::types::{Element, Type};

use super::builder::{Builder, INDEX, Value};

impl Builder<'_> {
    pub fn begin(&mut self, block: &str) {
        self.lines.push(format!("{block}:"));
        self.block = block.into();
    }

    pub fn phi_types(&mut self) -> Vec<Type> {
        let mut types: Vec<Type> = (0..self.rng.u8(1..=2)).map(|_| self.any_type()).collect();
        types.extend(self.existing(|ty| *ty != INDEX).map(|value| value.ty));
        if self.rng.bool() {
            types.push(self.any_vector(Element::BOOL));
        }
        types
    }

    /// Some steps, and then a value of each of `types`. Their scope ends with them.
    fn region(&mut self, depth: usize, types: &[Type]) -> Vec<Value> {
        let outer = self.scope.len();
        for _ in 0..self.rng.usize(1..=4).min(self.steps_left) {
            self.step(depth + 1);
        }
        let values = types.iter().map(|ty| self.value_or_constant(ty)).collect();
        self.close_scope(outer);
        values
    }

    /// Two arms that meet again, or one that may be passed over.
    pub fn diamond(&mut self, depth: usize) {
        let (condition, types) = (self.value(&Type::Scalar(Element::BOOL)), self.phi_types());
        let [then, otherwise, join] = ["then", "else", "join"].map(|stem| self.fresh(stem));
        let (mut arms, mut edges) = (vec![&then], Vec::new());
        if self.one_in(3) {
            edges.push((types.iter().map(|ty| self.value_or_constant(ty)).collect(), self.block.clone()));
        } else {
            arms.push(&otherwise);
        }
        self.line(format!("br {condition}, label %{then}, label %{}", arms.get(1).unwrap_or(&&join)));
        for arm in arms {
            self.begin(arm);
            edges.push((self.region(depth, &types), self.block.clone()));
            self.line(format!("br label %{join}"));
        }
        self.begin(&join);
        for (index, ty) in types.iter().enumerate() {
            let entries: Vec<_> =
                edges.iter().map(|(values, from)| format!("[ {}, %{from} ]", values[index].name)).collect();
            let phi = self.emit(ty, format!("phi {ty} {}", entries.join(", ")));
            self.offer(phi, edges.iter().any(|(values, _)| values[index].loose));
        }
    }

    /// A loop that runs one to four times.
    pub fn repeat(&mut self, depth: usize) {
        let types = self.phi_types();
        let starts: Vec<Value> = types.iter().map(|ty| self.value_or_constant(ty)).collect();
        let (last, before) = (self.index_below(4), self.block.clone());
        let [header, exit] = ["loop", "exit"].map(|stem| self.fresh(stem));
        self.line(format!("br label %{header}"));
        self.begin(&header);

        let first_phi = self.lines.len();
        for start in &starts {
            let phi = self.emit(&start.ty, format!("phi {} [ {}, %{before} ]", start.ty, start.name));
            self.offer(phi, true);
        }
        let counter = self.emit(&INDEX, format!("phi i32 [ 0, %{before} ]"));
        self.scope.push((counter.clone(), true));
        let mut next = self.region(depth, &types);
        let again = self.binary("icmp ult", &counter, &last);
        next.push(self.with_constant("add", &counter, 1));
        self.line(format!("br {again}, label %{header}, label %{exit}"));
        for (line, value) in self.lines[first_phi..].iter_mut().zip(&next) {
            *line += &format!(", [ {}, %{} ]", value.name, self.block);
        }

        // Both a phi and its next value live on, which is what makes copies on the back edge hard to place.
        self.begin(&exit);
        for value in next.into_iter().filter(|value| value.name.starts_with('%')) {
            self.offer(value, true);
        }
    }
}
