//! What the tests of several crates share.

pub mod tools;
