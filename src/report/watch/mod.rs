//! What `--watch` shows: the changes from one result to the next, and the present state.

mod history;
mod panel;
#[cfg(test)]
mod tests;

pub use self::history::History;
pub use self::panel::{Panel, Size};
