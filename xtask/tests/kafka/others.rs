//! Other clients, and bare requests, to check our client by.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use kafka_sansio::wire::{Request, decode_response, encode_request};
use xtask::release::{NEWEST, Release};

use crate::scenarios::Bed;

pub fn pipe(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?} failed");
    output.stdout
}

/// Runs `xtask/peers/java/Interop.java`.
pub fn java(arguments: &[&str], input: &str) -> String {
    String::from_utf8(pipe(Release::get(NEWEST).unwrap().tool("Interop").args(arguments), input.as_bytes()))
        .unwrap()
}

/// Runs one of Kafka's own tools, and gives what it prints with one space between words.
pub fn kafka_tool(bed: &Bed, class: &str, arguments: &str) -> String {
    kafka_tool_at(&bed.bootstrap, class, arguments)
}

pub fn kafka_tool_at(bootstrap: &str, class: &str, arguments: &str) -> String {
    let mut tool = Release::get(NEWEST).unwrap().tool(&format!("org.apache.kafka.tools.{class}"));
    words(pipe(tool.args(["--bootstrap-server", bootstrap]).args(arguments.split(' ')), b""))
}

/// Runs `ksio`, and gives what it prints with one space between words.
pub fn ksio(bed: &Bed, arguments: &str) -> String {
    words(pipe(Command::new(program("ksio")).args(arguments.split(' ')).args(["-b", &bed.bootstrap]), b""))
}

pub fn words(printed: Vec<u8>) -> String {
    Vec::from_iter(String::from_utf8(printed).unwrap().split_whitespace()).join(" ")
}

/// Runs librdkafka, as `kcat`.
pub fn kcat(brokers: &str, topic: &str, arguments: &[&str], input: &[u8]) -> Vec<u8> {
    pipe(Command::new("kcat").args(["-q", "-b", brokers, "-t", topic]).args(arguments), input)
}

/// One request on a connection of its own.
pub fn ask<R: Request>(address: &str, version: i16, request: &R) -> R::Response {
    let (mut socket, mut length) = (TcpStream::connect(address).unwrap(), [0; 4]);
    socket.write_all(&encode_request(request, version, 1, "test").concat()).unwrap();
    socket.read_exact(&mut length).unwrap();
    let mut frame = vec![0; u32::from_be_bytes(length) as usize];
    socket.read_exact(&mut frame).unwrap();
    decode_response::<R>(&frame.into(), version, 1).unwrap()
}

/// One of this package's examples, which `cargo xtask kafka test` builds.
pub fn program(name: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("debug").join("examples").join(name)
}
