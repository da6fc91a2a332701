import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.time.*;
import java.time.temporal.ChronoUnit;
import java.util.*;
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
        if (tuned) config.putAll(Map.of("linger.ms", mode.equals("ping") ? 0 : 10, "batch.size", partitions > 100 ? 16384 : 262144));
        int each = mode.startsWith("transact-") ? Integer.parseInt(mode.substring(9)) : 0;
        if (each > 0) config.put("transactional.id", UUID.randomUUID().toString());
        if (each > 0 && tuned) config.put("retry.backoff.ms", 1);
        boolean ping = mode.equals("ping"), paced = mode.equals("paced");
        try (var producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer())) {
            if (each > 0) producer.initTransactions();
            long start = System.nanoTime();
            for (int i = 0; i < records; i++) {
                if (paced && i % 10 == 0) LockSupport.parkNanos(start + i * 100_000L - System.nanoTime());
                if (each > 0 && i % each == 0) producer.beginTransaction();
                var delivery = producer.send(new ProducerRecord<>(topic, keys[i % 65536], value(i)));
                if (ping) delivery.get();
                if (each > 0 && (i + 1) % each == 0) producer.commitTransaction();
            }
        }
    }

    static void consume() {
        var config = configure(Map.of("auto.offset.reset", "earliest", "isolation.level", "read_committed"));
        if (tuned) config.putAll(Map.of("max.poll.records", 10000, "receive.buffer.bytes", -1));
        var consumer = new KafkaConsumer<ByteBuffer, ByteBuffer>(config, new ByteBufferDeserializer(), new ByteBufferDeserializer());
        consumer.assign(IntStream.range(0, partitions).mapToObj(p -> new TopicPartition(topic, p)).toList());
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
            }
        }
        if (bytes != (long) records * (size + 10)) throw new AssertionError("wrong bytes");
    }

    public static void main(String[] a) throws Exception {
        mode = a[0]; brokers = a[1]; topic = a[2]; codec = a[6]; tuned = a[7].equals("tuned");
        stamped = a.length > 9 && a[9].equals("stamped");
        partitions = Integer.parseInt(a[3]); records = Integer.parseInt(a[4]); size = Integer.parseInt(a[5]);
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
