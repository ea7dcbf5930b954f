//! What the tests of several crates share.

mod bochs;
pub mod random;
pub mod tools;
