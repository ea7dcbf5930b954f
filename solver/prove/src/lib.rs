//! Proves rules with z3.
