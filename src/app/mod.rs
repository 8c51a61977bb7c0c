//! The two ways in, and what they share: arguments, waiting, and ending with exactly one result.

pub mod ansible;
pub mod arguments;
pub mod cli;
mod exit;
pub mod merge;
mod refusal;
pub mod run;
