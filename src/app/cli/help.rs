//! `--help` and `explain`, from the same lists that the reference pages are made from.

use super::flags::ALIASES;
use crate::app::arguments::spec::{ARGUMENTS, Argument, Kind};
use crate::base::text::{clip, nearest};
use crate::model::Require;
use crate::report::terminal::paragraph;
use crate::rules;

const HEAD: &str = "\
Says what is wrong with an etcd cluster, how to fix it, and whether a retry can help. It changes nothing.

Usage: etcd_health [FLAGS]                   on an etcd host, as root, it needs none
       etcd_health capture [FLAGS]           this host's evidence as JSON, without secrets
       etcd_health diagnose FILE... [FLAGS]  judges captures, anywhere and offline
       etcd_health diff OLD NEW              what changed between two captures
       etcd_health explain [CODE]            what a code means, or a list of all
       etcd_health FILE                      as an Ansible module, with a file of JSON arguments

Exit status: 0 the requirement holds, 1 it does not, 2 it could not be judged.

Output:
  --json                    The module's result.
  --nagios                  One line. Exits with 0 if fine, 1 on warnings, 2 if not met, 3 if it cannot tell.
  --check                   As Ansible's check mode: no discovery token is made.
  -h, --help; -V, --version
";
const INDENT: usize = 28;

pub fn usage() -> String {
    let flags: String = ARGUMENTS.iter().map(flag).collect();
    let requirement =
        |(_, name, holds): &(Require, &str, &str)| paragraph(&format!("  {name}"), INDENT, holds);
    let requirements: String = Require::ALL.iter().map(requirement).collect();
    format!(
        "{HEAD}\nArguments. A list is separated by commas, or its flag is repeated:\n{flags}\nRequirements:\n{requirements}"
    )
}

fn flag(argument: &Argument) -> String {
    let (value, note) = match argument.kind {
        Kind::Text if argument.name == "password" => (
            " TEXT",
            " ETCDCTL_PASSWORD keeps it out of the process list.",
        ),
        Kind::Text => (" TEXT", ""),
        Kind::Path => (" PATH", ""),
        Kind::Number => (" N", ""),
        Kind::Switch => ("", ""),
        Kind::List => (" LIST", ""),
        Kind::Results => (
            " FILE",
            " Each file has such a list or mapping, or what --json printed; - is stdin.",
        ),
    };
    let mut text = format!("{}{note}", argument.help);
    text.extend(
        ALIASES
            .iter()
            .filter(|(_, name)| *name == argument.name)
            .map(|(alias, _)| format!(" Also --{alias}.")),
    );
    if let Some(default) = argument.default
        && argument.kind != Kind::Switch
    {
        text += &format!(" Default: {default}.");
    }
    paragraph(
        &format!("  --{}{value}", argument.name.replace('_', "-")),
        INDENT,
        &text,
    )
}

pub fn explain(name: Option<&str>) -> Result<String, String> {
    let Some(name) = name else {
        let mut codes: Vec<_> = rules::codes().collect();
        codes.sort_by_key(|code| code.name);
        return Ok(codes
            .iter()
            .map(|code| paragraph(code.name, INDENT, code.meaning))
            .collect());
    };
    let code = rules::code(&name.to_lowercase().replace('-', "_")).ok_or_else(|| {
        let right = nearest(name, rules::codes().map(|code| code.name));
        format!(
            "there is no code '{}'; did you mean '{right}'?",
            clip(name, 40)
        )
    })?;
    let parts = [
        ("Meaning", code.meaning),
        ("Detection", code.detection),
        ("Fix", code.remedy),
        ("Retry", &code.retry.to_string()),
    ];
    Ok(format!(
        "{}\n\n{}",
        code.name,
        parts.map(|(head, text)| paragraph(head, 11, text)).concat()
    ))
}
