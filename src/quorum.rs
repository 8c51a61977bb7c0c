//! The arithmetic of majorities. Learners never come into it.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Voters {
    pub all: usize,
    pub up: usize,
}

impl Voters {
    pub fn majority(self) -> usize {
        self.all / 2 + 1
    }

    pub fn have_quorum(self) -> bool {
        self.up >= self.majority()
    }

    /// How many more can fail.
    pub fn tolerance(self) -> usize {
        self.up.saturating_sub(self.majority())
    }
}
