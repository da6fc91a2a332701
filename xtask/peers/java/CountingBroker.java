import java.lang.management.ManagementFactory;
import java.nio.file.*;
import javax.management.ObjectName;

/** A broker that keeps the number of produce requests it has served in the file `produce-requests`. */
public class CountingBroker {
    static void publish() throws Exception {
        var server = ManagementFactory.getPlatformMBeanServer();
        var meters = new ObjectName("kafka.network:type=RequestMetrics,name=RequestsPerSec,request=Produce,*");
        long count = 0;
        for (var name : server.queryNames(meters, null)) count += (Long) server.getAttribute(name, "Count");
        var written = Files.writeString(Path.of("produce-requests.part"), Long.toString(count));
        Files.move(written, Path.of("produce-requests"), StandardCopyOption.ATOMIC_MOVE);
    }

    public static void main(String[] args) throws Exception {
        var counter = new Thread(() -> {
            try {
                // It counts only when the file is missing, so that it takes no CPU from a run.
                for (;; Thread.sleep(100)) if (!Files.exists(Path.of("produce-requests"))) publish();
            } catch (Exception error) {
                error.printStackTrace();
            }
        });
        counter.setDaemon(true);
        counter.start();
        kafka.Kafka.main(args);
    }
}
