//! Waiting between tries.

use std::{
    sync::{Arc, Condvar, Mutex, PoisonError},
    time::Duration,
};

use super::request_log;
use crate::{
    cluster::{Error, Result},
    parallel::lock,
};

const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(10);

type Observer = Arc<dyn Fn(&Error) + Send + Sync>;

/// How often a request is tried again, and who is told of it. Interrupting one clone ends the waits
/// of all.
#[derive(Clone)]
pub(super) struct RetryPolicy {
    pub retries: u32,
    pub observer: Option<Observer>,
    interruption: Arc<(Mutex<bool>, Condvar)>,
}

impl RetryPolicy {
    pub fn new(retries: u32) -> Self {
        Self { retries, observer: None, interruption: Arc::default() }
    }

    pub fn backoff(&self) -> Backoff<'_> {
        Backoff { policy: self, failures: 0 }
    }

    pub fn interrupt(&self) {
        let (interrupted, changed) = &*self.interruption;
        *lock(interrupted) = true;
        changed.notify_all();
    }

    pub fn sleep(&self, duration: Duration) -> Result<()> {
        let (interrupted, changed) = &*self.interruption;
        let guard = lock(interrupted);
        let waited = changed.wait_timeout_while(guard, duration, |interrupted| !*interrupted);
        let (interrupted, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if *interrupted { Err(Error::Interrupted) } else { Ok(()) }
    }
}

/// Counts failures in a row, and waits longer after each.
pub(in crate::cluster) struct Backoff<'a> {
    policy: &'a RetryPolicy,
    failures: u32,
}

impl Backoff<'_> {
    pub fn failures(&self) -> u32 {
        self.failures
    }

    /// Starts counting from zero again, after a try that made progress.
    pub fn reset(&mut self) {
        self.failures = 0;
    }

    /// Waits if the error is worth another try, and returns it if not.
    pub fn wait_after(&mut self, error: Error) -> Result<()> {
        if !error.is_transient() || self.failures >= self.policy.retries {
            return Err(error);
        }
        let wait = FIRST_WAIT.saturating_mul(2u32.saturating_pow(self.failures)).min(LONGEST_WAIT);
        self.failures += 1;
        if let Some(observer) = &self.policy.observer {
            observer(&error);
        }
        // The jitter keeps workers that failed at the same moment from retrying at the same moment.
        let wait = wait.mul_f64(0.5 + fastrand::f64() / 2.0);
        let (retry, most, delay) = (self.failures, self.policy.retries, wait.as_millis());
        request_log::note(format_args!("retry {retry} of {most} in {delay} ms, after {error}"));
        self.policy.sleep(wait)
    }
}
