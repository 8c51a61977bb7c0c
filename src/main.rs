use std::process::ExitCode;

use etcd_health::{ansible, cli};

fn main() -> ExitCode {
    // A panic becomes a result, and its message may quote a secret.
    std::panic::set_hook(Box::new(|_| ()));
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    if cli::is_meant(&words) { cli::main(words) } else { ansible::main(words[0].as_ref()) }
}
