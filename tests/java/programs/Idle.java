import java.io.IOException;

/** Waits for a line in one thread and naps in another, and then spins until the next line. */
public class Idle {
    static void nap() {
        try {
            while (true) {
                Thread.sleep(5);
            }
        } catch (InterruptedException error) {
            throw new AssertionError(error);
        }
    }

    static void listen() throws IOException {
        System.out.println("ready");
        System.in.read();
    }

    static void work() throws IOException {
        while (System.in.available() == 0) {
            Probe.spin(100_000);
        }
    }

    public static void main(String[] arguments) throws IOException {
        Thread napper = new Thread(Idle::nap);
        napper.setDaemon(true);
        napper.start();
        listen();
        work();
    }
}
