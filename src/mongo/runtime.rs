//! Calling the driver's blocking API from any thread.

use std::{panic, thread};

use tokio::runtime::Handle;

/// Runs `work`, which may call the driver, and waits for it.
///
/// The blocking API runs each request on a Tokio runtime of its own, and Tokio panics if that
/// happens on a thread of another runtime. There the work moves to a thread of its own.
pub(super) fn outside_runtime<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if Handle::try_current().is_err() {
        return work();
    }
    thread::scope(|scope| {
        scope.spawn(work).join().unwrap_or_else(|panic| panic::resume_unwind(panic))
    })
}
