use std::process::ExitCode;

fn main() -> ExitCode {
    etcd_health::ansible::main(std::env::args_os().nth(1).unwrap_or_default().as_ref())
}
