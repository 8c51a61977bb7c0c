//! The result, in words and in each form that it is printed in.

mod compose;
pub mod difference;
pub mod facts;
pub(crate) mod inventory;
mod length;
mod members;
mod nagios;
pub mod outcome;
mod paragraph;
mod scans;
mod service;
pub mod terminal;
