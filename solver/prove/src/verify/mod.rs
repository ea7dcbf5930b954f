//! Proves a function's assembly against its source and its calling convention.
//!
//! It reads printed text, and knows nothing of how a compiler came by it. The book's page on verifying states the
//! theorem. What is not proved is looked at again on constants, and is called refuted only if it goes wrong there.

mod adopt;
mod calls;
mod claims;
mod loops;
mod machine;
mod memory;
mod names;
mod passing;
mod source;
mod task;
mod walk;

use std::path::PathBuf;

use lanelaw_model::assembly::{Assembly, Decoder};
use lanelaw_model::target::Target;
use lanelaw_spec::abi::Abi;
use lanelaw_spec::diagnostic::{Diagnostic, Position};
use lanelaw_spec::ir::{Function, Module, NO_RED_ZONE};
use lanelaw_spec::term::scope;

use claims::Judge;
use source::Origins;
use task::Task;
use walk::{Walk, World};

/// How many sets of constants are tried on a function that is not proved.
const TRIALS: usize = 96;
/// How often a proof may start again with what it has learnt.
const MOST_ATTEMPTS: usize = 200;

#[derive(Clone, Debug)]
pub struct Options {
    /// How often a loop without an invariant is gone through.
    pub bound: usize,
    /// The values of `vscale` to prove the function at. With none, the target's least two are taken.
    pub vscales: Vec<u32>,
    /// A folder that remembers which queries z3 found unsatisfiable.
    pub cache: Option<PathBuf>,
}

/// One target's assembly, read once for all its functions.
pub struct Verifier {
    target: &'static Target,
    assembly: Assembly,
    decoder: Decoder<'static>,
}

#[derive(Clone, Debug)]
pub struct Verification {
    pub conclusion: Conclusion,
    /// The values of `vscale` that the conclusion is about. It is empty on a target whose registers have one size.
    pub vscales: Vec<u32>,
    /// What it took on trust, beside the semantics and the model.
    pub trusted: Vec<String>,
}

/// A position is in the assembly, but for that of [`Conclusion::Unsupported`].
#[derive(Clone, Debug)]
pub enum Conclusion {
    Proved,
    /// Proved for the runs that go through no loop more often than this.
    Bounded(usize),
    /// It goes wrong on these inputs, each with its name.
    Refuted {
        position: Position,
        fault: String,
        inputs: Vec<(String, String)>,
    },
    Unknown {
        position: Position,
        reason: String,
    },
    /// The source has something that the verifier does not follow.
    Unsupported(Diagnostic),
}

/// Why a path does not go on.
enum Halt {
    /// It is done with: it cannot be taken, its behaviour is undefined, or induction covers the rest.
    Over,
    /// Something was supposed that is not so, and the task now knows better.
    Again,
    /// A claim is not proved, or in a replay is false.
    Fault(Position, String),
    Unknown(Position, String),
    /// At this place in the source.
    Unsupported(Position, String),
}

type Outcome<T> = Result<T, Halt>;

impl Verifier {
    pub fn new(target: &'static Target, assembly: &str) -> Result<Verifier, Diagnostic> {
        let target = lanelaw_model::with_foreign(target);
        Ok(Verifier { target, assembly: Assembly::read(assembly, target)?, decoder: Decoder::new(target) })
    }

    /// Whether the assembly has a function of this name.
    pub fn defines(&self, name: &str) -> bool {
        self.entry(name).is_some()
    }

    fn entry(&self, name: &str) -> Option<usize> {
        let (labels, name) = (&self.assembly.labels, name.trim_start_matches('\u{1}'));
        labels.get(name).or_else(|| labels.get(&format!(".L{name}"))).copied()
    }

