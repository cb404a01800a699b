//! Ctrl-C and SIGTERM.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context;
use tiebreak::cluster::Client;

/// Lets the first Ctrl-C or SIGTERM free what the command holds on the server. The second does not
/// wait.
pub fn stop_cleanly_on_interrupt(client: &Client) -> anyhow::Result<()> {
    static INTERRUPTED: AtomicBool = AtomicBool::new(false);
    let client = client.clone();
    let handler = move || {
        if INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::process::exit(130);
        }
        client.interrupt();
    };
    // ctrlc would take SIGHUP along with SIGTERM, which would undo nohup.
    #[cfg(unix)]
    {
        let signals = signal_hook::iterator::Signals::new([signal_hook::consts::SIGTERM]);
        let (mut signals, handler) =
            (signals.context("cannot watch for SIGTERM")?, handler.clone());
        std::thread::spawn(move || signals.forever().for_each(|_| handler()));
    }
    ctrlc::set_handler(handler).context("cannot watch for Ctrl-C")
}
