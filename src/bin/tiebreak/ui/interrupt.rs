//! Ctrl-C and SIGTERM.

use std::sync::{
    Mutex, PoisonError,
    atomic::{AtomicBool, Ordering},
};

use anyhow::Context;
use tiebreak::cluster::Client;

/// Lets the first Ctrl-C or SIGTERM free what the command holds on the server. The second does not
/// wait. A command with two clients calls this for each.
pub fn stop_cleanly_on_interrupt(client: &Client) -> anyhow::Result<()> {
    static INTERRUPTED: AtomicBool = AtomicBool::new(false);
    static CLIENTS: Mutex<Vec<Client>> = Mutex::new(Vec::new());
    let mut clients = CLIENTS.lock().unwrap_or_else(PoisonError::into_inner);
    clients.push(client.clone());
    if clients.len() > 1 {
        return Ok(());
    }
    let handler = || {
        if INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::process::exit(130);
        }
        CLIENTS.lock().unwrap_or_else(PoisonError::into_inner).iter().for_each(Client::interrupt);
    };
    // ctrlc would take SIGHUP along with SIGTERM, which would undo nohup.
    #[cfg(unix)]
    {
        let signals = signal_hook::iterator::Signals::new([signal_hook::consts::SIGTERM]);
        let mut signals = signals.context("cannot watch for SIGTERM")?;
        std::thread::spawn(move || signals.forever().for_each(|_| handler()));
    }
    ctrlc::set_handler(handler).context("cannot watch for Ctrl-C")
}
