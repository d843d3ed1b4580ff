import java.io.DataInputStream;
import java.io.InputStream;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/**
 * Reuse COUNT unload|keep|leave: runs copies of one class, each under its own number and on a thread
 * of that name. Then it discards the class, or only its compiled code, and collects unless it is to
 * leave that to the JVM. Every tenth runs for long.
 */
public class Reuse extends ClassLoader {
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));
    /** The compilers take it for a constant, so its change discards the code that reads it. */
    public static final MethodHandle ROUNDS = SITE.dynamicInvoker();
    static boolean isWarm;

    public static void spin(int rounds) { Probe.spin(isWarm ? rounds : 0); }

    static void warmUpAndRun(Runnable brief) {
        for (int call = 0; call <= 500; call++) {
            isWarm = call == 500;
            brief.run();
        }
    }

    static Class<?> copy(byte[] template, int number) {
        byte[] bytes = new String(template, StandardCharsets.ISO_8859_1).replace("Brief0000", "Brief" + number)
                .getBytes(StandardCharsets.ISO_8859_1);
        return new Reuse().defineClass(null, bytes, 0, bytes.length);
    }

    public static void main(String[] arguments) throws Exception {
        InputStream file = Reuse.class.getResourceAsStream("Brief0000.class");
        byte[] template = new byte[file.available()];
        new DataInputStream(file).readFully(template);
        List<Class<?>> kept = new ArrayList<>();
        for (int number = 1000; number < 1000 + Integer.parseInt(arguments[0]); number++) {
            SITE.setTarget(MethodHandles.constant(int.class, number % 10 == 9 ? 8_000_000 : 400_000));
            run(copy(template, number), arguments[1].equals("unload") ? new ArrayList<>() : kept);
            if (!arguments[1].equals("leave")) {
                System.gc();
            }
        }
    }

    static void run(Class<?> brief, List<Class<?>> kept) throws Exception {
        kept.add(brief);
        Runnable instance = (Runnable) brief.getConstructor().newInstance();
        Thread thread = new Thread(() -> warmUpAndRun(instance), brief.getName());
        thread.start();
        thread.join();
    }
}
