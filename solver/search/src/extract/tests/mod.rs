//! The extractor against worked examples, and against brute force on random problems.

mod examples;
mod random;
mod reference;
