//! The arithmetic of majorities. Learners never come into it.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Voters {
    pub all: usize,
    pub up: usize,
}

/// What is done to some voters, all at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Add(usize),
    Remove(Voters),
    Restart(Voters),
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

    /// The worst moment of a change. A newcomer counts from `member add` on, and is not up until it has started.
    pub fn during(self, change: Change) -> Self {
        match change {
            Change::Add(new) => Self {
                all: self.all + new,
                ..self
            },
            Change::Remove(gone) => Self {
                all: self.all - gone.all,
                up: self.up - gone.up,
            },
            Change::Restart(away) => Self {
                up: self.up - away.up,
                ..self
            },
        }
    }

    /// Whether there is quorum to make the change, and throughout it.
    pub fn survive(self, change: Change) -> bool {
        self.have_quorum() && self.during(change).have_quorum()
    }
}
