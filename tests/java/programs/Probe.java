import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

/** Prints each stack that spins, as the JVM itself gives it: "method|file|line;..." from the root. */
final class Probe {
    private static final Set<String> printed = ConcurrentHashMap.newKeySet();
    static volatile boolean isNoting;
    static volatile long sink;

    // New code can be named only while it lives, and a busy machine delays the recorder.
    static {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> LockSupport.parkNanos(400_000_000)));
    }

    /** To be called on the line that calls `spin`. */
    static void note() {
        if (!isNoting) {
            return;
        }
        StackTraceElement[] frames = new Throwable().getStackTrace();
        StringBuilder line = new StringBuilder();
        for (int depth = frames.length - 1; depth > 0; depth--) {
            StackTraceElement frame = frames[depth];
            String folder = frame.getClassName().replaceAll("[^.]*$", "").replace('.', '/');
            line.append(frame.getClassName()).append('.').append(frame.getMethodName()).append('|')
                    .append(frame.getFileName() == null ? "" : folder + frame.getFileName()).append('|')
                    .append(Math.max(frame.getLineNumber(), 0)).append(depth > 1 ? ";" : "\n");
        }
        if (printed.add(line.toString())) {
            byte[] bytes = line.toString().getBytes(java.nio.charset.StandardCharsets.UTF_8);
            System.out.write(bytes, 0, bytes.length);
            System.out.flush();
        }
    }

    /** No compiler can count this loop, so each keeps a safepoint in it. */
    static void spin(int rounds) {
        long state = sink | 1;
        while (rounds > 0) {
            state = state * 6364136223846793005L + 1442695040888963407L;
            rounds -= 1 + (int) (state >>> 63);
        }
        sink = state;
    }

    /**
     * The first rounds note their stacks. The rest do not, as that would be most of their time. A
     * round that was interrupted counts for little, so a busy machine changes few samples.
     */
    static void repeat(String milliseconds, Runnable round) {
        long left = Long.parseLong(milliseconds) * 1_000_000;
        for (int count = 0; left > 0; count++) {
            isNoting = count < 8;
            long start = System.nanoTime();
            round.run();
            long spent = System.nanoTime() - start;
            left -= isNoting ? 0 : spent < 3_000_000 ? spent : 1_000_000;
        }
    }
}
