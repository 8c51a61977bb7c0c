//! The files of results and captures that the command line names. `-` is stdin.

use std::path::Path;

use super::ansible::LIMIT;
use crate::base::file_error::FileError;
use crate::collect::files;

pub fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    if is_stdin(path) {
        files::drain(std::io::stdin(), LIMIT)
    } else {
        files::read_up_to(path, LIMIT)
    }
}

/// What a message calls it.
pub fn name(path: &Path) -> String {
    if is_stdin(path) {
        "stdin".into()
    } else {
        path.display().to_string()
    }
}

fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}
