//! Tests of everything between SSA and assembly.

mod agreement;
mod alike;
mod evaluate;
mod mutations;
mod profile;
mod random;
mod writer;
