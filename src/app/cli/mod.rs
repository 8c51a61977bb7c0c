//! The command line: flags in, a report out.

mod diff;
pub(crate) mod flags;
mod help;

use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use serde_json::{Map, Value};

use self::flags::{Command, Format};
use super::{diagnose, exit, run};
use crate::base::secrets::Secrets;
use crate::base::text::{clip, span};
use crate::report::outcome::Outcome;
use crate::report::terminal;
use crate::rules::input::invalid_argument;
use crate::verdict::Rc;

/// Whether the words are for the command line, and not Ansible's one path to its arguments.
pub fn is_meant(words: &[OsString]) -> bool {
    let [word] = words else { return true };
    word.as_encoded_bytes().starts_with(b"-")
        || flags::COMMANDS.iter().any(|command| word == command)
}

pub fn main(words: Vec<OsString>) -> ExitCode {
    let (format, mut command) = flags::parse(words);
    if let Ok(Command::Check(arguments) | Command::Diagnose { arguments, .. }) = &mut command
        && format != Format::Json
    {
        // Only JSON is shortened.
        arguments.insert("report".into(), true.into());
    }
    if format != Format::Nagios {
        crate::collect::scan::show_progress_on_a_terminal();
    }
    let show = move |outcome: &Outcome| show(format, outcome);
    ExitCode::from(match command {
        Ok(Command::Help) => print(&help::usage(), 0),
        Ok(Command::Version) => print(concat!("etcd_health ", env!("CARGO_PKG_VERSION")), 0),
        Ok(Command::Explain(code)) => {
            help::explain(code.as_deref()).map_or_else(refuse, |text| print(&text, 0))
        }
        Ok(Command::Check(arguments)) => {
            exit::with_result(|| run::check(arguments, progress(format)), show)
        }
        Ok(Command::Capture(arguments)) => capture(arguments, format),
        Ok(Command::Diagnose { arguments, files }) => {
            exit::with_result(|| diagnose::files(arguments, &files), show)
        }
        Ok(Command::Diff(files)) => match diff::compare(&files, format) {
            Ok((text, status)) => print(&text, status),
            Err(why) => refuse(why.to_string()),
        },
        Err(why) if format == Format::Report => refuse(why),
        Err(why) => show(&Outcome::refused(
            invalid_argument(&why),
            &Secrets::default(),
        )),
    })
}

/// Prints the capture whatever the verdict is, and nothing on stdout without one.
fn capture(mut arguments: Map<String, Value>, format: Format) -> u8 {
    if format == Format::Nagios || arguments.contains_key("merge") {
        return refuse("capture takes neither --merge nor --nagios".into());
    }
    arguments.insert("capture".into(), true.into());
    let print_capture = |outcome: &Outcome| {
        let why = match &outcome.capture {
            Some(capture) => {
                match writeln!(std::io::stdout(), "{}", Value::from(capture.clone())) {
                    Ok(()) => return 0,
                    Err(error) => format!("cannot write the capture: {error}"),
                }
            }
            None => outcome.warnings.last().unwrap_or(&outcome.msg).clone(),
        };
        refuse(why)
    };
    exit::with_result(|| run::check(arguments, progress(format)), print_capture)
}

fn show(format: Format, outcome: &Outcome) -> u8 {
    match format {
        Format::Json => print(
            &serde_json::to_string(outcome).unwrap_or_default(),
            outcome.rc,
        ),
        Format::Report => print(&terminal::render(outcome, wants_colour()), outcome.rc),
        Format::Nagios => {
            let (line, status) = terminal::nagios(outcome);
            print(&line, status)
        }
    }
}

/// Says when the reason for waiting changes, and now and then that it has not.
fn progress(format: Format) -> impl FnMut(&Outcome, Duration) {
    let mut last: Option<(String, Duration)> = None;
    move |outcome, left| {
        let reason = match &outcome.cause {
            Some(cause) => format!("{}: {}", cause.code, clip(&cause.summary, 160)),
            None => "quorum is lost, and must stay so".into(),
        };
        let is_news = last
            .as_ref()
            .is_none_or(|(told, then)| *told != reason || then.saturating_sub(left).as_secs() >= 5);
        if is_news && format != Format::Nagios {
            let _ = writeln!(
                std::io::stderr(),
                "waiting, {} left: {reason}",
                span(left.as_secs_f64())
            );
            last = Some((reason, left));
        }
    }
}

fn wants_colour() -> bool {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    std::io::stdout().is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb"
}

/// A reader that has left, as `head` does, does not change the status.
fn print(text: &str, status: u8) -> u8 {
    let _ = writeln!(std::io::stdout(), "{}", text.trim_end());
    status
}

fn refuse(why: String) -> u8 {
    let _ = writeln!(
        std::io::stderr(),
        "etcd_health: {}\nSee etcd_health --help.",
        crate::base::text::printable(&why)
    );
    Rc::CannotTell as u8
}
