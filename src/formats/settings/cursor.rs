//! Reading a text character by character, with the number of the line.

use std::iter::Peekable;
use std::str::Chars;

pub struct Cursor<'a> {
    rest: Peekable<Chars<'a>>,
    pub line: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            rest: text.chars().peekable(),
            line: 1,
        }
    }

    pub fn peek(&mut self) -> Option<char> {
        self.rest.peek().copied()
    }

    pub fn next(&mut self) -> Option<char> {
        self.next_if(|_| true)
    }

    pub fn next_if(&mut self, is_wanted: impl Fn(char) -> bool) -> Option<char> {
        let c = self.rest.next_if(|c| is_wanted(*c))?;
        if c == '\n' {
            self.line += 1;
        }
        Some(c)
    }

    pub fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> String {
        std::iter::from_fn(|| self.next_if(&is_wanted)).collect()
    }

    /// What stands before any of these characters.
    pub fn until(&mut self, set: &str) -> String {
        self.take_while(|c| !set.contains(c))
    }

    /// Passes over these characters, and shows the one after them.
    pub fn skip(&mut self, set: &str) -> Option<char> {
        while self.next_if(|c| set.contains(c)).is_some() {}
        self.peek()
    }
}
