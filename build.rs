//! Makes the static binary smaller, since Ansible uploads it for every task.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_static = variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if !is_static || variable("HOST") != variable("TARGET") {
        return;
    }
    // Saves 200 kB, where the C library that the binary will hold can unpack them.
    if glibc() >= Some((2, 36)) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    // Elsewhere the C runtime's start-up code refers to the tables.
    if variable("PROFILE") == "release" && variable("CARGO_CFG_TARGET_ARCH") == "x86_64" {
        discard_unwind_tables();
    }
}

/// They take 800 kB and are never read: a panic prints its result and ends the process.
fn discard_unwind_tables() {
    let script = Path::new(&variable("OUT_DIR")).join("discard.ld");
    let text =
        "SECTIONS { /DISCARD/ : { *(.eh_frame) *(.gcc_except_table*) } } INSERT AFTER .text;";
    fs::write(&script, text).expect("cannot write the linker script");
    println!("cargo::rustc-link-arg-bins=-Wl,--no-eh-frame-hdr");
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn glibc() -> Option<(u32, u32)> {
    let output = Command::new("getconf")
        .arg("GNU_LIBC_VERSION")
        .output()
        .ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let mut numbers = text
        .trim()
        .strip_prefix("glibc ")?
        .split('.')
        .map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
