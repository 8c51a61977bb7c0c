//! Turns flags into the module's arguments, which are then checked as Ansible's are.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use lexopt::Arg::{Long, Short, Value as Word};
use lexopt::{Parser, ValueExt};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::app::arguments::spec::{ARGUMENTS, Kind};
use crate::app::input;
use crate::base::json::{self, JsonError};
use crate::base::secrets::name_only;
use crate::base::text::nearest;

pub const COMMANDS: [&str; 6] = ["capture", "diagnose", "diff", "explain", "help", "version"];
/// etcdctl's spellings.
pub const ALIASES: [(&str, &str); 3] = [
    ("cacert", "ca_cert"),
    ("cert", "client_cert"),
    ("key", "client_key"),
];
const OWN: [&str; 5] = ["json", "nagios", "check", "help", "version"];

#[derive(Debug, PartialEq)]
pub enum Command {
    Check(Map<String, Value>),
    Capture(Map<String, Value>),
    Diagnose {
        arguments: Map<String, Value>,
        files: Vec<PathBuf>,
    },
    Diff(Vec<PathBuf>),
    Explain(Option<String>),
    Help,
    Version,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Report,
    Json,
    Nagios,
}

/// The format is found even among wrong flags, so that a program gets the error in the form that it reads.
pub fn parse(words: Vec<OsString>) -> (Format, Result<Command, String>) {
    let has = |flag: &str| words.iter().any(|word| word == flag);
    match (has("--json"), has("--nagios")) {
        (true, true) => (
            Format::Nagios,
            Err("--json and --nagios exclude each other".into()),
        ),
        (true, _) => (Format::Json, command(Parser::from_args(words))),
        (_, true) => (Format::Nagios, command(Parser::from_args(words))),
        _ => (Format::Report, command(Parser::from_args(words))),
    }
}

fn command(mut parser: Parser) -> Result<Command, String> {
    let mut arguments = Map::new();
    // The command, and its files.
    let mut words: Vec<OsString> = Vec::new();
    // lexopt's own messages repeat the value, which may be a password.
    while let Some(word) = parser
        .next()
        .map_err(|_| "a flag that takes no value is given one")?
    {
        match word {
            Short('h') | Long("help") => return Ok(Command::Help),
            Short('V') | Long("version") => return Ok(Command::Version),
            Word(file) if words.first().is_some_and(takes_files) => words.push(file),
            Word(word) if words.is_empty() && (word == "capture" || takes_files(&word)) => {
                words.push(word);
            }
            Word(word) if word == "help" => return Ok(Command::Help),
            Word(word) if word == "version" => return Ok(Command::Version),
            Word(word) if word == "explain" => {
                return Ok(Command::Explain(
                    parser
                        .value()
                        .ok()
                        .map(|code| code.to_string_lossy().into_owned()),
                ));
            }
            Word(_) => {
                return Err("a word is not a flag; write each argument as --name=value".into());
            }
            Long("json" | "nagios") => {}
            Long("check") => drop(arguments.insert("_ansible_check_mode".into(), true.into())),
            Short(letter) => return Err(format!("there is no flag -{letter}")),
            Long(flag) => {
                let flag = flag.to_owned();
                add(&mut arguments, &flag, &mut parser)?;
            }
        }
    }
    Ok(match words.split_first() {
        None => Command::Check(arguments),
        Some((command, _)) if command == "capture" => Command::Capture(arguments),
        Some((command, _)) if command == "diff" && !arguments.is_empty() => {
            return Err("diff takes no flag but --json".into());
        }
        Some((command, files)) if command == "diff" => {
            Command::Diff(files.iter().map(PathBuf::from).collect())
        }
        Some((_, files)) => Command::Diagnose {
            arguments,
            files: files.iter().map(PathBuf::from).collect(),
        },
    })
}

fn takes_files(command: &OsString) -> bool {
    command == "diagnose" || command == "diff"
}

fn add(arguments: &mut Map<String, Value>, flag: &str, parser: &mut Parser) -> Result<(), String> {
    let name = ALIASES
        .iter()
        .find(|(alias, _)| *alias == flag)
        .map_or(flag.replace('-', "_"), |(_, name)| (*name).into());
    let Some(argument) = ARGUMENTS.iter().find(|argument| argument.name == name) else {
        let right = nearest(
            flag,
            ARGUMENTS.iter().map(|argument| argument.name).chain(OWN),
        )
        .replace('_', "-");
        return Err(format!(
            "there is no flag --{}; did you mean --{right}?",
            name_only(flag)
        ));
    };
    let value = match (argument.kind, parser.optional_value()) {
        (_, Some(attached)) => Some(attached),
        (Kind::Switch, None) => Some("true".into()),
        (_, None) => parser
            .value()
            .ok()
            .filter(|next| !next.as_encoded_bytes().starts_with(b"--")),
    };
    let value = value
        .ok_or(format!("--{flag} needs a value"))?
        .string()
        .map_err(|_| format!("--{flag} is not UTF-8"))?;
    match (argument.kind, arguments.get_mut(&name)) {
        (Kind::List, Some(Value::Array(earlier))) => earlier.push(value.into()),
        (Kind::List, _) => _ = arguments.insert(name, vec![value].into()),
        (Kind::Results, Some(Value::String(earlier))) => earlier.push_str(&results(&value)?),
        (Kind::Results, _) => _ = arguments.insert(name, results(&value)?.into()),
        _ => _ = arguments.insert(name, value.into()),
    }
    Ok(())
}

/// The JSON documents in a file, one on each line. A file without a result is a host that gave none.
fn results(path: &str) -> Result<String, String> {
    let name = input::name(Path::new(path));
    let text = input::read(Path::new(path)).map_err(|error| format!("{name} {error}"))?;
    let mut lines = String::new();
    for document in json::documents::<&RawValue>(&text) {
        let document = document.map_err(|error| format!("{name} {}", JsonError::from(error)))?;
        match document.get() {
            "{}" | "null" => lines.push_str("[null]\n"),
            json => lines.extend([json, "\n"]),
        }
    }
    if lines.is_empty() {
        lines = format!("{}\n", serde_json::json!({"item": path}));
    }
    Ok(lines)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn read(line: &str) -> Result<Command, String> {
        parse(line.split(' ').map(OsString::from).collect()).1
    }

    #[test]
    fn flags_become_the_module_s_arguments() {
        let wanted = json!({"ca_cert": "a", "client_key": "b", "endpoints": ["c,d", "e"], "learner": "true", "wait_timeout": "3"});
        let read = read(
            "--cacert a --client-key=b --endpoints c,d --learner --endpoints=e --wait_timeout 3 --json",
        );
        assert_eq!(
            read,
            Ok(Command::Check(wanted.as_object().unwrap().clone()))
        );
    }

    #[test]
    fn mistakes_are_named_without_their_values() {
        for (line, wanted) in [
            ("--pasword=hunter2", "--password?"),
            ("--user root hunter2", "not a flag"),
            ("--json=hunter2", "takes no value"),
            ("--member --json", "--member needs a value"),
            ("--json --nagios", "exclude"),
        ] {
            let error = read(line).unwrap_err();
            assert!(
                error.contains(wanted) && !error.contains("hunter2"),
                "{error}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn an_attached_value_arrives_as_it_is(value in "\\PC{0,12}") {
            let (_, command) = parse(vec![format!("--password={value}").into()]);
            prop_assert_eq!(command, Ok(Command::Check(Map::from_iter([("password".into(), value.into())]))));
        }
    }
}
