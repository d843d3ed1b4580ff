// Spins in compiled code, two calls deep.
public class Hot {
    static int inner(int rounds) {
        int sum = 0;
        for (int i = 0; i < rounds; i++) {
            sum = sum * 31 + i;
        }
        return sum;
    }

    static int outer() {
        int sum = 0;
        for (int i = 0; i < 100; i++) {
            sum ^= inner(1000 + i);
        }
        return sum;
    }

    public static void main(String[] arguments) {
        int sum = 0;
        for (int i = 0; i < 10000; i++) {
            sum += outer();
        }
        System.out.println(sum);
    }
}
