//! The result, in words and in each form that it is printed in.

pub mod facts;
mod length;
pub mod outcome;
pub mod terminal;
