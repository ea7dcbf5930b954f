//! Chooses layouts and instructions for a whole function at once.

pub mod extract;
