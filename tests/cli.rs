//! The `ksio` command, against its own broker.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use kafka_sansio::sim::EmbeddedBroker;

fn spawn(arguments: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ksio"));
    command
        .args(arguments.split(' '))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

/// What it printed: to standard output if it succeeded, and to standard error if not.
fn ksio(brokers: &str, arguments: &str, input: impl AsRef<[u8]>) -> Result<String, String> {
    let mut child = spawn(&format!("{arguments} -b {brokers}"));
    _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

fn first_line(child: &mut Child) -> String {
    BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap()
}

fn broker() -> (EmbeddedBroker, String) {
    let broker = EmbeddedBroker::start().unwrap();
    broker.cluster(|cluster| {
        [("a", 1), ("b", 2)].map(|(name, partitions)| cluster.create_topic(name, partitions))
    });
    let bootstrap = broker.bootstrap();
    (broker, bootstrap)
}

#[test]
fn its_own_broker_takes_topics_and_records() {
    let mut server = spawn("broker --port 0");
    let brokers = first_line(&mut server);
    let results = [
        ksio(&brokers, "topics create orders --partitions 3", ""),
        ksio(&brokers, "topics list", ""),
        ksio(&brokers, "produce -t orders -p 2 -z zstd", "one\r\n\ntwo\nthree"),
        ksio(&brokers, "consume -t orders -e", ""),
        ksio(&brokers, "consume -t orders -p 2 -o 2 -c 1", ""),
        ksio(&brokers, "consume -t orders -o end -e", ""),
    ];
    server.kill().unwrap();
    server.wait().unwrap();
    let table = "TOPIC   PARTITIONS  REPLICAS\norders           3         1\n";
    assert_eq!(
        results.map(Result::unwrap),
        ["created topic orders\n", table, "", "one\n\ntwo\nthree\n", "two\n", ""]
    );
}

#[test]
fn keys_and_headers_come_from_flags() {
    let (broker, brokers) = broker();
    ksio(&brokers, r"produce -t a -K \t -H x=1=2 -H y", "\u{feff}k\tv\tw\nno key\n\t\n").unwrap();
    let records = broker.cluster(|cluster| cluster.records(("a", 0)));
    let fields: Vec<_> = records.iter().map(|record| (record.key(), record.value().unwrap())).collect();
    assert_eq!(fields, [(Some(&b"k"[..]), &b"v\tw"[..]), (None, b"no key"), (Some(b""), b"")]);
    assert_eq!(["x", "y"].map(|name| records[1].header(name).unwrap().value()), [Some(&b"1=2"[..]), None]);
}

#[test]
fn json_is_lossless_and_can_be_piped_back() {
    let (_broker, brokers) = broker();
    let lines = concat!(
        r#"{"topic":"a","partition":0,"offset":0,"timestamp":5,"key":null,"value":"é\n\"","headers":[]}"#,
        "\n",
        r#"{"topic":"a","partition":0,"offset":1,"timestamp":4,"key_base64":"/w==","value":null,"headers":["#,
        r#"{"key":"h","value":""},{"key":"h","value":null},{"key_base64":"/g==","value_base64":"/QA="}]}"#,
        "\n",
    );
    ksio(&brokers, "produce --json", format!("\r\n{}  \n", lines.replace("}\n", "} \r\n\n"))).unwrap();
    assert_eq!(ksio(&brokers, "consume -t a -e --json", "").unwrap(), lines);
    ksio(&brokers, "produce --json -t b -p 1", lines).unwrap();
    let moved = lines.replace(r#""topic":"a","partition":0"#, r#""topic":"b","partition":1"#);
    assert_eq!(ksio(&brokers, "consume -t b -e --json", "").unwrap(), moved);
    ksio(&brokers, "produce --json -t a", "{}").unwrap();
    assert!(
        ksio(&brokers, "consume -t a -o 2 -e --json", "")
            .unwrap()
            .ends_with("\"key\":null,\"value\":null,\"headers\":[]}\n")
    );
}

#[test]
fn each_failure_is_named_and_exits_non_zero() {
    let (broker, brokers) = broker();
    let cases = [
        (
            "produce --json -t a",
            "{\"value\":\"kept\"}\n{\"vlaue\":\"x\"}".into(),
            "line 2: unknown field `vlaue`",
        ),
        ("produce --json", "{}".into(), "no `topic`"),
        ("produce --json -t a", r#"{"value_base64":"!"}"#.into(), "not base64"),
        ("produce -t a", "x".repeat(2_000_000), "too large"),
        ("produce -t missing", String::new(), "\"missing\" does not exist"),
        ("produce -t a -z brotli", String::new(), "brotli"),
        ("consume -t a -o 99", String::new(), "out of range"),
        ("topics list -X lingr.ms=5", String::new(), "did you mean \"linger.ms\""),
        ("topics list -X foo=1", String::new(), "-X foo"),
        ("configs set topic a x=1 --unset x", String::new(), "given twice"),
        ("configs set topic a --unset retention.mss", String::new(), "has no setting"),
        ("topics create a", String::new(), "exists already"),
        ("topics create a/b", String::new(), "not a valid topic name"),
    ];
    for (arguments, input, words) in cases {
        let error = ksio(&brokers, arguments, input).unwrap_err();
        assert!(error.contains(words), "{arguments}: {error}");
    }
    assert_eq!(ksio(&brokers, "consume -t a -o 99 -e --on-out-of-range earliest", "").unwrap(), "kept\n");
    drop(broker);
    assert!(ksio(&brokers, "topics list", "").unwrap_err().contains(&brokers));
}

#[test]
fn a_line_is_sent_and_printed_while_the_input_is_still_open() {
    let (_broker, brokers) = broker();
    let (mut producing, mut consuming) =
        (spawn(&format!("produce -t a -b {brokers}")), spawn(&format!("consume -t a -b {brokers}")));
    writeln!(producing.stdin.as_mut().unwrap(), "now").unwrap();
    assert_eq!(first_line(&mut consuming), "now");
    drop(consuming.stdout.take());
    writeln!(producing.stdin.take().unwrap(), "into a closed pipe").unwrap();
    assert!(producing.wait().unwrap().success() && consuming.wait().unwrap().success());
}

#[test]
fn a_group_resumes_after_what_was_printed_and_commits_and_leaves_on_a_signal() {
    let (broker, brokers) = broker();
    ksio(&brokers, "produce -t a", "0\n1\n2\n").unwrap();
    let runs = ["-c 1", "-e -X enable.auto.commit=false", "-e", "-e"]
        .map(|flags| ksio(&brokers, &format!("consume -t a -G g {flags}"), "").unwrap());
    assert_eq!(runs, ["0\n", "1\n2\n", "1\n2\n", ""]);
    for (partition, signal) in [(1, "INT"), (2, "TERM")] {
        let mut member = spawn(&format!("consume -t a -G g -X metadata.max.age.ms=100 -b {brokers}"));
        ksio(&brokers, "produce -t a -p 0", "first").unwrap();
        assert_eq!(first_line(&mut member), "first");
        broker.cluster(|cluster| cluster.grow_topic("a", partition + 1));
        ksio(&brokers, &format!("produce -t a -p {partition}"), "new").unwrap();
        assert_eq!(first_line(&mut member), "new");
        Command::new("sh").args(["-c", &format!("kill -s {signal} {}", member.id())]).status().unwrap();
        assert!(member.wait().unwrap().success());
        let left =
            broker.cluster(|cluster| (cluster.committed("g", ("a", partition)), cluster.group_members("g")));
        assert_eq!(left, (Some(1), 0));
    }
}

#[test]
fn with_a_transactional_id_all_of_the_input_is_written_or_none() {
    let (_broker, brokers) = broker();
    let produce = |input: &str| ksio(&brokers, "produce -t a --json -X transactional.id=x", input);
    let lines = "{\"value\": \"no\"}\n".repeat(100_000);
    assert!(produce(&format!("{lines}oops")).unwrap_err().contains("nothing was written: line 100001"));
    let large = format!("{{\"value\": \"{}\"}}", "x".repeat(2 << 20));
    assert!(produce(&format!("{lines}{large}")).unwrap_err().contains("too large"));
    produce("{\"value\": \"yes\"}").unwrap();
    assert_eq!(ksio(&brokers, "consume -t a -e", "").unwrap(), "yes\n");
}

#[test]
#[cfg(unix)]
fn a_signal_aborts_the_transaction_and_so_holds_no_reader_back() {
    let (broker, brokers) = broker();
    let mut writer = spawn(&format!("produce -t a -X transactional.id=x -b {brokers}"));
    let mut input = writer.stdin.take().unwrap();
    input.write_all(b"no\n").unwrap();
    while broker.cluster(|cluster| cluster.records(("a", 0))).is_empty() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    assert!(Command::new("kill").arg(writer.id().to_string()).status().unwrap().success());
    drop(input);
    assert_eq!(writer.wait().unwrap().code(), Some(1));
    ksio(&brokers, "produce -t a", "yes").unwrap();
    assert_eq!(ksio(&brokers, "consume -t a -e", "").unwrap(), "yes\n");
}

#[test]
fn a_share_consumer_accepts_what_it_has_printed_and_no_more() {
    let (_broker, brokers) = broker();
    let mut first = spawn(&format!("consume -t a --share g -c 1 -b {brokers}"));
    // A new group starts at the end, so there is no telling when a record will be its first.
    while first.try_wait().unwrap().is_none() {
        ksio(&brokers, "produce -t a", "one\ntwo").unwrap();
    }
    assert_eq!(first_line(&mut first), "one");
    assert_eq!(ksio(&brokers, "consume -t a --share g -c 1", "").unwrap(), "two\n");
}

/// With one space between words.
fn words(printed: Result<String, String>) -> String {
    Vec::from_iter(printed.unwrap().split_whitespace()).join(" ")
}

#[test]
fn a_group_is_shown_moved_and_deleted_and_a_dry_run_changes_nothing() {
    let (broker, brokers) = broker();
    let (run, committed) =
        (|line| ksio(&brokers, line, ""), || broker.cluster(|it| it.committed("g", ("b", 1))));
    ksio(&brokers, "produce -t b -p 1", "0\n1\n2\n3\n").unwrap();
    let table = "TOPIC PARTITION WAS BECOMES b 0 - 0 b 1 - 3 would set 2 offset(s)";
    assert_eq!((words(run("groups reset g -t b --to -1 --dry-run")), committed()), (table.into(), None));
    run("groups set-offset g -t b -p 1 -o 1").unwrap();
    let lag = r#"{"topic":"b","partition":1,"committed":1,"end":4,"lag":3,"members":[]}"#;
    assert_eq!(words(run("groups lag g --json")), lag);
    assert_eq!(words(run("groups list")), "GROUP KIND STATE g classic Empty");
    assert!(run("groups set-offset g -t b -p 1 -o 5").unwrap_err().contains("runs from 0 to 4"));

    let mut member = spawn(&format!("consume -t b -G g -X enable.auto.commit=false -b {brokers}"));
    assert_eq!(first_line(&mut member), "1");
    assert!(words(run("groups describe g")).ends_with("b:0,b:1"));
    for change in ["reset g --to end", "reset g --to end --dry-run", "delete g", "delete g -t b --dry-run"] {
        assert!(
            ksio(&brokers, &format!("groups {change}"), "").unwrap_err().contains("live member"),
            "{change}"
        );
    }
    assert!(run("consume -t b -G g -p 1 -e").unwrap_err().contains("live member"));
    interrupt(&member);
    assert!(member.wait().unwrap().success());
    assert_eq!(
        (words(run("groups delete g --dry-run")), committed()),
        ("would delete group g".into(), Some(1))
    );
    run("groups reset g --to end").unwrap();
    assert_eq!(committed(), Some(4));
    assert!(words(run("groups delete g -t b")).ends_with("g b 1 4 deleted 2 offset(s)"));
    run("groups reset g -t b --to beginning").unwrap();
    assert!(run("groups delete nobody g").unwrap_err().contains("\"nobody\": there is no such group"));
    assert_eq!(committed(), None);
}

fn interrupt(child: &Child) {
    assert!(Command::new("kill").args(["-s", "INT", &child.id().to_string()]).status().unwrap().success());
}

#[test]
fn topics_and_settings_are_shown_and_changed() {
    let (broker, brokers) = broker();
    let run = |line| ksio(&brokers, line, "");
    run("topics create c --config max.message.bytes=900").unwrap();
    run("topics grow c --partitions 2").unwrap();
    ksio(&brokers, "produce -t c -p 1", "x").unwrap();
    let table = "TOPIC PARTITION LEADER REPLICAS IN-SYNC FIRST END c 0 1 1 1 0 0 c 1 1 1 1 0 1";
    assert_eq!(words(run("topics describe c")), table);
    run("configs set topic c note=a=\u{1b}b --unset max.message.bytes").unwrap();
    run("configs set topic c note=other --dry-run").unwrap();
    assert_eq!(words(run("configs get topic c")), r"NAME SOURCE VALUE note topic a=\u{1b}b");
    assert!(words(run("cluster")).contains(&format!("1 {brokers}")));
    assert_eq!(run("topics delete c --dry-run").unwrap(), "would delete topic c\n");
    assert!(run("topics delete missing c").unwrap_err().contains("\"missing\" does not exist"));
    assert_eq!(broker.cluster(|cluster| cluster.partitions("c")), 0);
    let mut unread = spawn(&format!("topics describe a missing -b {brokers}"));
    drop(unread.stdout.take());
    assert_eq!(unread.wait().unwrap().code(), Some(1));
    assert!(run("groups set-offset g -t c -p 0 -o end --dry-run -X allow.auto.create.topics=true").is_err());
    assert_eq!(broker.cluster(|cluster| cluster.partitions("c")), 0);
    let exit = |line: &str| spawn(line).wait().unwrap().code();
    let lines = [
        "topics list -X oops".into(),
        "groups reset g -b x --to soon".into(),
        format!("groups lag g -b {brokers}"),
    ];
    assert_eq!(lines.map(|line: String| exit(&line)), [Some(2), Some(2), Some(1)]);
    assert!(
        String::from_utf8(spawn("completions zsh").wait_with_output().unwrap().stdout)
            .unwrap()
            .contains("set-offset")
    );
}

#[test]
fn reading_starts_at_a_time_an_age_or_the_last_records() {
    let (_broker, brokers) = broker();
    let lines = "{\"value\":\"old\",\"timestamp\":1000}\n{\"value\":\"mid\",\"timestamp\":7200000}\n{\"value\":\"new\"}";
    ksio(&brokers, "produce -t a --json", lines).unwrap();
    let starts = ["-2", "s@1001", "1970-01-01T03:00:00+01:00", "-2d", "-9", "-0"];
    let read = starts.map(|start| words(ksio(&brokers, &format!("consume -t a -e -o {start}"), "")));
    assert_eq!(read, ["mid new", "mid new", "mid new", "new", "old mid new", ""]);
}

#[test]
fn perf_moves_the_records_that_it_reports() {
    let (broker, brokers) = broker();
    for line in ["perf produce -t a -c 3000 -s 10 --json", "perf consume -t a --json"] {
        let report: serde_json::Value = serde_json::from_str(&ksio(&brokers, line, "").unwrap()).unwrap();
        assert!(
            report["records"] == 3000
                && report["p99_ms"].as_f64().unwrap() >= report["p50_ms"].as_f64().unwrap()
        );
    }
    assert_eq!(broker.cluster(|cluster| cluster.records(("a", 0))).len(), 3000);
    let mut paced = spawn(&format!("perf produce -t b --rate 100 -b {brokers}"));
    let progress = BufReader::new(paced.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    interrupt(&paced);
    let output = paced.wait_with_output().unwrap();
    assert!(
        progress.contains("p99") && output.status.success() && output.stdout.starts_with(b"RECORDS"),
        "{progress}"
    );
}

#[test]
fn ctrl_c_sends_what_is_queued_and_ends_a_reader_cleanly() {
    let (broker, brokers) = broker();
    let mut writer = spawn(&format!("produce -t a -X linger.ms=20000 -X batch.num.messages=2 -b {brokers}"));
    let (mut reader, mut input) =
        (spawn(&format!("consume -t a -b {brokers}")), writer.stdin.take().unwrap());
    input.write_all(b"0\n1\n2\n").unwrap();
    assert_eq!(first_line(&mut reader), "0");
    [&reader, &writer].into_iter().for_each(interrupt);
    assert_eq!([reader, writer].map(|mut child| child.wait().unwrap().code()), [Some(0), Some(1)]);
    assert_eq!(broker.cluster(|cluster| cluster.records(("a", 0))).len(), 3);
}
