//! The module protocol: a file of JSON arguments in, one JSON object out.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::{exit, run};
use crate::base::secrets::Secrets;
use crate::collect::files;
use crate::report::outcome::Outcome;
use crate::rules::input::invalid_argument;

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
        let printed = serde_json::to_string(outcome)
            .is_ok_and(|json| writeln!(std::io::stdout(), "{json}").is_ok());
        if printed { outcome.rc } else { 2 }
    })
}

fn arguments(path: &Path) -> Result<Map<String, Value>, String> {
    let text = files::read_up_to(path, LIMIT).map_err(|error| error.to_string())?;
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    let malformed = |error: serde_json::Error| match error.is_data() {
        true => "does not hold a JSON object".to_owned(),
        false => format!("is not JSON: {error}"),
    };
    let decode = |(name, json): (String, &RawValue)| match json.get() {
        // Decoded all at once, the results would take ten times the room.
        results if name == "merge" && results.starts_with(['[', '{']) => Ok((name, results.into())),
        json => Ok((name, serde_json::from_str(json).map_err(malformed)?)),
    };
    serde_json::from_slice::<BTreeMap<_, _>>(text)
        .map_err(malformed)?
        .into_iter()
        .map(decode)
        .collect()
}
