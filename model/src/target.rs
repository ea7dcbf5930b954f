//! A processor as lanelaw sees it.

use std::ops::Index;

use lanelaw_spec::abi::Abi;
use lanelaw_spec::semantics::TypedOp;
use lanelaw_spec::types::{Count, Format};

use crate::frame::Frame;
use crate::instruction::{Input, Instruction, InstructionId};
use crate::layout::{Fill, Layout, Shape};
use crate::permute::Permute;
use crate::register::{Bank, Class, ClassId, ClassKind, Register};
use crate::rule::Library;

#[derive(Clone, Debug)]
pub struct Target {
    /// As `--target` spells it.
    pub name: &'static str,
    /// What the guards of rules may ask for.
    pub features: Vec<&'static str>,
    pub pointer_bits: u32,
    /// The platform's usual one.
    pub abi: Abi,
    /// Every value that `vscale` can have; just 1 where there are no scalable vectors.
    pub vscales: Vec<u32>,
    pub banks: Vec<Bank>,
    pub classes: Vec<Class>,
    pub shapes: Vec<Shape>,
    pub instructions: Vec<Instruction>,
    /// Makes the instructions that only other compilers use. See [`crate::with_foreign`].
    pub foreign: fn(&Target) -> Vec<Instruction>,
    pub frame: Frame,
    pub llvm: crate::llvm::Dialect,
    /// What shuffles are synthesized from.
    pub permutes: Vec<Permute>,
    pub networks: Option<crate::network::Networks>,
    pub rules: Library,
    /// The operations that it has no rule for, each with the C library's function that does it to one lane.
    pub helpers: Vec<(TypedOp, &'static str)>,
    /// The formats in which `fma` is one instruction, so that `fmuladd` is fused.
    pub fused: &'static [Format],
    /// Those in which `minnum` and `maxnum` are one instruction. In others a comparison serves where there is no NaN.
    pub extremes: &'static [Format],
}

impl Target {
    /// The name, with the extensions that this target has beyond the plain one of that name.
    pub fn title(&self) -> String {
        let is_added =
            |feature: &&&str| crate::target(self.name).is_some_and(|plain| !plain.features.contains(feature));
        self.features.iter().filter(is_added).fold(self.name.into(), |title, feature| title + "+" + feature)
    }

    pub fn class_named(&self, name: &str) -> Option<ClassId> {
        self.classes.iter().position(|class| class.name == name).map(ClassId::new)
    }

    /// The classes that the registers of `class` can be read at, itself among them.
    fn kin(&self, class: ClassId) -> impl Iterator<Item = ClassId> + '_ {
        let family = |class: ClassId| (self[class].bank, self[class].span, self[class].kind);
        (0..self.classes.len()).map(ClassId::new).filter(move |&other| family(other) == family(class))
    }

    /// The class that layouts and rules know. A later one of the same size only has fewer registers, for the
    /// instructions that cannot name them all.
    pub fn general(&self, class: ClassId) -> ClassId {
        self.kin(class).find(|&other| self[other].bits == self[class].bits).unwrap_or(class)
    }

    /// Whether a function that prefers registers of `bits` bits does without this class. It never does without the
    /// narrowest view of a register.
    pub fn is_wider_than(&self, class: ClassId, bits: u32) -> bool {
        self[class].bits.min > bits && self.kin(class).any(|other| self[other].bits.min < self[class].bits.min)
    }

    /// The register with this assembly name, and the first class that calls it so.
    pub fn register_named(&self, name: &str) -> Option<(Register, ClassId)> {
        // Most names of a class differ in their last letter.
        let is_it = |other: &str| other.bytes().last() == name.bytes().last() && other == name;
        self.named_registers().find(|named| is_it(named.0)).map(|named| named.1)
    }

    /// The registers of each class, by their assembly names.
    pub fn named_registers(&self) -> impl DoubleEndedIterator<Item = (&str, (Register, ClassId))> {
        self.classes.iter().enumerate().flat_map(|(id, class)| {
            let register = move |unit: usize| (Register { bank: class.bank, unit: unit as u8 }, ClassId::new(id));
            class.names.iter().enumerate().map(move |(unit, name)| (&**name, register(unit)))
        })
    }

