import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** Virtual MILLISECONDS: a virtual thread that spins after it has been parked, and before. */
public class Virtual {
    static long left(int depth, long a, long b, long c, long d, long e, long f, long g) {
        return depth == 0 ? park() : right(depth - 1) + a + b + c + d + e + f + g;
    }

    static long right(int depth) {
        long sum = left(depth, 1, 2, 3, 4, 5, 6, Probe.sink);
        if (depth % 50 == 49) {
            Probe.note(); Probe.spin(5_000);
        }
        return sum;
    }

    static long park() {
        Probe.note(); Probe.spin(5_000);
        Thread.yield();
        Probe.note(); Probe.spin(20_000);
        return 1;
    }

    static void round() {
        right(2);
        right(150);
    }

    public static void main(String[] arguments) throws Exception {
        // By reflection, so that it compiles for Java 8 with the others.
        ExecutorService threads =
                (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        threads.execute(() -> Probe.repeat(arguments[0], Virtual::round));
        threads.shutdown();
        threads.awaitTermination(1, TimeUnit.HOURS);
    }
}
