//! Work on all cores whose results are taken in order.
//!
//! [`map_with`] is for jobs that are all known at the start. [`in_order`] is for a stream, whose
//! jobs are read and written one at a time.

use std::{
    collections::BTreeMap,
    sync::{
        Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

/// Past this, the stages that run one at a time set the pace, and more threads only cost memory.
const MOST_THREADS: usize = 16;

/// How many threads to work with. It follows rayon, so that one setting governs the whole crate.
pub(crate) fn threads() -> usize {
    rayon::current_num_threads().min(MOST_THREADS)
}

/// Locks a mutex. A panic elsewhere is raised when its thread is joined, so poison adds nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `job` for each number below `jobs`, on up to `threads` threads, and stops at an error.
///
/// Each thread has a state of its own, and takes its numbers in ascending order. Gives the results
/// in order, and the states.
pub(crate) fn map_with<State: Send, T: Send, E: Send>(
    threads: usize,
    jobs: usize,
    new_state: impl Fn() -> State + Sync,
    job: impl Fn(&mut State, usize) -> Result<T, E> + Sync,
) -> Result<(Vec<T>, Vec<State>), E> {
    let (next, outcomes) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let take_jobs = || {
        let (mut state, mut results) = (new_state(), Vec::new());
        loop {
            let number = next.fetch_add(1, Relaxed);
            if number >= jobs {
                return Ok((results, state));
            }
            let result = job(&mut state, number).inspect_err(|_| next.store(jobs, Relaxed))?;
            results.push((number, result));
        }
    };
    on_threads(threads.min(jobs), || {
        let outcome = take_jobs();
        lock(&outcomes).push(outcome);
    });

    let (mut results, mut states) = (Vec::with_capacity(jobs), Vec::new());
    for outcome in lock(&outcomes).drain(..) {
        let (numbered, state) = outcome?;
        results.extend(numbered);
        states.push(state);
    }
    results.sort_by_key(|&(number, _)| number);
    Ok((results.into_iter().map(|(_, result)| result).collect(), states))
}

/// Runs `run` on this thread, and on others up to `threads` in all.
fn on_threads(threads: usize, run: impl Fn() + Sync) {
    thread::scope(|scope| {
        for _ in 1..threads {
            // If the system refuses a thread, the others do its work.
            let _ = thread::Builder::new().spawn_scoped(scope, &run);
        }
        run();
    });
}

/// What the first stage put into a slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Filled {
    Job,
    /// A job that must be drained before the next is asked for: it is huge, or the next may be
    /// long in coming.
    LoneJob,
    Nothing,
}

/// Passes reusable slots through three stages: `fill` and `drain` one at a time and in the same
/// order, `work` side by side.
///
/// Every thread takes its job through all the stages, which keeps the data in its cache. A thread
/// that finishes out of turn leaves its slot to whoever is draining, rather than wait. The error
/// returned is the first in job order.
pub(crate) fn in_order<Slot: Default + Send, E: Send>(
    threads: usize,
    fill: impl FnMut(&mut Slot) -> Result<Filled, E> + Send,
    work: impl Fn(&mut Slot) + Sync,
    drain: impl FnMut(&mut Slot) -> Result<(), E> + Send,
) -> Result<(), E> {
    let pipeline = Pipeline {
        filler: Mutex::new(Filler { fill, jobs: 0, ended: None }),
        drain: Mutex::new(drain),
        queue: Mutex::new(Queue {
            free: (0..2 * threads.max(1)).map(|_| Slot::default()).collect(),
            worked: BTreeMap::new(),
            drained: 0,
            stopped: false,
            error: None,
        }),
        changed: Condvar::new(),
    };
    on_threads(threads, || pipeline.run(&work));
    if let Some(error) = lock(&pipeline.queue).error.take() {
        return Err(error);
    }
    lock(&pipeline.filler).ended.take().unwrap_or(Ok(()))
}

struct Pipeline<Slot, E, Fill, Drain> {
    filler: Mutex<Filler<Fill, E>>,
    drain: Mutex<Drain>,
    queue: Mutex<Queue<Slot, E>>,
    changed: Condvar,
}

struct Filler<Fill, E> {
    fill: Fill,
    jobs: u64,
    ended: Option<Result<(), E>>,
}

struct Queue<Slot, E> {
    free: Vec<Slot>,
    worked: BTreeMap<u64, Slot>,
    drained: u64,
    stopped: bool,
    error: Option<E>,
}

impl<Slot, E, Fill, Drain> Pipeline<Slot, E, Fill, Drain>
where
    Fill: FnMut(&mut Slot) -> Result<Filled, E>,
    Drain: FnMut(&mut Slot) -> Result<(), E>,
{
    fn run(&self, work: &impl Fn(&mut Slot)) {
        let _wake_the_others = OnPanic(|| {
            lock(&self.queue).stopped = true;
            self.changed.notify_all();
        });
        loop {
            let mut filler = lock(&self.filler);
            if filler.ended.is_some() {
                return;
            }
            let free = self
                .wait_until(|queue| !queue.free.is_empty())
                .and_then(|mut queue| queue.free.pop());
            let Some(mut slot) = free else { return };
            let filled = match (filler.fill)(&mut slot) {
                Ok(filled @ (Filled::Job | Filled::LoneJob)) => filled,
                end => {
                    filler.ended = Some(end.map(drop));
                    return;
                }
            };
            let job = filler.jobs;
            filler.jobs += 1;
            // Holding the lock keeps the other threads from filling a slot.
            let held = (filled == Filled::LoneJob).then_some(filler);
            work(&mut slot);
            self.hand_in(job, slot);
            if held.is_some() {
                drop(self.wait_until(|queue| queue.drained > job));
            }
        }
    }

    /// The queue once it is `ready`, or nothing if the work has been stopped.
    fn wait_until(
        &self,
        ready: impl Fn(&Queue<Slot, E>) -> bool,
    ) -> Option<MutexGuard<'_, Queue<Slot, E>>> {
        let waited =
            self.changed.wait_while(lock(&self.queue), |queue| !queue.stopped && !ready(queue));
        waited.ok().filter(|queue| !queue.stopped)
    }

    fn hand_in(&self, job: u64, slot: Slot) {
        let mut queue = lock(&self.queue);
        queue.worked.insert(job, slot);
        // While a slot is out being drained the next one is not due, so only one thread drains.
        while !queue.stopped
            && let due = queue.drained
            && let Some(mut slot) = queue.worked.remove(&due)
        {
            drop(queue);
            let result = (lock(&self.drain))(&mut slot);
            queue = lock(&self.queue);
            queue.free.push(slot);
            queue.drained += 1;
            queue.stopped |= result.is_err();
            queue.error = result.err();
            self.changed.notify_all();
        }
    }
}

