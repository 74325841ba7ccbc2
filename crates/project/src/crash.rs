//! Crash injection for tests.
//!
//! There is a crash point before and after each write to the journal, to a record or to the user's checkout.

/// Kills this process if `PLANPROOF_CRASH_AT` is the number of this call, counting from 1.
#[cfg(feature = "crash-points")]
pub fn point() {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use rustix::process::{Signal, getpid, kill_process};

    static PASSED: AtomicUsize = AtomicUsize::new(0);
    let number = PASSED.fetch_add(1, Ordering::SeqCst) + 1;
    if std::env::var("PLANPROOF_CRASH_AT").is_ok_and(|wanted| wanted == number.to_string()) {
        let _ = kill_process(getpid(), Signal::KILL);
    }
}

/// Does nothing, because the `crash-points` feature is off.
#[cfg(not(feature = "crash-points"))]
pub fn point() {}
