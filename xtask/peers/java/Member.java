import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** The Java client as a member of a group. The arguments are described in xtask/src/members.rs. */
public class Member {
    static volatile boolean stopping;

    public static void main(String[] a) {
        var config = new HashMap<String, Object>(Map.of("bootstrap.servers", a[0], "group.id", a[2], "auto.offset.reset", "earliest", "isolation.level", "read_committed"));
        var assignors = Map.of("range", RangeAssignor.class, "roundrobin", RoundRobinAssignor.class, "sticky", StickyAssignor.class, "cooperative-sticky", CooperativeStickyAssignor.class);
        if (a[3].equals("consumer")) config.put("group.protocol", "consumer");
        if (assignors.containsKey(a[3])) config.put("partition.assignment.strategy", assignors.get(a[3]).getName());
        var main = Thread.currentThread();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            stopping = true;
            try { main.join(); } catch (InterruptedException e) { throw new AssertionError(e); }
        }));
        System.out.println("start");
        if (a[3].equals("share")) {
            try (var consumer = new KafkaShareConsumer<>(Map.<String, Object>of("bootstrap.servers", a[0], "group.id", a[2]), new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
                consumer.subscribe(List.of(a[1]));
                while (!stopping) print(consumer.poll(Duration.ofMillis(20)));
            }
            return;
        }
        try (var consumer = new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            consumer.subscribe(List.of(a[1]));
            while (!stopping) print(consumer.poll(Duration.ofMillis(20)));
        }
    }

    static void print(ConsumerRecords<byte[], byte[]> records) {
        var lines = new StringBuilder();
        records.forEach(r -> lines.append(r.partition()).append(' ').append(r.offset()).append('\n'));
        System.out.print(lines);
    }
}
