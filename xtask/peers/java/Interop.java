import java.io.*;
import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;

/**
 * The Java client, for the real-Kafka suite: `produce BROKERS TOPIC CODEC`, `transact BROKERS TOPIC CODEC`
 * `consume BROKERS TOPIC`, or `values BROKERS TOPIC`, which prints every committed value as text.
 *
 * A record is a line: its timestamp, key and value, then each header's name and value. Bytes are "x" and
 * hexadecimal, and null is "-".
 */
public class Interop {
    static byte[] decode(String field) {
        return field.equals("-") ? null : HexFormat.of().parseHex(field.substring(1));
    }

    static String encode(byte[] bytes) {
        return bytes == null ? " -" : " x" + HexFormat.of().formatHex(bytes);
    }

    static KafkaProducer<byte[], byte[]> producer(String[] args, Map<String, Object> more) {
        var config = new HashMap<>(more);
        config.putAll(Map.of("bootstrap.servers", args[1], "compression.type", args[3], "batch.size", 900_000, "linger.ms", 5000));
        return new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer());
    }

    static void produce(String[] args) throws Exception {
        var sent = new ArrayList<java.util.concurrent.Future<RecordMetadata>>();
        try (var producer = producer(args, Map.of())) {
            for (var line : new BufferedReader(new InputStreamReader(System.in)).lines().toList()) {
                var fields = line.split(" ");
                var record = new ProducerRecord<>(args[2], null, Long.parseLong(fields[0]), decode(fields[1]), decode(fields[2]));
                for (int i = 3; i < fields.length; i += 2) record.headers().add(new String(decode(fields[i])), decode(fields[i + 1]));
                sent.add(producer.send(record));
            }
        }
        for (var result : sent) result.get();
    }

    /** Two producers interleave transactions. The committed values are the numbers 0 to 9. */
    static void transact(String[] args) {
        try (var one = producer(args, Map.of("transactional.id", args[2] + "-1"));
                var two = producer(args, Map.of("transactional.id", args[2] + "-2"))) {
            var producers = List.of(one, two);
            producers.forEach(KafkaProducer::initTransactions);
            for (int round = 0; round < 5; round++) {
                var committing = producers.get(round % 2);
                producers.forEach(KafkaProducer::beginTransaction);
                for (int number = round * 2; number < round * 2 + 2; number++) {
                    for (var producer : producers) {
                        producer.send(new ProducerRecord<>(args[2], (producer == committing ? "" + number : "aborted").getBytes()));
                        producer.flush();
                    }
                }
                committing.commitTransaction();
                producers.get(1 - round % 2).abortTransaction();
            }
        }
    }

    static void consume(String[] args) {
        var config = Map.<String, Object>of("bootstrap.servers", args[1], "auto.offset.reset", "earliest", "fetch.max.wait.ms", 10);
        var out = new PrintWriter(System.out);
        try (var consumer = new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            var partition = List.of(new TopicPartition(args[2], 0));
            consumer.assign(partition);
            for (long end = consumer.endOffsets(partition).get(partition.get(0)); consumer.position(partition.get(0)) < end; ) {
                for (var record : consumer.poll(Duration.ofSeconds(1))) {
                    out.print(record.timestamp() + encode(record.key()) + encode(record.value()));
                    for (var header : record.headers()) out.print(encode(header.key().getBytes()) + encode(header.value()));
                    out.println();
                }
            }
        }
        out.flush();
    }

    static void values(String[] args) {
        var config = Map.<String, Object>of("bootstrap.servers", args[1], "auto.offset.reset", "earliest", "isolation.level", "read_committed");
        var out = new PrintWriter(System.out);
        try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
            consumer.assign(consumer.partitionsFor(args[2]).stream().map(it -> new TopicPartition(args[2], it.partition())).toList());
            var ends = consumer.endOffsets(consumer.assignment());
            while (ends.keySet().stream().anyMatch(it -> consumer.position(it) < ends.get(it))) {
                consumer.poll(Duration.ofSeconds(1)).forEach(record -> out.println(record.value()));
            }
        }
        out.flush();
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "produce" -> produce(args);
            case "transact" -> transact(args);
            case "values" -> values(args);
            default -> consume(args);
        }
    }
}
