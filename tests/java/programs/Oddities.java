import java.util.function.LongUnaryOperator;

/** Oddities lambda|spawn: most of a second of either. */
public class Oddities {
    /** Of three kinds, so that none is inlined into its caller. Only the first takes time. */
    static final LongUnaryOperator[] STEPS = {number -> hash(number), number -> number + 1, number -> ~number};

    /** A counted loop, which leaves the compiled lambda without a safepoint. */
    static long hash(long number) {
        for (int round = 0; round < 200; round++) {
            number = number * 31 + (number >>> 7);
        }
        return number;
    }

    static void drive() {
        for (int turn = 0; turn < 3000; turn++) {
            Probe.sink = STEPS[turn % 3].applyAsLong(Probe.sink);
        }
    }

    static void spawn() throws Exception {
        new ProcessBuilder("/bin/true").start().waitFor();
    }

    public static void main(String[] arguments) throws Exception {
        for (long end = System.nanoTime() + 700_000_000; System.nanoTime() < end; ) {
            if (arguments[0].equals("lambda")) {
                drive();
            } else {
                spawn();
            }
        }
    }
}