    pub fn instructions_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = InstructionId> + 'a {
        (0..self.instructions.len()).map(InstructionId::new).filter(move |&id| self[id].name == name)
    }

    /// The width at which a meaning receives an input.
    pub fn input_bits(&self, input: Input) -> Count {
        match input {
            Input::Register { class, .. } => self[class].bits,
            Input::Immediate { bits, .. } => Count::fixed(bits),
            Input::Address => Count::fixed(self.pointer_bits),
        }
    }

    /// Whether what an instruction does can depend on `vscale`.
    pub fn scales(&self, instruction: &Instruction) -> bool {
        let classes = instruction.inputs.iter().filter_map(|input| input.class());
        instruction.vectorwise.is_some()
            || classes.chain(instruction.output.map(|output| output.class)).any(|class| self[class].bits.scalable)
    }

    /// The layout of `shape` with lanes of `lane_bits`, if it has one.
    #[inline]
    pub fn layout(&self, shape: &Shape, lane_bits: u32, fill: Fill) -> Option<Layout> {
        let bits = self[shape.class].bits;
        shape.lane_bits.contains(&lane_bits).then(|| {
            let lanes = shape.lanes.unwrap_or(Count { min: bits.min / lane_bits, ..bits });
            Layout { class: shape.class, lanes, lane_bits, fill, order: shape.order }
        })
    }

    /// Every layout that can hold elements of `bits` bits.
    pub fn layouts(&self, bits: u32) -> Vec<Layout> {
        let mut layouts = Vec::with_capacity(16 * self.shapes.len());
        for shape in &self.shapes {
            for &lane_bits in shape.lane_bits.iter().filter(|&&lane_bits| lane_bits >= bits) {
                let fills = if lane_bits == bits { &[Fill::Any][..] } else { &Fill::ALL };
                layouts.extend(fills.iter().filter_map(|&fill| self.layout(shape, lane_bits, fill)));
            }
        }
        layouts
    }

    /// Those of [`Target::layouts`] whose registers hold a value just as memory does, with how many bits each holds.
    pub fn packed_layouts(&self, lanes: Count, bits: u32) -> impl Iterator<Item = (Layout, u32)> {
        let mut packed = Vec::new();
        for shape in &self.shapes {
            let class = &self[shape.class];
            if class.kind == ClassKind::Address || shape.lanes.unwrap_or(class.bits).scalable != lanes.scalable {
                continue;
            }
            // Only a scalar can be in a wider lane.
            let widths = if lanes == Count::ONE { &shape.lane_bits[..] } else { &[bits] };
            for &lane_bits in widths.iter().filter(|&&lane_bits| lane_bits >= bits) {
                let Some(layout) = self.layout(shape, lane_bits, Fill::Any) else { continue };
                packed.extend(layout.packed_bits(lanes, bits).map(|each| (layout, each)));
            }
        }
        packed.into_iter()
    }

    #[inline]
    pub fn is_address(&self, layout: Layout) -> bool {
        self[layout.class].kind == ClassKind::Address
    }

    /// A layout for elements of `bits` bits as rules spell it, such as `xmm i1 in 32 sign`.
    pub fn describe(&self, layout: Layout, bits: u32) -> String {
        let shape = self.shapes.iter().find(|shape| self.layout(shape, layout.lane_bits, layout.fill) == Some(layout));
        let name = shape.map_or(self[layout.class].name, |shape| shape.name);
        if bits == layout.lane_bits {
            format!("{name} i{bits}")
        } else {
            format!("{name} i{bits} in {} {}", layout.lane_bits, layout.fill.name())
        }
    }
}

impl Index<ClassId> for Target {
    type Output = Class;

    #[inline]
    fn index(&self, id: ClassId) -> &Class {
        &self.classes[id.index()]
    }
}

impl Index<InstructionId> for Target {
    type Output = Instruction;

    #[inline]
    fn index(&self, id: InstructionId) -> &Instruction {
        &self.instructions[id.index()]
    }
}
