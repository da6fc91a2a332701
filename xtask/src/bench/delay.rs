//! A proxy on loopback that holds every byte for 10 ms in each direction, and does not limit the rate.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

const EACH_WAY: Duration = Duration::from_millis(10);

pub fn bootstrap(plain_port: u16) -> String {
    format!("127.0.0.1:{}", plain_port + 2)
}

/// Where the broker listens for it.
pub fn behind(plain_port: u16) -> String {
    format!("127.0.0.1:{}", plain_port + 3)
}

/// It lasts as long as this process.
pub fn start(plain_port: u16) -> io::Result<()> {
    let listener = TcpListener::bind(bootstrap(plain_port))?;
    let join = move |client: TcpStream| {
        let broker = TcpStream::connect(behind(plain_port))?;
        carry(client.try_clone()?, broker.try_clone()?).and_then(|()| carry(broker, client))
    };
    thread::spawn(move || listener.incoming().for_each(|client| _ = client.and_then(join)));
    Ok(())
}

fn carry(mut from: TcpStream, mut to: TcpStream) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (line, arrivals) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 20];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            _ = line.send((Instant::now() + EACH_WAY, buffer[..count].to_vec()));
        }
    });
    thread::spawn(move || {
        for (due, bytes) in arrivals {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            _ = to.write_all(&bytes);
        }
        to.shutdown(Shutdown::Both)
    });
    Ok(())
}
