/** Two threads want one monitor. */
public class Contends {
    private static final Object TABLE = new Object();

    static void lookUp() {
        synchronized (TABLE) {
            TABLE.hashCode();
        }
    }

    static void rebuild(Thread waiter) throws InterruptedException {
        synchronized (TABLE) {
            waiter.start();
            Thread.sleep(400);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        // The recorder has to find the runtime first.
        Thread.sleep(300);
        Thread waiter = new Thread(Contends::lookUp);
        rebuild(waiter);
        waiter.join();
    }
}
