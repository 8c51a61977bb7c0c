//! The module protocol: a file of JSON arguments in, one JSON object out.

use std::io::Write;
use std::path::Path;

use serde_json::{Map, Value};

use crate::outcome::Outcome;
use crate::rules::input::invalid_argument;
use crate::secrets::Secrets;
use crate::{exit, files, run};

/// Room for `merge` with the results of a thousand hosts.
pub const LIMIT: u64 = 8 << 20;

pub fn main(path: &Path) -> ! {
    let work = || match arguments(path) {
        Ok(arguments) => run::check(arguments, |_, _| ()),
        Err(why) => {
            let why = format!("the arguments file {} {why}", path.display());
            Outcome::refused(invalid_argument(&why), &Secrets::default())
        }
    };
    exit::with_result(work, |outcome| {
        let printed = serde_json::to_string(outcome).is_ok_and(|json| writeln!(std::io::stdout(), "{json}").is_ok());
        if printed { outcome.rc } else { 2 }
    })
}

fn arguments(path: &Path) -> Result<Map<String, Value>, String> {
    let text = files::read_up_to(path, LIMIT).map_err(|error| error.to_string())?;
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    match serde_json::from_slice(text).map_err(|error| format!("is not JSON: {error}"))? {
        Value::Object(arguments) => Ok(arguments),
        _ => Err("does not hold a JSON object".into()),
    }
}
