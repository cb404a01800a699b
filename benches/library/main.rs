//! Criterion benchmarks of the library's calls. `cargo bench` runs them, and
//! `benches/compare/run library` prints them as tables, with the JVM beside the hashers.
//!
//! Each benchmark checks its answer before it is timed. Its input and its result then pass through
//! `black_box`, so that the work cannot be optimised away.

mod analyser;
mod cursors;
mod enricher;
mod hashers;

use std::time::Duration;

use criterion::Criterion;

fn main() {
    // There are over a hundred benchmarks, so each is kept short.
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(300))
        .sample_size(15)
        .nresamples(2000)
        .configure_from_args();
    hashers::run(&mut criterion);
    enricher::run(&mut criterion);
    analyser::run(&mut criterion);
    cursors::run(&mut criterion);
    criterion.final_summary();
}
