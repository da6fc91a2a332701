//! The listener of the `sasl-ssl` rows. A client that finds `BENCH_CA` in its environment trusts that file, and
//! logs in by PLAIN as `bench` with the password `bench`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::delay;
use crate::shell::{cache, output};

pub fn bootstrap(plain_port: u16) -> String {
    format!("127.0.0.1:{}", plain_port + 1)
}

pub fn certificate() -> PathBuf {
    cache().join("bench-certificate.pem")
}

/// Makes a certificate, and returns the broker's properties, with the listener behind the delaying proxy too.
pub fn listeners(plain_port: u16) -> Result<String> {
    let store = cache().join("bench-identity.p12");
    _ = fs::remove_file(&store);
    let keytool = |arguments: &str| {
        output(
            Command::new("keytool")
                .args(arguments.split(' '))
                .args(["-storepass", "bench-store", "-keystore"])
                .arg(&store),
        )
    };
    keytool("-genkeypair -keyalg EC -dname CN=bench -ext san=ip:127.0.0.1")?;
    fs::write(certificate(), keytool("-exportcert -rfc")?)?;
    let both = format!("PLAINTEXT://127.0.0.1:{plain_port},SASL_SSL://{}", bootstrap(plain_port));
    Ok(format!(
        "listeners={both},FAR://{},CONTROLLER://127.0.0.1:{}\nadvertised.listeners={both},FAR://{}\n\
         listener.security.protocol.map=PLAINTEXT:PLAINTEXT,FAR:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL\n\
         ssl.keystore.location={}\nssl.keystore.password=bench-store\nsasl.enabled.mechanisms=PLAIN\n\
         listener.name.sasl_ssl.plain.sasl.jaas.config=\
         org.apache.kafka.common.security.plain.PlainLoginModule required user_bench=\"bench\";\n",
        delay::behind(plain_port),
        plain_port + 50,
        delay::bootstrap(plain_port),
        store.display()
    ))
}
