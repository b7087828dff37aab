/** Splits its time 3:1 between gross and tax, both below settle, for the given seconds. */
public class Payroll {
    static long gross(long x) {
        for (int i = 0; i < 300_000; i++) x = x * 2862933555777941757L + (x >>> 31);
        return x;
    }

    static long tax(long x) {
        for (int i = 0; i < 100_000; i++) x = x * 2862933555777941757L + (x >>> 31);
        return x;
    }

    static long settle(long x) {
        return tax(gross(x));
    }

    public static void main(String[] words) {
        long x = 1;
        for (int i = 0; i < 300; i++) x = settle(x);
        System.out.println("warm");
        long end = System.nanoTime() + (long) (Double.parseDouble(words[0]) * 1e9);
        while (System.nanoTime() < end) x = settle(x);
        System.exit(x == 0 ? 1 : 0);
    }
}