    pub fn verify(&self, module: &Module, function: &Function, abi: Abi, options: &Options) -> Verification {
        let run = || match self.task(module, function, abi, options) {
            Ok(task) => conclude(&task),
            Err(refusal) => {
                Verification { conclusion: Conclusion::Unsupported(refusal), vscales: Vec::new(), trusted: Vec::new() }
            }
        };
        std::thread::scope(|threads| {
            let thread = std::thread::Builder::new().stack_size(crate::STACK_BYTES).spawn_scoped(threads, run);
            thread.expect("a thread can be started").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn task<'a>(
        &'a self,
        module: &'a Module,
        function: &'a Function,
        abi: Abi,
        options: &'a Options,
    ) -> Result<Task<'a>, Diagnostic> {
        let refuse = |cause: String| Diagnostic::unsupported(function.position, cause);
        let body =
            function.body.as_ref().ok_or_else(|| refuse("it has no body".into()))?.as_ref().map_err(Clone::clone)?;
        let mut plan = task::plan(module, abi, Some(&function.name), &function.signature)
            .map_err(|refusal| refuse(refusal.cause))?;
        if function.attribute(NO_RED_ZONE).is_some() {
            plan.red_zone = 0;
        }
        let (decoded, changes, alignments, crossings, trusted, is_bounded) = Default::default();
        Ok(Task {
            module,
            function,
            body,
            origins: Origins::new(&function.signature, body),
            callees: function.calls().into_iter().map(|call| call.callee).collect(),
            target: self.target,
            abi,
            plan,
            assembly: &self.assembly,
            entry: self.entry(&function.name).ok_or_else(|| refuse("the assembly does not define it".into()))?,
            decoder: &self.decoder,
            options,
            judge: Judge::new(options.cache.as_deref()),
            decoded,
            changes,
            alignments,
            crossings,
            trusted,
            is_bounded,
        })
    }
}

fn conclude(task: &Task) -> Verification {
    let (own, asked) = (&task.target.vscales, &task.options.vscales);
    let vscales = if asked.is_empty() || own.len() == 1 { &own[..own.len().min(2)] } else { asked };
    let failed = vscales.iter().find_map(|&vscale| Some((vscale, prove(task, vscale).err()?)));
    let (vscales, conclusion) = match failed {
        None if task.is_bounded.get() => (vscales.to_vec(), Conclusion::Bounded(task.options.bound)),
        None => (vscales.to_vec(), Conclusion::Proved),
        Some((vscale, conclusion)) => (vec![vscale], refute(task, vscale).unwrap_or(conclusion)),
    };
    let lemmas = task.judge.evidence.borrow().unproved_lemmas();
    let trusted = task.trusted.take().into_iter().chain(lemmas).collect();
    Verification { conclusion, vscales: if own.len() == 1 { Vec::new() } else { vscales }, trusted }
}

fn prove(task: &Task, vscale: u32) -> Result<(), Conclusion> {
    task.changes.borrow_mut().clear();
    let attempts = (0..MOST_ATTEMPTS).map(|_| scope(|| World::new(task, vscale, None).explore()));
    match attempts.into_iter().find(|outcome| !matches!(outcome, Err(Halt::Again))).unwrap_or(Err(Halt::Again)) {
        Ok(()) | Err(Halt::Over) => Ok(()),
        Err(Halt::Again) => {
            Err(Conclusion::Unknown { position: Position::default(), reason: "its loops did not settle".into() })
        }
        Err(Halt::Fault(position, fault)) => {
            Err(Conclusion::Unknown { position, reason: format!("not ruled out: {fault}") })
        }
        Err(Halt::Unknown(position, reason)) => Err(Conclusion::Unknown { position, reason }),
        Err(Halt::Unsupported(position, cause)) => {
            Err(Conclusion::Unsupported(Diagnostic::unsupported(position, cause)))
        }
    }
}

/// Runs both sides on constants, by the same definitions, until they disagree.
fn refute(task: &Task, vscale: u32) -> Option<Conclusion> {
    let mut work = 0;
    (0..TRIALS).find_map(|trial| {
        (work < machine::MOST_STEPS).then_some(())?;
        scope(|| {
            let world = World::new(task, vscale, Some(trial));
            let outcome = world.explore();
            work += world.steps.get();
            let Err(Halt::Fault(position, fault)) = outcome else { return None };
            Some(Conclusion::Refuted { position, fault, inputs: world.shown.take() })
        })
    })
}
