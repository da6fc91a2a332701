//! Stopping on SIGINT and SIGTERM.

use std::io;
use std::sync::{Arc, Mutex, Weak};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::Stopper;
use super::stopper::State;
use crate::base::lock;

/// It is `Some` once the thread that listens has been started.
static LISTENERS: Mutex<Option<Vec<Weak<State>>>> = Mutex::new(None);

impl Stopper {
    /// Stops on SIGINT or SIGTERM. From then on, a signal that finds nothing left to stop ends the
    /// process, as it would by default: so a second Ctrl-C does.
    pub fn stop_on_signals(&self) -> io::Result<()> {
        let mut listeners = lock(&LISTENERS);
        if listeners.is_none() {
            let mut signals = Signals::new([SIGINT, SIGTERM])?;
            std::thread::Builder::new()
                .name("kafka-sansio-signals".into())
                .spawn(move || signals.forever().for_each(handle))?;
        }
        let listeners = listeners.get_or_insert_default();
        listeners.retain(|listener| listener.strong_count() > 0);
        listeners.push(Arc::downgrade(&self.0));
        Ok(())
    }
}

fn handle(signal: i32) {
    let listeners = lock(&LISTENERS).as_mut().map(std::mem::take).unwrap_or_default();
    let live: Vec<_> = listeners.iter().filter_map(Weak::upgrade).map(Stopper).collect();
    if live.is_empty() {
        _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    live.iter().for_each(Stopper::stop);
}
