//! The places at which a test can have the process killed: around each write to the journal, to a record or to the
//! user's checkout.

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

#[cfg(not(feature = "crash-points"))]
pub fn point() {}
