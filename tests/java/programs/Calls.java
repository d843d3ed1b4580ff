import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** Calls MILLISECONDS LIBRARY: every kind of call, each ending in a short spin. */
public class Calls {
    static final int ROUNDS = 600;

    interface Shape {
        void draw();

        default void fill() { Probe.note(); Probe.spin(ROUNDS); }
    }

    static class Circle implements Shape {
        public void draw() { Probe.note(); Probe.spin(ROUNDS); }
    }

    static class Square implements Shape {
        public void draw() { Probe.note(); Probe.spin(ROUNDS); }
    }

    static class Star implements Shape {
        Star() {}

        Star(int rounds) { Probe.note(); Probe.spin(rounds); }

        public void draw() { Probe.note(); Probe.spin(ROUNDS); }
    }

    static final Shape[] SHAPES = {new Circle(), new Square(), new Star()};
    static final List<Integer> ONE = Arrays.asList(1);
    static final MethodHandle HANDLE;
    static final Method REFLECTED;
    static final int[] NUMBERS = new int[8192];

    static {
        try {
            HANDLE = MethodHandles.lookup().findStatic(Calls.class, "leaf", MethodType.methodType(void.class));
            REFLECTED = Calls.class.getDeclaredMethod("leaf");
        } catch (ReflectiveOperationException error) {
            throw new AssertionError(error);
        }
    }

    static void leaf() { Probe.note(); Probe.spin(ROUNDS); }

    static void größe𝒳() { leaf(); }

    static synchronized void locked() {
        leaf();
        synchronized (ONE) {
            leaf();
        }
    }

    static void overloaded(int number) { leaf(); }

    static void overloaded(String[] texts, long number) { leaf(); }

    /** More than fit into registers. */
    static long wide(long a, long b, long c, long d, long e, long f, long g, long h, long i) {
        leaf();
        return a + b + c + d + e + f + g + h + i;
    }

    static native void down(int depth);

    static void up(int depth) {
        if (depth > 0) {
            down(depth - 1);
        } else {
            leaf();
        }
    }

    static void copy() {
        System.arraycopy(NUMBERS, 1, NUMBERS, 0, NUMBERS.length - 1);
        leaf();
    }

    static void indirect() {
        try {
            HANDLE.invokeExact();
            REFLECTED.invoke(null);
        } catch (Throwable error) {
            throw new AssertionError(error);
        }
    }

    static void round() {
        for (Shape shape : SHAPES) {
            shape.draw();
        }
        new Star(ROUNDS).fill();
        größe𝒳();
        locked();
        overloaded(1);
        overloaded(null, 2);
        Probe.sink += wide(1, 2, 3, 4, 5, 6, 7, 8, Probe.sink);
        ONE.stream().filter(Objects::nonNull).forEach(number -> leaf());
        indirect();
        down(1);
        copy();
    }

    public static void main(String[] arguments) {
        System.load(arguments[1]);
        Probe.repeat(arguments[0], Calls::round);
    }
}
