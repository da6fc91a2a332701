//! Builds the programs that are timed.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::rows::{CONSUME, Goal, PRODUCE, Row, Way};
use crate::release::Release;
use crate::shell::{cache, root, run};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Ours,
    Peer,
    /// Not a client, but the least work that moves the same records.
    Floor,
}

pub struct Client {
    pub name: &'static str,
    pub kind: Kind,
    pub command: Vec<OsString>,
}

impl Client {
    /// A paced peer keeps its defaults, and one that awaits each send has its linger turned off.
    pub fn profiles(&self, row: &Row) -> &'static [&'static str] {
        match (self.kind, row.mode) {
            _ if !self.takes(row) => &[],
            (Kind::Floor, _) | (Kind::Peer, "paced") => &["default"],
            (Kind::Peer, "ping") => &["tuned"],
            // By default it sends each record by itself, and would take minutes.
            (_, "produce") if self.name == "barnabas" => &["tuned"],
            (Kind::Ours, _) if row.name == PRODUCE.name => {
                &["default", "tuned", "smol", "async-std", "blocking", "bare", "tickets", "bulk"]
            }
            (Kind::Ours, _) if row.name == CONSUME.name => {
                &["default", "tuned", "smol", "async-std", "blocking", "bare"]
            }
            _ => &["default", "tuned"],
        }
    }

    /// Whether it has what the row needs.
    fn takes(&self, row: &Row) -> bool {
        let is_simple = row.way != Way::SaslSsl && !row.transacts() && row.tasks == 1;
        match self.name {
            "ours" => true,
            _ if row.goal == Goal::None => false,
            name if row.mode == "share" => name == "java",
            "barnabas" => is_simple && (row.headers == 0 || row.reads()),
            "floor" => is_simple && row.headers == 0 && row.topics == 1 && row.way != Way::ThreeBrokers,
            _ => true,
        }
    }
}

pub fn rust_program(name: &str) -> PathBuf {
    cache().join("peers/release").join(name)
}

pub fn build(release: &Release) -> Result<Vec<Client>> {
    let (sources, franz_go) = (root().join("xtask/peers"), cache().join("peers/franz-go"));
    let mut cargo = Command::new("cargo");
    run(cargo
        .args(["build", "--release", "--target-dir"])
        .arg(cache().join("peers"))
        .current_dir(sources.join("rust")))?;
    run(Command::new("go").args(["build", "-o"]).arg(&franz_go).current_dir(sources.join("go")))?;
    crate::members::build_franz_go()?;
    release.compile_programs()?;
    let mut java = release.java();
    java.args(["-Xmx512m", "-XX:+UseParallelGC", "Peer"]);
    let java = [java.get_program()].into_iter().chain(java.get_args()).map(OsString::from).collect();
    let rust = |name, kind| Client { name, kind, command: vec![rust_program(name).into()] };
    Ok(vec![
        rust("ours", Kind::Ours),
        rust("librdkafka", Kind::Peer),
        Client { name: "java", kind: Kind::Peer, command: java },
        Client { name: "franz-go", kind: Kind::Peer, command: vec![franz_go.into()] },
        rust("barnabas", Kind::Peer),
        rust("floor", Kind::Floor),
    ])
}
