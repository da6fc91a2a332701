import java.util.*;
import org.apache.kafka.clients.admin.*;

/** Takes BROKERS USER PASSWORD. Logs in as ada by PLAIN, gives that user SCRAM credentials, and prints a delegation token's id and HMAC. */
public class Credentials {
    public static void main(String[] a) throws Exception {
        var login = "org.apache.kafka.common.security.plain.PlainLoginModule required username=\"ada\" password=\"s3cret\";";
        try (var admin = Admin.create(Map.<String, Object>of("bootstrap.servers", a[0], "security.protocol", "SASL_PLAINTEXT", "sasl.mechanism", "PLAIN", "sasl.jaas.config", login))) {
            for (var mechanism : List.of(ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512)) {
                admin.alterUserScramCredentials(List.of(new UserScramCredentialUpsertion(a[1], new ScramCredentialInfo(mechanism, 8192), a[2]))).all().get();
            }
            var token = admin.createDelegationToken().delegationToken().get();
            System.out.print(token.tokenInfo().tokenId() + " " + token.hmacAsBase64String());
        }
    }
}
