//! What the tests of several crates share.

pub mod long;
pub mod tools;

pub use lanelaw_conform::random;
