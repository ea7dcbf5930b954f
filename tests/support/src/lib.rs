//! What the tests of several crates share.

mod bochs;
pub mod long;
pub mod random;
pub mod tools;
