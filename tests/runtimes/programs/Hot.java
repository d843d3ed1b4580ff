// Spins in compiled code. The leaf is so small that many samples find it without its frame.
public class Hot {
    static long inner(long value) {
        return value * value % 1009;
    }

    static long middle(long value) {
        long sum = 0;
        for (int i = 0; i < 50; i++) {
            sum += inner(value + i);
        }
        return sum;
    }

    static long outer(long sum) {
        for (int i = 0; i < 100; i++) {
            sum += middle(sum);
        }
        return sum;
    }

    public static void main(String[] arguments) {
        long sum = 0;
        for (int i = 0; i < 60000; i++) {
            sum = outer(sum);
        }
        System.out.println(sum);
    }
}
