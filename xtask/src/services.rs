//! A real ZooKeeper and a real Consul agent, on loopback.

use std::fs::{self, File};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::members::Process;
use crate::shell::{cache, conda_package};

/// From Debian's package `zookeeper`.
const ZOOKEEPER: &str = "/usr/share/java/zookeeper.jar";

/// A server, which is stopped if this is dropped.
pub struct Service {
    pub process: Process,
    pub folder: PathBuf,
}

pub fn zookeeper(port: u16) -> Result<Service> {
    ensure!(fs::exists(ZOOKEEPER)?, "{ZOOKEEPER} is missing: install the package zookeeper");
    let settings = format!(
        "dataDir=data\nclientPort={port}\nclientPortAddress=127.0.0.1\ntickTime=500\nadmin.enableServer=false\n"
    );
    let mut java = Command::new("java");
    java.args([
        "-XX:TieredStopAtLevel=1",
        "-cp",
        ZOOKEEPER,
        "org.apache.zookeeper.server.ZooKeeperServerMain",
    ]);
    start(java.arg("./settings"), ("settings", &settings), port)
}

/// It takes HTTP on `port`, and uses the next three too. With `more`, it may take HTTPS on the one after.
pub fn consul(port: u16, more: Value) -> Result<Service> {
    let mut settings = json!({
        "bind_addr": "127.0.0.1", "client_addr": "127.0.0.1", "disable_update_check": true, "log_level": "warn",
        "ports": { "http": port, "server": port + 1, "serf_lan": port + 2, "serf_wan": -1, "dns": -1, "grpc": -1 },
    });
    if more.get("cert_file").is_some() {
        settings["ports"]["https"] = (port + 3).into();
    }
    more.as_object().into_iter().flatten().for_each(|(name, value)| settings[name] = value.clone());
    let mut agent = Command::new(conda_package("consul", "consul")?.join("bin/consul"));
    start(
        agent.args(["agent", "-dev", "-config-file=settings.json"]),
        ("settings.json", &settings.to_string()),
        port,
    )
}

fn start(command: &mut Command, (name, settings): (&str, &str), port: u16) -> Result<Service> {
    let (folder, listens) =
        (cache().join(format!("service-{port}")), || TcpStream::connect(("127.0.0.1", port)).is_ok());
    ensure!(!listens(), "port {port} is in use by another program");
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder)?;
    fs::write(folder.join(name), settings)?;
    let log = File::create(folder.join("log"))?;
    let child =
        command.current_dir(&folder).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn();
    let (process, since) =
        (Process(child.with_context(|| format!("cannot run {command:?}"))?), Instant::now());
    while !listens() {
        ensure!(
            since.elapsed().as_secs() < 60,
            "{command:?} did not start:\n{}",
            fs::read_to_string(folder.join("log"))?
        );
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(Service { process, folder })
}
