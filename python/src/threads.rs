//! The threads that work on all cores.

use std::{
    process,
    sync::{Mutex, PoisonError},
};

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors;

/// Runs `work` without the GIL, on a pool of this process's own. Python programs fork, and a child
/// that used its parent's pool would wait forever for threads that it does not have.
pub fn in_pool<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);

    let mut current = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    let pool = match *current {
        Some((owner, pool)) if owner == process::id() => pool,
        _ => {
            let pool = ThreadPoolBuilder::new().build().map_err(errors::other)?;
            current.insert((process::id(), Box::leak(Box::new(pool)))).1
        }
    };
    drop(current);
    Ok(py.detach(|| pool.install(work)))
}
