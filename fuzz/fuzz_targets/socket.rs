//! Runs an engine against a peer that sends whatever it is given.

use std::time::Duration;

use kafka_sansio::Config;
use kafka_sansio::engine::{Action, Engine, Host, Instant};

struct Still;

impl Host for Still {
    fn unix_millis(&self) -> i64 {
        1_800_000_000_000
    }

    fn uptime(&self) -> Duration {
        Duration::ZERO
    }

    fn seed(&self) -> u64 {
        0
    }

    fn report_loss(&self, _: &str) {}
}

/// Each piece is one read, on the newest socket. Then the peer is silent, and connecting must still end.
pub fn feed(config: Config, pieces: Vec<&[u8]>) {
    let (mut engine, client) = Engine::new(config, Still).unwrap();
    let (mut ready, mut now, mut newest, mut pieces) =
        (client.ready(), Instant::ZERO, None, pieces.into_iter());
    loop {
        while let Some(action) = engine.poll_action(now) {
            match action {
                Action::Connect { socket, .. } => engine.handle_connected(*newest.insert(socket), now),
                Action::Write(socket) => {
                    while let count @ 1.. = engine.write_slices(socket).iter().map(|slice| slice.len()).sum()
                    {
                        engine.handle_written(socket, count, now);
                    }
                }
                Action::Run(job) => job.run(),
                _ => {}
            }
        }
        if ready.try_take().is_some() {
            return;
        }
        match newest
            .filter(|socket| engine.read_buffer(*socket).is_some())
            .and_then(|it| Some((it, pieces.next()?)))
        {
            Some((socket, piece)) => {
                let buffer = engine.read_buffer(socket).unwrap();
                let count = piece.len().min(buffer.len());
                buffer[..count].copy_from_slice(&piece[..count]);
                engine.handle_read(socket, count, now);
            }
            None => now = engine.next_deadline().expect("a call that waits has a deadline"),
        }
        assert!(now - Instant::ZERO < Duration::from_secs(120), "connecting hangs");
    }
}
