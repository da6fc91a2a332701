import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.time.*;
import java.time.temporal.ChronoUnit;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.*;

/** The Java client as a peer. The arguments are described in xtask/src/bench/mod.rs. */
public class Peer {
    static String mode, brokers, topic, codec;
    static int partitions, records, size;
    static boolean tuned, stamped;
    static byte[][] keys = new byte[65536][], values;

    static final int TASKS = shape("TASKS"), PACE = shape("PACE");
    static final String[] HEADERS = IntStream.range(0, shape("HEADERS")).mapToObj(i -> "header-" + i).toArray(String[]::new);
    static String[] topics;

    static int shape(String name) {
        return Integer.parseInt(System.getenv("BENCH_" + name));
    }

    static byte[] value(int i) {
        if (!stamped) return values[i % values.length];
        long micros = ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now());
        return ByteBuffer.wrap(values[i % values.length].clone()).put(Long.toString(micros).getBytes()).array();
    }

    static Map<String, Object> configure(Map<String, Object> own) {
        var config = new HashMap<>(own);
        config.put("bootstrap.servers", brokers);
        var login = "org.apache.kafka.common.security.plain.PlainLoginModule required username=\"bench\" password=\"bench\";";
        if (System.getenv("BENCH_CA") != null) config.putAll(Map.of("security.protocol", "SASL_SSL", "sasl.mechanism", "PLAIN", "sasl.jaas.config", login, "ssl.truststore.type", "PEM", "ssl.truststore.location", System.getenv("BENCH_CA")));
        return config;
    }

    static void produce() throws Exception {
        var config = configure(Map.of("compression.type", codec));
        if (tuned) config.putAll(Map.of("linger.ms", mode.equals("ping") ? 0 : 10, "batch.size", partitions * topics.length > 100 ? 16384 : 262144));
        int each = mode.startsWith("transact-") ? Integer.parseInt(mode.substring(9)) : 0;
        if (each > 0) config.put("transactional.id", UUID.randomUUID().toString());
        if (each > 0 && tuned) config.put("retry.backoff.ms", 1);
        try (var producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer()); var senders = Executors.newCachedThreadPool()) {
            if (each > 0) producer.initTransactions();
            var runs = IntStream.range(0, TASKS).<Callable<Void>>mapToObj(task -> () -> send(producer, task * (records / TASKS), each));
            for (var run : senders.invokeAll(runs.toList())) run.get();
        }
    }

    static Void send(Producer<byte[], byte[]> producer, int first, int each) throws Exception {
        boolean ping = mode.equals("ping"), paced = mode.equals("paced");
        long start = System.nanoTime();
        for (int i = first; i < first + records / TASKS; i++) {
            if (paced && i % Math.max(PACE / 1000, 1) == 0) LockSupport.parkNanos(start + i * 1_000_000_000L / PACE - System.nanoTime());
            if (each > 0 && i % each == 0) producer.beginTransaction();
            var record = new ProducerRecord<>(topics[i % topics.length], keys[i % 65536], value(i));
            for (var name : HEADERS) record.headers().add(name, record.key());
            var delivery = producer.send(record);
            if (ping) delivery.get();
            if (each > 0 && (i + 1) % each == 0) producer.commitTransaction();
        }
        return null;
    }

    static void consume() {
        var config = configure(Map.of("auto.offset.reset", "earliest", "isolation.level", "read_committed"));
        if (tuned) config.putAll(Map.of("max.poll.records", 10000, "receive.buffer.bytes", -1));
        var consumer = new KafkaConsumer<ByteBuffer, ByteBuffer>(config, new ByteBufferDeserializer(), new ByteBufferDeserializer());
        consumer.assign(Arrays.stream(topics).flatMap(name -> IntStream.range(0, partitions).mapToObj(p -> new TopicPartition(name, p))).toList());
        drain(consumer::poll);
    }

    /** Each poll accepts the records of the one before. */
    static void share() throws Exception {
        var group = new ConfigResource(ConfigResource.Type.GROUP, UUID.randomUUID().toString());
        try (var admin = Admin.create(configure(Map.of()))) {
            var earliest = new AlterConfigOp(new ConfigEntry("share.auto.offset.reset", "earliest"), AlterConfigOp.OpType.SET);
            admin.incrementalAlterConfigs(Map.of(group, List.of(earliest))).all().get();
        }
        Thread.sleep(200);
        var config = configure(Map.of("group.id", group.name()));
        if (tuned) config.putAll(Map.of("max.poll.records", 10000, "receive.buffer.bytes", -1));
        try (var consumer = new KafkaShareConsumer<>(config, new ByteBufferDeserializer(), new ByteBufferDeserializer())) {
            consumer.subscribe(List.of(topic));
            drain(consumer::poll);
        }
    }

    static void drain(java.util.function.Function<Duration, ConsumerRecords<ByteBuffer, ByteBuffer>> poll) {
        long seen = 0, bytes = 0;
        while (seen < records) {
            for (var record : poll.apply(Duration.ofSeconds(1))) {
                seen++;
                bytes += record.key().remaining() + record.value().remaining();
                if (HEADERS.length > 0) for (var header : record.headers()) bytes += header.value().length;
            }
        }
        if (bytes != (long) records * (size + 10 + 10 * HEADERS.length)) throw new AssertionError("wrong bytes");
    }

    public static void main(String[] a) throws Exception {
        mode = a[0]; brokers = a[1]; topic = a[2]; codec = a[6]; tuned = a[7].equals("tuned");
        stamped = a.length > 9 && a[9].equals("stamped");
        partitions = Integer.parseInt(a[3]); records = Integer.parseInt(a[4]); size = Integer.parseInt(a[5]);
        topics = IntStream.range(0, shape("TOPICS")).mapToObj(i -> i == 0 ? topic : topic + "-" + i).toArray(String[]::new);
        byte[] corpus = Files.readAllBytes(Path.of(a[8]));
        values = new byte[corpus.length / size][];
        Arrays.setAll(values, i -> Arrays.copyOfRange(corpus, i * size, (i + 1) * size));
        Arrays.setAll(keys, i -> String.format("user-%05d", i).getBytes());
        var os = (com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        long start = 0, cpu = 0;
        for (int pass = 0; pass < 2; pass++) {
            start = System.nanoTime();
            cpu = os.getProcessCpuTime();
            if (mode.equals("consume")) consume(); else if (mode.equals("share")) share(); else produce();
        }
        System.out.println((System.nanoTime() - start) / 1e9 + " " + (os.getProcessCpuTime() - cpu) / 1e9);
        System.exit(0);
    }
}
