//! A disk that is really slow: the kernel holds each `fdatasync` of a test's own etcd until the test lets it go.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{io, mem, thread};

#[derive(Clone, Default)]
pub struct SlowDisk {
    millis: Arc<AtomicU64>,
}

impl SlowDisk {
    /// For the programs that `start` starts. It is quick until [`takes`](Self::takes) is called.
    pub fn under(start: impl FnOnce() + Send) -> Self {
        let disk = Self::default();
        let own = disk.clone();
        // A filter stays with its thread and that thread's children, so it gets a thread of its own.
        thread::scope(|scope| {
            scope.spawn(|| {
                let listener = hold_fdatasync();
                thread::spawn(move || {
                    loop {
                        own.release_next(listener);
                    }
                });
                start();
            });
        });
        disk
    }

    pub fn takes(&self, millis: u64) {
        self.millis.store(millis, Ordering::Relaxed);
    }

    fn release_next(&self, listener: i32) {
        // SAFETY: the struct is plain numbers, and the kernel wants it zeroed.
        let mut call: libc::seccomp_notif = unsafe { mem::zeroed() };
        // SAFETY: the request fills in this very struct.
        if unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) } != 0 {
            return;
        }
        let delay = Duration::from_millis(self.millis.load(Ordering::Relaxed));
        thread::spawn(move || {
            thread::sleep(delay);
            let mut answer = libc::seccomp_notif_resp {
                id: call.id,
                val: 0,
                error: 0,
                flags: libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            };
            // SAFETY: the request reads this very struct. It fails without harm if a signal has ended the call.
            unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut answer) };
        });
    }
}

/// Returns the descriptor on which the held calls are announced.
fn hold_fdatasync() -> i32 {
    let step = |code: u32, skip_if_not, k| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_if_not,
        k,
    };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(
            libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K,
            1,
            libc::SYS_fdatasync as u32,
        ),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_USER_NOTIF),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    let (mode, flags) = (
        libc::SECCOMP_SET_MODE_FILTER,
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER,
    );
    // SAFETY: the program outlives the call, which copies it.
    let listener = unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) };
    assert!(listener >= 0, "seccomp: {}", io::Error::last_os_error());
    listener as i32
}
