//! The readers one by one, and whole hosts laid out in a temporary directory.

mod formats;
mod hosts;
mod properties;
