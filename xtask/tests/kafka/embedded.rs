//! Other clients against the embedded broker, which shows that it and our client do not merely share
//! a misreading of the protocol.

use std::process::Command;

use kafka_sansio::Compression;
use kafka_sansio::sim::{Api, Cluster, EmbeddedBroker, Fault};
use xtask::shell::{cache, root};

use crate::others::{java, kcat, pipe};
use crate::scenarios::values;

/// Three brokers that lose the answers to the second produce request and the first fetch.
fn faulty_broker() -> EmbeddedBroker {
    let mut cluster = Cluster::new(3);
    cluster.create_topic("t", 1);
    [(Api::Produce, Fault::None), (Api::Produce, Fault::LoseReply), (Api::Fetch, Fault::LoseReply)]
        .into_iter()
        .for_each(|(api, fault)| cluster.inject(api, fault));
    EmbeddedBroker::serve(cluster, 0).unwrap()
}

fn assert_struck(broker: &EmbeddedBroker) {
    assert_eq!(broker.cluster(|cluster| cluster.clear_faults()), 0, "a fault has not struck");
}

#[test]
fn the_java_client_writes_and_reads() {
    let (broker, lines) = (faulty_broker(), "5 x6b x76 x68 -\n7 - x\n");
    ["lz4", "zstd"]
        .into_iter()
        .for_each(|codec| _ = java(&["produce", &broker.bootstrap(), "t", codec], lines));
    assert_eq!(java(&["consume", &broker.bootstrap(), "t"], ""), lines.repeat(2));
    assert_struck(&broker);
}

#[test]
fn librdkafka_writes_and_reads() {
    let broker = faulty_broker();
    for codec in Compression::ALL {
        let arguments =
            ["-P", "-E", "-X", "enable.idempotence=true", "-X", &format!("compression.codec={codec}")];
        kcat(&broker.bootstrap(), "t", &arguments, format!("{codec}\n").as_bytes());
    }
    assert_eq!(kcat(&broker.bootstrap(), "t", &["-C", "-E", "-e"], b""), b"none\ngzip\nsnappy\nlz4\nzstd\n");
    assert_struck(&broker);
}

/// The benchmark's program does its job twice, and checks what it reads.
#[test]
fn franz_go_writes_and_reads() {
    let (broker, corpus) = (faulty_broker(), cache().join("interop-corpus"));
    std::fs::write(&corpus, [b'x'; 1000]).unwrap();
    for (mode, records) in [("produce", "500"), ("consume", "1000")] {
        let mut go = Command::new("go");
        go.args([
            "run",
            ".",
            mode,
            broker.bootstrap().split(',').next().unwrap(),
            "t",
            "1",
            records,
            "100",
            "lz4",
            "default",
        ])
        .arg(&corpus);
        pipe(go.current_dir(root().join("xtask/peers/go")), b"");
    }
    assert_eq!(values(&broker.cluster(|cluster| cluster.records(("t", 0)))), vec!["x".repeat(100); 1000]);
    assert_struck(&broker);
}