struct OnPanic<F: Fn()>(F);

impl<F: Fn()> Drop for OnPanic<F> {
    fn drop(&mut self) {
        if thread::panicking() {
            (self.0)();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs jobs 0 to 999 with uneven work, and gives the jobs drained and the result.
    fn run(
        fill_fails_at: u32,
        drain_fails_at: u32,
        work_panics_at: u32,
    ) -> (Vec<u32>, Result<(), u32>) {
        let (mut jobs, mut drained) = (0..1000, Vec::new());
        let fill = |slot: &mut u32| {
            let Some(job) = jobs.next() else { return Ok(Filled::Nothing) };
            *slot = job;
            match job {
                _ if job == fill_fails_at => Err(job),
                _ if job % 50 == 0 => Ok(Filled::LoneJob),
                _ => Ok(Filled::Job),
            }
        };
        let work = |job: &mut u32| {
            assert_ne!(*job, work_panics_at);
            (0..*job % 7).for_each(|_| thread::yield_now());
        };
        let result = in_order(5, fill, work, |job| {
            drained.push(*job);
            if *job == drain_fails_at { Err(*job) } else { Ok(()) }
        });
        (drained, result)
    }

    #[test]
    fn jobs_are_drained_in_order_up_to_the_first_error() {
        assert_eq!(run(u32::MAX, u32::MAX, u32::MAX), ((0..1000).collect(), Ok(())));
        assert_eq!(run(303, u32::MAX, u32::MAX), ((0..303).collect(), Err(303)));
        assert_eq!(run(303, 302, u32::MAX), ((0..303).collect(), Err(302)));
    }

    #[test]
    #[should_panic]
    fn a_panic_in_one_job_does_not_hang_the_others() {
        let _ = run(u32::MAX, u32::MAX, 77);
    }
}
