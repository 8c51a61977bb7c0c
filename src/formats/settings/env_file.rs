//! An environment file, read as each of its three consumers reads it.

use std::iter::Peekable;
use std::str::Chars;

use super::{Flaw, Setting, flags, shell};
use crate::base::text::clip;

#[derive(Debug, Default, PartialEq)]
pub struct Environment {
    /// The assignments in their order.
    pub variables: Vec<(String, Setting)>,
    pub flaws: Vec<Flaw>,
}

/// As `EnvironmentFile=` does: quotes count only at the start of a value, and `#` only at the start of a line.
pub fn systemd(path: &str, text: &str) -> Environment {
    let mut file = Environment::default();
    if text.contains('\0') {
        file.flaws.push(not_text(path, "systemd"));
        return file;
    }
    let mut input = Input {
        rest: text.chars().peekable(),
        line: 1,
    };
    while let Some(first) = input.skip(" \t\r\n") {
        let source = format!("{path}:{}", input.line);
        let is_comment = matches!(first, '#' | ';');
        let name = input.until(if is_comment { "\r\n" } else { "=\r\n" });
        if is_comment || input.next() != Some('=') {
            continue;
        }
        let (name, (value, is_closed)) = (name.trim_end_matches([' ', '\t']), input.value());
        if !is_name(name) {
            file.flaws.extend(passed_over(&source, name));
            continue;
        }
        if value.contains('\u{fffd}') {
            file.flaws.push(not_text(&source, "systemd"));
        } else if !is_closed || value.contains("\nETCD") {
            let what = format!(
                "the quote that opens {} is not closed, and takes in the lines below",
                clip(name, 60)
            );
            file.flaws
                .push(Flaw::refused(&source, what, "close the quote"));
        }
        file.variables
            .push((name.into(), Setting { value, source }));
    }
    file
}

/// As `docker run --env-file` does: the value is the rest of the line, quotes and spaces included.
pub fn docker(path: &str, text: &str) -> Environment {
    let mut file = Environment::default();
    for (line, number) in text
        .trim_start_matches('\u{feff}')
        .lines()
        .map(str::trim_start)
        .zip(1..)
    {
        let source = format!("{path}:{number}");
        if line.contains(['\0', '\u{fffd}']) {
            file.flaws.push(not_text(&source, "docker"));
            break;
        }
        let (name, value) = line
            .split_once('=')
            .map_or((line, None), |(name, value)| (name, Some(value)));
        if line.is_empty() || line.starts_with('#') {
            continue;
        } else if name.is_empty() || name.contains([' ', '\t']) {
            let what =
                "docker refuses an env file with a line that does not begin with a name and '='";
            file.flaws.push(Flaw::refused(
                source,
                what,
                "write NAME=value, without 'export' or spaces",
            ));
        } else if let Some(value) = value {
            file.variables.push((
                name.into(),
                Setting {
                    value: value.into(),
                    source,
                },
            ));
        }
    }
    file
}

/// As a shell that sources it does. Values that need a command or another variable are left out.
pub fn shell(path: &str, text: &str) -> Environment {
    let words = shell::commands(path, text, &|_| None).into_iter().flatten();
    Environment {
        variables: words
            .filter_map(|word| word.assignment().filter(|_| word.is_known))
            .collect(),
        flaws: Vec::new(),
    }
}

pub fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn not_text(source: &str, reader: &str) -> Flaw {
    Flaw::refused(
        source,
        format!("{reader} refuses an env file that is not UTF-8 text"),
        "save the file as UTF-8",
    )
}

/// systemd drops an assignment whose name is not one, which matters if it was meant for etcd.
fn passed_over(source: &str, name: &str) -> Option<Flaw> {
    let (before, variable) =
        name.split_at(name.find("ETCD_").filter(|_| !name.contains(['#', ';']))?);
    let flag = flags::find(&flags::of_variable(variable.trim())?)?.name;
    let stray = match before.trim_end() {
        "export" => "'export'",
        start if start.starts_with('\u{feff}') => "a byte-order mark",
        _ => "stray characters",
    };
    let why =
        format!("systemd ignores a line with {stray} before the name, so etcd lacks that setting");
    Some(Flaw::lost(
        source,
        flag,
        why,
        format!("remove what stands before {}", variable.trim()),
    ))
}

struct Input<'a> {
    rest: Peekable<Chars<'a>>,
    line: usize,
}

impl Input<'_> {
    fn next(&mut self) -> Option<char> {
        self.rest
            .next()
            .inspect(|c| self.line += usize::from(*c == '\n'))
    }

    /// Passes over these characters, and shows the one after them.
    fn skip(&mut self, set: &str) -> Option<char> {
        while set.contains(*self.rest.peek()?) {
            self.next();
        }
        self.rest.peek().copied()
    }

    fn until(&mut self, set: &str) -> String {
        std::iter::from_fn(|| {
            self.rest
                .peek()
                .is_some_and(|c| !set.contains(*c))
                .then(|| self.next())?
        })
        .collect()
    }

    /// Any number of quoted parts and then a bare one, and whether every quote was closed.
    fn value(&mut self) -> (String, bool) {
        let mut value = String::new();
        while let Some(quote @ ('"' | '\'')) = self.skip(" \t") {
            self.next();
            loop {
                match self.next() {
                    None => return (value, false),
                    Some(c) if c == quote => break,
                    Some('\\') if quote == '"' => match self.next() {
                        Some(c @ ('"' | '\\' | '`' | '$')) => value.push(c),
                        Some('\n') | None => {}
                        Some(c) => value.extend(['\\', c]),
                    },
                    Some(c) => value.push(c),
                }
            }
        }
        loop {
            let part = self.until("\\\r\n");
            if self.next() != Some('\\') {
                return (value + part.trim_end_matches([' ', '\t']), true);
            }
            value.push_str(&part);
            value.extend(self.next().filter(|c| !matches!(c, '\r' | '\n')));
        }
    }
}
