//! What the standard library does not tell about stdout.

#![expect(unsafe_code, reason = "no safe wrapper of these two calls is at hand")]

use std::time::Duration;

use crate::report::watch::Size;

/// A serial line has no size, and is taken for the classic one.
pub fn size() -> Size {
    let mut window = libc::winsize {
        ws_row: 0,
        ws_col: 0,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    // SAFETY: the call only fills in `window`, which is of the type that it expects, and leaves it alone if it fails.
    unsafe { libc::ioctl(libc::STDOUT_FILENO, libc::TIOCGWINSZ, &raw mut window) };
    let or = |known: u16, usual| if known == 0 { usual } else { known.into() };
    Size {
        columns: or(window.ws_col, 80),
        rows: or(window.ws_row, 24),
    }
}

/// Waits that long, unless the reader leaves. A write would show that too, but nothing is written while nothing changes.
pub fn closes_within(time: Duration) -> bool {
    // With no event asked for, only an error or a hang-up is reported.
    let mut stdout = libc::pollfd {
        fd: libc::STDOUT_FILENO,
        events: 0,
        revents: 0,
    };
    let millis = time.as_millis().try_into().unwrap_or(libc::c_int::MAX);
    // SAFETY: the pointer is to one `pollfd`, which outlives the call.
    unsafe { libc::poll(&raw mut stdout, 1, millis) > 0 }
}
