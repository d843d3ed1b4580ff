/** The class that Reuse copies. */
public class Brief0000 implements Runnable {
    public void run() {
        try {
            Reuse.spin((int) Reuse.ROUNDS.invokeExact());
        } catch (Throwable error) {
            throw new AssertionError(error);
        }
    }
}
