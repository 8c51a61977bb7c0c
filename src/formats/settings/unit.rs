//! The syntax of a systemd unit: directives, quoted words, specifiers and variables.

use std::collections::BTreeMap;

use super::shell::{Lookup, MAX_EXPANDED, Word};
use super::{Flaw, Setting, env_file};

/// One `Key=value` of the `[Service]` section, with its continuation lines.
#[derive(Clone, Debug, PartialEq)]
pub struct Directive {
    pub key: String,
    /// The value's share of each line.
    pub parts: Vec<Setting>,
}

/// What the `[Service]` section of a unit or a drop-in holds.
#[derive(Debug, Default)]
pub struct Service {
    pub directives: Vec<Directive>,
    pub flaws: Vec<Flaw>,
}

pub fn parse(path: &str, text: &str) -> Service {
    let text = text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let lines = text.lines().zip(1..);
    let mut lines = lines.filter(|(line, _)| !line.trim_start().starts_with(['#', ';']));
    let (mut service, mut is_inside) = (Service::default(), false);
    loop {
        let mut parts = Vec::new();
        for (line, number) in lines.by_ref() {
            let continues = (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
            let value = line[..line.len() - usize::from(continues)].into();
            parts.push(Setting {
                value,
                source: format!("{path}:{number}"),
            });
            if !continues {
                break;
            }
        }
        let Some(first) = parts.first().map(|part| part.value.trim().to_owned()) else {
            return service;
        };
        match first.split_once('=') {
            _ if first.starts_with('[') => is_inside = first == "[Service]",
            _ if !is_inside => {}
            _ if first.starts_with('-') => service.flaws.extend(parts.iter().filter_map(cut_off)),
            Some((key, _)) => {
                parts[0].value = parts[0]
                    .value
                    .split_once('=')
                    .map_or("", |(_, value)| value)
                    .into();
                service.directives.push(Directive {
                    key: key.trim_end().into(),
                    parts,
                });
            }
            None => {}
        }
    }
}

/// A flag on a line of its own, which is no part of the command above it.
fn cut_off(line: &Setting) -> Option<Flaw> {
    let flag = super::flags::find(
        line.value
            .trim()
            .trim_start_matches('-')
            .split(['=', ' '])
            .next()?,
    )?
    .name;
    let why = format!("systemd ignores --{flag}, because ExecStart ends on an earlier line");
    Some(Flaw::lost(
        &line.source,
        flag,
        why,
        "end each earlier line of the command with a backslash, and nothing after it",
    ))
}

impl Directive {
    pub fn source(&self) -> &str {
        self.parts.first().map_or("", |part| &part.source)
    }

    pub fn text(&self) -> String {
        self.parts
            .iter()
            .map(|part| part.value.as_str())
            .collect::<Vec<_>>()
            .join(" ")
            .trim()
            .into()
    }

    /// The words without their quotes and escapes, and whether every quote was closed.
    pub fn words(&self) -> (Vec<Word>, bool) {
        let (mut words, mut word, mut quote) = (Vec::new(), None, None);
        for part in &self.parts {
            let mut rest = part.value.chars().chain([' ']);
            while let Some(c) = rest.next() {
                if quote.is_none() && c.is_ascii_whitespace() {
                    words.extend(word.take());
                    continue;
                }
                let text = &mut word.get_or_insert_with(|| Word::new("", &part.source)).text;
                match c {
                    '"' | '\'' if quote.is_none() => quote = Some(c),
                    _ if quote == Some(c) => quote = None,
                    '\\' => match rest.next() {
                        Some('n') => text.push('\n'),
                        Some('t') => text.push('\t'),
                        Some('s') => text.push(' '),
                        Some(c @ ('"' | '\'' | '\\')) => text.push(c),
                        other => text.extend(['\\'].into_iter().chain(other)),
                    },
                    _ => text.push(c),
                }
            }
        }
        words.extend(word);
        (words, quote.is_none())
    }
}

/// Fills in `%H` and the like.
pub fn specify(mut word: Word, specifier: Lookup) -> Word {
    let text = std::mem::take(&mut word.text);
    let mut rest = text.chars().peekable();
    while let Some(c) = rest.next() {
        match rest.next_if(|next| c == '%' && (next.is_ascii_alphabetic() || *next == '%')) {
            None | Some('%') => word.text.push(c),
            Some(letter) => {
                match specifier(&letter.to_string()).filter(|_| word.text.len() < MAX_EXPANDED) {
                    Some(value) => word.text.push_str(&value),
                    None => {
                        word.text.extend([c, letter]);
                        word.is_known = false;
                    }
                }
            }
        }
    }
    word
}

/// `$NAME` as a word of its own becomes any number of words, and `${NAME}` is replaced where it stands.
pub fn substitute(words: Vec<Word>, environment: &BTreeMap<String, Setting>) -> Vec<Word> {
    let (mut command, mut room) = (Vec::new(), MAX_EXPANDED);
    let mut take = |value: &Setting| {
        room.checked_sub(value.value.len())
            .map(|left| room = left)
            .is_some()
    };
    for mut word in words {
        if let Some(name) = word
            .text
            .strip_prefix('$')
            .filter(|name| env_file::is_name(name))
        {
            match environment.get(name) {
                Some(value) if take(value) => command.extend(
                    Directive {
                        key: String::new(),
                        parts: vec![value.clone()],
                    }
                    .words()
                    .0,
                ),
                Some(_) => command.push(Word {
                    is_known: false,
                    ..word
                }),
                None => {}
            }
            continue;
        }
        let text = std::mem::take(&mut word.text);
        let mut rest = text.as_str();
        while let Some((before, after)) = rest.split_once('$') {
            word.text.push_str(before);
            let braced = after
                .strip_prefix('{')
                .and_then(|inner| inner.split_at_checked(inner.find(['}', '$'])?));
            let Some((name, after)) =
                braced.and_then(|(name, after)| Some((name, after.strip_prefix('}')?)))
            else {
                word.text.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            match environment.get(name) {
                // The line that an operator would edit is the variable's.
                Some(value) if take(value) => {
                    word.text.push_str(&value.value);
                    word.place
                        .get_or_insert(std::mem::replace(&mut word.source, value.source.clone()));
                }
                Some(_) => word.is_known = false,
                None => word.is_known &= env_file::is_name(name),
            }
            rest = after;
        }
        word.text.push_str(rest);
        command.push(word);
    }
    command
}
