import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;

/** Storms MILLISECONDS KIND: stacks that are hard to walk. */
public class Storms {
    static final RuntimeException FAILURE = new RuntimeException(null, null, false, false) {};
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));
    static final MethodHandle SETTING = SITE.dynamicInvoker();
    static int turn;

    /** So short that most of their time goes into calls and returns. */
    static void first() { second(); third(); }

    static void second() { third(); }

    static void third() { Probe.note(); Probe.spin(1); }

    static void brief() {
        for (int count = Probe.isNoting ? 1 : 100; count > 0; count--) {
            first();
        }
    }

    static void descend(int depth) {
        if (depth > 1) {
            descend(depth - 1);
        } else {
            Probe.note(); Probe.spin(100_000);
        }
    }

    static void fail() {
        Probe.note(); Probe.spin(100);
        throw FAILURE;
    }

    static void pass() {
        try {
            fail();
        } finally {
            turn++;
        }
    }

    static synchronized void passLocked() { pass(); }

    static void recover() {
        try {
            passLocked();
        } catch (RuntimeException error) {
            Probe.note(); Probe.spin(100);
        }
    }

    /** The compilers take the setting for a constant, so its change discards all who read it. */
    static void read(int depth) throws Throwable {
        Probe.sink += (int) SETTING.invokeExact();
        if (depth > 0) {
            read(depth - 1);
        } else if (++turn % 200 == 0) {
            SITE.setTarget(MethodHandles.constant(int.class, turn));
        }
        Probe.note(); Probe.spin(turn % 200 == 0 ? 20_000 : 100);
    }

    static void deoptimize() {
        try {
            read(6);
        } catch (Throwable error) {
            throw new AssertionError(error);
        }
    }

    public static void main(String[] arguments) {
        Runnable round = arguments[1].equals("brief") ? Storms::brief
                : arguments[1].equals("deep") ? () -> descend(1500)
                : arguments[1].equals("exceptions") ? Storms::recover
                : Storms::deoptimize;
        Probe.repeat(arguments[0], round);
    }
}
